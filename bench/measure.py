"""What cases have in common: a running program's cost, and a table to print."""

import re
import time
from pathlib import Path
from typing import Sequence


def cpu_seconds(pid: int) -> float:
    """The CPU time of all its threads, those that have ended too, to the nanosecond."""
    return time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid(3) gives


def peak_mib(pid: int) -> float:
    """The most memory that it has had resident."""
    (kib,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kib) / 1024


def print_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints Markdown that is aligned, so that it reads in a terminal and pastes into the docs."""
    widths = [max(map(len, column)) for column in zip(heading, *rows)]
    for row in (heading, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |", flush=True)
