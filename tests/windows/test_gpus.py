"""gpuwhy.exe over a scripted nvml.dll, dxgi.dll and pdh.dll."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Iterator

import pytest

from support import product, wine
from support.cards import RTX_4090
from support.driver import COMPUTE, GRAPHICS, HW_THERMAL, VERSION_MISMATCH, Driver
from support.terminal import ENTER, Terminal

MIB = 1 << 20
NVIDIA, AMD = "luid_0x00000000_0x0000A001_phys_0", "luid_0x00000002_0x0000A002_phys_0"
ADAPTERS = {
    "FAKE_ADAPTERS": "1002 20000a002 16384 0 AMD Radeon RX 7800 XT;10de a001 24564 0 NVIDIA GeForce RTX 4090;"
    "1414 a003 0 2 Microsoft Basic Render Driver;",
    "WINEDLLOVERRIDES": wine.ENV["WINEDLLOVERRIDES"] + ";dxgi=n,b;pdh=n,b",
}


@pytest.fixture
def display() -> Iterator[None]:
    with wine.installed("dxgi.dll"), wine.installed("pdh.dll"):
        yield


def counters(luid: str, pid: int, busy_pct: float, dedicated_mb: int, shared_mb: int) -> dict[str, str]:
    lines = [rf"\GPU Engine(*)\Utilization Percentage|pid_{pid}_{luid}_eng_2_engtype_Compute_0|{busy_pct};"]
    for owner, instance in ("Process", f"pid_{pid}_{luid}"), ("Adapter", luid):
        lines.append(rf"\GPU {owner} Memory(*)\Dedicated Usage|{instance}|{dedicated_mb * MIB};")
        lines.append(rf"\GPU {owner} Memory(*)\Shared Usage|{instance}|{shared_mb * MIB};")
    return {**ADAPTERS, "FAKE_COUNTERS": "".join(lines)}


def test_nvml_is_read_and_heat_is_named(driver: Driver) -> None:
    driver.gpus[0].busy(temp_c=91, clock_mhz=900, throttle_reasons=HW_THERMAL)
    report = wine.report("check", env=driver.env)
    (gpu,) = report["gpus"]
    assert (gpu["name"], gpu["temp_c"], gpu["pci"]) == (RTX_4090.name, 91, driver.gpus[0].pci)
    assert product.alarms(report)[0] == "confirmed-throttle"


def test_an_old_drivers_folder_is_searched_and_no_other(tmp_path: Path) -> None:
    driver = Driver(tmp_path, RTX_4090, library=None)
    with wine.installed("nvml.dll", wine.DRIVE / "Program Files/NVIDIA Corporation/NVSMI"):
        assert len(wine.report(env=driver.env)["gpus"]) == 1
    beside = shutil.copy(wine.GPUWHY[1], tmp_path)
    with wine.installed("nvml.dll", tmp_path):
        env = wine.environment({**driver.env, "WINEPATH": wine.path(tmp_path)})
        said = subprocess.run([wine.WINE, beside, "doctor"], env=env, cwd=tmp_path, capture_output=True).stdout
    assert b"nvml.dll was not found" in said


def test_a_card_that_hangs_is_lost_while_the_other_is_read(driver: Driver) -> None:
    driver.add_gpu(RTX_4090).hang("*Utilization*")
    report = wine.report("check", "--for", "8s", env=driver.env)
    assert [gpu["state"] for gpu in report["gpus"]] == ["ok", "lost"]
    assert "a restart of Windows" in report["hints"][0]["advice"] and "dmesg" not in report["hints"][0]["advice"]


def test_a_failing_driver_gets_advice_for_windows(driver: Driver) -> None:
    driver.fail(VERSION_MISMATCH, "nvmlInit*")
    (hint,) = wine.report("check", "--for", "1s", env=driver.env)["hints"]
    assert hint["name"] == "driver-mismatch" and "Windows" in hint["advice"] and "sudo" not in hint["advice"]


def test_wines_own_counter_library_is_survived() -> None:
    with wine.installed("dxgi.dll"):
        report = wine.report("--for", "2s", env=ADAPTERS)
    assert [(gpu["vendor"], gpu["util_pct"]) for gpu in report["gpus"]] == [("amd", None), ("nvidia", None)]
    assert report["sources"][1]["state"] == "partial"


@pytest.mark.usefixtures("display")
def test_one_report_has_use_although_a_rate_needs_two_collections() -> None:
    assert wine.report(env=counters(AMD, 8, 64, 900, 20))["gpus"][0]["util_pct"] == 64


@pytest.mark.usefixtures("display")
def test_an_nvidia_card_appears_once_and_its_spill_is_named(driver: Driver) -> None:
    with wine.worker("family", "--name", "große Aufgabe") as (_, pid):
        driver.gpus[0].busy(vram_used_mb=24100, temp_c=66).add_process(pid, vram_mb=None)
        driver.gpus[0].add_process(4242, vram_mb=None, util_pct=0, lists=COMPUTE | GRAPHICS)
        report = wine.report("check", "--for", "6s", env={**driver.env, **counters(NVIDIA, pid, 98, 23900, 6000)})
    nvidia, amd = report["gpus"]
    assert (nvidia["index"], nvidia["temp_c"], nvidia["shared_used_mb"]) == (0, 66, 6000)
    assert (amd["index"], amd["name"], amd["vram_total_mb"]) == (1, "AMD Radeon RX 7800 XT", 16384)
    procs = {proc["pid"]: proc for proc in report["procs"]}
    assert (procs[pid]["vram_mb"], procs[pid]["util_pct"], procs[pid]["kind"]) == (23900, 98, "compute")
    assert procs[4242]["kind"] == "graphics"
    assert "große Aufgabe" in procs[pid]["cmd"] and procs[pid]["user"] and procs[pid]["rss_mb"] > 0
    (job,) = [job for job in report["jobs"] if job["pid"] == pid]
    # Wine does not tell the true CPU time of another process, so test_os.c checks that reading on its own.
    assert len(job["processes"]) == 2 and job["cpu_pct"] is not None
    assert product.alarms(report)[0] == "vram-spill"


@pytest.mark.usefixtures("display")
def test_doctor_names_the_rules_that_cannot_work() -> None:
    with wine.worker() as (_, pid):
        blind = wine.report("doctor", env=counters(AMD, pid, 64, 900, 20))["rules_without_readings"]
    assert {"cpu-quota-throttled", "gpu-xid-error", "host-oom-kill", "shm-full"} <= set(blind)
    assert "vram-spill" not in blind


def test_the_screen_claims_nothing_that_windows_lacks(driver: Driver) -> None:
    with wine.worker() as (_, pid):
        driver.gpus[0].busy().add_process(pid)
        with Terminal(size=(120, 30), env={**wine.ENV, **driver.env}, program=wine.GPUWHY) as terminal:
            terminal.wait_for("worker")
            terminal.press("p", ENTER)
            terminal.wait_until(lambda: re.search(r"\d CPUs? in use", terminal.text), "the job's CPU use")
            assert re.search("Its active threads +not known", terminal.text)
            terminal.press("?")
            terminal.wait_for("Ctrl-L", "Ctrl-C")
            assert "Ctrl-Z" not in terminal.text


def test_a_process_is_ended_only_once_that_is_confirmed(driver: Driver) -> None:
    with wine.worker() as (process, pid):
        driver.gpus[0].busy().add_process(pid)
        with Terminal(size=(120, 30), env={**wine.ENV, **driver.env}, program=wine.GPUWHY) as terminal:
            terminal.wait_for("worker")
            terminal.press("p", "x")
            terminal.wait_for(f"KILL to pid {pid}")
            terminal.press("n")
            terminal.wait_for("No signal was sent")
            assert process.poll() is None
            terminal.press("x")
            terminal.wait_for(f"KILL to pid {pid}")
            terminal.press("y")
            terminal.wait_until(lambda: process.poll() is not None, "the worker to end")
