"""Broken cards, drivers and links."""

from eval.parts import A100_PCIE, GB, MB, RTX_3090, SPINNING, on_bus, oom_kill, rdma_port, xid
from eval.rig import Host, Rig
from eval.scenario import fault
from support.cards import A100, H100, L40S
from support.driver import DRIVER_NOT_LOADED, GPU_IS_LOST, UNKNOWN, VERSION_MISMATCH, Grows


@fault("gpu-lost", effects=["pcie-errors"], source="https://github.com/rwth-i6/returnn/issues/1486")
def no_handle_after_link_errors(rig: Rig) -> None:
    """The report only suspects the link."""
    lost = rig.training(RTX_3090, 4)[2]
    lost.fail(UNKNOWN)
    rig.log(*5 * ["pcieport 0000:00:03.1: AER: PCIe Bus Error: severity=Corrected, type=Data Link Layer"], age_s=90)


@fault("gpu-lost", effects=["gpu-xid-error"])
def falls_off_the_bus(rig: Rig) -> None:
    lost = rig.training(H100, 8)[5]
    rig.after(1.5, lambda: lost.fail(GPU_IS_LOST))
    rig.after(1.5, lambda: rig.log(xid(lost, 79, "GPU has fallen off the bus.")))


@fault("gpu-lost")
def calls_hang(rig: Rig) -> None:
    rig.training(A100, 4)[1].hang()


@fault("gpu-lost", host=Host.TREE)
def missing_from_the_driver(rig: Rig) -> None:
    for gpu in rig.nvidia(A100, count=3):
        on_bus(rig, gpu.pci)
    on_bus(rig, "0000:ca:00.0")


@fault(
    "driver-mismatch", host=Host.TREE, source="https://github.com/illinois-scicomp/machine-shop-maintenance/issues/70"
)
def half_finished_upgrade(rig: Rig) -> None:
    (gpu,) = rig.nvidia(A100)
    on_bus(rig, gpu.pci)
    rig.tree.write("sys/module/nvidia/version", "520.56.06\n")
    gpu.driver.version = "525.85.12"
    gpu.driver.fail(VERSION_MISMATCH, "nvmlInit*")


@fault("driver-mismatch", host=Host.TREE)
def module_not_built_for_a_new_kernel(rig: Rig) -> None:
    (gpu,) = rig.nvidia(L40S)
    on_bus(rig, gpu.pci, driver="")
    gpu.driver.fail(DRIVER_NOT_LOADED, "nvmlInit*")


@fault("container-lost-gpu", host=Host.TREE, source="https://github.com/NVIDIA/nvidia-container-toolkit/issues/1227")
def systemd_reload_strips_a_container(rig: Rig) -> None:
    gpus = rig.nvidia(L40S, count=4)
    for gpu in gpus:
        on_bus(rig, gpu.pci)
    for path in (".dockerenv", "dev/nvidiactl"):
        rig.tree.write(path, "")
    gpus[0].driver.fail(UNKNOWN, "nvmlInit*")


@fault("gpu-xid-error", source="https://github.com/NVIDIA/open-gpu-kernel-modules/issues/446")
def firmware_stops_answering(rig: Rig) -> None:
    """The report only suspects the firmware."""
    (gpu,) = rig.nvidia(A100)
    for age_s in (100, 55, 10):
        rig.log(
            xid(gpu, 119, "Timeout waiting for RPC from GSP! Expected function 76.", 4242, "nvidia-smi"), age_s=age_s
        )


@fault("gpu-xid-error")
def fatal_switch_error(rig: Rig) -> None:
    rig.nvidia(H100, count=8)
    rig.log("nvidia-nvswitch2: SXid (PCI:0000:07:00.0): 20034, Fatal, Link 30 LTSSM Fault Up", age_s=40)


