"""Finds and runs the built program."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any, Mapping, Optional

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUWHY_BUILD", ROOT / "build")).resolve()
GPUWHY = BUILD / "gpuwhy"
SHARED = ROOT.parent / "shared"

Report = dict[str, Any]


def environment(extra: Optional[Mapping[str, str]] = None) -> dict[str, str]:
    """This environment, cut off from the user's own configuration and state."""
    own = {"XDG_CONFIG_HOME": "/proc/none", "XDG_STATE_HOME": "/proc/none", "LC_ALL": "C.UTF-8"}
    return {**os.environ, **own, **(extra or {})}


def run(
    *args: object, env: Optional[Mapping[str, str]] = None, timeout: float = 60
) -> "subprocess.CompletedProcess[str]":
    """Runs gpuwhy to its end. Output that is not UTF-8 is an error."""
    command = [str(GPUWHY), *map(str, args)]
    return subprocess.run(
        command, env=environment(env), stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", timeout=timeout
    )


def report(*args: object, env: Optional[Mapping[str, str]] = None, timeout: float = 60) -> Report:
    """Runs gpuwhy with --json added, and parses what it prints."""
    result = run(*args, "--json", env=env, timeout=timeout)
    assert result.stdout, result.stderr
    parsed: Report = json.loads(result.stdout)
    return parsed


def alarms(parsed: Report) -> list[str]:
    """The names of a report's warnings and critical hints, in their order."""
    return [hint["name"] for hint in parsed["hints"] if hint["severity"] != "info"]
