"""gpuwhy fleet --prometheus, against a real Prometheus."""

import base64
import json
import random
import re
import socket
import subprocess
import time
from contextlib import ExitStack
from datetime import datetime

import pytest

from support import cluster, product, prometheus
from support.agent import agent
from support.cluster import NO_SERIES, Node
from support.terminal import ENTER, Terminal
from support.waiting import wait_for

THEN = 1_750_000_200


def on(index, **readings):
    return lambda gpu, ago: readings if index in (gpu, None) else {}


IDLE = dict(
    DEV_GPU_UTIL=0,
    DEV_MEM_COPY_UTIL=0,
    DEV_FB_USED=0,
    DEV_POWER_USAGE=90,
    DEV_GPU_TEMP=35,
    PROF_PIPE_TENSOR_ACTIVE=0,
    PROF_DRAM_ACTIVE=0,
)
SPINNING = dict(IDLE, DEV_GPU_UTIL=100, DEV_FB_USED=71000, DEV_POWER_USAGE=130, PROF_PCIE_RX_BYTES=0)
WORKLOAD = {"pod": "metrics-x7", "namespace": "monitoring", "exported_pod": "llama-0", "exported_namespace": "ml"}
CLUSTER = [
    *(Node(f"train{i}", labels={"hpc_job": "42"}) for i in range(3)),
    Node("pausing", labels={"hpc_job": "42"}, change=lambda gpu, ago: {"DEV_GPU_UTIL": 0} if ago == 0 else {}),
    Node("slow", labels={"hpc_job": "42"}, change=on(5, DEV_SM_CLOCK=1100)),
    Node("hot", change=on(2, DEV_GPU_TEMP=87), host_label="hostname"),
    Node("remap", change=on(1, DEV_ROW_REMAP_FAILURE=1)),
    Node("new-xid", change=lambda gpu, ago: {"DEV_XID_ERRORS": 48} if gpu == 3 and ago < 100 else {}),
    Node("first-xid", change=lambda gpu, ago: {"DEV_XID_ERRORS": 79 if gpu == 3 and ago < 100 else NO_SERIES}),
    Node(
        "no-pci", labels={"pci_bus_id": ""}, change=lambda gpu, ago: {"DEV_XID_ERRORS": 79 * (gpu == 3 and ago < 100)}
    ),
    Node("new-remap", change=lambda gpu, ago: {"DEV_UNCORRECTABLE_REMAPPED_ROWS": 1 + (gpu == 6 and ago < 100)}),
    Node("old-remap", change=on(6, DEV_UNCORRECTABLE_REMAPPED_ROWS=2)),
    Node("braked", change=on(7, DEV_SM_CLOCK=500, DEV_POWER_USAGE=220)),
    Node("old-xid", change=on(0, DEV_XID_ERRORS=13)),
    Node("replays", change=lambda gpu, ago: {"DEV_PCIE_REPLAY_COUNTER": 9000 - 20 * ago} if gpu == 4 else {}),
    Node("stalled", change=on(None, **SPINNING)),
    Node("recovered", change=lambda gpu, ago: SPINNING if ago > 120 else {}),
    Node("idle", change=on(None, **IDLE), labels={"pod": "metrics-a1", "namespace": "monitoring"}),
    Node("pod", labels=WORKLOAD),
    Node("odd", labels={"DCGM_FI_DRIVER_VERSION": "535.104.05"}),
    Node("stopped", change=lambda gpu, ago: {} if ago >= 210 else None),
    Node("mig", gpus=1, labels={"GPU_I_ID": "2", "GPU_I_PROFILE": "3g.40gb"}),
]
TARGETS = (
    f'up{{instance="idle:9400",job="dcgm-exporter",pod="metrics-a1"}} 1 {THEN}\n'
    f'up{{instance="down:9400",job="dcgm-exporter"}} 0 {THEN}\n'
    f'up{{instance="database:9187",job="postgres"}} 0 {THEN}\n'
)
ALARMS = {
    "slow": ["slow-node"],
    "hot": ["hot-gpu-outlier"],
    "remap": ["gpu-ecc-errors"],
    "new-xid": ["gpu-xid-error"],
    "first-xid": ["gpu-xid-error"],
    "no-pci": ["gpu-xid-error"],
    "new-remap": ["gpu-ecc-errors"],
    "braked": ["slow-node"],
    "replays": ["pcie-errors"],
    "stalled": ["collective-stall"],
}


