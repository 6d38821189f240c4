"""Fetches into a cache NVIDIA's headers and libraries, nvtop, zig and our libraries' sources. Nothing is installed."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, Sequence, TypeVar

from support.product import BUILD

CACHE = BUILD / "vendor"
Fetched = TypeVar("Fetched")


class Unavailable(Exception):
    """It cannot be had on this machine. The message says why."""


def obtain(fetch: Callable[[], Fetched]) -> Fetched:
    """For a test, which is skipped aloud when it cannot be had, and in CI fails."""
    try:
        return fetch()
    except Unavailable as reason:
        if "pytest" not in sys.modules:
            raise
        pytest = sys.modules["pytest"]
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"what it needs cannot be had: {reason}")
        raise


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


def _private_apt(kind: str, components: str, work: Path) -> list[str]:
    """apt-get on the system's Debian mirror with state of its own, so that the system's sources stay as they are."""
    keyring = "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
    form = f"$(ORIGIN)|{kind} {keyring} $(REPO_URI) $(RELEASE) {components}"
    targets = _run(["apt-get", "indextargets", "--format", form], work).splitlines()
    sources = sorted({target.split("|")[1] for target in targets if target.startswith("Debian|")})
    if not sources:
        raise Unavailable("apt knows no Debian mirror; run apt-get update")
    (work / "sources.list").write_text("".join(source + "\n" for source in sources))
    (work / "lists/partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", f"-oDir::Etc::sourcelist={work}/sources.list", "-oDir::Etc::sourceparts=-"]
    apt += [f"-oDir::State::lists={work}/lists", f"-oDir::Cache={work}"]
    _run([*apt, "update"], work)
    return apt


def _unpack_from_debian(package: str, work: Path) -> None:
    _run([*_private_apt("deb", "contrib non-free", work), "download", package], work)
    _run(["dpkg-deb", "-x", next(work.glob("*.deb")), "files"], work)


def _create_from_conda_forge(work: Path, *request: str) -> None:
    create = ["micromamba", "create", "-y", "-q", "-r", work / "root", "-p", work / "files"]
    _run([*create, "--override-channels", "-c", "conda-forge", *request], work)


def nvml_header() -> Path:
    """nvml.h from conda-forge where there is micromamba, else from an installed toolkit."""
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include/nvml.h"
    installed = [path for path in (toolkit, Path("/usr/include/nvml.h")) if path.exists()]
    if installed and not shutil.which("micromamba"):
        if "nvmlMarginTemperature_v1" not in installed[0].read_text(errors="replace"):
            raise Unavailable(f"{installed[0]} is older than the calls that we declare")
        return installed[0]
    return _cached(
        "cuda-nvml-dev", "**/nvml.h", lambda work: _create_from_conda_forge(work, "--no-deps", "cuda-nvml-dev")
    )


def nvml_library() -> Path:
    return _cached("libnvidia-ml1", "**/libnvidia-ml.so.1", lambda work: _unpack_from_debian("libnvidia-ml1", work))


def cuda_toolkit(major: int) -> Path:
    """A folder with include and lib: the headers of CUPTI, the driver and NVTX, and the real libcupti."""
    release = {12: "12.9", 13: "13.2"}[major]
    headers = [
        f"cuda-{part}-dev_linux-{'64' if os.uname().machine == 'x86_64' else 'aarch64'}" for part in ("cudart", "crt")
    ]
    packages = [f"{name}={release}" for name in ("cuda-cupti", "cuda-cupti-dev", "cuda-nvtx-dev", *headers)]
    fetched = _cached(
        f"cuda-{release}",
        "targets/*/include/cupti.h",
        lambda work: _create_from_conda_forge(work, "--no-deps", *packages),
    )
    return fetched.parents[1]


def nvcc() -> Path:
    """An installed toolkit's, else conda-forge's. It uses the system's C++ compiler."""
    installed = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if installed:
        return Path(installed)
    return _cached("nvcc", "bin/nvcc", lambda work: _create_from_conda_forge(work, "cuda-nvcc-impl=12.9"))


def nvtop() -> Path:
    return _cached("nvtop", "usr/bin/nvtop", lambda work: _unpack_from_debian("nvtop", work))


def library_sources() -> Path:
    """A folder with the patched source of each library that cmake/libraries builds, under its package's name."""

    def fetch(work: Path) -> None:
        apt = _private_apt("deb-src", "main", work)
        release = _run(["sh", "-c", ". /etc/os-release && echo $VERSION_CODENAME"], work).strip()
        (work / "files").mkdir()
        for package in ("utf8proc", "jansson", "libzstd", "zlib", "libevent", "cmocka"):
            try:
                _run([*apt, "source", package], work)
            except Unavailable as error:
                print(f"{package}: using the source in {release}, without later updates. {error}", file=sys.stderr)
                _run([*apt, "source", f"{package}/{release}"], work)
            next(work.glob(f"{package}-*/debian")).parent.rename(work / "files" / package)

    return _cached("sources", "libevent", fetch).parent


def old_glibc() -> Path:
    """The folder of glibc 2.28's libraries."""
    return _cached(
        "glibc", "**/ld-2.28.so", lambda work: _create_from_conda_forge(work, "sysroot_linux-64=2.28")
    ).parent


def zig() -> Path:
    """A folder with cc, ar and ranlib: CMake and ccache want each tool to be one word."""

    def fetch(work: Path) -> None:
        _create_from_conda_forge(work, "zig=0.15.2")
        (work / "files/tools").mkdir()
        for name in ("cc", "ar", "ranlib"):
            tool = work / "files/tools" / name
            cache = 'export ZIG_GLOBAL_CACHE_DIR="${0%/*}/../cache" ZIG_LOCAL_CACHE_DIR="${0%/*}/../cache"'
            tool.write_text(f'#!/bin/sh\n{cache}\nexec "${{0%/*}}/../bin/zig" {name} "$@"\n')
            tool.chmod(0o755)

    return _cached("zig", "tools", fetch)


if __name__ == "__main__":
    try:
        {"library-sources": library_sources, "zig": zig}[sys.argv[1]]()
    except Unavailable as reason:
        sys.exit(f"Cannot fetch {sys.argv[1]}: {reason}")
