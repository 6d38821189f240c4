"""Runs the scenarios against the real binary. It fails below 95% ranked first, or on any healthy warning."""

import argparse
import json
import re
import sys

from eval import score
from eval.scenario import all_scenarios
from eval.trial import run_all
from support import product


def main() -> int:
    parser = argparse.ArgumentParser(prog="eval", description=__doc__)
    parser.add_argument("--only", default="", help="a pattern of a name, rule, file or kind of host")
    parser.add_argument("--seed", type=int, default=1, help="of the noise")
    options = parser.parse_args()

    rules = [rule["name"] for rule in json.loads(product.run("rules", "--json").stdout) if not rule["command"]]
    scenarios = all_scenarios()
    labels = {cause for scenario in scenarios for cause in scenario.causes}
    chosen = [scenario for scenario in scenarios if any(re.search(options.only, word) for word in scenario.keywords)]
    # The last rule names no cause: it is what gpuwhy says when it knows of none.
    if unmatched := labels ^ (set(rules) - {"unexplained-underuse"}):
        parser.error(f"these are rules without a scenario, or labels without a rule: {', '.join(sorted(unmatched))}")
    if not chosen:
        parser.error(f"no scenario matches {options.only}")

    trials = []
    for trial in run_all(chosen, options.seed):
        print(score.describe(trial), flush=True)
        trials.append(trial)
    print()
    return 0 if score.print_summary(rules, trials) else 1


sys.exit(main())
