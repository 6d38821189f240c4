"""GPUs that run below their clocks."""

from eval.parts import AT_CAP, GTX_1080_TI, RTX_1000_LAPTOP, RTX_2000_LAPTOP
from eval.rig import Rig
from eval.scenario import fault
from support.cards import A100, GB10, H100, RTX_4090
from support.driver import HW_SLOWDOWN, HW_THERMAL, POWER_BRAKE, SW_THERMAL, Grows, Noisy

KERNEL_MODULES = "https://github.com/NVIDIA/open-gpu-kernel-modules/issues"


@fault("confirmed-throttle", source=f"{KERNEL_MODULES}/1237")
def frozen_power_sensor(rig: Rig) -> None:
    (gpu,) = rig.training(RTX_2000_LAPTOP, **AT_CAP, clock_mhz=210, temp_c=44)
    gpu.set(power_w=Noisy(589, 1), violation_power_ns=Grows(0.99e9))


@fault("confirmed-throttle", source=f"{KERNEL_MODULES}/1310")
def boost_daemon_lowers_the_budget(rig: Rig) -> None:
    rig.training(RTX_1000_LAPTOP, **AT_CAP, power_limit_w=25, power_w=25, clock_mhz=600, temp_c=55)


@fault("confirmed-throttle")
def blocked_airflow(rig: Rig) -> None:
    hot = rig.training(H100, 8)[3].set(temp_c=90, clock_mhz=990, power_w=410, violation_thermal_ns=Grows(0.9e9))
    hot.set(throttle_reasons=HW_SLOWDOWN | HW_THERMAL | SW_THERMAL)


@fault("confirmed-throttle")
def hot_desktop(rig: Rig) -> None:
    rig.training(RTX_4090, temp_c=85, fan_pct=100, clock_mhz=2050, power_w=330, throttle_reasons=SW_THERMAL)


@fault("confirmed-throttle")
def power_brake_at_idle(rig: Rig) -> None:
    for gpu in rig.nvidia(A100, count=4):
        gpu.set(throttle_reasons=HW_SLOWDOWN | POWER_BRAKE, clock_mhz=352)


@fault("confirmed-throttle")
def forgotten_power_cap(rig: Rig) -> None:
    rig.training(A100, 4, **AT_CAP, power_limit_w=200, power_w=199, clock_mhz=960)


@fault("clocks-held-low", source="https://github.com/eugr/spark-vllm-docker/issues/334")
def stuck_in_a_low_power_state(rig: Rig) -> None:
    rig.training(GB10, percent=96, util_pct=96, clock_mhz=702, power_w=14, temp_c=46)


@fault("thermal-violation-outlier", source="https://github.com/wilicc/gpu-burn/issues/48")
def one_twin_is_cooled_worse(rig: Rig) -> None:
    """The report only suspects the cooling. It gives temperatures and a loss of 7%, but not the thermal time."""
    rig.training(GTX_1080_TI, 2, temp_c=60)[1].set(temp_c=82, clock_mhz=1675, violation_thermal_ns=Grows(0.3e9))
