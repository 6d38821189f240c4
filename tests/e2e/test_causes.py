"""The real binary names each cause on an NVIDIA node: the real /proc, the scripted driver and a kernel log."""

# ctest: run alone

import contextlib
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import driver as nvml
from support import product
from support.driver import A100, H100, RTX_4090, Driver, Grows, Noisy
from support.stage import SPIN, Stage, in_pid_namespace

OK, WARNING, CRITICAL = 0, 1, 2
SEVERITY_OF_STATUS = ["info", "warning", "critical"]

needs_processes = pytest.mark.skipif(
    in_pid_namespace(), reason="in a PID namespace, gpuwhy believes only processes that have a GPU's device open"
)


class Node:
    def __init__(self, folder, stage, card=H100, count=4):
        self.stage, self.driver, self.log = stage, Driver(folder, card, count=count), folder / "kernel.log"
        self.gpus = self.driver.gpus
        self.log.touch()

    def work(self, gpus=None):
        """Each GPU gets a job that keeps it busy."""
        for gpu in gpus or self.gpus:
            gpu.busy(util_pct=Noisy(98, 2)).add_process(self.stage.start().pid, vram_mb=19000)
        return self.gpus

    def check(self, *options):
        result = product.run("check", "--kernel-log", self.log, *options, env=self.driver.env)
        assert result.stdout, result.stderr
        return result

    def diagnose(self, *options):
        result = self.check("--json", *options)
        return result.returncode, json.loads(result.stdout)


def throttled(node):
    node.work()[1].set(throttle_reasons=nvml.HW_SLOWDOWN | nvml.HW_THERMAL, temp_c=91, clock_mhz=700)


def parked(node):
    node.gpus[1].set(vram_used_mb=20000, perf_state=8).add_process(node.stage.start().pid, vram_mb=20000)


def memory_bound(node):
    node.work()[1].set(mem_util_pct=Noisy(90, 3), tensor_active_pct=6)


def narrow_link(node):
    node.work()[1].set(pcie_width_current=4, pcie_rx_bytes_per_s=Noisy(6e9, 1e9))


def hotter_than_its_peers(node):
    node.work()[1].set(temp_c=82, violation_thermal_ns=Grows(4e8))


def links_down(node):
    node.work()[1].set(nvlink_active_links=12)


def bad_memory(node):
    node.gpus[1].set(ecc_uncorrectable_volatile=2)


def firmware_timeout(node):
    address = node.gpus[1].pci.removesuffix(".0")
    node.log.write_text(f"NVRM: Xid (PCI:{address}): 119, pid=7, name=python3, Timeout waiting for RPC from GSP!\n")


def out_of_memory(node):
    node.log.write_text("Out of memory: Killed process 4194000 (python3) total-vm:9kB, anon-rss:8kB\n")


def off_the_bus(node):
    node.work()[1].fail(nvml.GPU_IS_LOST)


def mismatched(node):
    node.driver.fail(nvml.VERSION_MISMATCH, "nvmlInit*")


# cause: how it is set up, check's exit status, and the GPUs that are blamed
CAUSES = {
    "confirmed-throttle": (throttled, CRITICAL, [1]),
    "gpu-parked": (parked, OK, [1]),
    "memory-bandwidth-bound": (memory_bound, OK, [1]),
    "pcie-link-degraded": (narrow_link, WARNING, [1]),
    "thermal-violation-outlier": (hotter_than_its_peers, WARNING, [1]),
    "nvlink-health": (links_down, WARNING, [1]),
    "gpu-ecc-errors": (bad_memory, CRITICAL, [1]),
    "gpu-xid-error": (firmware_timeout, CRITICAL, [1]),
    "host-oom-kill": (out_of_memory, WARNING, []),
    "gpu-lost": (off_the_bus, CRITICAL, [1]),
    "driver-mismatch": (mismatched, CRITICAL, []),
}
HEALTHY = [(card, busy) for card in nvml.CARDS for busy in (True, False)]


@pytest.fixture
def stage(tmp_path):
    with Stage(tmp_path) as made:
        yield made


