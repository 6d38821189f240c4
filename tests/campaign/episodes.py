"""Finds what the program calls and reads, and plays one fault of one of those from beginning to end."""

import random
import re
from dataclasses import dataclass
from typing import Callable, Optional

from campaign.readings import is_passing
from campaign.watch import Broken, Truth, Watch, watching
from campaign.world import KIND_BY_NAME, KINDS, Kind
from support import driver
from support.rig import FILE_MODES, NAME_MODES, Ended

SETTLE_S, FAULT_S = 30, 20
CALL_CODES = {
    "fail": driver.UNKNOWN,
    "timeout": driver.TIMEOUT,
    "lost": driver.GPU_IS_LOST,
    "all-ones": driver.ALL_ONES,
}
CALL_MODES = (*CALL_CODES, "hang", "slow")
# A fault of these kinds is real trouble, which the program is right to name.
TROUBLE_MODES = ("fail", "timeout", "lost", "hang")
TROUBLE_ALARMS = {"gpu-lost", "driver-mismatch"}

# These are called only after a reload, and only when the driver refuses to start.
AFTER_RELOAD, AFTER_MISMATCH = ("nvmlShutdown", "nvmlGpmSampleFree"), "nvmlSystemGetNVMLVersion"

UPSETS: dict[str, Callable[[Watch], None]] = {
    "counters reset": lambda watch: watch.world.restart_counters(0),
    "counters wrap": lambda watch: watch.world.restart_counters(watch.world.chance.uniform(1, 50)),
    "clock jumps ahead": lambda watch: watch.rig.move_wall_clock(watch.world.chance.uniform(5, 4e7)),
    "clock jumps back": lambda watch: watch.rig.move_wall_clock(-watch.world.chance.uniform(5, 4e7)),
    "machine suspends": lambda watch: watch.rig.suspend(watch.world.chance.uniform(10, 2e5)),
    "output closes": lambda watch: watch.close_outputs(),
    "driver reloads": lambda watch: watch.world.driver.reload(),
}


@dataclass(frozen=True)
class Episode:
    kind: str
    truth: Truth
    target: str  # a symbol, a path, or "nothing"
    mode: str
    upset: str
    seed: int

    def __str__(self) -> str:
        return f"{self.target} {self.mode}, as the {self.upset} ({self.kind})"


@dataclass
class Outcome:
    problem: Optional[str] = None
    was_hit: bool = False
    reports: int = 0
    seconds: float = 0
    slowest_recovery: int = 0


def survey(kind: Kind) -> tuple[Truth, dict[str, tuple[str, ...]]]:
    """Runs without faults. Returns what that shows, and the modes in which each call and path that it used can fail."""
    truth = Truth()
    with watching(kind, seed=0, tells_paths=True) as watch:
        for phase in (0, 1):
            watch.world.turn_to(phase)
            watch.pass_time(SETTLE_S)
            truth.phases.append(watch.readings)
        watch.world.driver.reload()
        watch.pass_time(3)
        watch.stop()
        targets: dict[str, tuple[str, ...]] = dict.fromkeys(sorted(watch.world.driver.tally()), CALL_MODES)
        targets[AFTER_MISMATCH] = CALL_MODES
        for path, what in sorted(watch.rig.touched.items()):
            if not any(is_passing(int(pid)) for pid in re.findall(r"^/proc/(\d+)", path)):
                targets[path] = FILE_MODES if what == "file" else NAME_MODES
    return truth, targets


def plan(seed: int) -> list[Episode]:
    """Each mode of each target, on the first kind of node that uses it; and each upset alone, on every kind."""
    chance, seen, episodes = random.Random(seed), set(), []
    for kind in KINDS:
        truth, targets = survey(kind)
        cases = [("nothing", "happens", upset) for upset in UPSETS]
        for target, modes in targets.items():
            upsets = ["driver reloads"] if target in AFTER_RELOAD else list(UPSETS)
            cases += [(target, mode, chance.choice(upsets)) for mode in modes if target not in seen]
            seen.add(target)
        episodes += [Episode(kind.name, truth, *case, chance.randrange(1 << 30)) for case in cases]
    return episodes


def inflict(watch: Watch, episode: Episode) -> None:
    scripted = watch.world.driver
    if episode.target == AFTER_MISMATCH:
        scripted.fail(driver.VERSION_MISMATCH, "nvmlInit*")
    if episode.target.startswith("/"):
        watch.rig.spoil(episode.target, episode.mode)
    elif episode.target.startswith("nvml"):
        # A call about a GPU goes wrong for the first alone, or for all.
        is_local = scripted.calls(episode.target, gpu=0) > 0 and watch.world.chance.random() < 0.5
        victim = scripted.gpus[0] if is_local else scripted
        if episode.mode == "hang":
            victim.hang(episode.target)
        elif episode.mode == "slow":
            victim.slow(0.08, episode.target)
        else:
            victim.fail(CALL_CODES[episode.mode], episode.target)


def heal(watch: Watch) -> None:
    watch.rig.heal()
    watch.world.driver.heal()
    watch.world.driver.gpus[0].heal()


def play_out(watch: Watch, episode: Episode, outcome: Outcome) -> None:
    truth = episode.truth
    if episode.mode in TROUBLE_MODES or episode.target.startswith(("nvmlDeviceGetCount", AFTER_MISMATCH)):
        watch.allowed_alarms = TROUBLE_ALARMS
    # These can leave a likely number, which nothing can tell from a reading that deserves a warning.
    if episode.mode in ("truncated", "garbled"):
        watch.forbidden = {"critical"}

    # From the start, since much is read only then.
    inflict(watch, episode)
    watch.pass_time(5)
    outcome.was_hit = watch.rig.hits + watch.world.driver.calls(episode.target) > 0
    heal(watch)
    outcome.slowest_recovery = watch.recover(truth)

    # In full flight, while the truth changes behind it.
    hits = watch.rig.hits + watch.world.driver.calls(episode.target)
    inflict(watch, episode)
    watch.change_everything(truth)
    upset_at = watch.world.chance.randrange(FAULT_S)
    watch.pass_time(upset_at)
    UPSETS[episode.upset](watch)
    watch.pass_time(FAULT_S - upset_at)
    outcome.was_hit |= watch.rig.hits + watch.world.driver.calls(episode.target) > hits
    heal(watch)
    outcome.slowest_recovery = max(outcome.slowest_recovery, watch.recover(truth))
    markers = watch.marker_count
    watch.world.log_event()

    # And once more, to be asked to exit in the middle of it.
    watch.pass_time(3)
    if watch.marker_count == markers:
        raise Broken("no recovery: an event in the kernel log was missed")
    inflict(watch, episode)
    watch.pass_time(2)
    watch.stop()


def play(episode: Episode) -> Outcome:
    outcome = Outcome()
    with watching(KIND_BY_NAME[episode.kind], episode.seed) as watch:
        began = watch.world.clock.now
        try:
            play_out(watch, episode, outcome)
        except Broken as broken:
            outcome.problem = str(broken)
        except Ended as ended:
            outcome.problem = f"crash: {ended}"
        except TimeoutError:
            outcome.problem = "hang: a thread never waits"
        outcome.reports, outcome.seconds = watch.report_count, watch.world.clock.now - began
    return outcome
