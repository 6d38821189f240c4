"""Healthy GPUs that look like faults."""

import random

from eval.parts import A100_PCIE, AT_CAP, GB, GH200, GTX_1080_TI, MB, RTX_3090, RTX_4070_LAPTOP, RTX_A4000, SPINNING, T4
from eval.parts import on_bus, oom_kill, rdma_port, socket_traffic, xid
from eval.rig import Host, Rig, hold
from eval.scenario import healthy
from support.cards import A100, GB10, H100, H100_MIG, L40S, RTX_2080, RTX_4090
from support.driver import APPLICATION_CLOCKS, DRIVER_NOT_LOADED, GRAPHICS, IDLE, POWER_CAP
from support.driver import SW_THERMAL, Dips, Grows, Noisy


@healthy()
def busy_node(rig: Rig) -> None:
    rig.training(H100, 8, **AT_CAP, power_w=695, clock_mhz=1710, nvlink_rx_bytes_per_s=40 * GB)


@healthy()
def idle_node(rig: Rig) -> None:
    rig.nvidia(H100, count=8)


@healthy(source="https://github.com/Syllo/nvtop/issues/6")
def idle_twin_at_gen_1(rig: Rig) -> None:
    rig.train(rig.nvidia(GTX_1080_TI, count=2)[:1])


@healthy(source="https://github.com/NVIDIA/open-gpu-kernel-modules/issues/731")
def link_speed_follows_the_performance_state(rig: Rig) -> None:
    gpus = rig.nvidia(RTX_3090, count=3)
    for gpu in gpus:
        gpu.set(pcie_gen_max=3, pcie_gen_card=4)
    rig.train(gpus[1:2], 30, perf_state=5, pcie_gen_current=2, clock_mhz=700, power_w=45)
    rig.train(gpus[2:], pcie_gen_current=3)


@healthy(source="https://github.com/nicehash/NiceHashQuickMiner/issues/206")
def geforce_computes_in_p2(rig: Rig) -> None:
    rig.training(RTX_3090, perf_state=2, mem_clock_mhz=9501)


@healthy(source="https://github.com/huggingface/text-generation-inference/issues/946")
def server_waits_for_requests(rig: Rig) -> None:
    rig.training(RTX_A4000, percent=0, perf_state=2, power_w=38)


@healthy(source="https://github.com/Syllo/nvtop/pull/499")
def placeholder_link_of_a_gb10(rig: Rig) -> None:
    rig.training(GB10)


@healthy(source="https://github.com/NVIDIA/dcgm-exporter/issues/216")
def no_utilization_under_mig(rig: Rig) -> None:
    (gpu,) = rig.nvidia(H100_MIG)
    gpu.busy().add_process(rig.sleeper("first.py"), 11_000, instance=2)
    gpu.add_process(rig.sleeper("second.py"), 4000, instance=3)


@healthy(source="https://github.com/kubernetes-sigs/dra-driver-nvidia-gpu/pull/689")
def a_test_wrote_through_a_null_pointer(rig: Rig) -> None:
    (gpu,) = rig.training(GH200)
    rig.log(xid(gpu, 43, "channel 0x00000008", 4242, "null_write"), age_s=30)


@healthy(source="https://github.com/yunusemreyl/omen-space/issues/82")
def dynamic_boost_moves_the_limit(rig: Rig) -> None:
    (gpu,) = rig.training(RTX_4070_LAPTOP, **AT_CAP, power_w=114)
    rig.after(1.5, lambda: gpu.set(power_limit_w=140, power_w=Noisy(136, 4)))


@healthy(source="https://github.com/sdatkinson/neural-amp-modeler/issues/316")
def model_too_small_for_tensor_cores(rig: Rig) -> None:
    """On a card that reports tensor activity, which the report's did not."""
    rig.training(H100, percent=88, sm_active_pct=55, tensor_active_pct=0, power_w=260, vram_used_mb=2500)


@healthy(source="https://github.com/NVIDIA/NVSentinel/pull/1481")
def no_bridge_was_ever_fitted(rig: Rig) -> None:
    rig.training(A100_PCIE)


@healthy(host=Host.TREE, source="https://github.com/NVIDIA/nvidia-docker/issues/179")
def host_pids_seen_from_a_container(rig: Rig) -> None:
    rig.nvidia(RTX_2080)[0].set(vram_used_mb=1012).add_process(31_337, 1012)
    itself = rig.process("gpuwhy").pid
    rig.tree.link("proc/self", str(itself))
    rig.tree.link(f"proc/{itself}/ns/pid", "pid:[4026532999]")


@healthy(source="https://github.com/vllm-project/vllm/issues/550")
def cache_reserved_on_purpose(rig: Rig) -> None:
    rig.training(A100, vram_used_mb=74_750)


@healthy(source="https://github.com/noonghunna/club-3090/issues/173")
def four_lanes_are_enough(rig: Rig) -> None:
    rig.training(RTX_3090, pcie_width_current=4, pcie_rx_bytes_per_s=60 * MB, pcie_tx_bytes_per_s=15 * MB)


@healthy(source="https://github.com/mlcommons/inference_results_v0.5/issues/20")
def t4_cannot_hold_its_top_clock(rig: Rig) -> None:
    """The report does not give the power."""
    rig.training(T4, **AT_CAP, clock_mhz=900, power_w=69)


@healthy()
def old_counters_stand_still(rig: Rig) -> None:
    worn = rig.training(A100, 8)[2].set(pcie_replays=48_211, pcie_errors_correctable=902, nvlink_crc_errors=7700)
    worn.set(violation_thermal_ns=5e12, ecc_correctable_volatile=4, ecc_uncorrectable_aggregate=2)
    worn.set(remapped_rows_uncorrectable=1)


