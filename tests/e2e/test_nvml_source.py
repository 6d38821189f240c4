"""The NVML source, a tick at a time, on the scripted driver and a made-up PCI bus."""

import json
import subprocess
import time

import pytest

from support import driver as nvml
from support import product
from support.cards import A100, GB10, H100, H100_MIG, RTX_2080, RTX_4090
from support.driver import CARDS, Driver, Grows, Noisy

MISMATCH, NOT_LOADED, REVOKED, STUCK = 1, 2, 3, 4  # enum source_fault
YOUTH_S = 4.6  # for this long after the start, the source reads more than its budget


class Node:
    def __init__(self, folder, *cards, **options):
        self.driver = Driver(folder, *cards, **options)
        self.gpu = self.driver.gpus[0]
        self.root = folder / "root"
        command = [product.BUILD / "tests/fake_nvml/nvml_stepper", self.root]
        env = product.environment({**self.driver.env, "NVIDIA_VISIBLE_DEVICES": "all"})
        self.process = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.lines = open(self.process.stdout.fileno(), closefd=False)

    def write(self, path, text=""):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text + "\n")

    def link(self, path, target):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).symlink_to(target)

    def plug(self, pci, bound_to="nvidia", control="on", status="active"):
        files = {"vendor": "0x10de", "class": "0x030200", "numa_node": "1"}
        for name, text in {**files, "power/control": control, "power/runtime_status": status}.items():
            self.write(f"sys/bus/pci/devices/{pci}/{name}", text)
        if bound_to:
            self.link(f"sys/bus/pci/devices/{pci}/driver", f"../../drivers/{bound_to}")

    def tick(self):
        self.process.stdin.write(b"\n")
        return json.loads(self.lines.readline())

    def read(self):
        return self.tick()["gpus"][0]

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition(*(seen := self.tick())["gpus"]):
            assert time.monotonic() < deadline, seen
            time.sleep(0.12)
        return seen["gpus"]


@pytest.fixture
def make(tmp_path):
    nodes = []

    def make_node(*cards, **options):
        nodes.append(Node(tmp_path / str(len(nodes)), *cards, **options))
        return nodes[-1]

    yield make_node
    for node in nodes:
        node.process.stdin.close()
        assert node.process.wait(30) == 0


def has(gpu, **expected):
    assert {name: gpu[name] for name in expected} == expected


def states(gpus):
    return [gpu["state"] for gpu in gpus]


@pytest.mark.parametrize("card", CARDS, ids=lambda card: card.name)
@pytest.mark.parametrize("lacking", [{}, {"without_symbols": ["*FieldValues", "*V", "*_v3", "*EventReasons"]}])
def test_the_first_read_has_every_reading_that_costs_no_sleep(make, card, lacking):
    node = make(card, **lacking)
    node.gpu.busy()
    gpu = node.read()
    skipped = ["bytes_per_s", "pcie_"] if card is GB10 else ["bytes_per_s"]
    skipped += ("pcie_errors", "temp_mem_c", "recovery_action") if lacking else ()
    for name, value in {**card.idle, **card.busy}.items():
        if name in gpu and not any(part in name for part in skipped):
            assert gpu[name] == (value if value is None else pytest.approx(value, abs=0.06)), name
    has(gpu, name=card.name, uuid=node.gpu.uuid, pci=node.gpu.pci, state="ok", sm_active_pct=None)
    assert gpu["clocks_mhz.graphics"] == card.busy["clock_mhz"]
    assert (gpu["nvlink_total_links"] is None) == ("nvlink_total_links" not in card.idle)
    assert node.driver.calls("*PcieThroughput") == 0


@pytest.mark.parametrize("version", ["470.256.02", "535.54.03", "590.48.01"])
@pytest.mark.parametrize("hidden", [[], ["*Processes_v2"], ["*Processes_v[23]"]])
def test_processes_are_merged_from_every_version_of_the_lists(make, version, hidden):
    node = make(A100, version=version, without_symbols=hidden)
    node.gpu.busy().add_process(10, 500, util_pct=70, lists=nvml.COMPUTE | nvml.GRAPHICS)
    node.gpu.add_process(11, None, util_pct=0).add_process(12, 30, util_pct=5, lists=nvml.GRAPHICS)
    seen = [(proc["pid"], proc["kind"], proc["vram_mb"], proc["util_pct"]) for proc in node.read()["procs"]]
    assert seen == [(10, "compute", 500, 70), (11, "compute", None, 0), (12, "graphics", 30, 5)]


