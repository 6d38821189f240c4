"""The real binary on the scripted driver. test_nvml_source.py has the details of each reading and failure."""

import json
import os
import subprocess

import pytest

from support import driver as nvml
from support import product
from support.cards import A100, H100
from support.driver import Driver
from support.waiting import wait_for


def states(report):
    return [gpu["state"] for gpu in report["gpus"]]


@pytest.mark.parametrize("options", [{}, {"version": "470.256.02"}, {"without_fields": nvml.ALL_FIELDS}])
def test_readings_reach_the_report_from_new_and_old_drivers(tmp_path, options):
    driver = Driver(tmp_path, H100, A100, **options)
    driver.gpus[1].busy().add_process(os.getpid(), vram_mb=60000)
    report = product.report("--for", "1s", env=driver.env)

    idle, busy = report["gpus"]
    assert (idle["name"], idle["pci"], idle["util_pct"], idle["perf_state"]) == (H100.name, "0000:1a:00.0", 0, 0)
    assert (busy["util_pct"], busy["power_w"], busy["clocks_mhz"]) == (100, 365, {"graphics": 1410, "mem": 1593})
    assert [health["nvlink_active_links"] for health in report["health_signals"]] == [18, 12]
    assert [(proc["pid"], proc["gpu_index"], proc["vram_mb"]) for proc in report["procs"]] == [(os.getpid(), 1, 60000)]


def test_a_hung_and_a_lost_gpu_do_not_stop_the_others(tmp_path):
    driver = Driver(tmp_path, H100, count=4)
    driver.gpus[0].hang()
    driver.gpus[2].fail(nvml.GPU_IS_LOST)
    driver.gpus[3].busy()
    report = product.report("--for", "4s", env=driver.env)

    assert states(report) == ["lost", "ok", "lost", "ok"]
    assert [gpu["temp_c"] for gpu in report["gpus"]] == [None, 41, None, 59]


def test_gpus_recover_from_a_hang_and_from_being_lost(tmp_path):
    driver = Driver(tmp_path, H100, count=3)
    driver.gpus[0].hang("*UtilizationRates")
    driver.gpus[1].fail(nvml.GPU_IS_LOST)
    command = [product.GPUWHY, "--json", "--for", "5s", "--interval", "0.2s"]
    with subprocess.Popen(command, env=product.environment(driver.env), stdout=subprocess.PIPE) as process:
        wait_for(lambda: driver.calls("*UtilizationRates", gpu=2) >= 2, "two readings", patience=30)
        for gpu in driver.gpus:
            gpu.heal()
        report = json.load(process.stdout)

    assert states(report) == ["ok"] * 3
    assert [gpu["uuid"] for gpu in report["gpus"]] == [gpu.uuid for gpu in driver.gpus]


def report_after(driver, gpu, change):
    """Makes the change once that GPU has been read, and reports some seconds later."""
    command = [product.GPUWHY, "--json", "--for", "4s"]
    with subprocess.Popen(command, env=product.environment(driver.env), stdout=subprocess.PIPE) as process:
        wait_for(lambda: driver.calls("*UtilizationRates", gpu=gpu) >= 2, "two readings", patience=30)
        change()
        return json.load(process.stdout)


def test_a_lost_gpu_lists_those_of_its_processes_that_still_live(tmp_path):
    driver = Driver(tmp_path, H100, H100)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as mortal:
        driver.gpus[1].busy().add_process(os.getpid()).add_process(mortal.pid)
        report = report_after(driver, 1, lambda: (driver.gpus[1].fail(nvml.GPU_IS_LOST), mortal.communicate()))

    assert states(report) == ["ok", "lost"]
    assert [(proc["pid"], proc["gpu_index"], proc["vram_mb"]) for proc in report["procs"]] == [(os.getpid(), 1, None)]


def test_when_all_hang_the_first_is_pointed_out(tmp_path):
    driver = Driver(tmp_path, H100, H100)
    driver.gpus[1].hang()
    report = report_after(driver, 0, driver.gpus[0].hang)

    assert states(report) == ["lost", "lost"]
    assert ["GPU 1 hung first" in gpu["detail"] for gpu in report["gpus"]] == [True, False]


def test_a_failing_gpu_is_lost_when_starting_the_driver_again_hangs(tmp_path):
    driver = Driver(tmp_path)
    report = report_after(driver, 0, lambda: (driver.hang("nvmlInit*"), driver.gpus[0].fail(nvml.UNKNOWN)))
    assert (states(report), product.alarms(report)) == (["lost"], ["gpu-lost"])


def test_gpus_that_take_seconds_to_start_are_not_lost(tmp_path):
    driver = Driver(tmp_path, H100, H100)
    for gpu in driver.gpus:
        gpu.slow(2.5, "*GetHandleByIndex*")
    report = product.report(env=driver.env)
    assert (states(report), product.alarms(report)) == (["ok", "ok"], [])


def test_a_gpu_that_may_not_be_opened_is_not_called_lost(tmp_path):
    driver = Driver(tmp_path, H100, H100)
    driver.gpus[0].fail(nvml.NO_PERMISSION)
    report = product.report("--for", "4s", env=driver.env)
    assert (states(report), product.alarms(report)) == (["ok"], [])


@pytest.mark.parametrize("code,words", [(nvml.VERSION_MISMATCH, "590.48.01"), (nvml.NO_PERMISSION, "permission")])
def test_a_driver_that_does_not_start_is_explained(tmp_path, code, words):
    driver = Driver(tmp_path)
    driver.fail(code, "nvmlInit*")
    report = product.report("--for", "1s", env=driver.env)
    (status,) = [source for source in report["sources"] if source["name"] == "nvml"]
    assert report["gpus"] == [] and words in status["detail"]


@pytest.mark.parametrize("calls", ["nvmlInit*", "nvmlShutdown"])
def test_a_hang_in_starting_or_stopping_the_driver_does_not_keep_it_from_exiting(tmp_path, calls):
    driver = Driver(tmp_path)
    driver.hang(calls)
    assert len(product.report("--for", "1s", env=driver.env)["gpus"]) == (calls == "nvmlShutdown")
    assert driver.calls(calls) == 1
