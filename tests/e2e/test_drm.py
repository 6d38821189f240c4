"""AMD, Intel and other cards in made-up trees, read through --sysroot."""

import struct

import pytest

from support import product
from support.driver import HW_SLOWDOWN, HW_THERMAL, POWER_CAP, RTX_4090, SW_THERMAL, Driver
from support.drmtree import AMD, EDGE, GIB, HOTSPOT, INTEL, NVIDIA, PPT0, PROCHOT, Card
from support.drmtree import arc, gpu_metrics, instinct, iris, radeon, ryzen
from support.proctree import Tree


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def read(tree, **options):
    return product.report("--sysroot", tree.root, **options)


def pick(item, *keys):
    return tuple(item[key] for key in keys)


def column(tree, *keys):
    return [pick(gpu, *keys) for gpu in read(tree)["gpus"]]


def drm_source(report):
    (source,) = [source for source in report["sources"] if source["name"] == "drm"]
    return source


def test_a_mixed_machine_lists_each_card_once_with_its_processes(tree, tmp_path):
    driver = Driver(tmp_path, RTX_4090)
    driver.gpus[0].add_process(tree.process(400, "python train.py").pid, vram_mb=900)
    Card(tree, "nvidia", (NVIDIA, 0x2684), bus=0x1A).client(400)
    Card(tree, "ast", (0x1A03, 0x2000), bus=0x0C)
    radeon(tree).client(tree.process(200, "llama-server").pid, "drm-engine-compute:\t9 ns", "drm-memory-vram:\t700 MiB")
    iris(tree).client(tree.process(300, "gnome-shell").pid, "drm-engine-render:\t9 ns", "drm-total-system0:\t81920 KiB")
    arc(tree).sleep()

    report = read(tree, env=driver.env)

    gpus = {gpu["index"]: pick(gpu, "driver", "pci", "state") for gpu in report["gpus"]}
    assert sorted(gpus.values()) == [
        ("amdgpu", "0000:03:00.0", "ok"),
        ("i915", "0000:00:02.0", "ok"),
        ("nvidia", "0000:1a:00.0", "ok"),
        ("xe", "0000:09:00.0", "asleep"),
    ]
    assert sorted((gpus[proc["gpu_index"]][0], *pick(proc, "cmd", "vram_mb")) for proc in report["procs"]) == [
        ("amdgpu", "llama-server", 700),
        ("i915", "gnome-shell", 80),
        ("nvidia", "python train.py", 900),
    ]
    assert product.alarms(report) == []


def test_without_a_card_the_source_is_absent(tree):
    Card(tree, "simple-framebuffer")
    assert drm_source(read(tree))["state"] == "absent"


def test_names_come_from_the_systems_lists(tree):
    tree.write("usr/share/libdrm/amdgpu.ids", "1.0.0\n744C,\tCC,\tAMD Other\n744C,\tC8,\tAMD Radeon RX 7900 XTX\n")
    tree.write("usr/share/misc/pci.ids", "1002  AMD\n\te20b  Other\n8086  Intel\n\te20b  Battlemage G21 [Arc B580]\n")
    radeon(tree), arc(tree), Card(tree, "amdgpu", (AMD, 0xFFF0), bus=0x20)
    assert column(tree, "name") == [("AMD Radeon RX 7900 XTX",), ("Intel Arc B580",), ("AMD GPU 1002:fff0",)]


def test_the_link_is_the_slots_and_its_maximum_is_shared(tree):
    radeon(tree, bus=3).link((1, 4))
    radeon(tree, bus=6).link((3, 4), slot=(3, 4))
    arc(tree, bus=9)
    Card(tree, "amdgpu", (AMD, 0x67DF), bus=12).link((3, 8), card=(3, 16))
    lone_arc = Card(tree, "xe", (INTEL, 0xE20B), bus=15).link((1, 1), card=(1, 1))
    assert lone_arc.end == lone_arc.path
    ryzen(tree)
    assert column(tree, "pcie_gen_current", "pcie_width_current", "pcie_gen_max", "pcie_width_max") == [
        (1, 4, 4, 16),
        (3, 4, 3, 4),
        (4, 8, 4, 8),
        (3, 8, 3, 16),
        (None, None, None, None),
        (None, None, None, None),
    ]


def test_a_root_port_is_never_taken_for_the_cards_switch(tree):
    card = Card(tree, "amdgpu", (AMD, 0x67EF), bus=3).link((2, 8), card=(3, 8), slot=(2, 16))
    card.files({"vendor": hex(AMD)}, card.port)
    assert column(tree, "pcie_gen_max", "pcie_width_current", "pcie_width_max") == [(2, 8, 8)]


def test_a_tree_without_names_and_labels_is_still_read(tree):
    card = Card(tree, "amdgpu", (AMD, 0x15BF), bus=3).set(uevent="", device="0x15bf", gpu_busy_percent=7)
    card.hwmon(temp1_input=40_000, temp2_input=50_000, temp3_input=60_000)
    keys = ("driver", "pci", "integrated", "util_pct", "temp_c", "temp_junction_c", "temp_mem_c")
    assert column(tree, *keys) == [("amdgpu", "0000:03:00.0", True, 7, 40, 50, 60)]