def backfilled(folder, nodes, **options):
    prometheus.backfill(folder, cluster.write_past(folder / "past", nodes, THEN, more=TARGETS))
    return prometheus.running(folder, **options)


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    with backfilled(tmp_path_factory.mktemp("past"), CLUSTER, prefix="/prom") as server:
        yield server.url


def fleet(url, *options):
    result = product.run("fleet", "--prometheus", url, "--json", *options)
    return result.returncode, json.loads(result.stdout)


def by_host(parsed):
    nodes = {node["host"]: node for node in parsed["nodes"]}
    assert len(nodes) == len(parsed["nodes"])
    return nodes


def alarms(parsed):
    return {node["host"]: product.alarms(node) for node in parsed["nodes"] if product.alarms(node)}


def test_dcgm_exporters_series_alone_are_diagnosed(past):
    code, parsed = fleet(past, "--at", THEN)
    nodes = by_host(parsed)
    assert code == 2 and alarms(parsed) == ALARMS
    assert {host for host, node in nodes.items() if node["status"] == "unknown"} == {"stopped", "down:9400"}
    assert len(nodes) == len(CLUSTER) + 1
    assert [nodes[host]["hints"][0]["gpus"] for host in ("slow", "hot", "new-xid")] == [[5], [2], [3]]
    for host in "new-xid", "first-xid", "no-pci":
        assert [(hint["severity"], hint["gpus"]) for hint in nodes[host]["hints"]] == [("critical", [3])]
    assert [hint["name"] for hint in nodes["odd"]["hints"]] == ["odd-driver-version"]


def test_its_units_and_labels_become_ours(past):
    nodes = by_host(fleet(past, "--at", THEN)[1])
    gpu = nodes["pod"]["gpus"][1]
    assert (gpu["vram_total_mb"], gpu["tensor_active_pct"], gpu["energy_j"]) == (81559, 55, 5e9)
    assert (gpu["pci"], gpu["power_limit_w"], gpu["sm_active_pct"]) == ("0000:28:00.0", None, None)
    assert [(job["name"], job["namespace"]) for job in nodes["pod"]["jobs"]] == [("pod/llama-0", "ml")]
    assert nodes["idle"]["jobs"] == []
    assert nodes["mig"]["gpus"][0]["mig"][0]["profile"] == "3g.40gb"


def test_at_goes_back_in_time(past):
    parsed = fleet(past, "--at", "2025-06-15T15:06:30Z")[1]
    assert parsed["ts"].startswith("2025-06-15T15:06:30")
    assert "new-xid" not in alarms(parsed) and alarms(parsed)["recovered"] == ["collective-stall"]
    assert by_host(parsed)["stopped"]["status"] == "ok"


@pytest.mark.parametrize("at", ["now-1h", "1h ago", "-60m", "milliseconds"])
def test_at_takes_the_usual_spellings(past, at):
    then = time.time() - 3600
    parsed = fleet(past, "--at", round(then * 1000) if at == "milliseconds" else at)[1]
    assert abs(datetime.fromisoformat(parsed["ts"].replace("Z", "+00:00")).timestamp() - then) < 120


