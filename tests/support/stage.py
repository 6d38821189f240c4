"""Real processes under real limits, for gpuwhy to find.

    with Stage(tmp_path) as stage:
        job = stage.start("train.py", workers=4 * SPIN, cpu_quota=0.5)      # throttled
        job = stage.start("train.py", workers=4 * SPIN, cpus=stage.cpus(1))  # a narrow affinity
        stage.start("ffmpeg", threads=3 * SPIN, cpus=stage.cpus(1))          # and a rival for that CPU
        job = stage.start("train.py", main=stage.direct_reads())
        job = stage.start("train.py", main=stage.thrashing(mb=96), memory_limit_mb=32)
        job = stage.start("train.py", shm_mb=64, shm_used_mb=62)
        driver.gpus[0].add_process(job.pid)

Each start() is a job of its own, and has begun its work when the call returns. What this machine cannot stage raises
CannotStage, which pytest takes as a skip. Leaving the block ends every process and removes every cgroup.
"""

import contextlib
import itertools
import os
import pty
import shutil
import signal
import subprocess
import time
import unittest
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Iterable, Optional, Sequence, Union

from support.product import BUILD

WORKLOAD = BUILD / "tests/workload/workload"
CGROUPS = Path("/sys/fs/cgroup")
MIB = 1024 * 1024
PERIOD_US = 100_000


class CannotStage(unittest.SkipTest):
    """The machine lacks a right or a feature; the message says which."""


@dataclass(frozen=True)
class Work:
    """What a thread does. 4 * SPIN is four that spin."""

    description: str
    count: int = 1

    def __rmul__(self, count: int) -> "Work":
        return Work(self.description, count * self.count)


SLEEP, SPIN, LOOPBACK, TERMINAL = Work("sleep"), Work("spin"), Work("loopback"), Work("terminal")
Works = Union[Work, Sequence[Work]]


def duty(percent: int) -> Work:
    """Computes for that share of every 20 ms."""
    return Work(f"duty:{percent}")


def ticking(milliseconds: int) -> Work:
    """Wakes that often, and does nothing."""
    return Work(f"tick:{milliseconds}")


@dataclass
class Job:
    pid: int
    started: Optional["subprocess.Popen[bytes]"] = field(repr=False)

    def workers(self) -> list[int]:
        return [int(pid) for pid in Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()]

    def cpu_ticks(self) -> int:
        """Its own and its workers'."""
        stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2] for pid in (self.pid, *self.workers())]
        return sum(int(ticks) for stat in stats for ticks in stat.split()[11:13])

    def signal(self, number: int) -> None:
        os.kill(self.pid, number)

    def stop(self) -> None:
        """Ends it, and with it its workers."""
        if self.started is None:
            return
        with contextlib.suppress(ProcessLookupError):
            self.signal(signal.SIGKILL)
        self.started.wait()
        self.started = None


def load_meter(but_for: Sequence[Job] = ()) -> Callable[[], float]:
    """Tells how many CPUs have been kept busy since it was made."""

    def busy_seconds() -> float:
        user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
        excluded = sum(job.cpu_ticks() for job in but_for if job.started)
        return (user + nice + system - excluded) / os.sysconf("SC_CLK_TCK")

    began, before = time.monotonic(), busy_seconds()
    return lambda: (busy_seconds() - before) / (time.monotonic() - began)


def own_cgroups() -> dict[str, str]:
    """This process's path in each hierarchy, by controller; the version 2 one is under ""."""
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    return {controller: path for _, controllers, path in lines for controller in controllers.split(",")}


def in_pid_namespace() -> bool:
    """There, gpuwhy believes only processes that have a GPU's device open. The host's namespace has a fixed number."""
    return os.readlink("/proc/self/ns/pid") != "pid:[4026531836]"


def steps(name: str, works: Works) -> list[str]:
    return [f"{name}={work.count}:{work.description}" for work in ([works] if isinstance(works, Work) else works)]


