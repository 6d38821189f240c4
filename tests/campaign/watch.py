"""The real agent on a made-up node, with every report held to the invariants."""

import itertools
import json
import random
import re
import shutil
import socket
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Iterator, Optional

from campaign.readings import Readings, alike, flatten, is_absurd, is_cumulative, period_of
from campaign.world import KERNEL_LOG, Kind, World
from support import product
from support.product import Report
from support.rig import Rig, rigged

LONGEST_SILENCE_S = 3
FIRST_REPORT_S = 12  # the agent keeps its reports back for 10 s while a driver starts
ENDED_PROCESS_S = 6
MOST_THREADS, MOST_DESCRIPTORS = 16, 160
EXIT_S = 0.5
RECOVERY_S, SLOW_RECOVERY_S = 100, 700
# What does not change is read every 10 minutes. So is a wrong value of it, if it looks right.
SLOW_FACTS = re.compile(r"/(user|iommu_translating|temp_\w+_c|numa_node) is")


class Broken(Exception):
    """An invariant did not hold."""


@dataclass
class Truth:
    """What a run without faults shows."""

    phases: list[Readings] = field(default_factory=list)

    def telltales(self) -> Readings:
        """The first phase's values that the second phase changes."""
        first, second = self.phases
        return {key: old for key, old in first.items() if not is_cumulative(key) and not alike(old, second.get(key))}


class Watch:
    def __init__(self, world: World, rig: Rig, folder: Path) -> None:
        self.world, self.rig, self.folder = world, rig, folder
        self.stream: Optional[IO[str]] = None
        self.report: Report = {}
        self.readings: Readings = {}
        self.report_due = world.clock.now + FIRST_REPORT_S
        self.report_count = self.marker_count = 0
        self.outdated: Readings = {}
        self.outdated_since = 0.0
        self.allowed_alarms: set[str] = set()
        self.forbidden = {"warning", "critical"}

    def pass_time(self, seconds: int) -> None:
        for _ in range(seconds):
            self.rig.run(1)
            self.stream = self.stream or (self.folder / "out/snapshots.jsonl").open()
            for line in self.stream.readlines():
                self.judge(json.loads(line))
            if self.world.clock.now > self.report_due:
                raise Broken("hang: the reports have stopped")
            if self.rig.threads > MOST_THREADS:
                raise Broken(f"growth: {self.rig.threads} threads")
            self.world.churn()
            self.world.count()
        if self.rig.descriptors() > MOST_DESCRIPTORS:
            raise Broken(f"growth: {self.rig.descriptors()} descriptors")

    def judge(self, report: Report) -> None:
        before, now = self.readings, report["clock_s"]
        self.report, self.readings = report, flatten(report)
        self.report_count += 1
        self.marker_count += len(report["markers"])
        self.report_due = now + LONGEST_SILENCE_S
        for key, value in self.readings.items() - before.items():
            if is_absurd(key, value):
                raise Broken(f"absurd: {key} is {value}")
        for key, old in self.outdated.items():
            if now - self.outdated_since > period_of(key) and alike(self.readings.get(key), old):
                raise Broken(f"stale: {key} is still {old}, {now - self.outdated_since:.1f} s after it changed")
        for proc in report["procs"]:
            if now - self.world.ended.get(proc["pid"], now) > ENDED_PROCESS_S:
                raise Broken(f"stale: process {proc['pid']} is still listed")
        for hint in report["hints"]:
            if hint["severity"] in self.forbidden and hint["name"] not in self.allowed_alarms:
                raise Broken(f"false alarm: {hint['name']}: {hint['summary']}")

    def change_everything(self, truth: Truth) -> None:
        self.world.turn_to(1)
        self.outdated, self.outdated_since = truth.telltales(), self.world.clock.now

    def close_outputs(self) -> None:
        """A client leaves before its reply, and the recordings are deleted."""
        with socket.socket(socket.AF_UNIX) as peer:
            peer.connect(str(self.folder / "sock"))
            peer.send(b"GET /v1/history HTTP/1.1\r\nHost: localhost\r\n\r\n")
        shutil.rmtree(self.folder / "recordings")

    def shortfall(self, truth: Truth) -> list[str]:
        """How the last report differs from one of a run without faults."""
        wanted, shown = truth.phases[self.world.phase], self.readings
        return product.alarms(self.report) + [
            f"{key} is {shown.get(key)!r}, not {wanted.get(key)!r}"
            for key in {*wanted, *shown}
            if shown.get(key) != wanted.get(key)
            and not (key in shown and is_cumulative(key) or alike(shown.get(key), wanted.get(key)))
        ]

    def recover(self, truth: Truth) -> int:
        """Returns the seconds that it took."""
        for seconds in itertools.count(1):
            self.pass_time(1)
            lacking = self.shortfall(truth) if self.report else ["any report"]
            if not lacking:
                break
            is_slow = all(SLOW_FACTS.search(item) for item in lacking)
            if seconds >= (SLOW_RECOVERY_S if is_slow else RECOVERY_S):
                raise Broken(f"no recovery in {seconds} s: " + "; ".join(sorted(lacking)[:4]))
        return seconds

    def stop(self) -> None:
        self.rig.terminate()
        code = self.rig.exit_code_within(EXIT_S)
        if code != 0:
            raise Broken("hang: it does not exit" if code is None else f"crash: it exits with {code}: {self.rig.log()}")


@contextmanager
def watching(kind: Kind, seed: int, tells_paths: bool = False) -> Iterator[Watch]:
    """The agent has not begun, so a fault can be there from the start."""
    with tempfile.TemporaryDirectory(prefix="campaign", dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as name:
        folder = Path(name)
        world = World(folder, kind, random.Random(seed))
        root, env = world.tree.root, {**world.driver.env, **({"RIG_TELL": "1"} if tells_paths else {})}
        args = ("agent", "--socket", folder / "sock", "--out", folder / "out", "--record", folder / "recordings")
        sources = ("--sysroot", root, "--kernel-log", f"{root}{KERNEL_LOG}")
        with rigged(world.clock, root, *args, *sources, env=env, seed=seed) as rig:
            watch = Watch(world, rig, folder)
            try:
                yield watch
            finally:
                if watch.stream:
                    watch.stream.close()