def test_a_long_list_is_read_whole_and_a_hidden_one_says_why(make):
    node = make(H100, H100)
    for pid in range(1, 201):
        node.gpu.busy().add_process(pid, util_pct=1)
    node.driver.gpus[1].fail(nvml.NO_PERMISSION, "*RunningProcesses*")
    crowded, hidden = node.tick()["gpus"]
    assert [proc["util_pct"] for proc in crowded["procs"]] == [1] * 200
    assert "hidden" in hidden["detail"]


def test_margins_become_temperatures(make):
    node = make(H100, without_symbols=["*TemperatureThreshold"])
    has(node.read(), temp_limit_c=87, temp_slowdown_c=89, temp_shutdown_c=95, temp_mem_limit_c=None)


def test_unified_memory_is_unknown_with_the_reason(make):
    node = make(GB10)
    node.gpu.busy().add_process(10, 3000)
    gpu = node.read()
    has(gpu, unified_memory=1, vram_total_mb=None, shared_used_mb=3000, pcie_width_current=None, pci="000f:1a:00.0")
    assert "shares the host's memory" in gpu["detail"]


def test_mig_instances_are_found_past_a_hole(make):
    node = make(H100_MIG)
    node.gpu.add_mig(6, 13, "1g.10gb", 9984, 77).add_process(10, instance=2)
    (gpu,) = node.until(lambda gpu: gpu["migs"][0][3] >= 0)
    assert (gpu["migs"][0], gpu["migs"][-1]) == ([2, "3g.40gb", 11091, 95], [13, "1g.10gb", 77, 0])
    assert (gpu["util_pct"], gpu["procs"][0]["instance"], gpu["procs"][0]["util_pct"]) == (None, 2, None)


@pytest.mark.parametrize("card,bits,sleeps", [(H100, 32, False), (A100, 64, False), (A100, 32, True)])
def test_pcie_traffic_comes_by_the_cheapest_route_that_does_not_wrap(make, card, bits, sleeps):
    node = make(card)
    node.gpu.busy(pcie_rx_bytes_per_s=24e9, pcie_tx_bytes_per_s=1e9, pcie_counter_bits=bits)
    node.until(lambda gpu: gpu["pcie_rx_bytes_per_s"] == pytest.approx(24e9, rel=0.1))
    assert (node.driver.calls("*PcieThroughput") > 0) == sleeps


def test_a_new_load_is_never_shown_with_an_idle_link_or_clock(make):
    node = make(RTX_4090)
    for wait in range(1, 12):
        node.gpu.idle()
        assert [node.read() for _ in range(wait)][-1]["util_pct"] == 0
        node.gpu.busy()
        clocks = {"clocks_mhz.graphics": 2610, "clocks_mhz.mem": 10251}
        has(node.read(), util_pct=100, pcie_gen_current=4, perf_state=2, **clocks)


@pytest.mark.parametrize("fields", [[], nvml.ALL_FIELDS])
def test_counters_are_seen_to_grow_twice_soon_after_the_start(make, fields):
    names = ["ecc_correctable_volatile", "pcie_replays", "nvlink_crc_errors", "violation_thermal_ns"]
    node = make(H100, without_fields=fields)
    node.gpu.set(**dict.fromkeys(names, Grows(1e6)))
    looks = [node.read()]
    for _ in range(3):
        time.sleep(1)
        looks.append(node.read())
    assert all(len({look[name] for look in looks}) >= 3 for name in names)


