"""The agent's routes, its files, and how it starts and stops."""

import json
import os
import signal
import stat
import subprocess

import pytest

from support import product
from support.agent import agent
from support.driver import Driver
from support.exposition import select, value
from support.proctree import Tree
from support.waiting import wait_for

STARVED = "--demo=cpu-quota-throttled"


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("on_socket", [False, True])
def test_routes(on_socket):
    with agent(STARVED, on_socket=on_socket) as node:
        assert node.get("/healthz").json() == {"status": "ok"}
        assert product.alarms(node.report()) == ["cpu-quota-throttled"]
        assert node.get("/v1/snapshot?x=1").headers["Content-Type"] == "application/json"
        assert node.get("/v1/snapshots").status == node.get("/../etc/passwd").status == 404
        page = node.get("/")
        assert page.headers["Content-Type"].startswith("text/html") and "<script" in page.text
        assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
        assert page.headers["X-Content-Type-Options"] == "nosniff"
        for method in ("POST", "PUT", "DELETE", "OPTIONS"):
            refusal = node.get("/v1/snapshot", method=method)
            assert (refusal.status, refusal.headers["Allow"]) == (405, "GET, HEAD")


def test_head_has_no_body_and_requests_may_be_pipelined():
    with agent(STARVED) as node, node.connect() as peer:
        peer.sendall(b"HEAD /metrics HTTP/1.1\r\n\r\nGET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n")
        first, second, body = peer.makefile("rb").read().split(b"\r\n\r\n")
    assert first.startswith(b"HTTP/1.1 200") and second.startswith(b"HTTP/1.1 200")
    assert body == b'{"status":"ok"}\n'


def test_history_takes_a_query():
    with agent(STARVED, "--interval", "1h") as node:
        whole, some = node.get("/v1/history").text, node.get("/v1/history?metrics=temp_c%2Cpower_w").text
        assert "util_pct" in whole and "util_pct" not in some and "temp_c" in some and "power_w" in some
        assert len(node.get("/v1/history?since=99999999999").body) < len(whole) / 10
        assert node.get("/v1/history").text == whole
        for query in ("since=x", "since=", "since=nan", "since=1e999", "since=1s", "&&="):
            assert node.get(f"/v1/history?{query}").status == 400


def test_requests_never_reach_the_driver(tmp_path):
    driver = Driver(tmp_path, count=2)
    with agent("--interval", "1h", env=driver.env) as node:
        readings = driver.calls("nvmlDeviceGetUtilizationRates")
        for _ in range(50):
            assert [node.get(path).status for path in ("/metrics", "/v1/snapshot", "/v1/history")] == [200] * 3
        assert driver.calls("nvmlDeviceGetUtilizationRates") <= readings + 2 * len(driver.gpus)


def test_there_is_no_snapshot_while_the_driver_starts(tmp_path):
    driver = Driver(tmp_path)
    driver.hang("nvmlInit*")
    with agent(env=driver.env, ready=False) as node:
        first = node.get("/v1/snapshot")
        # On a slow machine the driver may already have been given up on.
        if first.status == 200:
            assert first.json()["verdict"]["status"] != "ok"
        else:
            assert (first.status, first.json()) == (503, {"error": "snapshot not ready"})
        driver.heal()
        wait_for(lambda: node.get("/v1/snapshot").json().get("gpus"), "the GPU")


def test_a_hung_driver_fails_the_health_check_and_shows_no_old_reading(tmp_path):
    driver = Driver(tmp_path, count=2)
    with agent("--interval", "100ms", env=driver.env) as node:
        driver.gpus[0].hang()
        wait_for(lambda: [gpu["state"] for gpu in node.report()["gpus"]] == ["lost", "ok"], "one GPU to be lost")
        assert node.get("/healthz").status == 200
        driver.gpus[1].hang()
        wait_for(lambda: node.get("/healthz").json() == {"status": "stalled"}, "the stall to show")
        assert node.get("/health").status == 200
        text = node.get("/metrics").text
        assert select(text, "gpuwhy_gpu_temp_celsius") == [] and value(text, "gpuwhy_verdict", status="ok") == 0
        assert node.stop() == 0


