"""A week of the agent, on a clock that skips its waits"""

import os
import random
import re
import socket
from pathlib import Path

from bench.measure import cpu_seconds, print_table
from support.cards import H100
from support.driver import GPU_IS_LOST, HW_THERMAL, Dips, Driver, Gpu
from support.proctree import Process
from support.rig import Clock, QuickTree, Rig, rigged

INTERVAL = os.environ.get("WEEK_INTERVAL", "1s")  # a longer one gives a quicker look
DAYS, DAY_S, STEP_S, GPUS = 7, 24 * 3600, 60, 4
ROUTES = ("/metrics", "/v1/snapshot", "/healthz", "/v1/history?metrics=util_pct", "/", "/nothing")
# From the third day to the last. The last bounded store to reach its size, the list of past hints, takes that long.
MOST_GROWTH_KIB, MOST_MORE_DESCRIPTORS = 64, 4


class Node:
    """Each minute a job may start or end; now and then a GPU overheats, is lost or hangs, or the driver reloads."""

    def __init__(self, folder: Path) -> None:
        self.clock, self.chance = Clock(), random.Random(1)
        self.tree = QuickTree(folder, cpus=32, clock=self.clock)
        self.driver = Driver(folder, H100, count=GPUS, clock=self.clock)
        self.jobs: dict[Gpu, list[Process]] = {}
        self.job_count = self.event_count = 0
        self.log = folder / "kern.log"
        self.log.touch()

    def start_job(self, gpu: Gpu) -> None:
        self.job_count += 1
        pid, cgroup = 1000 + 4 * self.job_count, f"/docker/{self.chance.getrandbits(256):064x}"
        command = f"python train_{self.job_count}.py"
        main = self.tree.process(pid, command, cgroup=cgroup, uid=pid, cpu_pct=1)
        self.jobs[gpu] = [self.tree.process(pid + 1, command, cgroup=cgroup, parent=main), main]
        self.tree.limit(cgroup, cpu_quota=4, memory_limit=1 << 35, memory_used=1 << 30)
        gpu.add_process(pid, vram_mb=19000).busy(util_pct=Dips(99, 5, every=self.chance.uniform(20, 200), lasting=15))

    def end_job(self, gpu: Gpu) -> None:
        worker, main = self.jobs.pop(gpu)
        gpu.remove_process(main.pid).idle()
        self.tree.end(worker)
        self.tree.end(main)
        del self.tree.throttled_pct[main.cgroup]

    def log_event(self, gpu: Gpu) -> None:
        self.event_count += 1
        xid, pid = self.chance.choice((13, 31, 43)), 10**6 + self.event_count
        with self.log.open("a") as log:
            log.write(f"NVRM: Xid (PCI:{gpu.pci[:-2]}): {xid}, pid={pid}, name=job{pid}, Ch 00000008\n")

    def step(self) -> None:
        gpu, draw = self.chance.choice(self.driver.gpus), self.chance.random()
        for faulty in (faulty for faulty in self.driver.gpus if faulty.faults):
            faulty.heal()
        if draw < 0.4:
            (self.end_job if gpu in self.jobs else self.start_job)(gpu)
        elif draw < 0.55 and gpu in self.jobs:
            gpu.set(
                temp_c=Dips(60, 90, 50, 20),
                clock_mhz=Dips(1980, 900, 50, 20),
                throttle_reasons=Dips(0, HW_THERMAL, 50, 20),
            )
        elif draw < 0.75:
            self.log_event(gpu)
        elif draw < 0.76:
            gpu.fail(GPU_IS_LOST)
        elif draw < 0.77:
            gpu.hang()
        elif draw < 0.775:
            self.driver.reload()
        self.tree.advance()


def ask(rig: Rig, path: Path, route: str, stays: bool) -> None:
    """A client that reads the whole reply, or one that leaves without it."""
    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect(str(path))
        peer.setblocking(False)
        peer.send(f"GET {route} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n".encode())
        rig.run(0.01)
        assert not stays or peer.recv(9) == b"HTTP/1.1 "
        while stays and peer.recv(1 << 20):
            rig.run(0.01)


def anonymous_kib(pid: int) -> int:
    return int(re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def live_a_day(node: Node, rig: Rig, path: Path) -> list[int]:
    """Returns the most of each that was seen at the end of a minute: heap, resident memory, descriptors, threads."""
    most, end = [0, 0, 0, 0], node.clock.now + DAY_S
    while node.clock.now < end:
        node.step()
        ask(rig, path, node.chance.choice(ROUTES), stays=node.chance.random() < 0.9)
        rig.run(STEP_S)
        now = [rig.weigh() // 1024, anonymous_kib(rig.process.pid), rig.descriptors(), rig.threads]
        most = [max(pair) for pair in zip(most, now)]
    return most


def run(folder: Path) -> None:
    node, path, recordings = Node(folder), folder / "sock", folder / "recordings"
    args = ("agent", "--socket", path, "--sysroot", node.tree.root, "--kernel-log", node.log, "--record", recordings)
    pace = ("--interval", INTERVAL, "--rotate-age", "1h", "--max-size", "4M")
    # Freed blocks in glibc's caches would count as in use, and those take days to fill.
    env = {**node.driver.env, "FAKE_NVML_FORGETS": "1", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    with rigged(node.clock, node.tree.root, *args, *pace, env=env) as rig:
        rig.run(2)
        days = [live_a_day(node, rig, path) for _ in range(DAYS)]
        cpu = cpu_seconds(rig.process.pid)
        rig.terminate()
        assert rig.exit_code_within(1) == 0, rig.log()
    heading = ["Day", "Heap in use, KiB", "Anonymous memory, KiB", "Descriptors", "Threads"]
    print_table(heading, [[str(day + 1), *(f"{figure:,}" for figure in most)] for day, most in enumerate(days)])
    kept = list(recordings.iterdir())
    print(
        f"\n{node.driver.calls('nvmlDeviceGetUtilizationRates') // GPUS:,} ticks in {cpu:.0f} s of CPU time;", end=" "
    )
    print(f"{node.job_count:,} jobs, {node.event_count:,} Xids, {node.driver.loads} reloads;", end=" ")
    print(f"{len(kept)} recordings kept, of {sum(file.stat().st_size for file in kept) / 2**20:.1f} MiB")
    heap, _, descriptors, threads = (last - third for third, last in zip(days[2], days[-1]))
    is_flat = heap <= MOST_GROWTH_KIB and descriptors <= MOST_MORE_DESCRIPTORS and threads <= 1
    print("Flat: met" if is_flat else "Flat: MISSED")
