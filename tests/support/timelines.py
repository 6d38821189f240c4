"""Loops whose right answers are known: each fault, and the healthy loop that looks most like it.

Each takes a `support.cuda.Process` or a `support.kineto.Profile`.
"""

from typing import Any, Callable, NamedTuple, Optional

STEPS = 20
MIB = 1 << 20
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


class Timeline(NamedTuple):
    step: Callable[[Any], None]
    rule: Optional[str] = None
    cause: str = "host"
    lost_us: float = 0  # in each step, to the cause
    step_us: Optional[float] = None

    def play(self, p: Any) -> Any:
        """Start-up and wind-down are far longer than the loop, and have every fault."""
        p.call("cudaMalloc", 30_000)
        p.copy(512 * MIB, 60_000, pageable=True)
        p.kernel("init_weights", 100)
        p.sync()
        p.host(200_000)
        for _ in range(STEPS):
            self.step(p)
        p.sync()
        p.host(100_000)
        p.copy(256 * MIB, 30_000, "to_host", pageable=True)
        p.call("cudaFree", 10_000)
        return p


def well_fed(p: Any) -> None:
    p.kernel("forward", 3000)
    p.kernel("backward", 6000)
    p.copy(4, 2, "to_host", pageable=True)
    p.sync("cudaStreamSynchronize")
    p.host(150)


def starved(p: Any) -> None:
    p.kernel("forward", 2000)
    p.sync()
    with p.range("load"):
        p.host(7992)


def host_work_overlapped(p: Any) -> None:
    p.kernel("forward", 9000)
    p.host(8000)
    p.sync()


def tiny_kernels(p: Any) -> None:
    for i in range(50):
        p.kernel(f"pointwise_{i}", 5, launch_us=20)


def tiny_kernels_queued(p: Any) -> None:
    for i in range(50):
        p.kernel(f"pointwise_{i}", 5, launch_us=3)


def tiny_kernels_in_a_graph(p: Any) -> None:
    p.graph(1, [(f"pointwise_{i}", 5) for i in range(50)])
    p.sync()


def sync_after_each_kernel(p: Any) -> None:
    for i in range(10):
        p.kernel(f"layer_{i}", 60)
        p.sync("cudaStreamSynchronize")
        p.host(32)


def item_after_each_kernel(p: Any) -> None:
    for i in range(10):
        p.kernel(f"layer_{i}", 60)
        p.copy(4, 2, "to_host", pageable=True)
        p.sync("cudaStreamSynchronize")
        p.host(30)


def pageable(p: Any) -> None:
    p.copy(64 * MIB, 6000, pageable=True)
    p.kernel("forward", 4000)


def unoverlapped(p: Any) -> None:
    p.copy(64 * MIB, 3000)
    p.kernel("forward", 4000)


def overlapped(p: Any) -> None:
    p.kernel("forward", 4000)
    p.copy(64 * MIB, 3000, stream=9)
    p.sync()


def copies_on_the_device(p: Any) -> None:
    p.copy(1024 * MIB, 3000, "on_device")
    p.kernel("forward", 4000)


def allocates(p: Any) -> None:
    p.call("cudaMalloc", 1500)
    p.kernel("forward", 3000)
    p.call("cudaFree", 3500)


def allocates_meanwhile(p: Any) -> None:
    p.kernel("forward", 3000)
    p.call("cudaMalloc", 1500)
    p.sync()


def communicates(p: Any) -> None:
    p.kernel("backward", 5000)
    p.kernel(ALL_REDUCE, 5000)


def communicates_meanwhile(p: Any) -> None:
    p.kernel("backward", 5000)
    p.kernel(ALL_REDUCE, 4900, stream=20)
    p.sync()


def rank_step(host_us: float, compute_us: float) -> Callable[[Any], None]:
    """Every rank's collective ends 10 ms into the step."""

    def step(p: Any) -> None:
        p.host(host_us)
        p.kernel("backward", compute_us)
        p.kernel(ALL_REDUCE, 9992 - host_us - compute_us)
        p.sync()

    return step


TIMELINES = {
    "well fed": Timeline(well_fed, step_us=9160),
    "starved": Timeline(starved, "host-bound", "host", 8000, 10_000),
    "host work overlapped": Timeline(host_work_overlapped),
    "tiny kernels": Timeline(tiny_kernels, "launch-bound", "launch", 750, 1000),
    "tiny kernels queued": Timeline(tiny_kernels_queued, step_us=250),
    "tiny kernels in a graph": Timeline(tiny_kernels_in_a_graph, step_us=258),
    "sync after each kernel": Timeline(sync_after_each_kernel, "sync-in-loop", "sync", 400, 1000),
    "item after each kernel": Timeline(item_after_each_kernel, "sync-in-loop", "sync", 400, 1000),
    "pageable": Timeline(pageable, "pageable-copies", "pageable-copy", 6004, 10_004),
    "unoverlapped": Timeline(unoverlapped, "unoverlapped-copies", "unoverlapped-copy", 3000, 7000),
    "overlapped": Timeline(overlapped),
    "copies on the device": Timeline(copies_on_the_device),
    "allocates": Timeline(allocates, "allocation-in-loop", "allocation", 2004, 5004),
    "allocates meanwhile": Timeline(allocates_meanwhile),
    "communicates": Timeline(communicates, "collective-wait", "collective", 5000, 10_000),
    "communicates meanwhile": Timeline(communicates_meanwhile),
}


def check(report: dict[str, Any], timeline: Timeline) -> None:
    """The hint and its cost are the timeline's, and every moment is counted once."""
    trace = report["trace"]
    charges = {name: charge["idle_s"] for name, charge in trace["idle_by_cause"].items()}
    steps = trace["gpus"][0]["steps"]
    assert [hint["name"] for hint in report["hints"]] == ([timeline.rule] if timeline.rule else [])
    assert abs(sum(charges.values()) - trace["idle_s"]) < 1e-8
    assert abs(trace["busy_s"] + trace["idle_s"] + trace["unknown_s"] - trace["span_s"]) < 1e-8
    assert charges["start-up"] > 0.28 and charges["wind-down"] > 0.13, charges
    assert steps["count"] == STEPS, steps
    if timeline.step_us:
        assert abs(steps["median_s"] * 1e6 - timeline.step_us) < 0.01, steps
    if timeline.rule:
        assert STEPS - 1.01 <= charges[timeline.cause] * 1e6 / timeline.lost_us <= STEPS + 0.01, charges
