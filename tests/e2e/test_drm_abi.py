"""Intel's memory queries, answered by a stand-in that is built on the kernel's own headers."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import product, vendor
from support.drmtree import INTEL, Card
from support.proctree import Tree


def kernel_headers():
    """The folder that holds drm/xe_drm.h. Debian 12's libc headers are too old, but it has newer kernels."""
    cache = vendor.CACHE / "linux-headers"
    if Path("/usr/include/drm/xe_drm.h").exists():
        return Path("/usr/include")
    if not any(cache.glob("**/uapi/drm/xe_drm.h")) and shutil.which("apt-get"):
        search = ["apt-cache", "search", "--names-only", r"^linux-headers-6\.12\..*-common$"]
        found = subprocess.run(search, capture_output=True, text=True).stdout
        packages = [line.split()[0] for line in found.splitlines()]
        cache.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "-qq", "download", *packages[-1:]], cwd=cache, capture_output=True)
        for package in cache.glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, cache], check=True)
            package.unlink()
    for header in cache.glob("**/uapi/drm/xe_drm.h"):
        return header.parents[1]
    pytest.skip("no kernel headers with drm/xe_drm.h can be had")


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fake_drm")
    (folder / "drm").symlink_to(kernel_headers() / "drm")
    command = ["cc", "-shared", "-fPIC", "-Wall", "-Werror", "-D__user=", "-I", folder, "-o", folder / "ioctl.so"]
    subprocess.run([*command, product.ROOT / "tests/fake_drm/ioctl.c"], check=True)
    return folder / "ioctl.so"


# The drivers tell a caller without privilege that nothing is in use. Then the clients' sum stands in.
@pytest.mark.parametrize("used_of_each_tile, expected", [(1000, 2000), (0, 700)])
@pytest.mark.parametrize("driver, region", [("i915", "local0"), ("xe", "vram0")])
def test_a_cards_memory_is_that_of_its_tiles(tmp_path, stand_in, driver, region, used_of_each_tile, expected):
    tree = Tree(tmp_path)
    card = Card(tree, driver, (INTEL, 0x56A0), bus=9)
    card.client(tree.process(200, "blender").pid, f"drm-resident-{region}:\t700 MiB")
    tree.write(f"dev/{card.node}", "")
    env = {"LD_PRELOAD": str(stand_in), "FAKE_USED_MB": str(used_of_each_tile)}
    env["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"

    (gpu,) = product.report("--sysroot", tree.root, env=env)["gpus"]

    assert (gpu["vram_used_mb"], gpu["vram_total_mb"]) == (expected, 12288)