def test_the_budget_of_calls_holds_on_every_card_and_driver(make):
    """Where ticks come faster than one a second the schedule counts ticks, so these 240 are as many seconds."""
    cases = []
    for card in CARDS:
        for options, noise, most in [({}, 3, 8), ({}, 50, 12), ({"version": "470.1"}, 3, 12)]:
            cases.append((make(card, **options), card, noise, most))
        cases.append((make(card, without_fields=nvml.ALL_FIELDS), card, 50, 14))
    for node, card, noise, _ in cases:
        node.gpu.busy().add_process(10)
        if noise > 3:
            node.gpu.set(util_pct=Noisy(50, noise), vram_used_mb=Noisy(4000, 900), pcie_replays=Grows(1000))
        node.tick()
    time.sleep(YOUTH_S)
    for node, card, noise, most in cases:
        node.tick()
        before = node.driver.calls()
        assert all(node.read()["state"] == "ok" for _ in range(240))
        assert (node.driver.calls() - before) / 240 <= most, (card.name, noise, node.driver.tally())


def test_growing_link_errors_are_followed_closely_without_field_values(make):
    node = make(H100, without_fields=nvml.ALL_FIELDS)
    node.gpu.busy(nvlink_crc_errors=Grows(1e9))
    node.tick()
    time.sleep(YOUTH_S)
    assert len({node.read()["nvlink_crc_errors"] for _ in range(120)}) > 30


def test_new_link_trouble_is_seen_soon_without_field_values(make):
    node = make(H100, without_fields=nvml.ALL_FIELDS)
    node.gpu.busy()
    node.tick()
    time.sleep(YOUTH_S)
    node.tick()
    node.gpu.set(nvlink_active_links=16, nvlink_crc_errors=5)
    looks = [node.read() for _ in range(20)]
    assert (looks[11]["nvlink_active_links"], looks[19]["nvlink_crc_errors"]) == (16, 5)


def test_a_slow_driver_gets_short_reads_and_every_query_its_turn(make):
    node = make(H100, without_fields=nvml.ALL_FIELDS)
    node.tick()
    node.gpu.slow(0.04, "*NvLink*")
    node.gpu.set(nvlink_recovery_errors=3)
    time.sleep(1)
    before = node.driver.calls("*NvLink*")
    node.tick()
    assert node.driver.calls("*NvLink*") - before <= 18  # of the 72 that are due
    node.gpu.set(util_pct=70)
    has(node.read(), util_pct=70)
    node.until(lambda gpu: gpu["nvlink_recovery_errors"] == 3)


@pytest.mark.parametrize("mounts_of_init,advice", [("26 32", "modprobe"), ("7 1", "--gpus")])
def test_a_containers_mark_on_a_whole_machine_is_passed_over(make, mounts_of_init, advice):
    node = make(H100)
    node.driver.fail(nvml.DRIVER_NOT_LOADED, "nvmlInit*")
    node.write(".dockerenv")
    node.link("proc/self/ns/pid", "pid:[4026531836]")
    node.write("proc/self/mountinfo", "26 32 0:24 / / rw")
    node.write("proc/1/mountinfo", f"{mounts_of_init} 0:24 / / rw")
    node.plug(node.gpu.pci, None)
    assert advice in node.tick()["remedy"]


def test_what_is_unsupported_is_asked_once(make):
    node = make(RTX_2080)
    for _ in range(100):
        node.tick()
    assert [node.driver.calls(name) for name in ("nvmlGpm*", "*RemappedRows", "*MigMode")] == [1, 1, 1]


@pytest.mark.parametrize(
    "code,fault",
    [
        (nvml.GPU_IS_LOST, "off-bus"),
        (nvml.RESET_REQUIRED, "needs-reset"),
        (nvml.INSUFFICIENT_POWER, "no-power"),
        (nvml.UNKNOWN, "failing"),
    ],
)
def test_a_lost_gpu_keeps_its_name_shows_no_reading_and_recovers(make, code, fault):
    node = make(H100, H100)
    node.tick()
    node.gpu.fail(code)
    lost, other = node.until(lambda gpu, _: gpu["state"] == "lost")
    has(lost, fault=fault, uuid=node.gpu.uuid, pci=node.gpu.pci, temp_c=None, vram_total_mb=None)
    has(other, state="ok", temp_c=41)
    node.gpu.heal()
    has(node.read(), state="ok", fault="", vram_total_mb=81559)