def test_an_mi300s_empty_mask_says_nothing_and_renoir_counts_in_watts(tree):
    Card(tree, "amdgpu", (AMD, 0x1636), bus=3).set(gpu_metrics=gpu_metrics("2.2", 128, {40: ("H", 15), 120: ("Q", 0)}))
    instinct(tree, 0x86)
    assert column(tree, "power_w", "throttle_reasons") == [(15, 0), (135, None)]


def test_throttle_reasons_are_nvmls_and_a_cold_hotspot_is_none(tree):
    cases = [(HOTSPOT, 60), (HOTSPOT | PPT0, 90), (HOTSPOT, 109), (EDGE, 60), (PROCHOT, 60)]
    for number, (status, junction_c) in enumerate(cases):
        radeon(tree, bus=3 + 3 * number).throttle(status, junction_c)
    throttle = {"status": 1, "reason_pl1": 1, "reason_thermal": 1, "reason_prochot": 0}
    card = arc(tree, bus=30)
    card.files(throttle, f"{card.path}/tile0/gt0/freq0/throttle")
    expected = [0, POWER_CAP, SW_THERMAL, SW_THERMAL, HW_SLOWDOWN | HW_THERMAL, POWER_CAP | SW_THERMAL]
    assert column(tree, "throttle_reasons") == [(reasons,) for reasons in expected]


def test_each_version_of_gpu_metrics(tree):
    def attribute(number, value):
        return struct.pack("<QH", 2 << 20 | number << 10 | 1, value)

    attributes = attribute(0, 61) + attribute(2, 99) + attribute(4, 70) + attribute(3, 20) + attribute(33, 1500)
    tables = [struct.pack("<HBBI", 8 + len(attributes), 1, 9, 5) + attributes]
    # version, size; the offsets of temperature, activity, power and clock; the scales of the first three
    for version, size, offsets, scales in [
        ("1.0", 80, (16, 28, 34, 54), (1, 1, 1)),
        ("1.1", 96, (4, 16, 22, 54), (1, 1, 1)),
        ("1.2", 104, (4, 16, 22, 54), (1, 1, 1)),
        ("1.4", 288, (4, 12, 10, 240), (1, 1, 1)),
        ("1.5", 360, (4, 12, 10, 312), (1, 1, 1)),
        ("1.6", 1664, (4, 12, 10, 264), (1, 1, 1)),
        ("1.8", 3872, (4, 12, 10, 296), (1, 1, 1)),
        ("2.0", 120, (16, 40, 44, 80), (100, 1, 1000)),
        ("2.1", 120, (4, 28, 40, 76), (100, 100, 1000)),
        ("2.3", 152, (4, 28, 40, 76), (100, 100, 1000)),
        ("2.4", 168, (4, 28, 40, 76), (100, 100, 1000)),
        ("3.0", 264, (4, 42, 112, 174), (100, 1, 1000)),
    ]:
        values = [value * scale for value, scale in zip((61, 70, 20, 1500), (*scales, 1))]
        fields = {offset: ("I" if offset == 112 else "H", value) for offset, value in zip(offsets, values)}
        tables.append(gpu_metrics(version, size, fields))
    for bus, table in enumerate(tables, start=1):
        Card(tree, "amdgpu", (AMD, 0xFFF0), bus).set(gpu_metrics=table)
    expected = (61, 70, 20, {"graphics": 1500, "mem": None})
    assert column(tree, "temp_c", "util_pct", "power_w", "clocks_mhz") == [expected] * len(tables)


def test_an_unknown_version_is_skipped_and_named_in_doctor(tree):
    radeon(tree).set(gpu_metrics=gpu_metrics("4.2", 120, {112: ("Q", PROCHOT)}))
    assert column(tree, "temp_c", "throttle_reasons") == [(45, None)]
    assert "gpu_metrics v4.2" in product.run("doctor", "--sysroot", tree.root).stdout


def test_a_bad_file_spoils_only_its_own_value(tree):
    card = radeon(tree).set(gpu_busy_percent="", mem_info_vram_used="lots", gpu_metrics=b"\x78\x00\x01\x03\x20")
    card.hwmon(temp1_input=b"", power1_average=-1)
    keys = ("util_pct", "vram_used_mb", "temp_c", "power_w", "throttle_reasons", "vram_total_mb", "temp_junction_c")
    assert column(tree, *keys) == [(None, None, None, None, None, 24576, 60)]