@pytest.fixture(scope="module")
def checks(tmp_path_factory):
    """Nodes whose processes only sleep are all checked at once. Each value gives a node's status and report."""
    with Stage(tmp_path_factory.mktemp("jobs")) as stage, ThreadPoolExecutor(len(HEALTHY)) as pool:
        nodes = {cause: Node(tmp_path_factory.mktemp("fault"), stage) for cause in CAUSES}
        for cause, node in nodes.items():
            CAUSES[cause][0](node)
        for card, busy in HEALTHY:
            node = nodes[id(card), busy] = Node(tmp_path_factory.mktemp("healthy"), stage, card, count=2)
            if busy:
                node.work()
        yield {key: Check(node, pool) for key, node in nodes.items()}


class Check:
    def __init__(self, node, pool):
        self.node, self.first = node, pool.submit(node.diagnose)

    def naming(self, cause):
        """On a machine that is starved of CPU, 4 s can hold too few readings."""
        status, report = self.first.result()
        return (status, report) if first_hint(report) == cause else self.node.diagnose("--for", "15s")


def first_hint(report):
    return report["hints"][0]["name"] if report["hints"] else None


@pytest.mark.parametrize("cause", CAUSES)
def test_the_cause_comes_first_with_evidence_and_advice(checks, cause):
    _, expected_status, gpus = CAUSES[cause]
    status, report = checks[cause].naming(cause)
    hint = report["hints"][0]
    assert (hint["name"], hint["gpus"], status) == (cause, gpus, expected_status)
    assert hint["severity"] == SEVERITY_OF_STATUS[status] and hint["evidence"] and hint["advice"]
    assert product.alarms(report) == ([] if status == OK else [cause])


@pytest.mark.parametrize("card, busy", HEALTHY, ids=lambda value: getattr(value, "name", "busy" if value else "idle"))
def test_a_healthy_node_raises_no_warning(checks, card, busy):
    status, report = checks[id(card), busy].first.result()
    assert (status, product.alarms(report), len(report["gpus"])) == (OK, [], 2)


@needs_processes
@pytest.mark.parametrize("cause", ["potential-cpu-bound-preprocessing", "potential-io-bound-pipeline"])
def test_a_starving_host_is_named_until_the_gpu_is_busy(tmp_path, stage, cause):
    node = Node(tmp_path, stage, A100, count=1)
    job = stage.start(workers=SPIN if "cpu" in cause else 2 * stage.direct_reads())
    gpu = node.gpus[0].busy(30, util_pct=Noisy(30, 10)).add_process(job.pid, vram_mb=19000)

    for seconds in (4, 4, 12):
        status, report = node.diagnose("--for", f"{seconds}s")
        if first_hint(report) == cause:
            break
    hint = report["hints"][0]
    # Where other work does take the CPUs, that rightly ranks first, with the cause as its evidence.
    explained = [evidence["metric"] for evidence in hint["evidence"]] if hint["name"] == "cpu-contention" else []
    assert cause in [hint["name"], *explained], report["hints"]
    assert (status, hint["pids"]) == (WARNING, [job.pid])

    gpu.busy()
    status, report = node.diagnose()
    assert (status, product.alarms(report)) == (OK, [])


@needs_processes
def test_the_kill_of_a_gpu_job_is_critical_and_names_it(tmp_path, stage):
    node, job = Node(tmp_path, stage, RTX_4090, count=1), stage.start()
    node.gpus[0].busy().add_process(job.pid, vram_mb=19000)
    command = [product.GPUWHY, "check", "--for", "4s", "--kernel-log", node.log]
    with subprocess.Popen(
        command, env=product.environment(node.driver.env), stdout=subprocess.PIPE, text=True
    ) as check:
        while not node.driver.calls("*RunningProcesses*") and check.poll() is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                check.wait(0.05)
        node.log.write_text(f"Memory cgroup out of memory: Killed process {job.pid} (train.py) total-vm:9kB\n")
        output, _ = check.communicate(timeout=60)
    assert check.returncode == CRITICAL and f"train.py (pid {job.pid}" in output
