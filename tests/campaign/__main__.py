"""Plays the campaign, prints each invariant that broke, and counts what was covered."""

import argparse
import multiprocessing
import os
import random
import re
import sys

from campaign.episodes import Episode, Outcome, plan, play
from support.product import ROOT


def summarize(episodes: list[Episode], outcomes: list[Outcome]) -> None:
    hit = {episode.target for episode, outcome in zip(episodes, outcomes) if outcome.was_hit}
    declared = set(re.findall(r"^FUNCTION\((\w+)", (ROOT / "src/sources/nvml/functions.def").read_text(), re.MULTILINE))
    print(f"{len(episodes)} episodes, {sum(bool(outcome.problem) for outcome in outcomes)} broken")
    print(f"{len(hit & declared)} of {len(declared)} driver calls and {len(hit - declared)} paths met their faults")
    if len(declared - hit) < 10:
        print("Not called:", ", ".join(sorted(declared - hit)) or "none")
    hours = sum(outcome.seconds for outcome in outcomes) / 3600
    print(f"{sum(outcome.reports for outcome in outcomes):,} reports judged, over {hours:.1f} hours of its clock")
    print(f"{len(episodes[0].truth.telltales())} readings changed behind each fault")
    recoveries = sorted(outcome.slowest_recovery for outcome in outcomes)
    print(f"Recovery took {recoveries[len(recoveries) // 2]} s at the median, and {recoveries[-1]} s at the most")


def main() -> int:
    parser = argparse.ArgumentParser(prog="campaign", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="a regular expression for the episodes' names")
    parser.add_argument("--sample", type=int, help="play only this many, drawn by the seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()

    episodes = [episode for episode in plan(args.seed) if re.search(args.only, str(episode))]
    if not episodes:
        parser.error(f"no episode matches {args.only}")
    if args.sample:
        episodes = random.Random(args.seed).sample(episodes, min(args.sample, len(episodes)))
    outcomes = []
    with multiprocessing.Pool(args.jobs) as pool:
        for episode, outcome in zip(episodes, pool.imap(play, episodes)):
            outcomes.append(outcome)
            if outcome.problem:
                print(f"{episode}: {outcome.problem}", flush=True)
    summarize(episodes, outcomes)
    return int(any(outcome.problem for outcome in outcomes))


sys.exit(main())