class Stage:
    numbers = itertools.count()

    def __init__(self, folder: Path) -> None:
        """Keeps its files in folder/stage, which must be on a disk for anything to wait for one."""
        self.folder = folder / "stage"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.name = f"gpuwhy-stage-{os.getpid()}-{next(self.numbers)}"
        self.jobs: list[Job] = []
        self.cleanup = contextlib.ExitStack()
        self.cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)

    def __enter__(self) -> "Stage":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.cleanup.close()

    def start(
        self,
        name: str = "train.py",
        *,
        main: Work = SLEEP,
        threads: Works = (),
        workers: Works = (),
        cpus: Optional[Iterable[int]] = None,
        cpu_quota: Optional[float] = None,
        memory_limit_mb: Optional[int] = None,
        cgroup: str = "",
        rss_mb: int = 0,
        shm_mb: int = 0,
        shm_used_mb: int = 0,
        libraries: Iterable[str] = (),
        parent: str = "alive",
        env: Optional[dict[str, str]] = None,
        first_steps: Iterable[str] = (),
    ) -> Job:
        """Starts a process that is called name.

        main, threads, workers  the work of its main thread, of its other threads and of its child processes
        cpus                    its affinity; see cpus()
        cpu_quota               in CPUs. Like memory_limit_mb, it is set on a new cgroup
        cgroup                  a path below that one to run in, such as "docker/<id>" or "slurm/uid_0/job_7/step_0"
        shm_mb, shm_used_mb     gives it a /dev/shm of its own
        libraries               names of files to have mapped, such as "libcuda.so.1"
        parent                  "alive"; "orphan" for a forked worker whose parent has exited; or "daemon"
        first_steps             as tests/workload/workload.c takes them
        """
        arguments = [*first_steps, *([] if parent == "alive" else [parent])]
        arguments += [f"map={self._file(library, 1)}" for library in libraries]
        arguments += [f"touch={rss_mb}"] if rss_mb else []
        arguments += [f"fill={shm_used_mb}:/dev/shm/batches"] if shm_mb and shm_used_mb else []
        arguments += [*steps("workers", workers), *steps("threads", threads), f"main={main.description}"]
        command = [str(self._program(name)), *arguments]
        if shm_mb:
            command = self._with_own_shm(shm_mb, command)
        if cpus is not None:
            command = ["taskset", "--cpu-list", ",".join(map(str, cpus)), *command]
        for group in self._make_cgroups(cpu_quota, memory_limit_mb, cgroup):
            command = ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', str(group), *command]
        return self._launch(command, env or {}, on_terminal=main == TERMINAL)

    def cpus(self, count: int, spare: int = 0) -> list[int]:
        """The first count of the CPUs that may be used, provided that spare others are left."""
        allowed = sorted(os.sched_getaffinity(0))
        if len(allowed) < count + spare:
            raise CannotStage(f"{count + spare} CPUs are needed")
        return allowed[:count]

    def direct_reads(self) -> Work:
        """Reads a file past the page cache, again and again."""
        path = self._disk_file("dataset", 32)
        try:
            os.close(os.open(path, os.O_RDONLY | os.O_DIRECT))
        except OSError as error:
            raise CannotStage(f"no direct I/O in {self.folder}: {error.strerror}") from error
        return Work(f"direct:{path}")

    def writes(self) -> Work:
        """Writes a file through to the disk, again and again."""
        return Work(f"write:{self._disk_file('checkpoint', 1)}")

    def thrashing(self, mb: int) -> Work:
        """Reads a mapped file, again and again. It refaults under a memory limit below mb."""
        return Work(f"thrash:{self._disk_file(f'mapped-{mb}', mb)}")

    def _launch(self, command: list[str], env: dict[str, str], on_terminal: bool) -> Job:
        stdin = subprocess.DEVNULL
        if on_terminal:
            keyboard, stdin = pty.openpty()
            self.cleanup.callback(os.close, keyboard)
            self.cleanup.callback(os.close, stdin)
        started = subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, env={**os.environ, **env})
        assert started.stdout
        with started.stdout:
            announced = started.stdout.readline()
        if not announced:
            raise RuntimeError(f"{command} ended with status {started.wait()}")
        job = Job(int(announced), started)
        self.cleanup.callback(job.stop)
        self.jobs.append(job)
        return job

    def _program(self, name: str) -> Path:
        link = self.folder / name
        if not link.exists():
            link.symlink_to(WORKLOAD)
        return link

    def _file(self, name: str, mb: int) -> Path:
        """Not left in the page cache, where it would be charged to this process's cgroup."""
        path = self.folder / name
        if not path.exists():
            with open(path, "wb", buffering=0) as file:
                file.writelines([os.urandom(MIB)] * mb)
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return path

    def _disk_file(self, name: str, mb: int) -> Path:
        kind = subprocess.check_output(["stat", "--file-system", "--format=%T", self.folder], text=True).strip()
        if kind in ("tmpfs", "ramfs"):
            raise CannotStage(f"{self.folder} is in memory, not on a disk")
        return self._file(name, mb)

    def _with_own_shm(self, mb: int, command: list[str]) -> list[str]:
        unshare = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
        mount = f"mount -t tmpfs -o size={mb}m shm /dev/shm"
        if subprocess.run([*unshare, "sh", "-c", mount], capture_output=True).returncode != 0:
            raise CannotStage("a mount namespace with a tmpfs cannot be made")
        return [*unshare, "sh", "-c", f'{mount} && exec "$@"', "sh", *command]

    def _make_cgroups(self, cpu_quota: Optional[float], memory_limit_mb: Optional[int], below: str) -> list[Path]:
        """The folders to join: one in each hierarchy that is needed."""
        own, name = own_cgroups(), f"{self.name}-{next(self.numbers)}"
        settings: dict[Path, dict[str, object]] = {}
        # Version 2 lets no process's own group have children with limits, so there the new group goes at the top.
        if cpu_quota is not None or below:
            quota = round(cpu_quota * PERIOD_US) if cpu_quota else None
            if "cpu" in own:
                settings[CGROUPS / f"cpu{own['cpu']}" / name] = {"cpu.cfs_quota_us": quota or -1}
            else:
                settings[CGROUPS / name] = {"cpu.max": f"{quota or 'max'} {PERIOD_US}"}
        if memory_limit_mb is not None:
            if "memory" in own:
                settings[CGROUPS / f"memory{own['memory']}" / name] = {"memory.limit_in_bytes": memory_limit_mb * MIB}
            else:
                settings.setdefault(CGROUPS / name, {})["memory.max"] = memory_limit_mb * MIB
        try:
            return [self._make_cgroup(top, files, below) for top, files in settings.items()]
        except OSError as error:
            raise CannotStage(f"a cgroup cannot be made: {error}") from error

    def _make_cgroup(self, top: Path, files: dict[str, object], below: str) -> Path:
        folders = list(itertools.accumulate(Path(below).parts, Path.joinpath, initial=top))
        for folder in folders:
            folder.mkdir()
            self.cleanup.callback(remove_cgroup, folder)
        for file, value in files.items():
            (top / file).write_text(f"{value}\n")
        return folders[-1]


def remove_cgroup(folder: Path) -> None:
    """Its last workers take a moment to die."""
    deadline = time.monotonic() + 30
    while True:
        try:
            return folder.rmdir()
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)
