"""Each way to get gpuwhy does its main job away from the checkout, for a user without rights."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import product, vendor
from support.cards import H100
from support.driver import HW_THERMAL, Driver
from support.terminal import Terminal

DIST = product.BUILD / "dist"
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
LICENCES = {"uPlot", "utf8proc", "jansson", "libzstd", "zlib", "libevent"}


def output(*command, **more):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **more).stdout


def make(*words, folder=product.ROOT):
    output("make", "-C", folder, *words, env={**os.environ, "MAKEFLAGS": ""})


@pytest.fixture
def place():
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        yield Path(name)


def as_nobody(place, *command, env=()):
    env = {"PATH": "/usr/bin:/bin", "HOME": str(place), **dict(env)}
    return subprocess.run(command, cwd=place, env=env, capture_output=True, text=True, timeout=120, **NOBODY)


def does_its_job(place, *gpuwhy, with_driver=True):
    assert as_nobody(place, *gpuwhy, "record", "r.zst", "--demo=cpu-quota-throttled", "--once").returncode == 0
    told = as_nobody(place, *gpuwhy, "explain", "r.zst", "--html", "r.html")
    assert told.returncode == 1 and "uPlot" in (place / "r.html").read_text()
    assert as_nobody(place, *gpuwhy, "run", "--", "sh", "-c", "exit 7").returncode == 7
    if not with_driver:
        return
    driver = Driver(place, H100)
    driver.gpus[0].busy(temp_c=89, clock_mhz=900, throttle_reasons=HW_THERMAL)
    for path in (place / "nvml").iterdir():
        if path.is_symlink():
            target = path.resolve()
            path.unlink()
            shutil.copy(target, path)
        path.chmod(0o777)
    report = json.loads(as_nobody(place, *gpuwhy, "check", "--json", env=driver.env).stdout)
    assert "confirmed-throttle" in product.alarms(report)


def unpack(place, architecture):
    (archive,) = DIST.glob(f"*-linux-{architecture}.tar.gz")
    output("tar", "-xzf", archive, "-C", place, "--strip-components=1")
    assert {path.name for path in (place / "share/doc/gpuwhy/third-party").iterdir()} == LICENCES
    needs = output("readelf", "-dV", place / "bin/gpuwhy")
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", needs)) <= 28
    assert all(re.match(r"lib(c|m|dl|pthread)\.so|ld-linux", name) for name in re.findall(r"library: \[(.*)\]", needs))
    return place / "bin/gpuwhy"


def test_the_x86_64_tarball(place):
    does_its_job(place, unpack(place, "x86_64"))


def test_the_x86_64_tarball_on_glibc_2_28(place):
    old = shutil.copytree(vendor.old_glibc(), place / "glibc", ignore=shutil.ignore_patterns("*.a", "gconv", "locale"))
    does_its_job(place, old / "ld-2.28.so", "--library-path", old, unpack(place, "x86_64"), with_driver=False)


def test_the_arm64_tarball_under_emulation(place):
    does_its_job(place, "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", unpack(place, "arm64"), with_driver=False)


def test_the_debian_package(place):
    (package,) = DIST.glob("*.deb")
    output("dpkg", "--dry-run", "--force-not-root", "--log", place / "log", "-i", package)
    output("dpkg-deb", "-x", package, place / "root")
    assert "ExecStart=/usr/bin/gpuwhy" in (place / "root/lib/systemd/system/gpuwhy-agent.service").read_text()
    does_its_job(place, place / "root/usr/bin/gpuwhy")


def test_a_clone_from_a_url_installs_and_uninstalls(place):
    output("git", "clone", "-q", product.ROOT.as_uri(), place / "clone")
    where = [f"DESTDIR={place}/a root", "PREFIX=/opt/g"]
    make("install", *where, folder=place / "clone")
    shutil.rmtree(place / "clone")
    assert "/opt/g/bin/gpuwhy" in (place / "a root/opt/g/share/gpuwhy/systemd/gpuwhy-agent.service").read_text()
    does_its_job(place, place / "a root/opt/g/bin/gpuwhy")
    make("uninstall", *where)
    assert not [path for path in (place / "a root").rglob("*") if path.is_file()]


def test_a_prefix_in_the_home_folder_needs_no_shell_to_expand_it(place):
    where = [f"BUILD={product.BUILD}", f"HOME={place}", "PREFIX=~/.local"]
    make("install", *where)
    assert (place / ".local/bin/gpuwhy").exists()
    make("uninstall", *where)
    assert not (place / ".local/bin/gpuwhy").exists()


def test_the_man_page_has_every_option_and_no_warning(place):
    unpack(place, "x86_64")
    env = {**os.environ, "MANWIDTH": "200", "LC_ALL": "C.UTF-8"}
    page = subprocess.run(["man", "--warnings", "-l", place / "share/man/man1/gpuwhy.1"], capture_output=True, env=env)
    options = set(re.findall(r"--[a-z-]+", product.run("--help").stdout))
    assert page.stderr == b"" and len(options) > 30 and options <= set(re.findall(r"--[a-z-]+", page.stdout.decode()))


SHELLS = {
    "bash": (["bash", "--norc"], "source share/bash-completion/completions/gpuwhy"),
    "zsh": (["zsh", "-f"], "fpath+=($PWD/share/zsh/site-functions); autoload compinit; compinit -uD"),
    "fish": (["fish", "-N"], "source share/fish/vendor_completions.d/gpuwhy.fish"),
}
COMPLETIONS = {
    "doct": "doctor",
    "agent --dcgm": "--dcgm-names",
    "--theme colo": "colorblind",
    "--demo=shm-": "shm-full",
    "check --ignore vram-sp": "vram-spill",
    "rules gpu-los": "gpu-lost",
    "explain nigh": "night.jsonl",
    "run -- readel": "readelf",
    "run --summary s.json -- addr2l": "addr2line",
    "run --stac": "gpuwhy run --stacks",
    "run --summary s.json objcop": "objcopy",
    "run cat dayl": "daylight.txt",
    "fleet --hosts rac": "racks.txt",
    "--interval 2s repl": "replay",
    "check --threshold starved-": "starved-pct",
    "explain --csv --compa": "--compare",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_completions(place, shell):
    program, loading = SHELLS[shell]
    unpack(place, "x86_64")
    for name in "night.jsonl", "daylight.txt", "racks.txt":
        (place / name).touch()
    env = {"HOME": str(place), "XDG_CONFIG_HOME": str(place), "PATH": f"{place}/bin:/usr/bin:/bin"}
    with Terminal(program=program, size=(200, 50), env=env) as terminal:
        terminal.press(f"cd {place}; {loading}; expr 4000 + 4000\n")
        terminal.wait_for("8000")
        for typed, completed in COMPLETIONS.items():
            terminal.press(f"gpuwhy {typed}\t")
            terminal.wait_for(completed)
            assert "unknown option" not in terminal.text
            terminal.press("\x15")
