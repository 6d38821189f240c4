"""A made-up /proc and cgroup tree, for --sysroot.

    tree = Tree(tmp_path, cpus=64)
    shell = tree.process(100, "-bash")
    job = tree.process(200, "python train.py", parent=shell, cgroup=f"/docker/{ID}", cpu_pct=100)
    tree.limit(f"/docker/{ID}", cpu_quota=2, throttled_pct=80)
    with tree.running():                       # counters grow at those rates; without it the tree is a still dump
        product.report("--sysroot", tree.root, "--for", "2s", env=driver.env)

Every file is replaced whole, never rewritten in place. omit names files that are not to be written.
"""

import contextlib
import shlex
import shutil
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Optional

from support.background import repeating

TICKS = 100
UPTIME_S = 10_000
PERIODS_PER_S = 10


@dataclass
class Process:
    """Shares are in percent of one CPU. Of its threads, only the main one has files of its own."""

    pid: int
    command: str
    parent: Optional["Process"] = None
    cgroup: str = "/user.slice"
    uid: int = 1000
    comm: str = ""
    state: str = "S"
    age_s: float = 600
    session: int = 0
    never_execed: bool = False
    threads: int = 1
    cpus: str = ""
    cpu_pct: float = 0
    cpu_wait_pct: float = 0
    io_delay_pct: float = 0
    read_bytes_per_s: float = 0
    rss_mb: int = 100
    env: dict[str, str] = field(default_factory=dict)


