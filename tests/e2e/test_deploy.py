"""The files in deploy/, each checked by the program that reads it, where that runs offline. Slurm's: test_slurm.py."""

import json
import os
import re
import subprocess
from contextlib import ExitStack

import pytest
import yaml
from kubernetes.client import models

from support import product, prometheus, tools
from support.agent import agent
from support.driver import H100, Driver
from support.proctree import Tree
from support.waiting import wait_for

DEPLOY = product.ROOT / "deploy"
UNIT = DEPLOY / "systemd/gpuwhy-agent.service"


def output(program, *args):
    done = subprocess.run([tools.require(program), *map(str, args)], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def unit_settings(name):
    return re.findall(rf"^{name}=(.*)", UNIT.read_text(), re.M)


def unit_command(folder):
    """The unit's arguments, with its paths moved into the folder."""
    (command,) = unit_settings("ExecStart")
    return [re.sub("^/(.*/)?", f"{folder}/", word) for word in command.split()[2:] if not word.startswith("$")]


def test_the_unit_is_valid_and_hardened(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/usr/bin/gpuwhy", str(product.GPUWHY)))
    assert UNIT.name not in output("systemd-analyze", "verify", unit)
    output("systemd-analyze", "security", "--offline=true", "--threshold=31", unit)


def system_calls(words):
    """Expands groups such as @system-service."""
    calls = set()
    for word in words:
        listed = output("systemd-analyze", "syscall-filter", word).splitlines()[1:] if word[0] == "@" else None
        calls |= system_calls(line.strip() for line in listed if line.strip()[:1] not in "#") if listed else {word}
    return calls


def test_the_units_filter_allows_every_call_that_the_agent_makes(tmp_path):
    allowed, denied = (system_calls(line.lstrip("~").split()) for line in unit_settings("SystemCallFilter"))
    driver, trace = Driver(tmp_path, H100), tmp_path / "trace"
    driver.gpus[0].busy().add_process(os.getpid())
    program = (tools.require("strace"), "-D", "-f", "-o", trace, product.GPUWHY, "agent")
    more = ["--listen", "localhost:0", "--socket-group", os.getgid()]
    env = {**driver.env, "ASAN_OPTIONS": "detect_leaks=0"}  # the leak check cannot run under strace
    with agent(*unit_command(tmp_path), *more, program=program, env=env) as served:
        wait_for(lambda: served.report()["verdict"]["watched_s"] > 3, "some readings")
        assert all(served.get(path).status == 200 for path in ("/", "/metrics", "/v1/history"))
    made = set(re.findall(r"^\d+ +(\w+)\(", trace.read_text(), re.M))
    assert "bind" in made and made - (allowed - denied) == set()
    assert not {"ptrace", "process_vm_readv", "open_by_handle_at"} & (allowed - denied)


def test_the_units_capabilities_let_it_read_other_users_jobs(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("only root can hand out capabilities")
    driver = Driver(tmp_path, H100)
    driver.gpus[0].busy().add_process(os.getpid())
    for path in (driver.folder, *driver.folder.iterdir()):
        os.chown(path, 61234, 61234)

    def bytes_read(names):
        held = ",".join(f"+{name.removeprefix('CAP_').lower()}" for name in names)
        command = [tools.require("setpriv"), "--reuid=61234", "--regid=61234", "--clear-groups", "--no-new-privs"]
        command += [f"--inh-caps={held}", f"--ambient-caps={held}", product.GPUWHY, "--json", "--for=1s"]
        done = subprocess.run(command, env=product.environment(driver.env), capture_output=True, timeout=60)
        return json.loads(done.stdout)["procs"][0]["io_read_bytes"]

    assert bytes_read(unit_settings("AmbientCapabilities")[0].split()) is not None
    assert bytes_read(["CAP_DAC_READ_SEARCH"]) is None


def check_against_model(value, kind):
    """Every key is one that the Kubernetes API has there, with a value of its type, and none is missing."""
    if items := re.fullmatch(r"list\[(.*)\]|dict\(str, (.*)\)", kind):
        for item in value if items[1] else value.values():
            check_against_model(item, items[1] or items[2])
    elif model := getattr(models, kind, None):
        members = {key: name for name, key in model.attribute_map.items()}
        model(**{members[key]: item for key, item in value.items()})
        for key, item in value.items():
            check_against_model(item, model.openapi_types[members[key]])
    else:
        assert kind in ("object", type(value).__name__), value


def test_the_daemonset_is_valid_and_its_command_serves_the_host(tmp_path):
    namespace, daemons = yaml.safe_load_all((DEPLOY / "kubernetes/daemonset.yaml").read_text())
    check_against_model(namespace, "V1Namespace")
    check_against_model(daemons, "V1DaemonSet")
    template = daemons["spec"]["template"]
    (container,), volumes = template["spec"]["containers"], {each["name"]: each for each in template["spec"]["volumes"]}
    assert {mount["name"] for mount in container["volumeMounts"] if mount["readOnly"]} == set(volumes)
    monitor = yaml.safe_load((DEPLOY / "kubernetes/podmonitor.yaml").read_text())["spec"]
    assert monitor["selector"] == daemons["spec"]["selector"] == {"matchLabels": template["metadata"]["labels"]}
    (endpoint,) = monitor["podMetricsEndpoints"]
    assert endpoint["port"] == container["ports"][0]["name"]
    assert endpoint["authorization"]["credentials"]["name"] == volumes["token"]["secret"]["secretName"]

    assert "readinessProbe" not in container
    tree, driver, owner = Tree(tmp_path), Driver(tmp_path), "ab" * 32
    tree.write("proc/sys/kernel/hostname", "gpuwhy-x7k2p\n")
    tree.link(f"{volumes['pod-names']['hostPath']['path'][1:]}/llama-0_team_trainer-{owner}.log", "/not/mounted")
    pod = f"/kubepods/burstable/pod0a1b2c3d-1111-2222-3333-444455556666/{owner}"
    driver.gpus[0].add_process(tree.process(200, "python a.py", cgroup=pod).pid)
    tree.write("token", "a-secret-of-some-length")
    line = " ".join(container["args"][1:]).replace("=/host", f"={tree.root}").replace("/etc/gpuwhy", str(tree.root))
    line = line.replace("=0.0.0.0:9477", " 127.0.0.1:0").replace(f"$({container['env'][0]['name']})", "node-42")
    with agent(*line.split(), env=driver.env, ready=False) as served:
        assert served.get("/metrics").status == 401
        served.token = "a-secret-of-some-length"
        wait_for(lambda: 'host="node-42"' in served.get("/metrics").text, "the host's name")
        labels = 'pod="llama-0",namespace="team",container="trainer"'
        wait_for(lambda: labels in served.get("/metrics").text, "the pod's names")
        driver.hang()
        wait_for(lambda: served.get("/healthz").status == 503, "the driver to hang")
        assert served.get(container["livenessProbe"]["httpGet"]["path"], headers={}).status == 200


def test_promtool_accepts_the_rules_and_the_configurations(tmp_path):
    output("promtool", "test", "rules", DEPLOY / "prometheus/alerts_test.yml")
    for folder in ("prometheus", "kubernetes"):
        config = yaml.safe_load((DEPLOY / folder / "prometheus.yml").read_text())
        config["scrape_configs"][0].pop("kubernetes_sd_configs", None)  # Debian's build lacks it
        (tmp_path / "config").write_text(yaml.dump(config))
        output("promtool", "check", "config", "--syntax-only", tmp_path / "config")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """A Prometheus with the alert rules, and the addresses of its agents. One has stopped, and one sees no GPU."""
    folder = tmp_path_factory.mktemp("fleet")
    blind = Driver(folder, H100)
    blind.fail(4)
    with agent("--demo") as stopped:
        nodes = {"stopped": stopped.address}
    with ExitStack() as stack:
        for scenario in ("healthy", "gpu-lost", "gpu-xid-error", "pcie-link-degraded", "cpu-quota-throttled"):
            nodes[scenario] = stack.enter_context(agent(f"--demo={scenario}")).address
        nodes["blind"] = stack.enter_context(agent("--sysroot", Tree(folder).root, env=blind.env)).address
        rules = [DEPLOY / "prometheus/alerts.yml"]
        server = stack.enter_context(prometheus.running(folder, {"gpuwhy": [*nodes.values()]}, rule_files=rules))
        server.wait_for("count_over_time(up[1m]) >= 3", len(nodes))
        yield server, nodes


def test_each_alert_is_raised_by_the_node_that_it_is_for(fleet):
    server, nodes = fleet
    names = {address: name for name, address in nodes.items()}
    raised = {(names[each["metric"]["instance"]], each["metric"]["alertname"]) for each in server.query("ALERTS")}
    assert raised == {
        ("gpu-lost", "GpuHardwareFault"),
        ("gpu-xid-error", "GpuHardwareFault"),
        ("pcie-link-degraded", "GpuHardwareDegraded"),
        ("cpu-quota-throttled", "GpuJobHeldBack"),
        ("stopped", "GpuwhyAgentDown"),
        ("blind", "GpuwhyCannotTell"),
        ("blind", "GpuwhySourceUnreadable"),
    }


def test_every_query_of_the_dashboard_has_an_answer(fleet):
    server, nodes = fleet
    dashboard = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
    series, label = re.fullmatch(r"label_values\((.*), (.*)\)", dashboard["templating"]["list"][1]["query"]).groups()
    assert {each["metric"][label] for each in server.query(series)} == set(nodes.values()) - {nodes["stopped"]}

    answers = {}
    for panel in dashboard["panels"]:
        (target,) = panel["targets"]
        expression = target["expr"].replace("$__rate_interval", "1m")
        answers[panel["title"]] = answer = server.query(expression.replace("$instance", ".*"))
        assert answer, panel["title"]
        assert server.query(expression.replace("$instance", "elsewhere")) == [], panel["title"]
        labels = {label for each in answer for label in each["metric"]}
        assert set(re.findall("{{(.*?)}}", target.get("legendFormat", ""))) <= labels, panel["title"]

    counts = {"Critical nodes": 2, "Nodes with a warning": 2, "Nodes without a verdict": 1, "Silent agents": 1}
    assert {title: int(answers[title][0]["value"][1]) for title in counts} == counts
    assert {each["metric"]["rule"] for each in answers["Faults of nodes"]} >= {"gpu-lost", "pcie-link-degraded"}
    assert all(0 <= float(each["value"][1]) <= 1 for each in answers["Busy, by job"])
