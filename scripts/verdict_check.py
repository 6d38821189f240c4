#!/usr/bin/env python3
"""Runs CUDA programs of known bottleneck under `gpuwhy run --trace`, and checks the verdict that each gets.

Usage: verdict_check.py GPUWHY FOLDER. It builds them with NVCC, by default nvcc. FOLDER keeps what each run wrote.
"""

import json
import mmap
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional

SOURCES = Path(__file__).resolve().parents[1] / "tests/cuda"
# A card's own state, such as a power cap, is no fault of a program.
PROGRAMS_CATEGORIES = ("workload_pattern", "cpu_bound", "io_bound")


class Verdict(NamedTuple):
    warning: Optional[str] = None  # the first about the program; None when there must be none
    note: Optional[str] = None  # a hint of any severity


VERDICTS = {
    "healthy": Verdict(),
    "memory_bound": Verdict(note="memory-bandwidth-bound"),
    "tiny_kernels": Verdict("launch-bound"),
    "sync_in_loop": Verdict("sync-in-loop"),
    "pageable_copies": Verdict("pageable-copies"),
    "starved_by_host": Verdict("host-bound"),
}


def find_nvcc() -> Optional[str]:
    named = os.environ.get("NVCC")
    return shutil.which(named) if named else shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")


def succeeds(command: List[Any], log: Path) -> bool:
    with log.open("a") as out:
        return subprocess.run(list(map(str, command)), stdout=out, stderr=out, timeout=600).returncode == 0


def has_kernels(trace: Path) -> bool:
    if not trace.exists() or trace.stat().st_size == 0:
        return False
    with trace.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        return text.find(b'"cat":"kernel"') >= 0


def judge(verdict: Verdict, hints: List[Dict[str, Any]]) -> Optional[str]:
    warnings = [
        hint["name"] for hint in hints if hint["severity"] != "info" and hint["category"] in PROGRAMS_CATEGORIES
    ]
    if verdict.warning != next(iter(warnings), None):
        return f"wanted {verdict.warning or 'no warning'}, got {', '.join(warnings) or 'none'}"
    if verdict.note and verdict.note not in (hint["name"] for hint in hints):
        return f"wanted {verdict.note}, which is missing"
    return None


def check(gpuwhy: str, nvcc: str, name: str, folder: Path) -> Optional[str]:
    """What is wrong, if anything. The trace, which is large, is kept only then."""
    program, log, trace, summary = (folder / (name + end) for end in ("", ".txt", ".trace.json", ".json"))
    for stale in filter(Path.exists, (log, trace, summary)):
        stale.unlink()
    if not succeeds([nvcc, "-O2", "-arch=native", "-o", program, SOURCES / f"{name}.cu"], log):
        return f"it does not build: see {log}"
    if not succeeds([gpuwhy, "run", "--trace", trace, "--summary", summary, "--", program], log):
        return f"it failed: see {log}"
    if not has_kernels(trace):
        return f"no kernel was traced: see {log}"
    wrong = judge(VERDICTS[name], json.loads(summary.read_text())["hints"])
    if not wrong:
        trace.unlink()
    return wrong


def main(gpuwhy: str, folder: Path) -> int:
    nvcc = find_nvcc()
    if not nvcc:
        print("The verdicts of `gpuwhy run --trace` were NOT checked: there is no nvcc. Set NVCC to its path.")
        return 0
    folder.mkdir(parents=True, exist_ok=True)
    right = 0
    for name, verdict in VERDICTS.items():
        wrong = check(gpuwhy, nvcc, name, folder)
        right += not wrong
        words = f"WRONG: {wrong}" if wrong else f"right: {verdict.warning or verdict.note or 'no warning'}"
        print(f"{name:16} {words}", flush=True)
    print(f"{right} of {len(VERDICTS)} programs got their verdict. Kept in {folder}.")
    return 0 if right == len(VERDICTS) else 1


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        sys.exit(main(sys.argv[1], Path(sys.argv[2]).resolve()))
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        print(f"The verdicts could not be checked: {error}", file=sys.stderr)
        sys.exit(2)
