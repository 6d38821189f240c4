"""Scripts a timeline as `support.cuda` does, and writes it as PyTorch's profiler would. Times are microseconds."""

import json
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Optional, Sequence

BASE_NS = 1_735_632_360_000_000_000
START_US = 5_000_000_000_000  # the base is up to a quarter of a year old
CALL_US = 4
COPIES = {
    "to_device": "Memcpy HtoD ({} -> Device)",
    "to_host": "Memcpy DtoH (Device -> {})",
    "on_device": "Memcpy DtoD (Device -> Device)",
}

Event = dict[str, Any]


class Profile:
    def __init__(self, rank: Optional[int] = None, pid: int = 4242) -> None:
        self.rank, self.pid = rank, pid
        self.events: list[Event] = []
        self.now = 0.0
        self.thread = 0
        self.free: dict[tuple[int, int], float] = {}
        self.correlation = 0

    def _add(self, category: str, name: str, where: tuple[int, int], start: float, end: float, **args: Any) -> None:
        pid, tid = where
        times = {"ts": round(START_US + start, 3), "dur": round(end - start, 3)}
        self.events.append({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, **times, "args": args})

    def _add_flow(self, phase: str) -> None:
        where = {key: self.events[-1][key] for key in ("pid", "tid", "ts")}
        self.events.append({"ph": phase, "id": self.correlation, **where, "cat": "ac2g", "name": "ac2g"})

    def _queue(self, category: str, name: str, us: float, device: int, stream: int, ready: float, **args: Any) -> None:
        start = max(ready, self.free.get((device, stream), 0))
        self.free[device, stream] = start + us
        args |= {"device": device, "context": 1, "stream": stream, "correlation": self.correlation}
        self._add(category, name, (device, stream), start, start + us, **args)
        self._add_flow("f")

    def _end_call(self, name: str, end: float) -> None:
        where = (self.pid, self.pid + self.thread)
        self._add("cuda_runtime", name, where, self.now, end, cbid=211, correlation=self.correlation)
        self._add_flow("s")
        self.now = end

    @property
    def end(self) -> float:
        return max([self.now, *self.free.values()])

    def host(self, us: float) -> None:
        self.now += us

    def call(self, name: str, us: float = CALL_US) -> None:
        self.correlation += 1
        self._end_call(name, self.now + us)

    def kernel(
        self,
        name: str,
        us: float,
        *,
        stream: int = 7,
        device: int = 0,
        launch: Optional[str] = "cudaLaunchKernel",
        launch_us: float = CALL_US,
        graph: int = 0,
    ) -> None:
        if launch:
            self.call(launch, launch_us)
        self._queue("kernel", name, us, device, stream, self.now, grid=[1024, 1, 1], **{"graph id": graph})

    def graph(self, number: int, kernels: Sequence[tuple[str, float]]) -> None:
        self.call("cudaGraphLaunch")
        for name, us in kernels:
            self.kernel(name, us, launch=None, graph=number)

    def copy(self, size: int, us: float, way: str = "to_device", *, pageable: bool = False, stream: int = 7) -> None:
        self.correlation += 1
        name = COPIES[way].format("Pageable" if pageable else "Pinned")
        self._queue("gpu_memcpy", name, us, 0, stream, self.now + CALL_US, bytes=size)
        self._end_call("cudaMemcpyAsync", self.free[0, stream] if pageable else self.now + CALL_US)

    def sync(self, call: str = "cudaDeviceSynchronize") -> None:
        self.call(call, self.end - self.now + CALL_US)

    @contextmanager
    def range(self, name: str, category: str = "user_annotation") -> Iterator[None]:
        start = self.now
        yield
        self._add(category, name, (self.pid, self.pid + self.thread), start, self.now)

    def document(self) -> dict[str, Any]:
        job = {} if self.rank is None else {"distributedInfo": {"backend": "nccl", "rank": self.rank, "world_size": 4}}
        span = {"ph": "X", "cat": "Trace", "name": "PyTorch Profiler (0)", "pid": "Spans", "tid": "PyTorch Profiler"}
        return {
            "schemaVersion": 1,
            "deviceProperties": [{"id": 0, "name": "NVIDIA H100 80GB HBM3", "numSms": 132}],
            **job,
            "baseTimeNanoseconds": BASE_NS,
            "traceEvents": [*self.events, {**span, "ts": START_US - 900, "dur": self.end + 5000}],
            "traceName": "trace.json",
        }

    def write(self, path: Path) -> Path:
        path.write_text(json.dumps(self.document()))
        return path
