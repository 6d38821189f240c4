"""Hosts that are busy or limited, at no cost to the GPU."""

from eval.parts import DOCKER, SPINNING, TITAN_X
from eval.rig import Host, Rig, hold
from eval.scenario import healthy
from support.cards import A100, H100, RTX_4090
from support.driver import Noisy
from support.stage import SPIN, TERMINAL, duty


@healthy(host=Host.STAGED, source="https://github.com/NVIDIA/DIGITS/issues/1443")
def pegged_core_beside_a_full_gpu(rig: Rig) -> None:
    rig.feeds(rig.stage.start(main=SPIN), TITAN_X, 99, temp_c=77)


@healthy(host=Host.STAGED, source="https://github.com/ollama/ollama/issues/11917")
def layers_split_over_two_cards(rig: Rig) -> None:
    job = rig.stage.start("ollama", main=SPIN)
    for gpu in rig.nvidia(RTX_4090, count=2):
        hold(gpu.busy(46, util_pct=Noisy(46, 4)), job.pid)


@healthy(host=Host.STAGED, source="https://github.com/MIC-DKFZ/nnUNet/issues/3063")
def augmentation_moved_to_the_gpu(rig: Rig) -> None:
    """The same report's readings after its fix."""
    rig.feeds(rig.stage.start(workers=2 * duty(40), cpus=rig.stage.cpus(2)), A100, 86)


@healthy(host=Host.STAGED)
def throttled_but_keeping_up(rig: Rig) -> None:
    rig.feeds(rig.stage.start(workers=4 * SPIN, cpu_quota=0.5, cgroup=DOCKER), H100, 98)


@healthy(host=Host.STAGED)
def reading_ahead_of_a_full_gpu(rig: Rig) -> None:
    rig.feeds(rig.stage.start(workers=2 * rig.stage.direct_reads(), shm_mb=64, shm_used_mb=20), A100, 97)


@healthy(host=Host.STAGED)
def busy_host_without_a_gpu_job(rig: Rig) -> None:
    rig.nvidia(A100, count=2)
    rig.stage.start("cc1plus", workers=4 * SPIN, threads=rig.stage.direct_reads())


@healthy(host=Host.STAGED)
def a_backup_beside_a_light_server(rig: Rig) -> None:
    rig.stage.start("rsync", workers=2 * rig.stage.direct_reads())
    rig.feeds(rig.stage.start("serve.py", main=duty(10)), A100, 30)


@healthy(host=Host.STAGED)
def ranks_wait_for_a_checkpoint(rig: Rig) -> None:
    job = rig.stage.start(main=rig.stage.writes(), workers=SPIN)
    writer, waiter = rig.nvidia(A100, count=2)
    hold(writer.busy(0), job.pid)
    hold(waiter.busy(**SPINNING, power_w=88), job.workers()[0])


@healthy(host=Host.STAGED)
def ranks_wait_for_a_debugger(rig: Rig) -> None:
    job = rig.stage.start(main=TERMINAL, workers=SPIN)
    debugged, waiter = rig.nvidia(A100, count=2)
    hold(debugged.busy(0), job.pid)
    hold(waiter.busy(**SPINNING, power_w=88), job.workers()[0])