def test_secrets_are_masked_everywhere(tmp_path):
    driver, tree = Driver(tmp_path), Tree(tmp_path)
    driver.gpus[0].add_process(tree.process(200, "python serve.py --api-key hunter2hunter2 --port 80").pid)
    job = "/slurm/uid_1000/job_7/step_0"
    shell = tree.process(300, "bash -lc 'export API_KEY=hunter2; python a.py'", cgroup=job)
    driver.gpus[0].add_process(tree.process(301, "python a.py", parent=shell, cgroup=job).pid)
    driver.gpus[0].add_process(tree.process(400, "python -uc login(token=hunter2)").pid)
    with agent("--sysroot", tree.root, "--interval", "100ms", "--out", tmp_path / "out", env=driver.env) as node:
        wait_for(lambda: "--api-key *** --port 80" in node.get("/v1/snapshot").text, "the command")
        assert "hunter2" not in "".join(node.get(path).text for path in ("/v1/snapshot", "/metrics", "/v1/history"))
    written = (tmp_path / "out/snapshots.jsonl").read_text()
    assert "serve.py" in written and "hunter2" not in written


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_finishes_the_recording_and_removes_the_socket(tmp_path, number):
    with agent(STARVED, "--record", tmp_path / "new", on_socket=True) as node, node.connect():
        node.process.send_signal(number)
        assert node.process.wait(60) == 0
        assert not os.path.exists(node.address)
    assert "cpu-quota-throttled" in product.alarms(product.report("explain", *(tmp_path / "new").iterdir()))


@pytest.mark.parametrize("option", ["--record", "--out"])
def test_a_disk_that_takes_nothing_does_not_stop_the_serving(tmp_path, option):
    limited = ("prlimit", "--fsize=2048", product.GPUWHY, "agent")
    with agent(STARVED, "--interval", "100ms", option, tmp_path, program=limited) as node:
        wait_for(lambda: "too large" in node.log(), "the complaint")
        stamp = node.report()["ts"]
        wait_for(lambda: node.report()["ts"] > stamp, "another report")
        assert node.get("/healthz").status == 200
    for path in tmp_path.glob("*.jsonl"):
        assert all("ts" in line for line in lines_of(path))


def test_once_adds_one_line_to_gputuis_files(tmp_path):
    (tmp_path / "gputui-agent").symlink_to(product.GPUWHY)
    out = tmp_path / "a/b"
    tuning = "-gpu-source nvml -api=false -parallel-collect=false -fsync-every -1 -collect-timeout 5s -refresh 2s"
    for _ in range(2):
        command = [tmp_path / "gputui-agent", STARVED, "-once", "-out", out, *tuning.split()]
        done = subprocess.run(command, env=product.environment(), capture_output=True, timeout=60)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    snapshots, hints = lines_of(out / "snapshots.jsonl"), lines_of(out / "hints.jsonl")
    assert len(snapshots) == 2
    assert hints == [{"ts": line["ts"], "hint": hint} for line in snapshots for hint in line["hints"]] != []
    assert product.report("explain", out / "snapshots.jsonl")["gpus"]


@pytest.mark.parametrize("word, is_demo", [("true", True), ("T", True), ("false", False), ("0", False)])
def test_gos_booleans_are_understood(tmp_path, word, is_demo):
    done = product.run("agent", f"-demo={word}", "-once=True", "-api=F", env=Driver(tmp_path).env)
    assert len(json.loads(done.stdout)["gpus"]) == (8 if is_demo else 1)


def test_a_torn_line_does_not_spoil_the_next(tmp_path):
    (tmp_path / "snapshots.jsonl").write_text('{"ts":')
    assert product.run("agent", STARVED, "--once", "--out", tmp_path).returncode == 0
    assert json.loads((tmp_path / "snapshots.jsonl").read_text().splitlines()[1])["gpus"]


