"""Makes and reads recordings."""

import json
import subprocess
from pathlib import Path

from support.product import BUILD, Report

LONG_RECORDING = BUILD / "tests/long_recording/long_recording"


def simulate(path: Path, seconds: int, from_minute: int = 0) -> Path:
    """Records a noisy node on 2026-03-01, in UTC. Its GPUs 0 and 1 are starved from minute 50 of each hour."""
    subprocess.run([str(LONG_RECORDING), str(seconds), str(path), str(60 * from_minute)], check=True)
    return path


def text_of(path: Path, check: bool = True) -> bytes:
    """What the standard zstd tool makes of a file, compressed or not."""
    return subprocess.run(["zstd", "-dcfq", str(path)], capture_output=True, check=check).stdout


def lines_of(path: Path) -> list[Report]:
    return [json.loads(line) for line in text_of(path).splitlines() if line]


def count_lines(path: Path) -> int:
    """Of a file that may be growing, or not yet there."""
    return text_of(path, check=False).count(b"\n")
