"""gpuwhy beside nvtop, on 8 scripted H100s with 32 real processes, at a 1 s refresh"""

import fcntl
import os
import select
import signal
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

GPUS, PROCESSES, CROWD = 8, 32, 10_000
COLUMNS, ROWS = 160, 60
STARTS, ROUNDS, SETTLE_S, WATCH_S = 7, 3, 6.0, 20.0
POWER_W = 629  # steady, and on both programs' first frame that has readings


class Cost(NamedTuple):
    cpu_ms_per_s: float
    peak_mib: float
    calls_per_gpu_s: float


@contextmanager
def sleepers(count: int) -> Iterator[list[int]]:
    pids: list[int] = []
    try:
        pids.extend(os.posix_spawnp("sleep", ["sleep", "600"], os.environ) for _ in range(count))
        yield pids
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        for pid in pids:
            os.waitpid(pid, 0)


@contextmanager
def busy_node(folder: Path, gpus: int = GPUS, processes: int = PROCESSES) -> Iterator[Driver]:
    driver = Driver(folder, H100, count=gpus)
    driver.slow(0.02, "nvmlDeviceGetPcieThroughput")  # the only call whose cost NVIDIA documents
    for gpu in driver.gpus:
        gpu.busy(util_pct=Noisy(96, 4), mem_util_pct=Noisy(30, 5), temp_c=Noisy(60, 2), power_w=POWER_W)
    with sleepers(processes) as pids:
        for number, pid in enumerate(pids):
            driver.gpus[number % gpus].add_process(pid, vram_mb=4900)
        yield driver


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


def json_ms(driver: Driver) -> float:
    environment, start = product.environment(driver.env), time.monotonic()
    subprocess.run([product.GPUWHY, "--json"], env=environment, stdout=subprocess.DEVNULL, check=True)
    return (time.monotonic() - start) * 1000


def watch(command: Sequence[str], driver: Driver) -> Cost:
    with on_terminal(command, driver) as (pid, terminal):
        drain(terminal, SETTLE_S)
        if os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            raise SystemExit(f"{command[0]} exited, where it should have kept drawing")
        cpu, calls = cpu_seconds(pid), driver.calls()
        drain(terminal, WATCH_S)
        cpu, calls = cpu_seconds(pid) - cpu, driver.calls() - calls
        return Cost(cpu * 1000 / WATCH_S, peak_mib(pid), calls / WATCH_S / len(driver.gpus))


def watch_each(folder: Path, gpuwhy: Sequence[str], nvtop: Sequence[str]) -> list[Cost]:
    """gpuwhy, nvtop, gpuwhy in a crowd, and gpuwhy on a large node."""
    with busy_node(folder) as driver:
        costs = [watch(gpuwhy, driver), watch(nvtop, driver)]
        with sleepers(CROWD):
            costs.append(watch(gpuwhy, driver))
    with busy_node(folder, 64, 320) as driver:
        return [*costs, watch(gpuwhy, driver)]


def median_of(costs: Sequence[Cost]) -> Cost:
    return Cost(*(statistics.median(figures) for figures in zip(*costs)))


def row(name: str, ours: float, against: str, theirs: float) -> list[str]:
    return [name, f"{ours:.2f}", f"{theirs:.2f}", against, f"{ours / theirs:.2f}"]


def run(folder: Path) -> None:
    gpuwhy = [str(product.GPUWHY), "--interval", "1s"]
    try:
        nvtop = [str(vendor.nvtop()), "--delay", "10"]
    except vendor.Unavailable as reason:
        print(f"nvtop cannot be had: {reason}")
        return
    with busy_node(folder) as driver:
        first, their_first = (
            statistics.median(first_frame_ms(command, driver) for _ in range(STARTS)) for command in (gpuwhy, nvtop)
        )
        one_report = statistics.median(json_ms(driver) for _ in range(STARTS))
    # A virtual machine's speed drifts by more than the programs differ, so they take turns.
    rounds = [watch_each(folder, gpuwhy, nvtop) for _ in range(ROUNDS)]
    ours, theirs, crowded, large = (median_of(costs) for costs in zip(*rounds))

    rows = [
        row("CPU (ms a second)", ours.cpu_ms_per_s, "nvtop", theirs.cpu_ms_per_s),
        row("First frame with readings (ms)", first, "nvtop", their_first),
        row("Peak memory (MiB)", ours.peak_mib, "nvtop", theirs.peak_mib),
        row("Driver calls a GPU and second", ours.calls_per_gpu_s, "nvtop", theirs.calls_per_gpu_s),
        row("`--json`, start to exit (ms)", one_report, "nvtop's first frame", their_first),
        row(f"CPU with {CROWD:,} other processes", crowded.cpu_ms_per_s, "without them", ours.cpu_ms_per_s),
        row("CPU at 64 GPUs and 320 processes", large.cpu_ms_per_s, "at 8 and 32", ours.cpu_ms_per_s),
    ]
    print_table(["", "gpuwhy", "Against", "", "Ratio"], rows)
    ratios = ", ".join(f"{costs[0].cpu_ms_per_s / costs[1].cpu_ms_per_s:.2f}" for costs in rounds)
    print(f"\nCPU against nvtop's in each round: {ratios}")
