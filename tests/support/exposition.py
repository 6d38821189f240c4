"""Reads Prometheus's text format."""

import re
from typing import Iterator

Labels = dict[str, str]

SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def samples(text: str) -> Iterator[tuple[str, Labels, float]]:
    for line in text.splitlines():
        if not line.startswith("#"):
            parts = SAMPLE.fullmatch(line)
            assert parts, line
            labels = {name: re.sub(r"\\(.)", r"\1", value) for name, value in LABEL.findall(parts[2] or "")}
            yield parts[1], labels, float(parts[3])


def select(text: str, series: str, **wanted: str) -> list[tuple[Labels, float]]:
    """The samples of that series which have those labels."""
    return [(labels, v) for name, labels, v in samples(text) if name == series and wanted.items() <= labels.items()]


def value(text: str, series: str, **wanted: str) -> float:
    """Of the one sample that matches."""
    ((_, found),) = select(text, series, **wanted)
    return found
