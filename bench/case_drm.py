"""CPU use while watching an AMD and an Intel card among 10,000 real processes.

The cards are made up, and /proc is this machine's. So the cost is that of reading the cards and of looking for their
clients; there are no clients to read.
"""

import contextlib
import os
import shutil
import time
from pathlib import Path
from typing import Iterator

from support import product
from support.drmtree import iris, radeon
from support.proctree import Tree
from support.terminal import Terminal

from bench.measure import cpu_seconds, peak_mib, print_table

PROCESSES = 10_000
SETTLE_S, WATCH_S = 6, 40


@contextlib.contextmanager
def crowd(count: int) -> Iterator[None]:
    """Processes that wait on a pipe, so that they end with this one however it ends."""
    output, kept_open = os.pipe()
    pids = []
    try:
        for _ in range(count):
            pids.append(os.posix_spawnp("cat", ["cat"], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, output, 0)]))
        yield
    finally:
        os.close(kept_open)
        os.close(output)
        for pid in pids:
            os.waitpid(pid, 0)


def measure(root: Path) -> list[str]:
    processes = sum(name.isdigit() for name in os.listdir("/proc"))
    with Terminal("--sysroot", root, "--interval", "1s", size=(120, 40)) as terminal:
        terminal.watch(SETTLE_S)
        pid = terminal.process.pid
        at_start, began = cpu_seconds(pid), time.monotonic()
        terminal.watch(WATCH_S)
        share = (cpu_seconds(pid) - at_start) / (time.monotonic() - began)
        return [f"{processes:,}", f"{at_start * 1000:.0f} ms", f"{share:.2%}", f"{peak_mib(pid):.1f} MiB"]


def run(folder: Path) -> None:
    tree = Tree(folder)
    radeon(tree).set(gpu_busy_percent=99)
    iris(tree)
    shutil.rmtree(tree.root / "proc")
    tree.link("proc", "/proc")
    assert len(product.report("--sysroot", tree.root)["gpus"]) == 2

    rows = [measure(tree.root)]
    with crowd(PROCESSES):
        rows.append(measure(tree.root))
    print_table(["Processes", f"CPU in the first {SETTLE_S} s", "Share of a core after that", "Peak memory"], rows)
