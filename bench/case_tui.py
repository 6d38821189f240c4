"""The terminal UI on 8 scripted GPUs and 32 processes: time to answer a key, and bytes sent when nothing changes."""

import os
import select
import statistics
import subprocess
import time
from pathlib import Path

from bench.measure import print_table
from support.cards import H100
from support.driver import Driver
from support.terminal import DOWN, ENTER, TAB, UP, Terminal

SIZES = [(80, 24), (120, 40), (250, 70)]
PROCESSES, FIRST_PAINT_S, QUIET_S, ROUNDS = 32, 1.5, 10, 20
FRAME_END_S = 0.002  # a frame is one write, which the terminal may hand over in pieces
# Each changes the screen, and the round ends where it began.
KEYS = [DOWN, UP, "?", "?", TAB, "g", ENTER, "g", "r", "r"]


def answer_ms(terminal: Terminal, key: str) -> float:
    """From the key to the last byte of the frame that answers it."""
    terminal.read(emulate=False)
    began = time.perf_counter()
    terminal.press(key)
    while True:
        os.read(terminal.fd, 1 << 16)
        answered = time.perf_counter()
        if not select.select([terminal.fd], [], [], FRAME_END_S)[0]:
            return (answered - began) * 1000


def key_times(terminal: Terminal) -> str:
    times = [answer_ms(terminal, key) for key in KEYS * ROUNDS]
    return f"{statistics.median(times):.2f} / {statistics.quantiles(times, n=100)[-1]:.2f}"


def measure(driver: Driver, size: tuple[int, int]) -> list[str]:
    with Terminal(size=size, env=driver.env) as terminal:
        terminal.wait_for("sleep")
        # The first paint ends with the second reading, which brings the rates. A hint comes in the seconds after.
        terminal.watch(FIRST_PAINT_S)
        early, later = (terminal.watch(QUIET_S) / QUIET_S for _ in range(2))
        healthy = key_times(terminal)
        driver.hang()
        terminal.wait_until(lambda: b"LOST" in terminal.output)
        hung = key_times(terminal)
        driver.heal()
    return ["%dx%d" % size, f"{early:.0f}", f"{later:.0f}", healthy, hung]


def run(folder: Path) -> None:
    driver = Driver(folder, H100, count=8)
    sleepers = [subprocess.Popen(["sleep", "600"]) for _ in range(PROCESSES)]
    try:
        for number, sleeper in enumerate(sleepers):
            driver.gpus[number % 8].busy().add_process(sleeper.pid, vram_mb=1000 + number)
        heading = [
            "Terminal",
            "Bytes/s, first 10 s",
            "Next 10 s",
            "Key, ms (median / p99)",
            "Key while the driver hangs",
        ]
        print_table(heading, [measure(driver, size) for size in SIZES])
    finally:
        for sleeper in sleepers:
            sleeper.kill()
            sleeper.wait()
