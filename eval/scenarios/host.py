"""A host that starves its GPU. Counts of CPUs are scaled down to what two can stage."""

import os

from eval.parts import DOCKER, GB, GB200, P100, POD, RTX_3060, RTX_5060_TI, TITAN_X, on_bus, two_sockets
from eval.rig import Host, Rig, hold
from eval.scenario import fault
from support.cards import A100, GB10, H100, RTX_4090
from support.driver import Dips, Noisy
from support.stage import SLEEP, SPIN, duty

PYTORCH = "https://github.com/pytorch"


@fault("cpu-quota-throttled", host=Host.STAGED, source="https://github.com/vllm-project/vllm/issues/9113")
def thread_pool_sized_for_the_node(rig: Rig) -> None:
    rig.feeds(rig.stage.start("vllm", threads=12 * SPIN, cpu_quota=0.5, cgroup=POD), A100, 30)


@fault("cpu-quota-throttled", host=Host.STAGED)
def loaders_in_a_small_container(rig: Rig) -> None:
    rig.feeds(rig.stage.start(workers=4 * SPIN, cpu_quota=1, cgroup=DOCKER), RTX_4090, 45)


@fault("cpu-affinity-narrow", host=Host.STAGED, source=f"{PYTORCH}/pytorch/issues/8126")
def import_narrows_the_mask(rig: Rig) -> None:
    rig.feeds(rig.stage.start(workers=4 * SPIN, cpus=rig.stage.cpus(1, spare=1)), TITAN_X, 25)


@fault("cpu-affinity-narrow", host=Host.STAGED, source=f"{PYTORCH}/pytorch/issues/101850")
def only_the_workers_are_pinned(rig: Rig) -> None:
    (cpu,) = rig.stage.cpus(1, spare=1)
    job = rig.stage.start(first_steps=[f"pin={cpu}"], workers=4 * SPIN)
    os.sched_setaffinity(job.pid, os.sched_getaffinity(0))
    rig.feeds(job, A100, 30)


@fault("cpu-contention", host=Host.TREE, source=f"{PYTORCH}/torchtitan/issues/4038")
def every_rank_has_a_pool_for_the_whole_host(rig: Rig) -> None:
    """With 118 of 368 CPUs busy, threads hardly wait for one."""
    rig.cpus = 368
    for gpu, pid in zip(rig.nvidia(H100, count=8), rig.ranks(8, threads=368, cpu_pct=100 * 118 / 8, cpu_wait_pct=2)):
        hold(gpu.busy(73), pid)


@fault("cpu-contention", host=Host.STAGED)
def pools_of_two_ranks_fill_the_host(rig: Rig) -> None:
    job = rig.stage.start("torchrun", first_steps=[f"pool={len(os.sched_getaffinity(0))}"], workers=2 * SPIN)
    for gpu, pid in zip(rig.nvidia(H100, count=2), job.workers()):
        hold(gpu.busy(55), pid)


@fault("cpu-contention", host=Host.STAGED)
def a_build_takes_the_cpus(rig: Rig) -> None:
    cpus = rig.stage.cpus(2)
    rig.stage.start("cc1plus", workers=6 * SPIN, cpus=cpus)
    rig.feeds(rig.stage.start(workers=2 * SPIN, cpus=cpus), RTX_4090, 35)


@fault("single-thread-bound", host=Host.STAGED, source="https://github.com/turboderp-org/exllamav3/issues/97")
def one_thread_launches_every_kernel(rig: Rig) -> None:
    job = rig.stage.start("generate.py", main=SPIN, threads=8 * SLEEP)
    rig.feeds(job, RTX_5060_TI, 75, util_pct=Noisy(75, 5), power_w=Noisy(90, 10))


@fault("potential-cpu-bound-preprocessing", host=Host.STAGED, source="https://github.com/MIC-DKFZ/nnUNet/issues/3063")
def augmentation_on_the_cpu(rig: Rig) -> None:
    rig.feeds(rig.stage.start(workers=2 * duty(95), cpus=rig.stage.cpus(2)), A100, 40, util_pct=Noisy(40, 15))