def test_an_instinct_node_has_ras_xgmi_aer_and_rocm_processes(tree):
    cards = [instinct(tree, bus) for bus in (0x05, 0x86)]
    cards[1].files({"ras/umc_err_count": "ue: 2\nce: 30\nde: 0", "ras/gfx_err_count": "ue: 0\nce: 4"})
    cards[1].files({"ras/xgmi_wafl_err_count": "ue: 0\nce: 9"})
    cards[1].files({"aer_dev_correctable": "RxErr 5\nTOTAL_ERR_COR 5"}, cards[1].port)
    tree.process(200, "python train.py")
    for fd, (card, held) in enumerate(zip(cards, (0, 100 * GIB)), start=5):
        card.rocm_process(200, held)
        card.client(200, f"drm-memory-vram:\t{held // 1024 + 12} KiB", "drm-memory-gtt:\t2 MiB", fd=fd)

    report = read(tree)

    keys = ("ecc_uncorrectable_volatile", "ecc_correctable_volatile", "nvlink_crc_errors", "pcie_errors_correctable")
    assert [pick(signals, *keys, "nvlink_active_links") for signals in report["health_signals"]] == [
        (0, 0, 0, None, 7),
        (2, 34, 9, 5, 7),
    ]
    assert [pick(gpu, "temp_c", "power_w", "numa_node") for gpu in report["gpus"]] == [(41, 135, 0), (41, 135, 1)]
    assert [pick(proc, "gpu_index", "vram_mb", "util_pct", "kind") for proc in report["procs"]] == [
        (1, 102400, None, "compute")
    ]


def test_a_shared_client_belongs_to_its_user_and_shows_its_spill(tree):
    card = radeon(tree)
    lines = (
        "drm-engine-gfx:\t90 ns",
        "drm-engine-compute:\t10 ns",
        "drm-total-vram:\t9 MiB",
        "drm-memory-vram:\t3 MiB",
    )
    lines += ("drm-resident-vram:\t3 MiB", "drm-resident-gtt:\t7340032", "amd-evicted-vram:\t6144 KiB")
    client_id = card.client(tree.process(200, "Xorg").pid, *lines)
    card.client(1, *lines, client_id=client_id)
    keys = ("pid", "kind", "vram_mb", "shared_mb", "evicted_mb")
    assert [pick(proc, *keys) for proc in read(tree)["procs"]] == [(200, "graphics", 3, 7, 6)]


def test_other_drivers_work_by_their_fdinfo_alone(tree):
    mali = Card(tree, "panthor").files({"devfreq/gpu/cur_freq": 300_000_000, "devfreq/gpu/max_freq": 10**9})
    mali.client(tree.process(200, "glmark2").pid, "drm-engine-panthor:\t5 ns", "drm-resident-memory:\t16 MiB")
    tree.write("sys/class/accel/accel0/device/uevent", "DRIVER=amdxdna\nPCI_ID=1022:17F0\nPCI_SLOT_NAME=0000:c4:00.1\n")
    tree.process(300, "whisper")
    tree.write("proc/300/fdinfo/4", "drm-driver:\tamdxdna_accel_driver\ndrm-engine-npu-amdxdna:\t5 ns\n")

    report = read(tree)

    assert [pick(gpu, "vendor", "driver") for gpu in report["gpus"]] == [("arm", "panthor"), ("amd", "amdxdna")]
    assert report["gpus"][0]["clocks_mhz"]["graphics"] == 300
    assert [pick(proc, "pid", "gpu_index", "vram_mb") for proc in report["procs"]] == [(200, 0, 16), (300, 1, None)]


def test_a_dump_reads_back_the_same_and_holds_no_secret(tree, tmp_path):
    tree.process(200, "python train.py --token SECRET")
    radeon(tree).link((3, 4)).client(200, "drm-memory-vram:\t700 MiB", "drm-client-name:\tSECRET")
    instinct(tree, 0x86).rocm_process(200, GIB)
    iris(tree), ryzen(tree), arc(tree).sleep()
    dump = tmp_path / "saved/dump"

    assert product.run("doctor", "--sysroot", tree.root, "--dump", dump).returncode == 0

    moved = dump.rename(tmp_path / "moved")
    original, copy = read(tree), product.report("--sysroot", moved)
    assert pick(copy, "gpus", "health_signals") == pick(original, "gpus", "health_signals")
    assert [pick(proc, "pid", "vram_mb") for proc in copy["procs"]] == [(200, 700), (200, 1024)]
    files = [path for path in moved.rglob("*") if path.is_file()]
    assert [path for path in files if b"SECRET" in path.read_bytes() or b"5ec2e7" in path.read_bytes()] == []
    assert [path for path in files if path.name in ("act_freq", "energy1_input")] == [], "the sleeping card was read"


def test_a_dump_never_overwrites(tree, tmp_path):
    radeon(tree)
    (tmp_path / "full").mkdir()
    (tmp_path / "full/notes").write_text("mine")
    result = product.run("doctor", "--sysroot", tree.root, "--dump", tmp_path / "full")
    assert result.returncode != 0 and "new or empty" in result.stderr
    assert [path.name for path in (tmp_path / "full").iterdir()] == ["notes"]