def test_an_agents_clock_may_be_behind_but_a_frozen_report_is_old(tmp_path):
    with agent("--demo=gpu-lost") as real:
        wait_for(lambda: real.report()["verdict"]["status"] == "critical", "the fault", prometheus.PATIENCE_S)
        series = re.findall(r"^(gpuwhy_\w+)(?:\{(.*)\})? (\S+)$", real.get("/metrics").text, re.MULTILINE)
    lines = [
        f'{name}{{instance="{node}"{"," if labels else ""}{labels}}} '
        f'{THEN - 900 - pace * ago if name == "gpuwhy_snapshot_timestamp_seconds" else value} {THEN - ago}\n'
        for node, pace in (("behind", 1), ("frozen", 0))
        for name, labels, value in series
        for ago in (60, 30, 0)
    ]
    prometheus.backfill(tmp_path, cluster.write_past(tmp_path / "past", [], THEN, more="".join(lines)))
    with prometheus.running(tmp_path) as server:
        nodes = fleet(server.url, "--at", THEN)[1]["nodes"]
    assert [(node["address"], node["status"]) for node in nodes] == [("behind", "critical"), ("frozen", "unknown")]


def test_ignore_and_only_hardware_apply(past):
    parsed = fleet(past, "--at", THEN, "--only=hardware", "--ignore=hot-gpu-outlier:2", "--ignore=pcie-errors")[1]
    assert set(alarms(parsed)) == {"remap", "new-remap", "new-xid", "first-xid", "no-pci"}


def test_a_large_fleet_is_read_in_two_rounds_to_the_same_verdict(tmp_path):
    with backfilled(tmp_path, CLUSTER + [Node(f"n{i}", gpus=1) for i in range(110)]) as server:
        parsed = fleet(server.url, "--at", THEN)[1]
    assert alarms(parsed) == ALARMS and len(parsed["nodes"]) == len(CLUSTER) + 111
    assert by_host(parsed)["remap"]["gpus"][0]["vram_total_mb"] == 81559


def working_at(util):
    share = util / 100
    return dict(
        DEV_GPU_UTIL=util,
        DEV_MEM_COPY_UTIL=45 * share,
        DEV_POWER_USAGE=110 + 520 * share,
        DEV_GPU_TEMP=50 + 22 * share,
        PROF_PIPE_TENSOR_ACTIVE=0.55 * share,
    )


