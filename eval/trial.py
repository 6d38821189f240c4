"""Runs scenarios, and judges what gpuwhy said of each."""

import contextlib
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Iterator, Optional, Sequence

from eval.rig import Host, Rig
from eval.scenario import CHECK_S, Scenario
from support.product import Report
from support.stage import CannotStage, load_meter

AT_ONCE = 8
DISTURBING_CPUS = 0.25
PATIENCE_S = 5

# Every other cause counts as named only by a warning or a critical hint.
MAY_BE_INFO = {
    *("gpu-parked", "memory-bandwidth-bound", "video-engine-bound", "tensor-cores-idle", "periodic-stall"),
    *("allocated-but-idle", "rank-placement", "gpu-shared", "numa-remote", "cpu-fallback"),
}


@dataclass(frozen=True)
class Hint:
    rule: str
    alarms: bool
    summary: str
    raised_s: float  # into the watch


@dataclass(frozen=True)
class Trial:
    scenario: Scenario
    hints: Sequence[Hint] = ()
    skipped: str = ""
    foreign_cpus: float = 0  # kept busy meanwhile by work that is no part of a staged scenario
    repeated: bool = False

    def naming(self, cause: str) -> Optional[Hint]:
        return next((hint for hint in self.hints if hint.rule == cause and (hint.alarms or cause in MAY_BE_INFO)), None)

    @property
    def claims(self) -> set[str]:
        """The rules that a reader would act on: every alarm, and the first hint where something is wrong."""
        first = self.hints[:1] if self.scenario.causes else ()
        return {hint.rule for hint in self.hints if hint.alarms or hint in first}

    @property
    def false_claims(self) -> set[str]:
        return self.claims - {*self.scenario.causes, *self.scenario.effects}

    @property
    def passed(self) -> bool:
        """A fault's causes are all named, and the true one ranks first; a healthy node raises no alarm."""
        causes = self.scenario.causes
        if not causes:
            return not self.claims
        leaders = causes if self.scenario.in_any_order else causes[:1]
        return all(map(self.naming, causes)) and self.hints[0].rule in leaders

    @property
    def faultless(self) -> bool:
        return self.passed and not self.false_claims

    @property
    def spoiled(self) -> bool:
        return not self.faultless and self.foreign_cpus >= DISTURBING_CPUS


def seconds_of(stamp: str) -> float:
    return datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp()


def hints_of(report: Report) -> list[Hint]:
    began = seconds_of(report["ts"]) - report["verdict"]["watched_s"]
    return [
        Hint(hint["name"], hint["severity"] != "info", hint["summary"], max(0, seconds_of(hint["raised"]) - began))
        for hint in report["hints"]
    ]


def run_once(scenario: Scenario, seed: int) -> Trial:
    try:
        with contextlib.ExitStack() as cleanup:
            rig = Rig(scenario.host, zlib.crc32(f"{seed} {scenario.name}".encode()) >> 1, cleanup)
            scenario.setup(rig)
            foreign_cpus = load_meter(rig.stage.jobs) if scenario.host is Host.STAGED else lambda: 0.0
            trial = Trial(scenario, hints_of(rig.check(scenario.seconds)), foreign_cpus=foreign_cpus())
        return trial
    except CannotStage as reason:
        return Trial(scenario, skipped=str(reason))


def machine_falls_quiet() -> bool:
    for _ in range(PATIENCE_S):
        busy_cpus = load_meter()
        time.sleep(1)
        if busy_cpus() < DISTURBING_CPUS:
            return True
    return False


def run_staged(scenario: Scenario, seed: int) -> Trial:
    """Other work on the machine is real contention, which makes the scenario's label untrue."""
    trial = run_once(scenario, seed)
    if trial.spoiled and machine_falls_quiet():
        trial = replace(run_once(scenario, seed), repeated=True)
    return replace(trial, skipped=f"other work kept {trial.foreign_cpus:.1f} CPUs busy") if trial.spoiled else trial


def run_all(scenarios: Sequence[Scenario], seed: int) -> Iterator[Trial]:
    """Long watches only sleep, so they go on in the background throughout."""
    staged = [scenario for scenario in scenarios if scenario.host is Host.STAGED]
    long = [scenario for scenario in scenarios if scenario not in staged and scenario.seconds > 3 * CHECK_S]
    short = [scenario for scenario in scenarios if scenario not in staged and scenario not in long]
    with ThreadPoolExecutor(len(long) or 1) as background, ThreadPoolExecutor(AT_ONCE) as pool:
        watches = [background.submit(run_once, scenario, seed) for scenario in long]
        yield from pool.map(lambda scenario: run_once(scenario, seed), short)
        yield from (run_staged(scenario, seed) for scenario in staged)
        yield from (watch.result() for watch in watches)
