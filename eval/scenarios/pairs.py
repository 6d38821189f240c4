"""Two things wrong at once. Both must be named, and the graver first; a mere symptom is no second cause."""

from eval.parts import AT_CAP, DOCKER, GB, RTX_3090, SPINNING, oom_kill
from eval.rig import Host, Rig, hold
from eval.scenario import fault
from support.cards import A100, H100, L40S, RTX_4090
from support.driver import GPU_IS_LOST, HW_SLOWDOWN, HW_THERMAL, SW_THERMAL, Grows
from support.stage import SPIN

OVERHEATING = dict(throttle_reasons=HW_SLOWDOWN | HW_THERMAL, temp_c=91, clock_mhz=700)


@fault("gpu-lost")
def lost_gpu_stalls_the_other_ranks(rig: Rig) -> None:
    rig.training(H100, 8, **SPINNING, power_w=125)[2].fail(GPU_IS_LOST)


@fault("gpu-lost", "confirmed-throttle")
def one_gpu_lost_and_another_hot(rig: Rig) -> None:
    lost, hot = rig.nvidia(A100, count=2)
    rig.train([hot], throttle_reasons=SW_THERMAL, temp_c=86, clock_mhz=1050, power_w=280)
    lost.fail(GPU_IS_LOST)


@fault("gpu-ecc-errors", "nvlink-health")
def bad_memory_and_a_dead_nvlink(rig: Rig) -> None:
    gpus = rig.training(H100, 8)
    gpus[1].set(nvlink_active_links=17)
    gpus[7].set(remapped_rows_pending=1, remapped_rows_uncorrectable=1)


@fault("confirmed-throttle", "pcie-link-degraded")
def overheating_on_a_narrow_link(rig: Rig) -> None:
    rig.training(L40S, **OVERHEATING, power_w=190, pcie_width_current=4, pcie_rx_bytes_per_s=3 * GB)


@fault("pcie-errors", "pcie-link-degraded", in_any_order=True)
def riser_drops_lanes_and_packets(rig: Rig) -> None:
    (gpu,) = rig.training(RTX_3090, percent=80, pcie_width_current=2, pcie_rx_bytes_per_s=1.5 * GB)
    gpu.set(pcie_replays=Grows(50, start=9000))


@fault("confirmed-throttle", "orphan-holds-vram", in_any_order=True)
def lowered_cap_and_a_leftover_worker(rig: Rig) -> None:
    capped, blocked = rig.nvidia(RTX_4090, count=2)
    rig.train([capped], **AT_CAP, power_limit_w=200, power_w=199, clock_mhz=1500)
    hold(blocked.set(vram_used_mb=21_000), rig.stage.start("python3", parent="orphan").pid)


@fault("host-oom-kill", effects=["collective-stall"])
def killed_rank_stalls_the_others(rig: Rig) -> None:
    gpus = rig.nvidia(A100, count=4)
    victim = rig.train(gpus, **SPINNING, power_w=88)[0]
    rig.after(1.5, lambda: rig.log(*oom_kill(victim, "torchrun", cgroup=DOCKER)))
    rig.after(1.5, lambda: gpus[0].remove_process(victim).idle())


@fault("confirmed-throttle", "cpu-quota-throttled", host=Host.STAGED)
def overheating_under_a_cpu_quota(rig: Rig) -> None:
    rig.feeds(rig.stage.start(workers=4 * SPIN, cpu_quota=0.5), A100, 50, **OVERHEATING)


@fault("cpu-quota-throttled", host=Host.STAGED)
def quota_binds_before_the_mask(rig: Rig) -> None:
    rig.feeds(rig.stage.start(workers=4 * SPIN, cpu_quota=0.3, cpus=rig.stage.cpus(1, spare=1)), A100, 15)


@fault("cpu-quota-throttled", "potential-io-bound-pipeline", in_any_order=True, host=Host.STAGED)
def one_job_throttled_and_another_reading(rig: Rig) -> None:
    throttled, reading = rig.nvidia(A100, count=2)
    hold(throttled.busy(30), rig.stage.start("first.py", workers=2 * SPIN, cpu_quota=0.3).pid)
    hold(reading.busy(25), rig.stage.start("second.py", workers=2 * rig.stage.direct_reads()).pid)


@fault("shm-full", "potential-cpu-bound-preprocessing", in_any_order=True, host=Host.STAGED)
def busy_loaders_and_a_small_shm(rig: Rig) -> None:
    rig.feeds(rig.stage.start(workers=SPIN, shm_mb=64, shm_used_mb=61, cgroup=DOCKER), RTX_4090, 35)
