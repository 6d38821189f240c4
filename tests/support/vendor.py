"""Fetches into a cache what Debian main lacks: NVIDIA's header and library, and nvtop. Nothing is installed."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Callable, Sequence

from support.product import BUILD

CACHE = BUILD / "vendor"


class Unavailable(Exception):
    """It cannot be had on this machine. The message says why."""


def _run(command: Sequence[object], folder: Path) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"{words[0]}: {error}") from error
    if done.returncode != 0:
        raise Unavailable(f"{words[0]} failed: {done.stderr.strip()[-300:]}")
    return done.stdout


def _cached(name: str, pattern: str, fetch: Callable[[Path], None]) -> Path:
    """The file that matches pattern in the cache's folder name. fetch puts that folder's content in its "files"."""
    if not (CACHE / name).exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as work:
            fetch(Path(work))
            if not (CACHE / name).exists():
                (Path(work) / "files").rename(CACHE / name)
    for path in sorted((CACHE / name).glob(pattern)):
        return path
    raise Unavailable(f"{name} holds no {pattern}")


def _unpack_from_debian(package: str, work: Path) -> None:
    """Uses the system's Debian mirror with apt state of its own, so that the system's sources stay as they are."""
    form = "$(ORIGIN)|deb $(REPO_URI) $(RELEASE) contrib non-free"
    targets = _run(["apt-get", "indextargets", "--format", form], work).splitlines()
    sources = sorted({target.split("|")[1] for target in targets if target.startswith("Debian|")})
    if not sources:
        raise Unavailable("apt knows no Debian mirror; run apt-get update")
    keyring = "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
    (work / "sources.list").write_text("".join(source.replace("deb ", keyring, 1) + "\n" for source in sources))
    (work / "lists/partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", f"-oDir::Etc::sourcelist={work}/sources.list", "-oDir::Etc::sourceparts=-"]
    apt += [f"-oDir::State::lists={work}/lists", f"-oDir::Cache={work}"]
    _run([*apt, "update"], work)
    _run([*apt, "download", package], work)
    _run(["dpkg-deb", "-x", next(work.glob("*.deb")), "files"], work)


def nvml_header() -> Path:
    """nvml.h from conda-forge where there is micromamba, else from an installed toolkit."""

    def fetch(work: Path) -> None:
        create = ["micromamba", "create", "-y", "-q", "-r", work / "root", "-p", work / "files", "--no-deps"]
        _run([*create, "--override-channels", "-c", "conda-forge", "cuda-nvml-dev"], work)

    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include/nvml.h"
    installed = [path for path in (toolkit, Path("/usr/include/nvml.h")) if path.exists()]
    if installed and not shutil.which("micromamba"):
        if "nvmlMarginTemperature_v1" not in installed[0].read_text(errors="replace"):
            raise Unavailable(f"{installed[0]} is older than the calls that we declare")
        return installed[0]
    return _cached("cuda-nvml-dev", "**/nvml.h", fetch)


def nvml_library() -> Path:
    return _cached("libnvidia-ml1", "**/libnvidia-ml.so.1", lambda work: _unpack_from_debian("libnvidia-ml1", work))


def nvtop() -> Path:
    return _cached("nvtop", "usr/bin/nvtop", lambda work: _unpack_from_debian("nvtop", work))
