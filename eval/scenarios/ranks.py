"""Several GPUs, or several jobs."""

import signal

from eval.parts import GB, GTX_1080_TI, RTX_5880, SPINNING, on_bus, rdma_port, socket_traffic
from eval.rig import Host, Rig
from eval.scenario import fault
from support.cards import A100, H100, L40S, RTX_4090


@fault("collective-stall", host=Host.TREE, source="https://github.com/NVIDIA/nccl/issues/2079")
def acs_blocks_peer_traffic(rig: Rig) -> None:
    for gpu in rig.training(RTX_5880, 2, **SPINNING, power_w=85, vram_used_mb=900):
        on_bus(rig, gpu.pci, **{"iommu_group/type": "DMA-FQ", "../power/runtime_status": "active"})
        acs_capability = bytes([0x0D, 0, 1, 0, 0x1F, 0, 0x1D, 0])
        rig.tree.write(f"sys/bus/pci/devices/{gpu.pci}/../config", bytes(0x100) + acs_capability)


@fault("collective-stall", source="https://github.com/cupy/cupy/issues/3557")
def one_rank_skips_a_collective(rig: Rig) -> None:
    rig.training(A100, 4, **SPINNING, power_w=88)[3].set(util_pct=0, power_w=66)


@fault("straggler-gpu", source="https://github.com/NVIDIA/DCGM/issues/122")
def one_card_at_a_third_of_the_speed(rig: Rig) -> None:
    """The report has no cause. In a job that keeps step, the other seven would work for a third of the time."""
    rig.training(A100, 8, percent=35)[0].busy(99, power_w=210)


@fault("straggler-gpu")
def one_rank_gets_the_long_samples(rig: Rig) -> None:
    gpus = rig.training(H100, 8, util_pct=100, power_w=290, sm_active_pct=45, tensor_active_pct=20, mem_util_pct=6)
    gpus[6].busy(sm_active_pct=93, tensor_active_pct=55)


@fault("network-fallback", host=Host.TREE, source="https://github.com/areal-project/AReaL/issues/639")
def nccl_picks_the_bonded_interface(rig: Rig) -> None:
    """Most of each step goes to an all-reduce that takes seven times too long, in which the GPUs spin."""
    rig.training(H100, 4, power_w=230, sm_active_pct=35, tensor_active_pct=14, mem_util_pct=5)
    socket_traffic(rig, 5 * GB)
    for number in range(2):
        rdma_port(rig, number)


@fault("allocated-but-idle", host=Host.TREE)
def four_gpus_asked_for_and_one_used(rig: Rig) -> None:
    step = "/system.slice/slurmstepd.scope/job_8841/step_batch"
    job = rig.process("python train.py", cgroup=step, env={"SLURM_JOB_GPUS": "0,1,2,3"}, age_s=7200)
    rig.nvidia(A100, count=4)[0].busy().add_process(job.pid, 61_000)


@fault("rank-placement", source="https://github.com/marcoamonteiro/pi-GAN/issues/22")
def every_rank_has_a_context_on_gpu_0(rig: Rig) -> None:
    gpus = rig.nvidia(GTX_1080_TI, count=8)
    for pid in rig.train(gpus, vram_used_mb=6500)[1:]:
        gpus[0].add_process(pid, 540, util_pct=0)
    gpus[0].set(vram_used_mb=6500 + 7 * 540)


@fault("rank-placement")
def ranks_pile_on_one_gpu(rig: Rig) -> None:
    crowded = rig.nvidia(A100, count=4)[0].busy()
    for pid in rig.ranks(4):
        crowded.add_process(pid, 15_000)


@fault("gpu-shared", source="https://github.com/tensorflow/tensorflow/issues/11022")
def two_jobs_take_turns(rig: Rig) -> None:
    """The report has each at half speed, so together they keep the GPU about as busy as one alone."""
    (gpu,) = rig.nvidia(GTX_1080_TI)
    gpu.busy(52, vram_used_mb=2100)
    for name in ("first.py", "second.py"):
        gpu.add_process(rig.sleeper(name), 1024)


@fault("orphan-holds-vram", source="https://github.com/vllm-project/vllm-omni/issues/2317")
def workers_outlive_their_server(rig: Rig) -> None:
    (gpu,) = rig.nvidia(L40S)
    gpu.set(vram_used_mb=22_000, perf_state=0, power_w=80, clock_mhz=2520)
    for _ in range(2):
        gpu.add_process(rig.stage.start("python3", parent="orphan").pid, 11_000)


@fault("orphan-holds-vram")
def stopped_with_ctrl_z(rig: Rig) -> None:
    job = rig.stage.start()
    job.signal(signal.SIGSTOP)
    rig.nvidia(RTX_4090)[0].set(vram_used_mb=18_000).add_process(job.pid, 18_000)