def test_stray_errors_do_not_lose_a_gpu(make):
    node = make(H100, H100)
    node.gpu.fail(nvml.UNKNOWN, times=1)
    has(node.read(), state="ok", uuid=node.gpu.uuid)
    node.gpu.fail(nvml.UNKNOWN, "*UtilizationRates")
    has(node.read(), state="ok", util_pct=None, temp_c=41)
    node.gpu.fail(nvml.UNKNOWN)
    has(node.until(lambda gpu, _: gpu["state"] != "ok")[0], state="stale", fault="", temp_c=None)
    node.gpu.heal()
    has(node.read(), state="ok", util_pct=0)


def test_access_that_is_withdrawn_is_no_fault_of_the_gpu(make):
    node = make(H100, H100, without_fields=nvml.ALL_FIELDS)
    node.tick()
    node.gpu.fail(nvml.NO_PERMISSION, "*NvLink*")
    node.until(lambda gpu, _: gpu["nvlink_active_links"] is None)
    node.gpu.fail(nvml.NO_PERMISSION)
    gpu, _ = node.until(lambda gpu, _: gpu["state"] != "ok")
    has(gpu, state="stale", fault="", detail="this user may not open it")


def test_a_corrupted_inforom_is_a_fault_of_a_working_gpu(make):
    node = make(H100)
    node.gpu.fail(nvml.CORRUPTED_INFOROM, "*FieldValues")
    has(node.read(), state="ok", fault="bad-inforom", power_limit_w=700)


def test_a_reloaded_driver_is_started_again(make):
    node = make(H100, H100)
    node.tick()
    node.driver.reload()
    node.until(lambda *gpus: node.driver.calls("nvmlInit*") == 2 and states(gpus) == ["ok", "ok"])


def test_a_gpu_that_the_driver_drops_stays_listed(make):
    node = make(H100, A100)
    node.tick()
    node.driver.remove_gpu(node.gpu)
    node.driver.reload()
    left, gone = node.until(lambda *gpus: states(gpus) == ["ok", "lost"])
    assert (left["name"], gone["uuid"], gone["fault"]) == (A100.name, node.gpu.uuid, "missing")


def test_the_bus_names_a_gpu_that_was_lost_before_the_start(make):
    node = make(H100, count=3)
    for gpu in node.driver.gpus:
        node.plug(gpu.pci)
    node.driver.gpus[1].fail(nvml.UNKNOWN)
    gpus = node.tick()["gpus"]
    assert (states(gpus), gpus[1]["pci"], gpus[0]["numa_node"]) == (["ok", "lost", "ok"], node.driver.gpus[1].pci, 1)


@pytest.mark.parametrize("hidden", [[], ["nvmlDeviceGetHandleByIndex"]])
def test_a_gpu_that_may_not_be_opened_is_skipped(make, hidden):
    node = make(H100, H100, without_symbols=hidden)
    node.gpu.fail(nvml.NO_PERMISSION)
    node.tick()
    seen = node.tick()
    assert (seen["state"], [gpu["index"] for gpu in seen["gpus"]]) == ("partial", [1])


@pytest.mark.parametrize(
    "card,file,expected",
    [
        ({}, None, ["ok", "lost"]),
        ({"bound_to": None}, None, ["ok", "lost"]),
        ({"bound_to": "vfio-pci"}, None, ["ok"]),
        ({"control": "auto", "status": "suspended"}, None, ["ok", "asleep"]),
        ({}, (".dockerenv", ""), ["ok"]),
        ({}, ("proc/self/cgroup", "0::/system.slice/slurmstepd.scope/job_7"), ["ok"]),
    ],
)
def test_a_card_that_only_the_bus_lists(make, card, file, expected):
    node = make(H100)
    node.plug(node.gpu.pci)
    node.plug("0000:05:00.0", **card)
    if file:
        node.write(*file)
    for gpus in (node.tick()["gpus"], node.tick()["gpus"]):
        assert states(gpus) == expected
        assert [gpu["pci"] for gpu in gpus] == [node.gpu.pci, "0000:05:00.0"][: len(expected)]


