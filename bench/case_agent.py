"""The agent under wrk, on 8 scripted H100s with 32 real processes"""

import re
import subprocess
import time
from pathlib import Path

from bench.case_nvtop import busy_node
from bench.measure import cpu_seconds, peak_mib, print_table
from support.agent import Agent, agent
from support.driver import Driver
from support.waiting import wait_for

LOAD_S, CONNECTIONS, FINE_FRAMES = 10, 32, 600
LEAST_RATE, MOST_MIB, MOST_JITTER_S = 5000, 10, 0.1


def frame_times(node: Agent, since: float) -> list[float]:
    times: list[float] = node.get(f"/v1/history?since={since}&metrics=util_pct").json()["clock_s"]
    return times


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def load(node: Agent, path: str, seconds: int) -> tuple[int, float]:
    """The count of requests that were answered, and their rate."""
    command = ["wrk", "--threads", "1", "--connections", str(CONNECTIONS), "--duration", f"{seconds}s", node.url + path]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "Non-2xx" not in text and "Socket errors" not in text, text
    return int(re.findall(r"(\d+) requests in", text)[0]), float(re.findall(r"Requests/sec:\s*(\S+)", text)[0])


def measure_route(driver: Driver, path: str, *args: str) -> list[str]:
    with agent(*args, env=driver.env) as node:
        wait_for(lambda: len(frame_times(node, 0)) > 3, "a steady pace")
        size, began, cpu = len(node.get(path).body), time.time(), cpu_seconds(node.process.pid)
        count, rate = load(node, path, LOAD_S)
        cost, times = (cpu_seconds(node.process.pid) - cpu) / count, frame_times(node, began)
    jitter = max(abs(later - earlier - 1) for earlier, later in zip(times, times[1:]))
    figures = [f"{size / 1024:.0f} KiB", f"{rate:,.0f}", f"{cost * 1e6:.0f} µs", f"{jitter * 1000:.0f} ms"]
    return [" ".join((path, *args)), *figures, verdict(rate >= LEAST_RATE and jitter <= MOST_JITTER_S)]


def measure_memory(driver: Driver) -> list[list[str]]:
    """A column takes all of its room when it first changes, so a fast pace reaches the size of an hour's history."""
    with agent("--interval", "50ms", "--dcgm-names", env=driver.env) as node:

        def peak(when: str) -> list[str]:
            mib = peak_mib(node.process.pid)
            return [when, f"{mib:.1f} MiB", verdict(mib < MOST_MIB)]

        rows = [peak("At the first report")]
        wait_for(lambda: len(frame_times(node, 0)) >= FINE_FRAMES, "a full history", patience=300)
        rows.append(peak("With a full history"))
        for path in ("/metrics", "/v1/snapshot", "/"):
            load(node, path, 3)
        rows.append(peak("After load on each route"))
        for _ in range(10):
            assert node.get("/v1/history").status == 200
            time.sleep(0.5)
        return [*rows, peak("After ten whole histories")]


def run(folder: Path) -> None:
    with busy_node(folder) as driver:
        routes = [("/v1/snapshot",), ("/metrics",), ("/metrics", "--dcgm-names")]
        heading = ["Route", "Reply", "Requests a second", "CPU a request", "Worst tick off by", "Target"]
        print_table(heading, [measure_route(driver, *route) for route in routes])
        print()
        print_table(["When", "Peak memory", "Target"], measure_memory(driver))