@fault(
    "potential-cpu-bound-preprocessing",
    host=Host.STAGED,
    source="https://github.com/killthekitten/kaggle-ds-bowl-2018-baseline/issues/10",
)
def rare_spikes_between_batches(rig: Rig) -> None:
    """The report only suspects the loader."""
    job = rig.stage.start(workers=2 * SPIN, cpus=rig.stage.cpus(2))
    rig.feeds(job, TITAN_X, 9, util_pct=Dips(0, 99, every=3.3, lasting=0.3))


@fault("potential-io-bound-pipeline", host=Host.STAGED, source="https://github.com/NVIDIA/DALI/issues/839")
def data_set_outgrows_the_page_cache(rig: Rig) -> None:
    """The report only suspects the disk."""
    rig.feeds(rig.stage.start(workers=4 * rig.stage.direct_reads()), TITAN_X, 25, util_pct=Noisy(25, 20))


@fault("potential-io-bound-pipeline", host=Host.STAGED)
def the_training_thread_reads_its_own_data(rig: Rig) -> None:
    rig.feeds(rig.stage.start(main=rig.stage.direct_reads()), A100, 20)


@fault("host-memory-pressure", host=Host.STAGED, source="https://github.com/ollama/ollama/issues/4151")
def model_is_dropped_and_reloaded(rig: Rig) -> None:
    """The report is from a Mac. Here a limit keeps a mapped model from fitting, beside a GPU with unified memory."""
    rig.feeds(rig.stage.start("ollama", main=rig.stage.thrashing(mb=24), memory_limit_mb=12), GB10, 10, util_pct=10)


@fault("shm-full", host=Host.STAGED, source=f"{PYTORCH}/pytorch/issues/1355")
def loader_hangs_on_a_full_shm(rig: Rig) -> None:
    """The report only suspects the shared memory, which was 87% full."""
    rig.feeds(rig.stage.start(workers=2 * SLEEP, shm_mb=100, shm_used_mb=87), TITAN_X, 0)


@fault("model-on-cpu", host=Host.STAGED, source="https://github.com/ollama/ollama/issues/8393")
def two_layers_left_on_the_cpu(rig: Rig) -> None:
    job = rig.stage.start("ollama", threads=2 * SPIN, cpus=rig.stage.cpus(2))
    rig.feeds(job, RTX_3060, 12, vram_used_mb=3628)


@fault("cpu-fallback", host=Host.STAGED, source="https://github.com/ollama/ollama/issues/6647")
def cuda_fails_after_suspend(rig: Rig) -> None:
    rig.nvidia(RTX_3060)
    rig.stage.start("ollama", threads=2 * SPIN, libraries=["libcuda.so.1"])


@fault("numa-remote", host=Host.TREE, source="https://github.com/mpicbg-scicomp/gearshifft/pull/82")
def copies_cross_the_sockets(rig: Rig) -> None:
    """Bound to the far node, as in the report's measurement. A process that only strays there is not seen."""
    two_sockets(rig, cpus=28)
    (gpu,) = rig.nvidia(P100)
    on_bus(rig, gpu.pci, numa_node=0)
    hold(gpu.busy(45, pcie_rx_bytes_per_s=3.783 * GB), rig.process("gearshifft", cpus="14-27", cpu_pct=60).pid)


@fault("numa-remote", host=Host.TREE, source=f"{PYTORCH}/torchtitan/pull/3519")
def pinned_buffers_on_the_far_node(rig: Rig) -> None:
    """The job is bound to the far node. Buffers that land there by chance are not seen."""
    two_sockets(rig, cpus=144)
    (gpu,) = rig.nvidia(GB200)
    on_bus(rig, gpu.pci, numa_node=1)
    hold(gpu.busy(70), rig.process("python train.py", cpus="0-71", cpu_pct=60).pid)
