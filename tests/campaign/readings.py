"""A report as a flat table, and what its values may be."""

import math
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, Iterator, Mapping

from campaign.world import CPUS, FIRST_PASSING_PID
from support.product import Report

Readings = dict[str, Any]

# How long a value may be shown after the truth has changed: the first match's period in the docs, and one tick.
PERIODS_S = {
    "gpu/*/temp_c": 2,
    "gpu/*/clocks_mhz.graphics": 2,
    "gpu/*_active_pct": 4,  # a mean over the 2 s before it was read
    "gpu/*/sm_occupancy_pct": 4,
    "gpu/*/[de][en]c_util_pct": 5,
    "gpu/*/fan_pct": 5,
    "gpu/*/pcie_rx_bytes_per_s": 15,
    "gpu/*/nvlink_rx_bytes_per_s": 2,
    "proc/*/vram_mb": 3,
    "proc/*/util_pct": 3,
    "job/*/vram_mb": 3,
    "job/*/cpu_quota_cores": 10,
    "job/*/mem_limit_bytes": 10,
    "*": 1,
}
# A reading that was late may be shown for 2.5 s more.
GRACE_S = 2.5

# The most that makes sense, by the first match.
LIMITS = {
    "*cpu_pct": 100 * CPUS,
    "job/*_wait_pct": 100 * CPUS,
    "*_pct": 100,
    "node/cpu_*": 100,
    "*_c": 200,
    "*_w": 1e4,
    "*_mv": 1e4,
    "*_mhz.*": 1e5,
    "*_rpm": 1e5,
    "*_gbps": 1e5,
    "*_mb": 2**30,
    "*_per_s": 1e13,
    "*_s": 1e10,
    "*_bytes": 2**62,
    "*/bytes": 2**62,
    "*_ns": 2**62,
    "*/start_ticks": 1e12,
    "*/energy_j": 1e13,
    "*/pcie_gen_*": 8,
    "*/pcie_width_*": 32,
    "*/fabric_state": 3,
    "*": 2**31 - 1,
}


@lru_cache(maxsize=None)
def period_of(key: str) -> float:
    return next(period for pattern, period in PERIODS_S.items() if fnmatchcase(key, pattern)) + GRACE_S


@lru_cache(maxsize=None)
def limit_of(key: str) -> float:
    return next(limit for pattern, limit in LIMITS.items() if fnmatchcase(key, pattern))


def leaves(prefix: str, members: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in members.items():
        if isinstance(value, dict):
            yield from leaves(f"{prefix}{name}.", value)
        elif isinstance(value, list):
            yield f"{prefix}{name}", len(value)
        elif value is not None and name not in ("why", "status", "index", "gpu_index"):
            yield prefix + name, value


def flatten(report: Report) -> Readings:
    """What is known, but for the short jobs."""
    parts = [("node/", report["node"]), ("", {"host": report["host"]})]
    # The host is partial for a moment after each short job, which the driver lists for a little longer than /proc.
    states = {source["name"]: source["state"].replace("partial", "ok") for source in report["sources"]}
    parts += [("source/", states)]
    parts += [(f"port/{port['name']}/", port) for port in report["rdma_ports"]]
    parts += [(f"proc/{proc['pid']}/", proc) for proc in report["procs"] if not is_passing(proc["pid"])]
    parts += [(f"job/{job['pid']}/", job) for job in report["jobs"] if not is_passing(job["pid"])]
    for gpu, health in zip(report["gpus"], report["health_signals"]):
        parts += [(f"gpu/{gpu['pci']}/", gpu), (f"gpu/{gpu['pci']}/", health)]
        parts += [(f"gpu/{gpu['pci']}/mig{number}/", mig) for number, mig in enumerate(gpu["mig"])]
    return {key: value for prefix, members in parts for key, value in leaves(prefix, members)}


def is_passing(pid: int) -> bool:
    return FIRST_PASSING_PID <= pid < 2 * FIRST_PASSING_PID


def is_absurd(key: str, value: Any) -> bool:
    return not isinstance(value, str) and not 0 <= value <= limit_of(key)


def alike(a: Any, b: Any) -> bool:
    if isinstance(a, str) or isinstance(b, str) or a is None or b is None:
        return bool(a == b)
    return math.isclose(a, b, rel_tol=0.01)


def is_cumulative(key: str) -> bool:
    return key.endswith(("_ns", "_j", "age_s", "uptime_s", "suspended_s", "/bytes", "io_read_bytes"))
