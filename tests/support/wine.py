"""Runs the Windows build under Wine, in a prefix of its own that is kept beside it."""

import json
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, Mapping, Optional

from support import product

FOLDER = product.BUILD / "windows"
PROGRAMS = FOLDER / "tests"
PREFIX = FOLDER / "wine"
DRIVE = PREFIX / "drive_c"
SYSTEM = DRIVE / "windows/system32"
# Debian's `wine` is a script that complains of the 32-bit half, which is not needed.
WINE, SERVER = "/usr/lib/wine/wine64", "/usr/lib/wine/wineserver"
GPUWHY = (WINE, str(FOLDER / "gpuwhy.exe"))
# As on Windows, where no variable names the locale. Wine itself needs them.
IN_CMD = (WINE, "cmd", "/c", "set", "LC_ALL=&set", "LANG=&Z:" + GPUWHY[1].replace("/", "\\"))
ENV = {"WINEPREFIX": str(PREFIX), "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml=", "DISPLAY": ""}

Env = Optional[Mapping[str, str]]


def environment(extra: Env = None) -> dict[str, str]:
    return product.environment({**ENV, **(extra or {})})


@contextmanager
def booted() -> Iterator[None]:
    """Keeps Wine's services running, apart from any test's pipes, which they would hold open."""
    PREFIX.mkdir(exist_ok=True)
    try:
        for command in [SERVER, "-k"], [SERVER, "-w"], [SERVER, "-p"], [WINE, "wineboot"]:
            quiet = subprocess.DEVNULL
            subprocess.run(command, env=environment(), stdin=quiet, stdout=quiet, stderr=quiet, timeout=600)
        yield
    finally:
        subprocess.run([SERVER, "-k"], env=environment(), check=False)


def run(
    *args: object, env: Env = None, given: bytes = b"", cwd: Optional[Path] = None
) -> "subprocess.CompletedProcess[bytes]":
    """Runs gpuwhy.exe to its end. Its output stays bytes, so that line ends are seen as they are."""
    command = [*GPUWHY, *map(str, args)]
    # Not pipes: Wine's desktop, which any program may happen to start, would inherit them and outlive it.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        ended = subprocess.run(command, env=environment(env), input=given, stdout=out, stderr=err, cwd=cwd, timeout=180)
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(command, ended.returncode, out.read(), err.read())


def report(*args: object, env: Env = None, given: bytes = b"", cwd: Optional[Path] = None) -> product.Report:
    result = run(*args, "--json", env=env, given=given, cwd=cwd)
    assert result.stdout, result.stderr
    parsed: product.Report = json.loads(result.stdout.decode())
    return parsed


def path(unix: Path) -> str:
    """As a Windows user would write it."""
    return "Z:" + str(unix).replace("/", "\\")


@contextmanager
def installed(library: str, folder: Path = SYSTEM) -> Iterator[None]:
    """Puts one of the scripted libraries there, in place of Wine's own if it has one."""
    place, aside = folder / library, folder / f"{library}.aside"
    folder.mkdir(parents=True, exist_ok=True)
    if place.exists() and not aside.exists():
        place.rename(aside)
    shutil.copy(PROGRAMS / library, place)
    try:
        yield
    finally:
        place.unlink()
        if aside.exists():
            aside.rename(place)


@contextmanager
def worker(*args: str) -> Iterator[tuple["subprocess.Popen[bytes]", int]]:
    """A Windows process that waits, and its Windows pid."""
    command = [WINE, str(PROGRAMS / "worker.exe"), *args]
    with subprocess.Popen(command, env=environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        yield process, int(process.stdout.readline())
