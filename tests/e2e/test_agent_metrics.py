"""What the agent says to Prometheus."""

import subprocess
from collections import Counter

import pytest

from support import product, prometheus
from support.agent import agent
from support.driver import GPU_IS_LOST, H100, H100_MIG, HW_THERMAL, RTX_4090, Driver
from support.exposition import samples, select, value
from support.proctree import Tree
from support.waiting import wait_for

MIB = 2**20
CONTAINER = "ab" * 32
POD = "/kubepods/burstable/pod0a1b2c3d-1111-2222-3333-444455556666"
SLURM = "/system.slice/slurmstepd.scope/job_4242/step_0"


def scrape_when(node, condition):
    return wait_for(lambda: (text if condition(text := node.get("/metrics").text) else None), "the series")


def assert_well_formed(text):
    prometheus.require()
    lint = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
    assert [line for line in (lint.stdout + lint.stderr).splitlines() if not line.startswith("DCGM_")] == []
    assert lint.returncode == 0 or "DCGM_" in text
    sets = Counter((name, *sorted(labels.items())) for name, labels, _ in samples(text))
    assert [key for key, count in sets.items() if count > 1] == []
    for name, labels, _ in samples(text):
        assert not {"job", "instance", "pid"} & labels.keys()
        assert not name.startswith("gpuwhy_gpu_") or {"gpu", "uuid"} <= labels.keys()


def test_every_scenario_passes_promtool_and_has_its_hints():
    for scenario in product.run("--demo=list").stdout.split():
        with agent(f"--demo={scenario}", "--interval", "1h", "--dcgm-names") as node:
            text, report = node.get("/metrics").text, node.report()
        assert_well_formed(text)
        assert {labels["rule"] for labels, _ in select(text, "gpuwhy_hint")} == {h["name"] for h in report["hints"]}
        assert [labels["status"] for labels, on in select(text, "gpuwhy_verdict") if on] == [
            report["verdict"]["status"]
        ]


def test_readings_are_in_base_units_and_in_dcgms(tmp_path):
    driver = Driver(tmp_path, H100, RTX_4090)
    readings = dict(vram_used_mb=1000, temp_c=61, power_w=312.5, clock_mhz=1500, throttle_reasons=HW_THERMAL)
    driver.gpus[0].busy(73, violation_thermal_ns=2.5e9, **readings)
    with agent("--dcgm-names", "--interval", "100ms", env=driver.env) as node:
        text = scrape_when(node, lambda text: "gpuwhy_gpu_violation_thermal" in text and "_energy_" in text)
        assert node.get("/metrics").headers["Content-Type"].startswith("text/plain; version=0.0.4")
    expected = {
        "gpuwhy_gpu_util_ratio": 0.73,
        "gpuwhy_gpu_vram_used_bytes": 1000 * MIB,
        "gpuwhy_gpu_temp_celsius": 61,
        "gpuwhy_gpu_power_watts": 312.5,
        "gpuwhy_gpu_clock_hertz": 1.5e9,
        "gpuwhy_gpu_violation_thermal_seconds_total": 2.5,
        "DCGM_FI_DEV_GPU_UTIL": 73,
        "DCGM_FI_PROF_GR_ENGINE_ACTIVE": 0.73,
        "DCGM_FI_DEV_FB_USED": 1000,
        "DCGM_FI_DEV_POWER_USAGE": 312.5,
        "DCGM_FI_DEV_SM_CLOCK": 1500,
    }
    assert {name: value(text, name, gpu="0") for name in expected} == expected
    assert value(text, "gpuwhy_gpu_throttled", gpu="0", reason="hw_thermal") == 1
    joules = value(text, "gpuwhy_gpu_energy_joules_total", gpu="0")
    assert value(text, "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", gpu="0") == 1000 * joules > 0
    parts = sum(value(text, f"DCGM_FI_DEV_FB_{part}", gpu="0") for part in ("FREE", "USED", "RESERVED"))
    assert parts * MIB == value(text, "gpuwhy_gpu_vram_total_bytes", gpu="0")
    identity = dict(UUID=driver.gpus[0].uuid, pci_bus_id="00000000:1A:00.0", device="nvidia0", modelName=H100.name)
    assert select(text, "DCGM_FI_DEV_GPU_TEMP", DCGM_FI_DRIVER_VERSION=driver.version, **identity)
    for unknown in ("gpuwhy_gpu_nvlink_crc_errors_total", "gpuwhy_gpu_sm_active_ratio", "DCGM_FI_PROF_DRAM_ACTIVE"):
        assert select(text, unknown, gpu="1") == []
    assert_well_formed(text)


def test_dcgms_names_come_only_when_asked_for():
    with agent("--demo") as node:
        assert "DCGM" not in node.get("/metrics").text


def test_a_lost_gpu_keeps_its_state_and_loses_its_readings(tmp_path):
    driver = Driver(tmp_path, count=2)
    with agent("--dcgm-names", "--interval", "100ms", env=driver.env) as node:
        driver.gpus[1].fail(GPU_IS_LOST)
        text = scrape_when(node, lambda text: select(text, "gpuwhy_hint", rule="gpu-lost"))
        assert node.get("/healthz").status == 200
    assert value(text, "gpuwhy_gpu_state", gpu="1", state="lost") == 1
    assert value(text, "gpuwhy_hint", gpu="1", severity="critical", hardware="true") == 1
    for series in ("gpuwhy_gpu_temp_celsius", "DCGM_FI_DEV_GPU_TEMP"):
        assert [labels["gpu"] for labels, _ in select(text, series)] == ["0"]


