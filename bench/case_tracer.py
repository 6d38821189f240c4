"""Our part of a traced kernel, which must stay under 200 ns: its launch's record and its own, encoded and written.

The figure is the CPU time that tracing adds to a scripted job, so it includes the scripted CUPTI's own work.
"""

import subprocess
from pathlib import Path

from bench.measure import print_table
from support import cuda, product

KERNELS, NAMES, ROUNDS = 5_000_000, 200, 3
# As long as the mangled names of PyTorch's kernels.
NAME = "_ZN2at6native29vectorized_elementwise_kernelILi4E" + 20 * "NS0_5Array"


def cost(folder: Path, major: int, traced: bool) -> tuple[float, int]:
    """The job's least CPU seconds, and the bytes of its spool."""
    job, times, size = cuda.Job(folder, major), folder / "times", folder / "size"
    p = job.process()
    with p.repeat(KERNELS // NAMES):
        for number in range(NAMES):
            p.kernel(f"{NAME}{number}", 5)
    script = f'TIMEFORMAT="%3U %3S"; {{ time "$@"; }} 2>{times}; cat "$GPUWHY_SPOOL"/*.spool 2>&- | wc -c >{size}'
    command = ["bash", "-c", script, "bash", *job.command(real_time=False)]
    seconds = []
    for _ in range(ROUNDS):
        if traced:
            (process,) = cuda.capture(folder / "trace.json", command, {**job.env, "CAPTURE_COUNT": "1"}).processes
            assert (process["count"], process["dropped"]) == (2 * KERNELS, 0), process
        else:
            subprocess.run(command, env=product.environment(), check=True)
        seconds.append(sum(map(float, times.read_text().split())))
    return min(seconds), int(size.read_text())


def run(folder: Path) -> None:
    rows = []
    for major in cuda.MAJORS:
        (bare, _), (traced, size) = cost(folder, major, False), cost(folder, major, True)
        rows.append([f"CUDA {major}", f"{(traced - bare) / KERNELS * 1e9:.0f} ns", f"{size / KERNELS:.0f} bytes"])
    print_table(["Records of", "CPU time a kernel", "Spool a kernel"], rows)
