"""The kernel log, through the real program."""

import pytest

from support import product
from support.drmtree import radeon
from support.proctree import Tree

XID_119 = product.SHARED / "samples/imports/gpud/xid-119.dmesg.txt"


def markers_of(tmp_path, log):
    tree = Tree(tmp_path)
    radeon(tree)
    return product.report("--sysroot", tree.root, "--kernel-log", log, env={"TZ": "UTC"})["markers"]


@pytest.mark.skipif(not XID_119.exists(), reason=f"there is no {XID_119}")
def test_a_real_log_gives_its_five_xids_and_nothing_else(tmp_path):
    markers = markers_of(tmp_path, XID_119)
    assert [(marker["kind"], marker["code"], marker["pci"]) for marker in markers] == [("xid", 119, "0000:9b:00.0")] * 5
    assert markers[0]["ts"].startswith("2025-02-23T16:24:18")


def test_a_hostile_name_does_not_reach_the_output(tmp_path):
    (tmp_path / "log").write_bytes(b"Out of memory: Killed process 41 (\x1b]0;x\x07\xff) total-vm:9kB\n")
    (marker,) = markers_of(tmp_path, tmp_path / "log")
    assert (marker["kind"], marker["pid"], marker["ts"]) == ("oom", 41, None)
    assert marker["msg"].isprintable()
