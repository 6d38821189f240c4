"""Scripts a CUDA job, which runs on a scripted driver and CUPTI that are built against NVIDIA's real headers.

    job = Job(tmp_path)                      # major=13 for CUDA 13
    p = job.process(rank=0, gpus=[uuid])     # one for each process
    with p.repeat(100), p.range("step"):
        p.host(2000)                         # all times are microseconds
        p.copy(1 << 20, 300, pageable=True)
        p.kernel("gemm", 500)
        p.sync()
    product.run("run", "--trace", trace, "--", *job.command(), env=job.env)

A process has a clock for its host thread, and a queue for each stream: a launch takes the host a few microseconds, and
its work starts once the launch is over and the stream is free.
"""

import fcntl
import functools
import hashlib
import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Mapping, NamedTuple, Optional, Sequence

from support import product, vendor

SOURCES = product.ROOT / "tests/fake_cuda"
CAPTURE = product.BUILD / "tests/fake_cuda/capture"
MAJORS = (12, 13)
FIRST_UUID = "GPU-5c1b7ed0-0000-4000-8000-000000000000"  # that of the scripted NVML's first GPU
CALL_US = 4
PAGEABLE, PINNED, DEVICE = 1, 2, 3
WAYS = {"to_device": 1, "to_host": 2, "on_device": 8, "on_host": 9, "to_peer": 10}
WAITS = {"Event": 1, "StreamWaitEvent": 2, "Stream": 3}


@functools.cache
def call_ids(major: int) -> dict[str, tuple[bool, int]]:
    """By CUPTI's name for a call: whether it is the driver's, and its id."""
    include = vendor.cuda_toolkit(major) / "include"
    text = (include / "cupti_runtime_cbid.h").read_text() + (include / "cupti_driver_cbid.h").read_text()
    found = re.findall(r"CUPTI_(RUNTIME|DRIVER)_TRACE_CBID_(cu\w+)\s*=\s*(\d+)", text)
    return {name: (domain == "DRIVER", int(number)) for domain, name, number in found}


@functools.cache
def call_id(major: int, name: str) -> tuple[bool, int]:
    return next(found for full, found in call_ids(major).items() if re.fullmatch(rf"{name}(_v\d+)?", full))


@functools.cache
def build(major: int) -> Path:
    """The folder with job, libcuda.so.1 and cupti/libcupti.so.MAJOR."""
    include = vendor.cuda_toolkit(major) / "include"
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(SOURCES.glob("*.[ch]")))).hexdigest()
    folder = vendor.CACHE / f"fake-cuda-{major}-{digest[:12]}"
    (folder / "cupti").mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "job").exists():
            calls = (f'CALL({2 - driver}, {number}, "{name}")\n' for name, (driver, number) in call_ids(major).items())
            (folder / "calls.inc").write_text("".join(calls))
            cc = ["cc", "-O1", "-Wall", "-Werror", "-D_GNU_SOURCE", "-pthread", "-I.", "-isystem", str(include)]
            library, cupti = ["-shared", "-fPIC"], f"libcupti.so.{major}"
            for source, output, flags in [
                ("driver.c", "libcuda.so.1", [*library, "-Wl,-soname,libcuda.so.1"]),
                ("cupti.c", f"cupti/{cupti}", [*library, f"-Wl,-soname,{cupti}", "libcuda.so.1"]),
                ("job.c", "job", ["libcuda.so.1", f"-Wl,--disable-new-dtags,-rpath,{folder}"]),
            ]:
                subprocess.run([*cc, str(SOURCES / source), *flags, "-ldl", "-o", output], cwd=folder, check=True)
    return folder


def ns(microseconds: float) -> int:
    return round(microseconds * 1000)


