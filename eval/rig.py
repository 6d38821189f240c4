"""The machine that one scenario sets up, and gpuwhy's check of it."""

import contextlib
import enum
import itertools
import os
import random
import tempfile
import time
from datetime import datetime, timedelta, timezone
from functools import cached_property
from pathlib import Path
from typing import Callable, Iterator, Optional, Sequence

from support import product
from support.background import repeating
from support.cards import Card
from support.driver import Driver, Gpu, Noisy, Signal, Value
from support.proctree import Process, Tree
from support.stage import SLEEP, CannotStage, Job, Stage, in_pid_namespace

TICK_S = 0.04

# How far each reading strays from its mean: (a share of it, an amount).
NOISE = {
    "util_pct": (0, 3),
    "mem_util_pct": (0.1, 0),
    "enc_util_pct": (0.03, 0),
    "dec_util_pct": (0.03, 0),
    "sm_active_pct": (0.06, 0),
    "sm_occupancy_pct": (0.1, 0),
    "tensor_active_pct": (0.1, 0),
    "dram_active_pct": (0.06, 0),
    "power_w": (0.03, 0),
    "temp_c": (0, 1),
    "clock_mhz": (0.01, 0),
    "pcie_rx_bytes_per_s": (0.15, 0),
    "pcie_tx_bytes_per_s": (0.15, 0),
    "nvlink_rx_bytes_per_s": (0.15, 0),
    "nvlink_tx_bytes_per_s": (0.15, 0),
}


class Host(enum.Enum):
    QUIET = "quiet"  # the real /proc, with real processes that sleep; in a PID namespace, a tree
    STAGED = "staged"  # real processes at work, under real limits; it needs the machine to itself
    TREE = "tree"  # a built /proc and /sys, through --sysroot


class Rig:
    def __init__(self, host: Host, seed: int, cleanup: contextlib.ExitStack) -> None:
        self.host = Host.TREE if host is Host.QUIET and in_pid_namespace() else host
        self.seed, self.cleanup = seed, cleanup
        self.random = random.Random(seed)
        self.folder = self._temporary(product.BUILD)
        self.kernel_log = self.folder / "kernel.log"
        self.kernel_log.touch()
        self.driver: Optional[Driver] = None
        self.cpus = 8  # of a built host
        self.pids = itertools.count(2000)
        self.tickers: list[Callable[[float], object]] = []
        self.events: list[tuple[float, Callable[[], object]]] = []

    @cached_property
    def stage(self) -> Stage:
        if in_pid_namespace():
            raise CannotStage("in a PID namespace, gpuwhy believes only processes that have a GPU's device open")
        return self.cleanup.enter_context(Stage(self.folder))

    @cached_property
    def tree(self) -> Tree:
        """In memory where it can be, because its counters are rewritten all the time."""
        assert self.host is Host.TREE
        tree = Tree(self._temporary(Path("/dev/shm") if os.access("/dev/shm", os.W_OK) else self.folder), self.cpus)
        self.tickers.append(lambda _: tree.advance())
        return tree

    def nvidia(self, *cards: Card, count: int = 1) -> list[Gpu]:
        self.driver = Driver(self.folder, *cards, count=count, seed=self.seed)
        return list(self.driver.gpus)

    def ranks(self, count: int, name: str = "torchrun", **facts: object) -> list[int]:
        """The processes of one job. They sleep, unless facts say otherwise of those in a tree."""
        if self.host is Host.TREE:
            parent = self.process(f"{name} train.py") if count > 1 else self.tree.init
            command = "python train.py" if count > 1 else name
            return [self.process(command, parent=parent, **facts).pid for _ in range(count)]
        return self.stage.start(name, workers=count * SLEEP).workers() if count > 1 else [self.stage.start(name).pid]

    def sleeper(self, name: str) -> int:
        """A job of one process."""
        return self.ranks(1, name)[0]

    def process(self, command: str, **facts: object) -> Process:
        """A process of the built host."""
        return self.tree.process(next(self.pids), command, **facts)

    def train(self, gpus: Sequence[Gpu], percent: float = 99, **readings: Value) -> list[int]:
        """One job, with a rank at work on each GPU."""
        pids = self.ranks(len(gpus), "torchrun" if len(gpus) > 1 else "train.py")
        for gpu, pid in zip(gpus, pids):
            hold(gpu.busy(percent, **readings), pid)
        return pids

    def training(self, card: Card, count: int = 1, percent: float = 99, **readings: Value) -> list[Gpu]:
        """A node of such cards, all at work for one job."""
        gpus = self.nvidia(card, count=count)
        self.train(gpus, percent, **readings)
        return gpus

    def feeds(self, job: Job, card: Card, percent: float, **readings: Value) -> Gpu:
        """A node of one card, which that staged job keeps so busy."""
        (gpu,) = self.nvidia(card)
        return hold(gpu.busy(percent, **readings), job.pid)

    def log(self, *messages: str, age_s: float = 0) -> None:
        stamp = datetime.now(timezone.utc) - timedelta(seconds=age_s)
        with self.kernel_log.open("a") as file:
            file.writelines(f"{stamp:%Y-%m-%dT%H:%M:%S,%f}+00:00 {message}\n" for message in messages)

    def after(self, seconds: float, action: Callable[[], object]) -> None:
        """Does it that far into the watch."""
        self.events.append((seconds, action))

    def around(self, mean: float, spread: float) -> int:
        return max(0, round(self.random.uniform(mean - spread, mean + spread)))

    def check(self, seconds: int) -> product.Report:
        arguments = ["check", "--for", f"{seconds}s", "--kernel-log", self.kernel_log]
        arguments += ["--sysroot", self.tree.root] if self.host is Host.TREE else []
        for gpu in self.driver.gpus if self.driver else ():
            add_noise(gpu)
        with self._running():
            return product.report(*arguments, env=self.driver.env if self.driver else None, timeout=seconds + 60)

    def _temporary(self, parent: Path) -> Path:
        return Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="gpuwhy-eval-", dir=parent)))

    def _advance(self, seconds: float) -> None:
        for ticker in self.tickers:
            ticker(seconds)
        for event in [event for event in self.events if event[0] <= seconds]:
            self.events.remove(event)
            event[1]()

    @contextlib.contextmanager
    def _running(self) -> Iterator[None]:
        began = time.monotonic()
        self._advance(0)
        with repeating(lambda: self._advance(time.monotonic() - began), TICK_S):
            yield


def hold(gpu: Gpu, pid: int) -> Gpu:
    """Gives all the memory in use to that process."""
    used = gpu.readings.get("vram_used_mb")
    return gpu.add_process(pid, vram_mb=used.base if used else None)


def add_noise(gpu: Gpu) -> None:
    """To the readings that are constant. A GPU that is wholly idle or pinned at 100% reads so on real cards too."""
    for name, (share, amount) in NOISE.items():
        signal = gpu.readings.get(name)
        pinned = signal and name.endswith("_pct") and signal.base in (0, 100)
        if signal and signal == Signal(signal.base, since=signal.since) and not pinned:
            gpu.set(**{name: Noisy(signal.base, share * signal.base + amount)})
