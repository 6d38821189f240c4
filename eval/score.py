"""The figures that the trials add up to."""

import statistics
from typing import Sequence

from eval.trial import Trial

RANKED_FIRST_TARGET = 0.95


def share(part: int, whole: int) -> str:
    return f"{100 * part / whole:.0f}%" if whole else "-"


def rule_row(rule: str, trials: Sequence[Trial]) -> list[str]:
    faults = [trial for trial in trials if rule in trial.scenario.causes]
    times = [hint.raised_s for trial in faults if (hint := trial.naming(rule))]
    false = sum(rule in trial.false_claims for trial in trials)
    detection = [f"{statistics.median(times):.1f} s", f"{max(times):.1f} s"] if times else ["-", "-"]
    precision, recall = share(len(times), len(times) + false), share(len(times), len(faults))
    return [rule, str(len(faults)), str(false), precision, recall, *detection]


def print_rules(rules: Sequence[str], trials: Sequence[Trial]) -> None:
    heading = ["rule", "faults", "false", "precision", "recall", "median time", "longest"]
    rows = [heading, *(row for rule in rules if (row := rule_row(rule, trials))[1:3] != ["0", "0"])]
    widths = [max(map(len, column)) for column in zip(*rows)]
    for rule, *figures in rows if len(rows) > 1 else ():
        print(rule.ljust(widths[0]), *(figure.rjust(width + 1) for figure, width in zip(figures, widths[1:])))


def describe(trial: Trial) -> str:
    """One line, and what gpuwhy said if that was not right."""
    scenario = trial.scenario
    mark = "skip" if trial.skipped else "ok" if trial.faultless else "extra" if trial.passed else "FAIL"
    lines = [f"{mark:5} {scenario.name:46} {' + '.join(scenario.causes) or 'healthy'}"]
    if not trial.faultless and not trial.skipped:
        lines += [f"      {'!' if hint.alarms else 'i'} {hint.rule}: {hint.summary}" for hint in trial.hints]
        lines += [f"      from {scenario.source}"] if scenario.source else []
    return "\n".join(lines)


def print_list(heading: str, items: Sequence[str]) -> None:
    print(f"{heading}: {len(items) or 'none'}", *items, sep="\n  ")


def print_summary(rules: Sequence[str], trials: Sequence[Trial]) -> bool:
    """Returns whether the targets are met."""
    ran = [trial for trial in trials if not trial.skipped]
    faults = [trial for trial in ran if trial.scenario.causes]
    missed = [trial.scenario.name for trial in faults if not trial.passed]
    alarmed = [trial.scenario.name for trial in ran if not trial.scenario.causes and not trial.passed]
    first = len(faults) - len(missed)

    print_rules(rules, ran)
    print(
        f"\n{len(ran)} scenarios ran, {sum(bool(trial.scenario.source) for trial in ran)} of them from public reports"
    )
    print(
        f"True cause ranked first: {first} of {len(faults)} faults ({share(first, len(faults))})", *missed, sep="\n  "
    )
    print(f"Raised a warning: {len(alarmed)} of {len(ran) - len(faults)} healthy scenarios", *alarmed, sep="\n  ")
    print_list("Run again because other work took the CPUs", [t.scenario.name for t in ran if t.repeated])
    print_list("Skipped", [f"{trial.scenario.name}: {trial.skipped}" for trial in trials if trial.skipped])
    if any(trial.spoiled for trial in trials):
        print("The figures leave out scenarios that went wrong beside other work. Run those again on a quiet machine.")
        return False
    return bool(ran) and first >= RANKED_FIRST_TARGET * len(faults) and not alarmed
