"""What `gpuwhy run` adds to a CPU-bound job.

The job computes for a fixed CPU time on one scripted GPU of eight. Everything else that the whole process tree used is
gpuwhy's, which is what the job would lose on a machine with no CPU to spare.
"""

import resource
import subprocess
import time
from pathlib import Path

from bench.measure import print_table
from support import product
from support.driver import Driver

JOB_S = 20
JOB = ["sh", "-c", f"echo $$; exec {product.BUILD}/tests/run_workload/burner nested {JOB_S}"]


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(folder: Path, before: list[str]) -> tuple[float, float]:
    """Wall and CPU seconds."""
    driver = Driver(folder, count=8)
    cpu, began = children_cpu_seconds(), time.monotonic()
    env = product.environment(driver.env)
    with subprocess.Popen(before + JOB, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
        assert job.stdout
        driver.gpus[0].busy().add_process(int(job.stdout.readline()))
    assert job.returncode == 0
    return time.monotonic() - began, children_cpu_seconds() - cpu


def run(folder: Path) -> None:
    watch = [str(product.GPUWHY), "run"]
    wall, cpu = measure(folder, [])
    rows = []
    for name, before in ("run", watch), ("run --stacks", [*watch, "--stacks", str(folder / "folded")]):
        its_wall, its_cpu = measure(folder, before)
        rows.append([name, f"{its_wall / wall - 1:+.2%}", f"{its_cpu / cpu - 1:+.2%}"])
    print_table([f"A job of {JOB_S} s under", "Wall time", "CPU time"], rows)
