"""A seeded sample of `make campaign`, the episodes that once broke, and proof that its checks can fail."""

import os
import random
import re

import pytest
from campaign import episodes
from campaign.watch import Broken, watching
from campaign.world import KINDS
from support.driver import Driver
from support.rig import Clock, rigged

SAMPLE = 40
ONCE_BROKEN = [
    "nothing happens, .*current",
    "nvmlDeviceGetFieldValues (hang|all-ones)",
    "nvmlDeviceGet(UUID|PciInfo_v3|GpuInstanceId|NvLinkState) fail",
    "nvmlDeviceGet(Count_v2|RemappedRows|Name|MigMode|NvLinkErrorCounter|GpuFabricInfoV) all-ones",
    "nvml(GpmMigSampleGet|SystemGetDriverVersion) fail",
    "/proc/300/(fd/5 hang|fdinfo/5 all-ones)",
    "/proc/(201/stat all-ones|loadavg negative)",
    "(power1_cap|ports/1/state) all-ones",
    "osrelease fail",
    "(temp2_label|0000:01:00.0/max_link_width) garbled",
]


@pytest.fixture(scope="module")
def planned():
    return episodes.plan(seed=1)


def problems(chosen):
    assert chosen
    return [f"{episode}: {outcome.problem}" for episode in chosen if (outcome := episodes.play(episode)).problem]


def test_a_sample_of_the_campaign_breaks_nothing(planned):
    assert problems(random.Random(1).sample(planned, SAMPLE)) == []


@pytest.mark.parametrize("pattern", ONCE_BROKEN)
def test_an_episode_that_once_broke(planned, pattern):
    assert problems([episode for episode in planned if re.search(pattern, str(episode))]) == []


def test_a_value_that_does_not_follow_the_truth_is_caught(planned):
    with watching(KINDS[0], seed=1) as watch, pytest.raises(Broken, match="stale: .*/temp_c"):
        watch.pass_time(5)
        watch.change_everything(planned[0].truth)
        watch.world.amd.hwmon(temp1_input=55_000)
        watch.pass_time(10)


def test_a_fault_that_does_not_end_is_caught(planned):
    with watching(KINDS[0], seed=1) as watch, pytest.raises(Broken, match="no recovery .*loadavg"):
        watch.rig.spoil("/proc/loadavg", "fail")
        watch.recover(planned[0].truth)


@pytest.mark.parametrize("was_running, named_by_s", [(True, 3), (False, 7)])
def test_a_hang_in_the_first_call_is_excused_only_for_a_gpu_that_may_be_starting(was_running, named_by_s):
    with watching(KINDS[0], seed=1) as watch:
        watch.allowed_alarms = {"gpu-lost"}
        for gpu in watch.world.driver.gpus:
            gpu.hang()
            if was_running:
                watch.world.tree.write(f"sys/bus/pci/devices/{gpu.pci}/msi_irqs/100", "msix")
        watch.pass_time(named_by_s - 2)
        assert not watch.report
        watch.pass_time(2)
        assert [gpu["state"] for gpu in watch.report["gpus"]] == ["lost", "lost", "ok", "ok"]


@pytest.mark.parametrize("calls", ["none", "nvmlDeviceGetUtilizationRates", "nvmlShutdown"])
def test_a_recording_ends_when_its_reader_leaves_whatever_hangs(tmp_path, calls):
    clock, (reader, writer) = Clock(), os.pipe()
    driver = Driver(tmp_path, clock=clock)
    with rigged(clock, tmp_path, "record", "-", "--sysroot", tmp_path, env=driver.env, stdout=writer) as rig:
        os.close(writer)
        rig.run(3)
        driver.hang(calls)
        rig.run(3)
        assert os.read(reader, 1) == b"{"
        os.close(reader)
        assert rig.exit_code_within(4) == 0
