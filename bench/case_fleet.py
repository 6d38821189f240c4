"""The time that judging 1,000 simulated nodes of 8 GPUs takes, by each route. The target is 2 s.

One card among the 8,000 runs hot, and each run must find it and nothing else. The agents are one Python server, and
Prometheus is the real one with every series backfilled; both share this machine with gpuwhy.
"""

import json
import os
import re
import resource
import statistics
import time
from datetime import datetime, timezone
from pathlib import Path

from bench.measure import cpu_seconds, print_table
from support import cluster, product, prometheus
from support.agent import agent

NODES, HOT_NODE, HOT_GPU, HOT_C = 1000, 417, 3, 88
NAMES = [f"node{i:04}" for i in range(NODES)]
THEN = 1_750_000_200
RUNS = 5


def measure(route: str, server_pid: int, *args: object) -> list[str]:
    def cpu() -> tuple[float, float]:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime, cpu_seconds(server_pid)

    times, before = [], cpu()
    for _ in range(RUNS):
        began = time.monotonic()
        text = product.run("fleet", *args).stdout
        times.append(time.monotonic() - began)
        assert text.startswith(f"WARNING: 1 of {NODES} nodes needs attention. {NAMES[HOT_NODE]}: GPU {HOT_GPU}"), text
        assert f"{NODES - 1} ok" in text, text
    spent = [(after - earlier) / RUNS for after, earlier in zip(cpu(), before)]
    return [route, *(f"{seconds:.2f} s" for seconds in (statistics.median(times), max(times), *spent))]


def by_agents(report: product.Report) -> list[str]:
    bodies = {}
    report["ts"] = datetime.now(timezone.utc).isoformat()
    usual = report["gpus"][HOT_GPU]["temp_c"]
    for name in NAMES:
        report["host"] = name
        report["gpus"][HOT_GPU]["temp_c"] = HOT_C if name == NAMES[HOT_NODE] else usual
        bodies[name] = json.dumps(report, separators=(",", ":")).encode()
    with cluster.serving(lambda request: (200, bodies[request.path.split("/")[1]])) as server:
        hosts = f"http://{cluster.address(server)}/node[0000-{NODES - 1:04}]"
        return measure("--hosts", os.getpid(), "--hosts", hosts, "--timeout=30s")


def write_agents_past(path: Path, scrape: str) -> Path:
    """Each node repeats one real scrape. Prometheus's lookback fills the time between the samples."""
    series = re.findall(r"^(\w+)(?:\{(.*)\})? (\S+)$", scrape, re.MULTILINE)
    with path.open("w") as out:
        for node in NAMES:
            for name, labels, value in series:
                own = re.sub(r'\bhost="[^"]*"', f'host="{node}"', labels).replace('uuid="', f'uuid="{node}-')
                if node == NAMES[HOT_NODE] and name == "gpuwhy_gpu_temp_celsius" and f'gpu="{HOT_GPU}"' in own:
                    value = HOT_C
                head = f'{name}{{instance="{node}:9477",job="gpuwhy"{"," if own else ""}{own}}}'
                for ts in THEN - 300, THEN - 150, THEN:
                    out.write(f"{head} {ts if name == 'gpuwhy_snapshot_timestamp_seconds' else value} {ts}\n")
        out.write("# EOF\n")
    return path


def by_prometheus(route: str, past: Path) -> list[str]:
    folder = past.with_suffix(".prometheus")
    prometheus.backfill(folder, past)
    past.unlink()
    with prometheus.running(folder) as server:
        return measure(route, server.pid, "--prometheus", server.url, "--at", THEN)


def run(folder: Path) -> None:
    with agent("--demo=healthy") as real:
        report, scrape = real.report(), real.get("/metrics").text
    nodes = [cluster.Node(name, labels={"hpc_job": str(i // 16)}) for i, name in enumerate(NAMES)]
    nodes[HOT_NODE].change = lambda gpu, ago: {"DEV_GPU_TEMP": HOT_C} if gpu == HOT_GPU else {}
    rows = [
        by_agents(report),
        by_prometheus("--prometheus, agents' series", write_agents_past(folder / "agents", scrape)),
        by_prometheus("--prometheus, dcgm-exporter's", cluster.write_past(folder / "exporters", nodes, THEN)),
    ]
    print_table(["Route", "Median time", "Longest", "CPU, gpuwhy", "CPU, server"], rows)
