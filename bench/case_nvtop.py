"""gpuwhy beside nvtop, on 8 scripted H100s with 32 real processes, at a 1 s refresh"""

import fcntl
import os
import select
import statistics
import struct
import subprocess
import termios
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from bench.measure import cpu_seconds, peak_mib, print_table
from support import product, vendor
from support.cards import H100
from support.driver import Driver, Noisy

GPUS, PROCESSES = 8, 32
COLUMNS, ROWS = 160, 60
STARTS, SETTLE_S, WATCH_S = 7, 6.0, 20.0
POWER_W = 629  # steady, and on both programs' first frame that has readings


class Cost(NamedTuple):
    first_frame_ms: float
    cpu_ms_per_s: float
    peak_mib: float
    calls_per_s: float


@contextmanager
def busy_node(folder: Path) -> Iterator[Driver]:
    driver = Driver(folder, H100, count=GPUS)
    driver.slow(0.02, "nvmlDeviceGetPcieThroughput")  # the only call whose cost NVIDIA documents
    workers = [subprocess.Popen(["sleep", "3600"]) for _ in range(PROCESSES)]
    try:
        for gpu in driver.gpus:
            gpu.busy(util_pct=Noisy(96, 4), mem_util_pct=Noisy(30, 5), temp_c=Noisy(60, 2), power_w=POWER_W)
        for number, worker in enumerate(workers):
            driver.gpus[number % GPUS].add_process(worker.pid, vram_mb=4900)
        yield driver
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


@contextmanager
def on_terminal(command: Sequence[str], driver: Driver) -> Iterator[tuple[int, int]]:
    """Gives the program's pid and the terminal's end. Nothing emulates the screen, which would take CPU from it."""
    near, far = os.openpty()
    fcntl.ioctl(near, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
    env = product.environment({**driver.env, "TERM": "xterm-256color"})
    process = subprocess.Popen(command, stdin=far, stdout=far, stderr=far, env=env, start_new_session=True)
    try:
        yield process.pid, near
    finally:
        process.kill()
        process.wait()
        os.close(near)
        os.close(far)


def drain(terminal: int, seconds: float) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            os.read(terminal, 65536)


def first_frame_ms(command: Sequence[str], driver: Driver) -> float:
    """Until every GPU's power has been drawn."""
    start, output = time.monotonic(), b""
    with on_terminal(command, driver) as (_, terminal):
        while output.count(str(POWER_W).encode()) < GPUS:
            if not select.select([terminal], [], [], 10)[0] or time.monotonic() - start > 30:
                raise SystemExit(f"{command[0]} drew no readings: {output[-300:]!r}")
            output += os.read(terminal, 65536)
        return (time.monotonic() - start) * 1000


def measure(command: Sequence[str], driver: Driver) -> Cost:
    first_frame = statistics.median(first_frame_ms(command, driver) for _ in range(STARTS))
    with on_terminal(command, driver) as (pid, terminal):
        drain(terminal, SETTLE_S)
        if os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            raise SystemExit(f"{command[0]} exited, where it should have kept drawing")
        cpu, calls = cpu_seconds(pid), driver.calls()
        drain(terminal, WATCH_S)
        cpu, calls = cpu_seconds(pid) - cpu, driver.calls() - calls
        return Cost(first_frame, cpu * 1000 / WATCH_S, peak_mib(pid), calls / WATCH_S)


def run(folder: Path) -> None:
    commands = {"gpuwhy": [str(product.GPUWHY), "--interval", "1s"]}
    try:
        commands["nvtop"] = [str(vendor.nvtop()), "--delay", "10"]
    except vendor.Unavailable as reason:
        print(f"nvtop is left out: {reason}\n")
    with busy_node(folder) as driver:
        costs = [measure(command, driver) for command in commands.values()]

    names = ("First frame with readings (ms)", "CPU (ms a second)", "Peak memory (MiB)", "Driver calls a second")
    rows = [
        [name, *(f"{figure:.2f}" for figure in figures), f"{figures[0] / figures[1]:.2f}" if figures[1:] else "-"]
        for name, figures in zip(names, zip(*costs))
    ]
    print_table(["", *commands, "Ratio"], rows)