def test_once_prints_when_there_is_nowhere_to_write():
    assert len(json.loads(product.run("agent", STARVED, "--once").stdout)["gpus"]) == 8


def test_it_serves_under_gputui_agents_name(tmp_path):
    (tmp_path / "gputui-agent").symlink_to(product.GPUWHY)
    with agent("--demo", on_socket=True, program=[tmp_path / "gputui-agent"]) as node:
        assert node.report()["gpus"]


def test_the_usual_socket_is_in_the_runtime_folder(tmp_path):
    done = product.run(
        "agent", "--demo", "--for", "100ms", "--interval", "50ms", env={"XDG_RUNTIME_DIR": str(tmp_path)}
    )
    assert (done.returncode, done.stderr) == (0, f"gpuwhy: listening on {tmp_path}/gpuwhy.sock\n")


@pytest.mark.parametrize(
    "args, mode", [((), 0o600), (("--socket-group", os.getgid()), 0o660), (("--socket-mode", "666"), 0o666)]
)
def test_the_socket_is_private_unless_told_otherwise(args, mode):
    with agent("--demo", *args, on_socket=True) as node:
        assert stat.S_IMODE(os.stat(node.address).st_mode) == mode


def test_a_stale_socket_is_replaced_and_a_live_one_is_not(tmp_path):
    path = tmp_path / "s"
    with agent("--demo", "--socket", path) as first:
        second = product.run("agent", "--demo", "--socket", path)
        assert second.returncode == 3 and "already listening" in second.stderr
        assert first.get("/healthz").status == 200
        first.process.kill()
        first.process.wait()
    assert path.is_socket()
    with agent("--demo", "--socket", path) as third:
        path.unlink()
        path.write_text("another's")
        assert third.stop() == 0
    assert path.read_text() == "another's"


def test_a_file_or_link_is_not_replaced(tmp_path):
    (tmp_path / "file").write_text("precious")
    (tmp_path / "link").symlink_to(tmp_path / "nowhere")
    for name in ("file", "link", "."):
        done = product.run("agent", "--demo", "--socket", tmp_path / name)
        assert done.returncode == 3 and "not a socket" in done.stderr
    assert (tmp_path / "file").read_text() == "precious" and (tmp_path / "link").is_symlink()


@pytest.mark.parametrize(
    "args, cause",
    [
        ("--listen 127.0.0.1:65536", "not an address"),
        ("--listen 127.0.0.1:http", "not an address"),
        ("--listen [::1", "not an address"),
        ("--listen 0.0.0.0:0", "--token-file"),
        ("--listen [::]:0", "--token-file"),
        ("--listen :0 --token-file DIR/none", "No such file"),
        ("--listen :0 --token-file DIR/blank", "empty"),
        ("--listen :0 --token-file DIR/blank --no-auth", "contradict"),
        ("--socket DIR/no/sock", "No such file"),
        ("--socket DIR/" + "x" * 120, "too long"),
        ("--socket DIR/s --socket-mode 999", "octal"),
        ("--socket DIR/s --socket-group no-such-group", "no such group"),
        ("--socket DIR/s --out DIR/blank/x", "Not a directory"),
        ("--socket DIR/s --record DIR/blank/x", "Not a directory"),
    ],
)
def test_a_failure_to_start_names_its_cause_and_leaves_nothing(tmp_path, args, cause):
    (tmp_path / "blank").write_text("\n")
    done = product.run("agent", "--demo", *args.replace("DIR", str(tmp_path)).split())
    assert done.returncode == 3 and cause in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["blank"]


def test_a_port_in_use_is_an_error():
    with agent("--demo", "--listen", ":0") as node:
        assert node.address.startswith("127.0.0.1:")
        second = product.run("agent", "--demo", "--listen", node.port)
        assert second.returncode == 3 and "already in use" in second.stderr
