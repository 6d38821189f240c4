"""Faults of AMD and Intel cards in made-up trees, from their files to `check`'s verdict."""

import json
import subprocess
import time

import pytest

from support import product
from support.drmtree import GIB, HOTSPOT, PPT0, arc, instinct, iris, radeon
from support.proctree import Tree

# Each case builds its machine, and may return what to do to it while so many seconds have been watched.


def busy_radeon(tree, watts=280, mhz=2400):
    return radeon(tree).set(gpu_busy_percent=99).hwmon(power1_average=watts * 10**6, freq1_input=mhz * 10**6)


def computing_on(card, *lines):
    pid = card.tree.process(200, "python infer.py").pid

    def work(seconds):
        ticks = int(seconds * 10**6)
        card.client(pid, f"drm-cycles-ccs:\t{ticks}", f"drm-total-cycles-ccs:\t{ticks}", *lines, client_id=1)

    return work


def cold_hotspot_flag(tree):
    busy_radeon(tree, mhz=1800).throttle(HOTSPOT, 70)


def hot_junction(tree):
    busy_radeon(tree, mhz=1500).throttle(HOTSPOT, 110).hwmon(temp1_input=80_000)


def lowered_cap(tree):
    busy_radeon(tree, watts=150, mhz=1400).throttle(PPT0).hwmon(power1_cap=150 * 10**6)


def stuck_clock(tree):
    busy_radeon(tree, watts=60, mhz=500)


def narrow_link(tree):
    busy_radeon(tree).link((4, 4))


def growing_aer(tree):
    card = busy_radeon(tree)
    return lambda seconds: card.files({"aer_dev_correctable": f"TOTAL_ERR_COR {int(seconds * 100)}"}, card.port)


def aer_file_that_blinks(tree):
    card = busy_radeon(tree).set(aer_dev_fatal="TOTAL_ERR_FATAL 0")
    return lambda seconds: card.set(aer_dev_nonfatal="" if 1.5 < seconds < 3.5 else "TOTAL_ERR_NONFATAL 3")


def uncorrected_ras(tree):
    instinct(tree, 0x86).files({"ras/umc_err_count": "ue: 2\nce: 0"})


def missing_xgmi_link(tree):
    instinct(tree, 0x05), instinct(tree, 0x26)
    instinct(tree, 0x86).set(xgmi_num_links="00 00" + " 01" * 6)


def busy_arc(tree):
    return computing_on(arc(tree), "drm-resident-vram0:\t4096 MiB")


def spilling_arc(tree):
    card = arc(tree).files({"tile0/physical_vram_size_bytes": hex(12 * GIB)})
    return computing_on(card, "drm-resident-vram0:\t12200 MiB", "drm-resident-gtt:\t6000 MiB")


def integrated_beside_a_card(tree):
    radeon(tree).sleep()
    return computing_on(iris(tree), "drm-total-system0:\t4096 MiB")


def rendering_beside_a_card(tree, *libraries):
    radeon(tree).sleep()
    card, pid = iris(tree), tree.process(200, "app").pid
    tree.write("proc/200/maps", "".join(f"7f00-7f10 r-xp 0 08:01 1 /usr/lib/{name}.so\n" for name in libraries))
    return lambda seconds: card.client(pid, f"drm-engine-render:\t{int(seconds * 10**9)} ns", client_id=1)


def opencl_on_the_render_engine(tree):
    return rendering_beside_a_card(tree, "libigdrcl")


def drawing_with_opencl_loaded(tree):
    return rendering_beside_a_card(tree, "libigdrcl", "libGLX_mesa")


def integrated_beside_an_npu(tree):
    tree.write("sys/class/accel/accel0/device/uevent", "DRIVER=intel_vpu\nPCI_SLOT_NAME=0000:00:0b.0\n")
    tree.write("sys/class/accel/accel0/device/power/runtime_status", "suspended\n")
    return computing_on(iris(tree), "drm-total-system0:\t4096 MiB")


ALARMS = {
    cold_hotspot_flag: [],
    hot_junction: ["confirmed-throttle"],
    lowered_cap: ["confirmed-throttle"],
    stuck_clock: ["clocks-held-low"],
    narrow_link: ["pcie-link-degraded"],
    growing_aer: ["pcie-errors"],
    aer_file_that_blinks: [],
    uncorrected_ras: ["gpu-ecc-errors"],
    missing_xgmi_link: ["nvlink-health"],
    busy_arc: [],
    spilling_arc: ["vram-spill"],
    integrated_beside_a_card: ["wrong-gpu"],
    opencl_on_the_render_engine: ["wrong-gpu"],
    drawing_with_opencl_loaded: [],
    integrated_beside_an_npu: [],
}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """All the cases are watched at once."""
    trees = {case: Tree(tmp_path_factory.mktemp(case.__name__)) for case in ALARMS}
    changes = [change for case, tree in trees.items() if (change := case(tree))]
    checks = []
    for change in changes:
        change(0)
    for tree in trees.values():
        with open(tree.root / "report", "w") as report:
            command = [product.GPUWHY, "check", "--for", "6s", "--json", "--sysroot", tree.root]
            checks.append(subprocess.Popen(command, stdout=report, env=product.environment()))
    began = time.monotonic()
    while any(check.poll() is None for check in checks):
        time.sleep(0.05)
        for change in changes:
            change(time.monotonic() - began)
    return {case: json.loads((tree.root / "report").read_text()) for case, tree in trees.items()}


@pytest.mark.parametrize("case", ALARMS)
def test_the_alarm_is_the_one_for_the_fault(reports, case):
    assert product.alarms(reports[case]) == ALARMS[case]