def test_xids_are_counted_and_an_applications_is_no_hardware_fault(tmp_path):
    driver, log = Driver(tmp_path, count=2), tmp_path / "kern.log"
    log.write_text("")
    with agent("--dcgm-names", "--interval", "100ms", "--kernel-log", log, env=driver.env) as node:
        with log.open("a") as lines:
            lines.write("NVRM: Xid (PCI:0000:2a:00): 31, pid=77, name=python, MMU Fault\n" * 2)
        text = scrape_when(node, lambda text: 'code="31"} 2' in text and "gpu-xid-error" in text)
    assert value(text, "gpuwhy_events_total", gpu="1", kind="xid") == 2
    assert value(text, "gpuwhy_hint", rule="gpu-xid-error", hardware="false") == 1
    assert [value(text, "DCGM_FI_DEV_XID_ERRORS", gpu=gpu) for gpu in "01"] == [0, 31]
    calm, faulted = (labels["err_msg"] for labels, _ in select(text, "DCGM_FI_DEV_XID_ERRORS"))
    assert calm == "No Error" and "memory" in faulted


def test_jobs_have_series_and_processes_have_none(tmp_path):
    driver, tree = Driver(tmp_path, H100, H100, H100_MIG), Tree(tmp_path)
    tree.write(f"var/log/containers/llama-0_team_train-er-{CONTAINER}.log", "")
    for pid in range(200, 230):
        driver.gpus[0].add_process(tree.process(pid, "python a.py", cgroup=f"{POD}/{CONTAINER}").pid)
    driver.gpus[0].add_process(tree.process(300, "python b.py", cgroup=SLURM).pid)
    driver.gpus[2].add_process(300, instance=3)
    with agent("--dcgm-names", "--interval", "100ms", "--sysroot", tree.root, env=driver.env) as node:
        text = scrape_when(node, lambda text: len(select(text, "gpuwhy_job_gpu")) == 3 and "GPU_I_ID" in text)
    pod = dict(pod="llama-0", namespace="team", container="train-er")
    assert value(text, "gpuwhy_job_gpu", gpu="0", **pod) == value(text, "gpuwhy_job_info", kind="pod", **pod) == 1
    assert [labels["gpu"] for labels, _ in select(text, "gpuwhy_job_gpu", slurm_job="4242")] == ["0", "2"]
    assert len(select(text, "gpuwhy_job_rss_bytes")) == 2

    def owners(gpu):
        found = select(text, "DCGM_FI_DEV_GPU_TEMP", gpu=gpu, Hostname="node-17")
        return {(labels.get("GPU_I_ID"), labels.get("pod") or labels.get("hpc_job")) for labels, _ in found}

    assert owners("0") == {(None, "llama-0"), (None, "4242")}
    assert owners("1") == {(None, None)}
    assert owners("2") == {("2", None), ("3", "4242"), ("9", None), ("10", None)}
    assert value(text, "DCGM_FI_DEV_FB_USED", GPU_I_PROFILE="3g.40gb") == 11091
    assert value(text, "gpuwhy_mig_vram_used_bytes", gpu_instance="2") == 11091 * MIB
    assert_well_formed(text)


@pytest.mark.parametrize("name", ['a "b" \\ c\\', 'x"} 1', "caf\udce9\x1b[2J"])
def test_a_strange_name_stays_one_label(tmp_path, name):
    driver = Driver(tmp_path)
    driver.gpus[0].name = name
    driver.publish()
    with agent("--dcgm-names", env=driver.env) as node:
        text, shown = node.get("/metrics").text, node.report()["gpus"][0]["name"]
    assert value(text, "gpuwhy_gpu_info", name=shown) == 1
    assert_well_formed(text)


def test_explain_reads_our_dcgm_names_back(tmp_path):
    with agent("--demo=cpu-quota-throttled", "--dcgm-names", "--interval", "1h") as node:
        lines, live = node.get("/metrics").text.splitlines(keepends=True), node.report()
    (tmp_path / "scrape.prom").write_text("".join(line for line in lines if "DCGM_" in line))
    read = product.report("explain", tmp_path / "scrape.prom")
    for key in ("uuid", "pci", "name", "util_pct", "temp_c", "power_w", "vram_used_mb", "sm_active_pct"):
        assert [gpu[key] for gpu in read["gpus"]] == [gpu[key] for gpu in live["gpus"]]


def test_prometheus_scrapes_it_and_joins_pods_to_gpus(tmp_path):
    with agent("--demo=cpu-quota-throttled", "--dcgm-names") as node:
        with prometheus.running(tmp_path, {"gpuwhy": [node.address]}) as server:
            server.wait_for("up == 1")
            joined = server.query('gpuwhy_job_gpu{pod!=""} * on (instance, gpu) group_left gpuwhy_gpu_util_ratio')
            assert [row["metric"]["pod"] for row in joined] == ["llama-ft-0"] * 8
            assert len(server.query("DCGM_FI_DEV_GPU_TEMP")) == 8


def test_a_program_with_the_wrong_library_is_no_fault_of_the_node(tmp_path):
    log = tmp_path / "kern.log"
    log.write_text("NVRM: API mismatch: the client has the version 470.57.02, but\n")
    with agent("--kernel-log", log, env=Driver(tmp_path).env) as node:
        text = scrape_when(node, lambda text: "driver-mismatch" in text)
        assert product.run("check", "--only", "hardware", "--agent", node.url).returncode == 0
    assert value(text, "gpuwhy_hint", rule="driver-mismatch", hardware="false") == 1