def test_a_sleeping_card_is_not_woken_nor_an_idle_one_kept_awake(make):
    node = make(RTX_4090)
    node.plug(node.gpu.pci, control="auto", status="suspended")
    node.write(f"sys/bus/pci/devices/{node.gpu.pci}/device", "0x2684")
    node.write("usr/share/misc/pci.ids", "10de  NVIDIA Corporation\n\t2684  AD102 [Listed Name]")
    has(node.read(), state="asleep", pci=node.gpu.pci, name="NVIDIA Listed Name")
    assert node.driver.calls() == 0
    node.write(f"sys/bus/pci/devices/{node.gpu.pci}/power/runtime_status", "active")
    has(node.read(), state="ok")
    has(node.until(lambda gpu: node.driver.calls("nvmlShutdown"))[0], state="asleep", name=RTX_4090.name, temp_c=None)


def test_a_sleeping_card_beside_a_working_one_gets_no_call(make):
    node = make(RTX_4090, RTX_4090)
    node.plug(node.gpu.pci, control="auto", status="suspended")
    node.plug(node.driver.gpus[1].pci)
    assert states(node.tick()["gpus"]) == states(node.tick()["gpus"]) == ["asleep", "ok"]
    assert node.driver.calls(gpu=0) == node.driver.calls("nvmlInit_v2") == 0


@pytest.mark.parametrize(
    "code,bound_to,files,state,fault,words",
    [
        (nvml.DRIVER_NOT_LOADED, None, [], "failed", NOT_LOADED, "modprobe"),
        (nvml.DRIVER_NOT_LOADED, "no card", [], "absent", 0, "lspci"),
        (nvml.DRIVER_NOT_LOADED, "vfio-pci", [], "absent", 0, "virtual machine"),
        (nvml.DRIVER_NOT_LOADED, "nouveau", [], "absent", 0, "nouveau"),
        (nvml.DRIVER_NOT_LOADED, "nvidia", [".dockerenv"], "absent", 0, "--gpus"),
        (nvml.NO_PERMISSION, "nvidia", ["dev/nvidiactl"], "denied", 0, "group"),
        (nvml.UNKNOWN, "nvidia", [".dockerenv", "dev/nvidiactl"], "denied", REVOKED, "Restart the container"),
        (nvml.UNKNOWN, "nvidia", ["dev/nvidiactl"], "failed", STUCK, "dmesg"),
    ],
)
def test_a_driver_that_does_not_start_is_explained_and_tried_again(make, code, bound_to, files, state, fault, words):
    node = make(H100)
    node.driver.fail(code, "nvmlInit*")
    if bound_to != "no card":
        node.plug(node.gpu.pci, bound_to)
    for path in files:
        node.write(path)
    seen = node.tick()
    has(seen, state=state, fault=fault, gpus=[])
    assert words in seen["detail"] + seen["remedy"]
    node.driver.heal()
    node.until(lambda *gpus: states(gpus) == ["ok"])


@pytest.mark.parametrize(
    "on_disk,advice", [("590.48.01", "Reboot"), ("580.95.05", "Reinstall"), (None, "Run `modinfo")]
)
def test_a_mismatch_names_both_versions_and_a_reboot_only_where_it_helps(make, on_disk, advice):
    node = make(H100)
    node.driver.fail(nvml.VERSION_MISMATCH, "nvmlInit*")
    node.write("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  580.95.05  Tue Sep 23")
    node.write("proc/sys/kernel/osrelease", "6.8.0-100-generic")
    if on_disk:
        node.link("var/lib/dkms/nvidia/kernel-6.8.0-100-generic-x86_64", f"{on_disk}/6.8.0-100-generic/x86_64")
    seen = node.tick()
    assert seen["fault"] == MISMATCH and "(590.48.01)" in seen["detail"] and "(580.95.05)" in seen["detail"]
    assert seen["remedy"].startswith(advice)