def test_healthy_work_that_is_sampled_at_odd_moments_raises_no_alarm(tmp_path):
    chance = random.Random(7)

    def serving(gpu, ago):
        return working_at(chance.choice([0, 0, 20, 60, 90, 100]))

    def training(node):
        """Its GPUs pause together, for a checkpoint, on about one scrape in four."""
        return lambda gpu, ago: working_at(0 if random.Random(1000 * node + ago).random() < 0.25 else 98)

    nodes = [Node(f"serve{i}", labels={"pod": f"vllm-{i}", "namespace": "ml"}, change=serving) for i in range(30)]
    nodes += [Node(f"train{i}", labels={"hpc_job": str(i // 4)}, change=training(i)) for i in range(60)]
    with backfilled(tmp_path, nodes) as server:
        assert alarms(fleet(server.url, "--at", THEN)[1]) == {}


def test_no_series_is_unknown_and_not_ok(past):
    code, parsed = fleet(past)
    assert (code, parsed["nodes"]) == (3, []) and "has no series" in parsed["verdict"]["headline"]


def test_a_wrong_path_is_named(past):
    code, parsed = fleet(past.removesuffix("/prom"))
    assert code == 3 and "check the URL" in parsed["verdict"]["headline"]


def test_screen_opens_a_node_with_its_history(past):
    with Terminal("fleet", "--prometheus", past, "--at", THEN, size=(120, 40)) as screen:
        screen.wait_for("PAST", "gpu-ecc-errors", "hot-gpu-outlier")
        screen.press("/", "hot-gpu", ENTER, ENTER)
        screen.wait_for("REMOTE", "hotter than its peers", "This is the past")
        assert screen.text.count("hot-gpu-outlier") == 1
        screen.press("q")
        screen.wait_for("gpuwhy fleet")
        screen.press("q")
        assert screen.wait_for_exit() == 0 and screen.is_restored()


def test_agents_and_exporters_are_scraped_side_by_side(tmp_path):
    broken = Node("exported", change=on(6, DEV_ROW_REMAP_FAILURE=1)).scrape().encode()
    with ExitStack() as stack:
        healthy, starved, hot, lost = (
            stack.enter_context(agent(f"--demo={scenario}", "--dcgm-names")).address
            for scenario in ("healthy", "cpu-quota-throttled", "confirmed-throttle", "gpu-lost")
        )
        exporter = cluster.address(stack.enter_context(cluster.serving(lambda _: (200, broken))))
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        down = f"127.0.0.1:{closed.getsockname()[1]}"
        jobs = {"nodes": [healthy, starved, hot, lost, down], "cards": [exporter]}
        server = stack.enter_context(prometheus.running(tmp_path, jobs))
        expected = {
            healthy: ("ok", []),
            starved: ("warning", ["cpu-quota-throttled"]),
            hot: ("critical", ["confirmed-throttle"]),
            lost: ("critical", ["gpu-lost"]),
            exporter: ("critical", ["gpu-ecc-errors"]),
            down: ("unknown", []),
        }
        seen = []

        def agrees():
            seen[:] = fleet(server.url)[1]["nodes"]
            return {node["address"]: (node["status"], product.alarms(node)[:1]) for node in seen} == expected

        wait_for(agrees, "the fleet's verdict", prometheus.PATIENCE_S)
        nodes = {node["address"]: node for node in seen}
        assert len(seen) == len(expected)
        assert nodes[hot]["hints"][0]["evidence"] and nodes[healthy]["gpus"][0]["vram_total_mb"] > 1000
        assert "lost" in [gpu["state"] for gpu in nodes[lost]["gpus"]]


EMPTY = {"status": "success", "data": {"resultType": "vector", "result": []}}


@pytest.mark.parametrize(
    "status, body, said",
    [
        (
            422,
            {"status": "error", "errorType": "execution", "error": "too many samples"},
            "execution: too many samples",
        ),
        (503, {"status": "error", "errorType": "timeout", "error": "\033[2Jlate"}, "timeout: \ufffd[2Jlate"),
        (502, "Bad Gateway", "HTTP status 502"),
        (401, "Unauthorized", "--token-file"),
        (200, {"hello": "world"}, "not a Prometheus's"),
        (200, {**EMPTY, "warnings": ["partial response"]}, "Prometheus warns: partial response"),
    ],
)
def test_errors_and_warnings_are_passed_on(status, body, said):
    with cluster.serving(lambda _: (status, json.dumps(body).encode())) as server:
        result = product.run("fleet", "--prometheus", cluster.address(server))
    assert result.returncode == 3 and result.stdout.count(said) == 1


def test_bearer_and_basic_authentication(tmp_path):
    given = set()
    (tmp_path / "token").write_text("a-long-enough-secret-token\n")

    def answer(request):
        given.add(request.headers["Authorization"])
        return 401, b""

    with cluster.serving(answer) as server:
        fleet(cluster.address(server), "--token-file", tmp_path / "token")
        shown = fleet(f"http://me:p%40ss@{cluster.address(server)}")[1]["verdict"]["headline"]
    assert given == {"Bearer a-long-enough-secret-token", "Basic " + base64.b64encode(b"me:p@ss").decode()}
    assert "p%40ss" not in shown


def test_https_is_verified(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split()
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (tmp_path / "web.yml").write_text(
        json.dumps({"tls_server_config": {"cert_file": str(certificate), "key_file": str(key)}})
    )
    with backfilled(tmp_path, [Node("only")], flags=[f"--web.config.file={tmp_path / 'web.yml'}"]) as server:
        url = server.url.replace("http:", "https:")
        assert by_host(fleet(url, "--at", THEN, "--ca-file", certificate)[1])["only"]["status"] == "ok"
        code, parsed = fleet(url, "--at", THEN)
    assert code == 3 and "certificate" in parsed["verdict"]["headline"]