class Process:
    def __init__(self, major: int) -> None:
        self.major = major
        self.lines: list[str] = []
        self.now = 0.0  # the host thread's clock; a test may set it
        self.thread = 0  # added to the pid, it is the tid of what follows
        self.free: dict[tuple[int, int], float] = {}  # when each device's stream has done its work

    def step(self, verb: str, *numbers: int, text: object = "") -> None:
        """Any verb of tests/fake_cuda/job.c."""
        self.lines.append(" ".join([verb, *(str(int(number)) for number in numbers)]) + f"\t{text}\n")

    def start_cuda(self, gpus: Sequence[str] = (FIRST_UUID,)) -> None:
        self.step("init")
        for number, uuid in enumerate(gpus):
            self.step("device", number, True, text=uuid.removeprefix("GPU-").replace("-", ""))

    @property
    def end(self) -> float:
        return max([self.now, *self.free.values()])

    def host(self, us: float) -> None:
        """Time in which the host makes no call."""
        self.now += us

    def call(self, name: str, us: float = CALL_US) -> None:
        """Of the runtime or the driver, such as cudaMalloc."""
        self.step("correlate")
        self._end_call(name, self.now + us)

    def _end_call(self, name: str, end: float) -> None:
        self.step("call", ns(self.now), ns(end), self.thread, *call_id(self.major, name))
        self.now = end

    def _queue(self, us: float, device: int, stream: int, graph: int, ready: float) -> list[int]:
        start = max(ready, self.free.get((device, stream), 0))
        self.free[device, stream] = start + us
        return [ns(start), ns(start + us), device, stream, graph]

    def kernel(
        self,
        name: str,
        us: float,
        *,
        stream: int = 7,
        device: int = 0,
        grid: Sequence[int] = (1024, 1, 1),
        block: Sequence[int] = (256, 1, 1),
        launch: Optional[str] = "cudaLaunchKernel",
        launch_us: float = CALL_US,
        graph: int = 0,
    ) -> None:
        """With launch=None it belongs to the last call."""
        if launch:
            self.call(launch, launch_us)
        self.step("kernel", *self._queue(us, device, stream, graph, self.now), *grid, *block, text=name)

    def graph(self, number: int, kernels: Sequence[tuple[str, float]], *, stream: int = 7, device: int = 0) -> None:
        self.call("cudaGraphLaunch")
        for name, us in kernels:
            self.kernel(name, us, stream=stream, device=device, launch=None, graph=number)

    def copy(
        self, size: int, us: float, way: str = "to_device", *, pageable: bool = False, stream: int = 7, device: int = 0
    ) -> None:
        """A pageable copy is a cudaMemcpy, which holds the host until it is done; any other is a cudaMemcpyAsync."""
        host = PAGEABLE if pageable else PINNED
        ends = {"to_device": (host, DEVICE), "to_host": (DEVICE, host), "on_host": (host, host)}.get(way, (DEVICE,) * 2)
        self.step("correlate")
        self.step("copy", *self._queue(us, device, stream, 0, self.now + CALL_US), size, WAYS[way], *ends)
        if pageable:
            self._end_call("cudaMemcpy", self.free[device, stream])
        else:
            self._end_call("cudaMemcpyAsync", self.now + CALL_US)

    def memset(self, size: int, us: float, *, stream: int = 7, device: int = 0) -> None:
        self.call("cudaMemsetAsync")
        self.step("memset", *self._queue(us, device, stream, 0, self.now), size)

    def sync(self, call: str = "cudaDeviceSynchronize", *, stream: Optional[int] = None) -> None:
        """Waits for every stream, or for one. cudaEventQuery and cudaStreamWaitEvent leave a record but don't wait."""
        waits = call.endswith("Synchronize")
        done = [time for (_, its), time in self.free.items() if waits and stream in (None, its)]
        end = max([self.now, *done]) + CALL_US
        kind = WAITS.get(re.sub(r"^cu(da)?|Synchronize|Query", "", call), 4)
        self.step("correlate")
        self.step("sync", ns(self.now), ns(end), kind)
        self._end_call(call, end)

    @contextmanager
    def range(self, name: str) -> Iterator[None]:
        """An NVTX range."""
        self.step("range", ns(self.now), self.thread, True, text=name)
        yield
        self.step("range", ns(self.now), self.thread, False)

    @contextmanager
    def repeat(self, times: int) -> Iterator[None]:
        """Each round starts when the last one's work is done. The script stays short, however many. It doesn't nest."""
        self.now = start = self.end
        first = len(self.lines)
        yield
        period = ns(self.end - start)
        self.lines.insert(first, f"repeat {times} {period} {len(self.lines) - first}\t\n")
        self.step("rebase")
        self.now = start + times * period / 1000


class Job:
    """A test that makes one is skipped, or in CI fails, where NVIDIA's headers cannot be had."""

    def __init__(self, folder: Path, major: int = 12) -> None:
        self.folder, self.major = folder, major
        self.built = vendor.obtain(lambda: build(major))
        self.cupti = self.built / f"cupti/libcupti.so.{major}"
        self.env = {"GPUWHY_CUPTI": str(self.cupti)}
        self.processes: list[Process] = []

    def process(self, rank: Optional[int] = None, gpus: Optional[Sequence[str]] = (FIRST_UUID,)) -> Process:
        """gpus are the UUIDs of its devices. With None it has yet to start CUDA."""
        process = Process(self.major)
        if rank is not None:
            process.step("setenv", text=f"RANK={rank}")
        if gpus is not None:
            process.start_cuda(gpus)
        self.processes.append(process)
        return process

    def script(self, process: Process) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"script-{id(process)}.txt"
        path.write_text("".join(process.lines))
        return path

    def command(self, real_time: bool = True) -> list[str]:
        """Several processes get a launcher. In real time each lives until its timeline is over."""
        launcher = Process(self.major)
        for process in self.processes:
            if real_time:
                process.step("until", ns(process.end))
            launcher.step("spawn", text=self.script(process))
        launcher.step("wait")
        return [str(self.built / "job"), str(self.script(launcher if len(self.processes) != 1 else self.processes[0]))]


class Capture(NamedTuple):
    status: int  # the job's; negative for a signal
    processes: list[dict[str, Any]]  # each with its "events"


def capture(trace: object, command: Sequence[object], env: Mapping[str, str], prefix: Sequence[object] = ()) -> Capture:
    """What a trace session alone makes of a job, which must print nothing."""
    words = [str(word) for word in (*prefix, CAPTURE, trace, *command)]
    done = subprocess.run(words, env=product.environment(env), capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    first, *lines = map(json.loads, done.stdout.splitlines())
    processes: list[dict[str, Any]] = []
    for line in lines:
        if "kind" in line:
            processes[-1]["events"].append(line)
        else:
            processes.append({**line, "events": []})
    return Capture(first["status"], processes)