@healthy()
def software_flags_at_idle(rig: Rig) -> None:
    rig.nvidia(RTX_4070_LAPTOP)[0].set(throttle_reasons=IDLE | POWER_CAP | SW_THERMAL, mem_util_pct=85)


@healthy()
def thermal_flag_with_no_clock_lost(rig: Rig) -> None:
    rig.training(A100, throttle_reasons=SW_THERMAL, temp_c=78, clock_mhz=1395)


@healthy()
def operator_has_set_the_clock(rig: Rig) -> None:
    rig.training(A100, 4, throttle_reasons=APPLICATION_CLOCKS, clock_mhz=765, power_w=190)


@healthy()
def old_and_foreign_lines_in_the_log(rig: Rig) -> None:
    (gpu,) = rig.training(RTX_4090)
    rig.log("r8169 0000:05:00.0 eth0: RTL8168h/8111h, 00:00:5e:00:53:01, XID 541, IRQ 79", age_s=90_000)
    rig.log(xid(gpu, 31, "Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS faulted", 4242), age_s=80_000)
    rig.log(*oom_kill(777, "chrome"), age_s=50_000)
    rig.log(*4 * ["nvme 0000:02:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer"], age_s=20)


@healthy(host=Host.TREE)
def one_card_passed_to_a_virtual_machine(rig: Rig) -> None:
    on_bus(rig, rig.training(L40S)[0].pci)
    on_bus(rig, "0000:ca:00.0", driver="vfio-pci")


@healthy(host=Host.TREE)
def container_was_given_one_card_of_two(rig: Rig) -> None:
    on_bus(rig, rig.training(L40S)[0].pci)
    on_bus(rig, "0000:ca:00.0")
    rig.tree.write(".dockerenv", "")


@healthy(host=Host.TREE)
def laptop_gpu_asleep(rig: Rig) -> None:
    on_bus(rig, rig.nvidia(RTX_4070_LAPTOP)[0].pci, **{"power/control": "auto", "power/runtime_status": "suspended"})


@healthy(host=Host.TREE)
def library_without_a_card(rig: Rig) -> None:
    rig.nvidia(L40S)[0].driver.fail(DRIVER_NOT_LOADED, "nvmlInit*")


@healthy(host=Host.TREE)
def rdma_at_work_beside_an_uncabled_port(rig: Rig) -> None:
    rig.training(H100, 4, percent=80)
    socket_traffic(rig, 150 * MB)
    for number, gbps in enumerate((400, 400, 0)):
        rdma_port(rig, number, gbps, bytes_per_s=gbps * 50 * MB)


@healthy(host=Host.TREE)
def sockets_are_all_there_is(rig: Rig) -> None:
    rig.training(L40S, 2, percent=80)
    socket_traffic(rig, 1.1 * GB)


@healthy()
def model_is_loading(rig: Rig) -> None:
    (gpu,) = rig.training(A100, percent=12, pcie_rx_bytes_per_s=24 * GB)
    gpu.set(vram_used_mb=Grows(6000, start=1000))


@healthy()
def short_waits_between_steps(rig: Rig) -> None:
    for gpu in rig.training(A100, 4, util_pct=100):
        gpu.set(power_w=Dips(360, 90, every=3, lasting=1, spread=8), mem_util_pct=Dips(38, 0, every=3, lasting=1))


@healthy()
def one_gpu_spins_alone(rig: Rig) -> None:
    rig.training(A100, **SPINNING, power_w=90)


@healthy()
def full_utilization_without_a_process(rig: Rig) -> None:
    for gpu in rig.nvidia(A100, count=4):
        gpu.set(util_pct=100, clock_mhz=1410, throttle_reasons=0)


@healthy()
def large_matrix_products_at_low_occupancy(rig: Rig) -> None:
    rig.training(
        H100, sm_active_pct=96, sm_occupancy_pct=9, tensor_active_pct=85, **AT_CAP, power_w=698, clock_mhz=1500
    )


@healthy()
def training_beside_a_desktop(rig: Rig) -> None:
    (gpu,) = rig.training(RTX_4090)
    for name, vram_mb, percent in (("Xorg", 310, 3), ("firefox", 180, 6), ("nautilus", 0, 0)):
        gpu.add_process(rig.sleeper(name), vram_mb, util_pct=percent, lists=GRAPHICS)


@healthy()
def a_job_on_each_gpu(rig: Rig) -> None:
    for gpu, percent in zip(rig.nvidia(A100, count=4), (99, 45, 80, 0)):
        rig.train([gpu], percent)


@healthy()
def idle_daemon_holds_a_model(rig: Rig) -> None:
    (gpu,) = rig.nvidia(RTX_4090)
    hold(gpu.set(vram_used_mb=9000), rig.stage.start("ollama", parent="daemon").pid)


@healthy(seconds=150)
def memory_settles_after_warm_up(rig: Rig) -> None:
    (gpu,) = rig.training(A100, vram_used_mb=40_000)
    rig.tickers.append(lambda s: s % 2 < 0.1 and gpu.set(vram_used_mb=52_000 - 12_000 * 0.5 ** (s / 12)))


@healthy(seconds=150)
def requests_come_when_they_will(rig: Rig) -> None:
    (gpu,) = rig.training(L40S)
    arrivals, at = random.Random(rig.seed), 0.0
    while at < 150:
        at += 1 + arrivals.expovariate(1 / 7)
        rig.after(at, lambda: gpu.busy(0))
        at += arrivals.expovariate(1 / 5)
        rig.after(at, lambda: gpu.busy(util_pct=Noisy(92, 5)))
