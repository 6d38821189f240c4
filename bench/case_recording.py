"""The size of a day's recording, and the time and memory that explaining one day and ten days takes.

The node has 8 GPUs and 32 processes, sampled each second, with new random noise on every reading that moves. Ten days
take about ten minutes to make and explain; GPUWHY_BENCH_DAYS=1 leaves them out.
"""

import json
import os
import subprocess
import time
from pathlib import Path

from bench.measure import cpu_seconds, peak_mib, print_table
from support import product
from support.recordings import simulate

DAY_S = 86400


def measure(folder: Path, days: int) -> list[str]:
    path = simulate(folder / "days.jsonl.zst", days * DAY_S)
    command = [str(product.GPUWHY), "explain", str(path), "--json"]
    began = time.monotonic()
    with subprocess.Popen(command, env=product.environment(), stdout=subprocess.PIPE, pipesize=4096) as process:
        assert process.stdout
        first = os.read(process.stdout.fileno(), 1)
        # The work is done, and the program waits for room in the pipe.
        elapsed, cpu, peak = time.monotonic() - began, cpu_seconds(process.pid), peak_mib(process.pid)
        story = json.loads(first + process.stdout.read())["story"]
    assert story["samples"] == days * DAY_S
    size = path.stat().st_size
    path.unlink()
    return [str(days), f"{size / 1e6:.1f} MB", f"{elapsed:.1f} s", f"{cpu:.1f} s", f"{peak:.1f} MiB"]


def run(folder: Path) -> None:
    lengths = map(int, os.environ.get("GPUWHY_BENCH_DAYS", "1 10").split())
    print_table(["Days", "Size", "Explained in", "CPU", "Peak memory"], [measure(folder, days) for days in lengths])
