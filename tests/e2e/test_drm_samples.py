"""Real cards' sysfs trees and gpu_metrics tables, read through --sysroot."""

import json
import shutil

import pytest

from support import product
from support.drmtree import AMD, Card
from support.proctree import Tree

SAMPLES = product.SHARED / "samples"
PRESENT = (SAMPLES / "sysfs").is_dir()
pytestmark = pytest.mark.skipif(not PRESENT, reason=f"there are no samples in {SAMPLES}")

EXPECTED = json.loads((SAMPLES / "sysfs/expected.json").read_text()) if PRESENT else {}
INTEGRATED = {"phoenix", "vangogh", "cometlake", "tigerlake"}
# The link to the slot, which is not always the one in the GPU's own files. The other cards have none that is known.
LINKS = {
    "rx580": (3, 16),
    "vega56": (3, 16),
    "rx5500xt": (3, 8),
    "rx6900xt": (4, 16),
    "rx7800xt": (4, 16),
    "rx9070": (4, 16),
}


def near(value, unit=1, within=0.51):
    return None if value is None else pytest.approx(value / unit, abs=within)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_real_card_reads_correctly_and_raises_no_alarm(tmp_path, name):
    shutil.copytree(SAMPLES / "sysfs" / name, tmp_path / "sys/class/drm")
    expected = EXPECTED[name]

    report = product.report("--sysroot", tmp_path)

    (gpu,) = report["gpus"]
    assert (gpu["driver"], gpu["pci"], gpu["state"]) == (expected["driver"], expected["pci"], "ok")
    assert gpu["vendor"] == ("amd" if expected["driver"] == "amdgpu" else "intel")
    assert gpu["util_pct"] == expected["util_percent"]
    assert gpu["vram_used_mb"] == near(expected["vram_used_bytes"], 2**20)
    assert gpu["vram_total_mb"] == near(expected["vram_total_bytes"], 2**20)
    assert gpu["temp_c"] == expected["edge_temp_c"]
    assert gpu["power_w"] == near(expected["power_w"], within=0.051)
    assert gpu["power_limit_w"] == expected["power_cap_w"]
    assert (gpu["pcie_gen_current"], gpu["pcie_width_current"]) == LINKS.get(name, (None, None))
    assert gpu["integrated"] == (name in INTEGRATED)
    assert gpu["max_clocks_mhz"]["graphics"] > 1000
    assert gpu["temp_mem_c"] != 0
    assert product.alarms(report) == []


def card_with_only(tmp_path, blob):
    tree = Tree(tmp_path)
    Card(tree, "amdgpu", (AMD, 0x73FF), bus=3).set(gpu_metrics=(SAMPLES / "gpu_metrics" / blob).read_bytes())
    (gpu,) = product.report("--sysroot", tree.root)["gpus"]
    return gpu


def test_a_cards_table(tmp_path):
    gpu = card_with_only(tmp_path, "gpu_metrics")
    assert (gpu["temp_c"], gpu["temp_junction_c"], gpu["temp_mem_c"]) == (36, 49, 36)
    assert (gpu["util_pct"], gpu["mem_util_pct"], gpu["power_w"], gpu["voltage_mv"]) == (64, 6, 33, 1025)
    assert gpu["clocks_mhz"] == {"graphics": 2165, "mem": 1000}
    assert (gpu["pcie_gen_current"], gpu["pcie_width_current"], gpu["throttle_reasons"]) == (3, 8, 0)


def test_an_apus_table(tmp_path):
    gpu = card_with_only(tmp_path, "gpu_metrics_apu")
    assert (gpu["temp_c"], gpu["util_pct"], gpu["power_w"], gpu["throttle_reasons"]) == (82, 100, 18.8, 0x4)
    assert gpu["clocks_mhz"] == {"graphics": 1040, "mem": 687}
    assert gpu["integrated"]


def test_garbage_gives_no_reading(tmp_path):
    gpu = card_with_only(tmp_path, "gpu_metrics_invalid")
    assert [gpu[key] for key in ("temp_c", "util_pct", "power_w", "throttle_reasons")] == [None] * 4