class Tree:
    def __init__(
        self,
        folder: Path,
        cpus: int = 8,
        cgroup_version: int = 2,
        omit: Iterable[str] = (),
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.root = folder / "root"
        self.cpus, self.cgroup_version, self.omit = cpus, cgroup_version, set(omit)
        self.processes: dict[int, Process] = {}
        self.throttled_pct: dict[str, float] = {}
        self.stalled_pct: dict[str, float] = {}  # by the path of a pressure file
        self.clock, self.started = clock, clock()
        self.counted_s = 100.0  # how long the counters had run by then
        self.write("proc/sys/kernel/hostname", "node-17\n")
        self.write("proc/loadavg", "3.25 2.00 1.00 2/300 4000\n")
        self.write(
            "proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable: 6291456 kB\nSwapTotal: 1024 kB\nSwapFree: 0 kB\n"
        )
        self.write("etc/passwd", "root:x:0:0::/root:/bin/sh\nml:x:1000:1000::/home/ml:/bin/bash\n")
        self.init = Process(1, "/sbin/init", comm="systemd", cgroup="/init.scope", uid=0, age_s=UPTIME_S)
        self._add(self.init)

    def write(self, path: str, content: "str | bytes") -> None:
        file = self.root / path
        if file.name in self.omit:
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = self.root / f"draft-{threading.get_ident()}"
        draft.write_bytes(content.encode(errors="surrogateescape") if isinstance(content, str) else content)
        draft.replace(file)

    def link(self, path: str, target: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).symlink_to(target)

    def process(self, pid: int, command: str, **facts: Any) -> Process:
        """Adds or replaces it; facts are the other members of Process. Its parent is init unless one is given."""
        facts.setdefault("parent", self.init)
        return self._add(Process(pid, command, **facts))

    def end(self, process: Process) -> None:
        del self.processes[process.pid]
        shutil.rmtree(self.root / f"proc/{process.pid}")
        self._write_kin(process)

    def limit(
        self,
        cgroup: str,
        cpu_quota: Optional[float] = None,
        throttled_pct: float = 0,
        memory_limit: Optional[int] = None,
        memory_used: int = 0,
    ) -> None:
        cpu, memory = self._folder("cpu", cgroup), self._folder("memory", cgroup)
        v2 = self.cgroup_version == 2
        if cpu_quota is not None:
            quota = round(cpu_quota * 100_000)
            files = (
                {"cpu.max": f"{quota} 100000"}
                if v2
                else {"cpu.cfs_quota_us": str(quota), "cpu.cfs_period_us": "100000"}
            )
            for name, value in files.items():
                self.write(f"{cpu}/{name}", f"{value}\n")
            self.throttled_pct[cgroup] = throttled_pct
        if memory_limit is not None:
            self.write(f"{memory}/{'memory.max' if v2 else 'memory.limit_in_bytes'}", f"{memory_limit}\n")
            self.write(f"{memory}/{'memory.current' if v2 else 'memory.usage_in_bytes'}", f"{memory_used}\n")
        self.advance()

    def advance(self) -> None:
        """Brings every counter up to the present."""
        seconds = self.counted_s + self.clock() - self.started
        processes = list(self.processes.values())
        busy = min(sum(process.cpu_pct for process in processes) / 100 / self.cpus, 1)
        columns = [round(share * seconds * TICKS) for share in (busy, 0, 0, 1 - busy, 0, 0, 0, 0)]
        lines = ["cpu  " + " ".join(str(column * self.cpus) for column in columns)]
        lines += [f"cpu{cpu} " + " ".join(map(str, columns)) for cpu in range(self.cpus)]
        self.write("proc/stat", "\n".join(lines) + "\n")
        self.write("proc/uptime", f"{UPTIME_S + seconds - self.counted_s:.2f} 0\n")
        for cgroup, percent in list(self.throttled_pct.items()):
            periods = round(seconds * PERIODS_PER_S)
            stat = f"nr_periods {periods}\nnr_throttled {round(periods * percent / 100)}\n"
            self.write(f"{self._folder('cpu', cgroup)}/cpu.stat", stat)
        for path, percent in list(self.stalled_pct.items()):
            self.write(path, f"some avg10=0.00 avg60=0.00 avg300=0.00 total={round(seconds * percent * 1e4)}\n")
        for process in processes:
            self._write_counters(process, seconds)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with repeating(self.advance, 0.03):
            yield

    def _folder(self, controller: str, cgroup: str) -> str:
        return "sys/fs/cgroup" + ("" if self.cgroup_version == 2 else f"/{controller}") + cgroup

    def _add(self, process: Process) -> Process:
        pid, arguments = process.pid, shlex.split(process.command)
        process.comm = process.comm or Path(arguments[0]).name.lstrip("-")[:15]
        self.processes[pid] = process
        cgroup = process.cgroup
        v1_lines = f"4:memory:{cgroup}\n2:cpu,cpuacct:{cgroup}\n0::/\n"
        self.write(f"proc/{pid}/cgroup", f"0::{cgroup}\n" if self.cgroup_version == 2 else v1_lines)
        self.write(f"proc/{pid}/cmdline", "".join(f"{argument}\0" for argument in arguments))
        self.write(f"proc/{pid}/environ", "".join(f"{name}={value}\0" for name, value in process.env.items()))
        status = f"Name:\t{process.comm}\nUid:\t{process.uid}\t{process.uid}\nVmRSS:\t{process.rss_mb * 1024} kB\n"
        self.write(f"proc/{pid}/status", f"{status}Cpus_allowed_list:\t{process.cpus or f'0-{self.cpus - 1}'}\n")
        self._write_kin(process)
        self.advance()
        return process

    def _write_kin(self, process: Process) -> None:
        cgroup = process.cgroup
        for each in (each for each in (process, process.parent) if each and each.pid in self.processes):
            children = [child.pid for child in self.processes.values() if child.parent and child.parent.pid == each.pid]
            self.write(f"proc/{each.pid}/task/{each.pid}/children", "".join(f"{child} " for child in children))
        if ".." not in cgroup:
            members = "".join(f"{other.pid}\n" for other in self.processes.values() if other.cgroup == cgroup)
            for controller in ("cpu", "memory"):
                self.write(f"{self._folder(controller, cgroup)}/cgroup.procs", members)

    def _write_counters(self, process: Process, seconds: float) -> None:
        pid, session = process.pid, process.session or process.pid
        stat = {
            4: process.parent.pid if process.parent else 0,
            5: pid,
            6: session,
            9: 0x40 if process.never_execed else 0,
            14: round(seconds * TICKS * process.cpu_pct / 100),
            20: process.threads,
            22: round((UPTIME_S - process.age_s) * TICKS),
            24: process.rss_mb * 256,
            42: round(seconds * TICKS * process.io_delay_pct / 100),
        }
        numbers = " ".join(str(stat.get(number, 0)) for number in range(4, 53))
        shares = (process.cpu_pct if process.threads == 1 else min(process.cpu_pct, 100), process.cpu_wait_pct)
        running_ns, waiting_ns = (round(seconds * pct * 1e7) for pct in shares)
        fetched = round(seconds * process.read_bytes_per_s)
        self.write(f"proc/{pid}/stat", f"{pid} ({process.comm}) {process.state} {numbers}\n")
        self.write(f"proc/{pid}/task/{pid}/schedstat", f"{running_ns + 1} {waiting_ns} 1\n")
        self.write(f"proc/{pid}/io", f"rchar: {fetched}\nread_bytes: {fetched}\nwrite_bytes: 0\n")
