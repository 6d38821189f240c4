"""The time and memory that explaining a trace of 10 million records takes.

`run --trace` makes the file from a scripted job: 5 million launches and their kernels, on two streams, in marked steps.
It needs about 4 GB of disk. GPUWHY_BENCH_RECORDS sets another count.
"""

import json
import os
import subprocess
import time
from pathlib import Path

from bench.measure import print_table
from support import cuda, product

KERNELS_A_STEP = 499
NAME = "void at::native::vectorized_elementwise_kernel<4, at::native::Functor{}<float>>(int, float*)"


def make(path: Path, records: int) -> float:
    """Returns how long `run` took, the scripted job included."""
    job = cuda.Job(path.parent / "job")
    p = job.process()
    with p.repeat(records // (2 * KERNELS_A_STEP + 3) + 1), p.range("step"):
        for i in range(KERNELS_A_STEP):
            p.kernel(NAME.format(i % 100), 2 + i % 17, stream=7 + i % 2, launch_us=6.125)
        p.sync()
        p.host(500)
    began = time.monotonic()
    result = product.run("run", "--trace", path, "--", *job.command(real_time=False), env=job.env, timeout=1200)
    assert result.returncode == 0, result.stderr
    return time.monotonic() - began


def measure(path: Path, records: int) -> list[str]:
    made_s = make(path, records)
    began = time.monotonic()
    command = [str(product.GPUWHY), "explain", str(path), "--json"]
    with subprocess.Popen(command, env=product.environment(), stdout=subprocess.PIPE) as process:
        assert process.stdout
        trace = json.load(process.stdout)["trace"]
        usage = os.wait4(process.pid, 0)[2]
    elapsed, size = time.monotonic() - began, path.stat().st_size
    path.unlink()
    assert trace["records"] >= records and trace["dropped"] == 0, trace["notes"]
    costs = [f"{elapsed:.1f} s", f"{usage.ru_utime + usage.ru_stime:.1f} s", f"{usage.ru_maxrss / 1024:.0f} MiB"]
    return [path.name, f"{trace['records']:,}", f"{size / 1e6:.0f} MB", *costs, f"{made_s:.0f} s"]


def run(folder: Path) -> None:
    records = int(os.environ.get("GPUWHY_BENCH_RECORDS", 10_000_000))
    rows = [measure(folder / name, records) for name in ("trace.json", "trace.json.gz")]
    print_table(["File", "Records", "Size", "Explained in", "CPU", "Peak memory", "Made in"], rows)