@fault("gpu-ecc-errors", effects=["gpu-xid-error"], source="https://github.com/wtdcode/vllm-backport/issues/62")
def rows_keep_failing(rig: Rig) -> None:
    gpus = rig.training(A100_PCIE, 4, **SPINNING, power_w=75)
    bad = gpus[2].set(util_pct=0, ecc_uncorrectable_volatile=2, remapped_rows_uncorrectable=12, remapped_rows_pending=1)
    bad.set(recovery_action=4)
    rig.log(
        xid(bad, 48, "An uncorrectable double bit error (DBE) has been detected on GPU in the framebuffer"),
        xid(bad, 171, "GDDR, Uncorrectable DRAM error"),
        xid(bad, 63, "Row Remapper: New row (0x0000000412345678) marked for remapping, reset gpu to activate."),
        xid(bad, 94, "Contained: SM (0x1). RST: No, D-RST: No", 4242),
        xid(bad, 154, "GPU recovery action changed from 0x0 (None) to 0x4 (Drain and Reset)"),
        age_s=120,
    )


@fault("gpu-ecc-errors")
def corrected_errors_pour_in(rig: Rig) -> None:
    rig.training(H100, 8)[6].set(ecc_correctable_volatile=Grows(40, start=91_000))


@fault("gpu-ecc-errors")
def remap_has_failed(rig: Rig) -> None:
    rig.nvidia(H100, count=8)[0].set(remapped_rows_failed=1, remapped_rows_uncorrectable=8)


@fault("nvlink-health")
def one_gpu_lost_two_nvlinks(rig: Rig) -> None:
    rig.training(A100, 8)[4].set(nvlink_active_links=10)


@fault("nvlink-health")
def nvlink_corrupts_packets(rig: Rig) -> None:
    rig.training(H100, 8)[1].set(nvlink_crc_errors=Grows(25, start=4000), nvlink_replay_errors=Grows(3, start=500))


@fault("fabric-not-ready", source="https://github.com/nanoporetech/dorado/issues/1214")
def fabric_manager_of_another_version(rig: Rig) -> None:
    for gpu in rig.nvidia(H100, count=8):
        gpu.set(fabric_state=2)


@fault("rdma-link-health", host=Host.TREE)
def one_port_trained_at_half_speed(rig: Rig) -> None:
    rig.training(A100, 4)
    for number, gbps in enumerate((200, 200, 100, 200)):
        rdma_port(rig, number, gbps, bytes_per_s=8 * GB)


@fault("rdma-link-health", host=Host.TREE)
def dirty_transceiver(rig: Rig) -> None:
    rig.training(A100, 2)
    rdma_port(rig, 0, bytes_per_s=8 * GB)
    rdma_port(rig, 1, bytes_per_s=8 * GB, errors_per_s=12)


@fault("pcie-link-degraded", source="https://github.com/noonghunna/club-3090/issues/178")
def second_card_in_a_slow_slot(rig: Rig) -> None:
    link = dict(pcie_gen_current=3, pcie_gen_max=3, pcie_rx_bytes_per_s=500 * MB, pcie_tx_bytes_per_s=500 * MB)
    rig.training(RTX_3090, 2, 92, **link)[1].set(pcie_gen_current=2, pcie_gen_max=2, pcie_width_current=4)


@fault("pcie-link-degraded")
def link_stuck_at_gen_1(rig: Rig) -> None:
    rig.training(L40S, percent=70, pcie_gen_current=1, pcie_rx_bytes_per_s=1.8 * GB)


@fault("pcie-errors")
def riser_forces_replays(rig: Rig) -> None:
    rig.training(RTX_3090, 2)[0].set(pcie_replays=Grows(30, start=120_000))


@fault("host-oom-kill", source="https://github.com/deepspeedai/DeepSpeed/issues/4239")
def offloading_uses_up_host_memory(rig: Rig) -> None:
    gpus = rig.nvidia(A100, count=4)
    victim = rig.train(gpus, vram_used_mb=30_000)[1]
    rig.after(1.5, lambda: rig.log(*oom_kill(victim, "torchrun")))
    rig.after(1.5, lambda: gpus[1].remove_process(victim).idle())
