"""gpuwhy fleet --hosts, against real agents and servers that misbehave."""

import copy
import json
import socket
import time
from contextlib import ExitStack
from datetime import datetime, timezone

import pytest

from support import cluster, product
from support.agent import agent
from support.driver import Driver
from support.terminal import DOWN, END, ENTER, ESCAPE, Terminal
from support.waiting import wait_for


@pytest.fixture(scope="module")
def agents():
    with ExitStack() as stack:
        started = {
            scenario: stack.enter_context(agent(f"--demo={scenario}", on_socket=scenario == "gpu-lost"))
            for scenario in ("healthy", "cpu-quota-throttled", "gpu-lost")
        }
        for name in "cpu-quota-throttled", "gpu-lost":
            wait_for(lambda: name in product.alarms(started[name].report()), name)
        yield started


@pytest.fixture
def silent():
    """Takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


def fleet(*hosts, options=()):
    result = product.run("fleet", "--hosts", ",".join(hosts), "--json", "--timeout=20s", *options)
    return result.returncode, json.loads(result.stdout)


def statuses(parsed):
    return [(node["address"], node["verdict"]["status"]) for node in parsed["nodes"]]


def test_worst_node_comes_first_and_sets_the_exit_code(agents):
    healthy, starved, lost = (one.address for one in agents.values())
    code, parsed = fleet(f"http://{healthy}", starved, lost)
    assert (code, parsed["verdict"]["status"]) == (2, "critical")
    assert statuses(parsed) == [(lost, "critical"), (starved, "warning"), (f"http://{healthy}", "ok")]
    assert [cause["name"] for cause in parsed["causes"]][0] == "gpu-lost"
    assert parsed["nodes"][1]["hints"][0]["evidence"] and parsed["nodes"][2]["gpus"]
    assert (fleet(healthy, starved)[0], fleet(healthy)[0]) == (1, 0)


def test_text_groups_nodes_by_cause(agents):
    text = product.run("fleet", "--hosts", ",".join(one.address for one in agents.values()), "--timeout=20s").stdout
    assert text.startswith("CRITICAL: 2 of 3 nodes need attention")
    assert text.index("[critical] gpu-lost") < text.index("[warning] cpu-quota-throttled") < text.index("[ok] 1 node")


def test_ignore_and_only_hardware_apply(agents):
    starved, lost = agents["cpu-quota-throttled"].address, agents["gpu-lost"].address
    assert fleet(starved, options=["--only", "hardware"])[0] == 0
    assert fleet(starved, options=["--ignore", "cpu-quota-throttled"])[0] == 0
    assert fleet(starved, lost, options=["--only", "hardware"])[0] == 2


def test_a_silent_node_is_unknown(agents, silent):
    code, parsed = fleet(silent, agents["healthy"].address, options=["--timeout=3s"])
    assert (code, [status for _, status in statuses(parsed)]) == (3, ["unknown", "ok"])
    assert parsed["nodes"][0]["host"] == silent and parsed["nodes"][0]["gpus"] == []


def test_a_token_is_sent_and_a_password_is_never_shown(tmp_path):
    (tmp_path / "token").write_text("a-long-enough-secret-token\n")
    with agent("--demo=healthy", token="a-long-enough-secret-token") as guarded:
        assert fleet(guarded.address, options=["--token-file", tmp_path / "token"])[1]["nodes"][0]["gpus"]
        code, parsed = fleet(f"http://me:hunter2@{guarded.address}")
    assert code == 3 and "--token-file" in parsed["nodes"][0]["verdict"]["headline"]
    assert "hunter2" not in json.dumps(parsed)


def test_a_file_of_hosts(agents, tmp_path):
    (tmp_path / "hosts").write_text(f"# rack 1\n{agents['healthy'].address} slots=8\n{tmp_path}/gone[1-2].sock\n")
    parsed = product.report("fleet", "--hosts", tmp_path / "hosts", "--timeout=20s")
    assert [node["host"] for node in parsed["nodes"][:2]] == [f"{tmp_path}/gone1.sock", f"{tmp_path}/gone2.sock"]
    assert parsed["counts"] == {"ok": 1, "warning": 0, "critical": 0, "unknown": 2}


def replica(report, host, ago=0):
    report = copy.deepcopy(report)
    report.update(host=host, ts=datetime.fromtimestamp(time.time() - ago, timezone.utc).isoformat())
    return report


def test_an_old_report_is_not_fresh(agents):
    body = json.dumps(replica(agents["healthy"].report(), "frozen", ago=600)).encode()
    with cluster.serving(lambda _: (200, body)) as server:
        code, parsed = fleet(cluster.address(server))
    assert code == 3 and "10m old" in parsed["nodes"][0]["verdict"]["headline"]


def test_a_clock_that_is_behind_hides_no_fault(agents):
    lost = agents["gpu-lost"].report()
    with cluster.serving(lambda _: (200, json.dumps(replica(lost, "behind", ago=600)).encode())) as server:
        code, parsed = fleet(cluster.address(server))
    assert code == 2 and parsed["nodes"][0]["age_s"] < 60


def test_a_hung_driver_is_critical_although_its_health_check_fails(tmp_path):
    driver = Driver(tmp_path, count=1)
    with agent("--interval", "100ms", env=driver.env) as node:
        driver.gpus[0].hang()
        wait_for(lambda: node.get("/healthz").status == 503 and "gpu-lost" in product.alarms(node.report()), "the hang")
        assert fleet(node.address)[0] == 2


def test_the_same_report_twice_is_not_a_second_look(agents):
    healthy, asked = agents["healthy"].report(), []
    first = {f"n{i}": replica(healthy, f"n{i}") for i in range(4)}

    def answer(request):
        name = request.path.split("/")[1]
        is_early = asked.count(name) < 2
        report = copy.deepcopy(first[name]) if is_early else replica(healthy, name)
        report["jobs"][0].update(kind="slurm", name="slurm/7")
        for gpu in report["gpus"]:
            gpu.update(uuid=f"{name}-{gpu['index']}", util_pct=40 if name == "n3" and is_early else 99)
        asked.append(name)
        return 200, json.dumps(report).encode()

    with cluster.serving(answer) as server:
        assert fleet(f"http://{cluster.address(server)}/n[0-3]")[0] == 0


def test_screen_keeps_asking_the_others_while_one_is_silent(agents, silent):
    reports = [agents["healthy"].report()]
    with cluster.serving(lambda _: (200, json.dumps(replica(reports[-1], "changing")).encode())) as server:
        with Terminal("fleet", "--hosts", f"{silent},{cluster.address(server)}", "--timeout=10m") as screen:
            screen.wait_for("1 ok", "Waiting for its answer")
            reports.append(agents["gpu-lost"].report())
            screen.wait_for("1 critical", "Waiting for its answer")


@pytest.mark.parametrize("lasts, slow", [(True, ["n3"]), (False, [])])
def test_a_node_is_slow_by_its_load_only_after_a_second_look(agents, lasts, slow):
    healthy, asked = agents["healthy"].report(), []

    def answer(request):
        name = request.path.split("/")[1]
        report = replica(healthy, name)
        report["jobs"][0].update(kind="slurm", name="slurm/7")
        for gpu in report["gpus"]:
            lags = name == "n3" and (lasts or name not in asked)
            gpu.update(uuid=f"{name}-{gpu['index']}", util_pct=40 if lags else 99)
        asked.append(name)
        return 200, json.dumps(report).encode()

    with cluster.serving(answer) as server:
        parsed = fleet(f"http://{cluster.address(server)}/n[1-4]")[1]
    assert [node["host"] for node in parsed["nodes"] if product.alarms(node) == ["slow-node"]] == slow


@pytest.mark.parametrize("answer", [(200, b"<html>"), (200, b'{"gpus": 7}'), (200, b"[" * 100000), (500, b"\033[2J")])
def test_nonsense_is_unknown(answer):
    with cluster.serving(lambda _: answer) as server:
        result = product.run("fleet", "--hosts", cluster.address(server), "--timeout=20s")
    assert result.returncode == 3 and "No report" in result.stdout and "\033" not in result.stdout


@pytest.mark.parametrize(
    "args, said",
    [
        ([], "either --hosts"),
        (["--hosts", "/none", "--prometheus", "/none"], "either --hosts"),
        (["--hosts", "/none", "--at", "-1h"], "--at needs --prometheus"),
        (["--prometheus", "/none", "--at", "soon"], "'soon' is not a time"),
        (["--prometheus", "/none", "--at", "2200-01-01"], "in the future"),
        (["--hosts", "/none[3-1]"], "runs backwards"),
        (["--hosts", "@/none"], "cannot read /none"),
    ],
)
def test_bad_usage_is_named(args, said):
    result = product.run("fleet", *args)
    assert result.returncode == 3 and said in result.stderr


def test_screen_shows_the_others_while_one_is_silent_and_opens_a_node(agents, silent):
    hosts = ",".join([silent, *(one.address for one in agents.values())])
    with Terminal("fleet", "--hosts", hosts, "--timeout=10m", size=(120, 30)) as screen:
        screen.wait_for("1 critical", "1 warning", "1 ok", "Waiting for its answer", "AGE")
        screen.press(DOWN, ENTER)
        screen.wait_for("connected", "cpu-quota-throttled", "PID")
        screen.press("q")
        screen.wait_for("gpuwhy fleet", f"· {agents['cpu-quota-throttled'].address}")
        screen.press("/", "GPU-LOST", ENTER)
        screen.wait_gone("Waiting for its answer")
        screen.press(ESCAPE)
        screen.wait_for("Waiting for its answer")
        screen.press("q")
        assert screen.wait_for_exit() == 0 and screen.is_restored()


def test_an_opened_agent_is_shown_with_what_the_comparison_found(agents):
    def answer(request):
        report = replica(agents["healthy"].report(), "warm")
        report["gpus"][2]["temp_c"] = 88
        return 200, json.dumps(report).encode()

    with cluster.serving(answer) as server:
        with Terminal("fleet", "--hosts", cluster.address(server), "--timeout=20s", size=(120, 30)) as screen:
            screen.wait_for("hot-gpu-outlier")
            screen.press(ENTER)
            screen.wait_for("In the fleet: GPU 2: 88 C")


def test_screen_scrolls_refreshes_and_fits_any_size(agents):
    report, dead = agents["healthy"].report(), set()

    def answer(request):
        name = request.path.split("/")[1]
        return (500, b"") if name in dead else (200, json.dumps(replica(report, name)).encode())

    with cluster.serving(answer) as server:
        with Terminal("fleet", "--hosts", f"http://{cluster.address(server)}/n[01-40]", "--timeout=20s") as screen:
            screen.wait_for("40 ok", "n01")
            screen.press(END)
            screen.wait_for("> n40")
            dead.add("n40")
            screen.wait_for("1 unknown", "> n40", "No report")
            for size in (1, 1), (20, 3), (40, 9), (200, 60):
                screen.resize(*size)
                screen.watch(0.1)
            screen.wait_for("n01", "n39", "q quit")
