"""`explain` on timelines whose right answers are known."""

import random

import pytest

from support import product, timelines
from support.kineto import Profile
from support.timelines import MIB, TIMELINES, Timeline, rank_step


@pytest.fixture
def explain(tmp_path):
    def run(*profiles, options=()):
        files = [profile.write(tmp_path / f"rank-{at}.json") for at, profile in enumerate(profiles)]
        return product.report("explain", *files, *options)

    return run


def idle(report, cause):
    return report["trace"]["idle_by_cause"][cause]["idle_s"]


def names(report):
    return [hint["name"] for hint in report["hints"]]


@pytest.mark.parametrize("name", TIMELINES)
def test_each_fault_is_named_and_its_healthy_look_alike_is_not(name, explain):
    timeline = TIMELINES[name]
    report = explain(timeline.play(Profile()))
    timelines.check(report, timeline)
    assert report["verdict"]["status"] == ("warning" if timeline.rule else "ok")


@pytest.mark.parametrize("name", ["starved", "item after each kernel", "overlapped"])
def test_the_order_of_events_does_not_matter(name, explain):
    profile = TIMELINES[name].play(Profile())
    in_order = explain(profile)
    random.Random(1).shuffle(profile.events)
    assert explain(profile) == in_order


def test_busy_is_the_union_of_the_streams(explain):
    p = Profile()
    p.kernel("a", 1000)
    p.host(496)
    p.kernel("b", 1000, stream=8)
    p.kernel("a", 200)
    p.copy(MIB, 100, stream=9)
    trace = explain(p)["trace"]
    assert trace["busy_s"] == 0.0015
    assert [(s["stream"], s["busy_s"]) for s in trace["gpus"][0]["streams"]] == [(7, 0.0012), (8, 0.001), (9, 0.0001)]
    assert [(k["name"], k["count"], k["total_s"]) for k in trace["kernels"]] == [("a", 2, 0.0012), ("b", 1, 0.001)]
    assert trace["copies"] == [{"name": "Memcpy HtoD (Pinned -> Device)", "total_s": 0.0001, "count": 1, "bytes": MIB}]


def test_profiler_steps_give_the_step_time_and_the_data_loader_is_named(explain):
    p = Profile()
    for step in range(3):
        with p.range(f"ProfilerStep#{step + 8}"), p.range("train.py(80): main", "python_function"):
            with p.range("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"):
                with p.range("queue.py(154): get", "python_function"):
                    p.host(29_992)
            with p.range("aten::mm", "cpu_op"):
                p.kernel("gemm", 10_000)
            p.sync()
    report = explain(p)
    (hint,) = report["hints"]
    steps = report["trace"]["gpus"][0]["steps"]
    assert (steps["count"], steps["median_s"], steps["source"]) == (3, 0.04, "marks")
    assert (hint["name"], hint["severity"], idle(report, "host")) == (
        "host-bound",
        "warning",
        pytest.approx(0.09, 1e-3),
    )
    assert "75% of the loop" in hint["summary"] and "DataLoader" in hint["summary"] and "num_workers" in hint["advice"]
    assert "queue.py(154): get" in [found["name"] for found in report["trace"]["host_operations"]]


def test_steps_are_found_when_every_kernel_has_one_name(explain):
    p = Profile()
    for _ in range(12):
        for _ in range(30):
            p.kernel("stencil", 100)
        p.sync()
        p.host(4992)
    steps = explain(p)["trace"]["gpus"][0]["steps"]
    assert (steps["count"], steps["median_s"], steps["source"]) == (12, 0.008, "periodicity")


def test_irregular_work_has_no_step_time(explain):
    p, rng = Profile(), random.Random(2)
    for _ in range(200):
        p.kernel("request", 500)
        p.host(rng.expovariate(1 / 5000))
    report = explain(p)
    assert report["trace"]["gpus"][0]["steps"] is None and "waiting for requests" in str(report["hints"])


@pytest.mark.parametrize("marked", [False, True])
def test_a_slow_first_step_is_warm_up(marked, explain):
    p = Profile()
    for step in range(20):
        with p.range(f"step {step}" if marked else f"once {chr(97 + step)}"):
            p.kernel("forward", 3000)
            p.host(2_000_000 if step == 0 else 0)
            p.kernel("backward", 6000)
            p.sync()
    report = explain(p)
    assert names(report) == [] and idle(report, "start-up") > 1.9


def test_a_burst_of_tuning_is_not_taken_for_the_loop(explain):
    p = Profile()
    for _ in range(500):
        p.kernel("autotune", 5, launch_us=20)
    for _ in range(20):
        timelines.starved(p)
    report = explain(p)
    assert names(report) == ["host-bound"] and report["trace"]["gpus"][0]["steps"]["median_s"] == 0.01


def test_the_empty_step_in_which_a_profiler_stops_is_wind_down(explain):
    p = Profile()
    for step in range(3):
        with p.range(f"ProfilerStep#{step}"):
            timelines.well_fed(p)
    with p.range("ProfilerStep#3"):
        p.host(50_000)
    report = explain(p)
    assert names(report) == [] and report["trace"]["gpus"][0]["steps"]["count"] == 3
    assert idle(report, "wind-down") == 0.05


@pytest.mark.parametrize("after", [[20], [12, 30]])
def test_one_or_two_checkpoints_are_no_warning(after, explain):
    p = Profile()
    for step in range(40):
        timelines.well_fed(p)
        p.host(500_000 if step in after else 0)
    report = explain(p)
    assert [(hint["name"], hint["severity"]) for hint in report["hints"]] == [("host-bound", "info")]
    assert report["verdict"]["status"] == "ok" and report["trace"]["gpus"][0]["steps"]["median_s"] == 0.00916


def test_another_threads_allocations_are_not_to_blame(explain):
    p = TIMELINES["starved"].play(Profile())
    p.now, p.thread = 0, 1
    for _ in range(100):
        p.call("cudaHostAlloc", 6000)
    report = explain(p)
    assert names(report) == ["host-bound"] and idle(report, "allocation") == 0


def test_gpus_that_take_turns_do_not_wait_for_the_host(explain):
    p = Profile()
    for _ in range(20):
        for device in (0, 1):
            p.kernel(f"layers_{device}", 5000, device=device)
            p.sync()
    report = explain(p)
    assert names(report) == [] and [gpu["index"] for gpu in report["trace"]["gpus"]] == [0, 1]
    assert idle(report, "queued") == pytest.approx(38 * 0.005, 0.01)


def ranks(*steps):
    return [Timeline(step).play(Profile(rank, pid=77)) for rank, step in enumerate(steps)]


def test_the_rank_that_the_others_wait_for_is_named(explain):
    report = explain(*ranks(*[rank_step(0, 9500 if rank == 2 else 5000) for rank in range(4)]))
    (hint,) = report["hints"]
    assert (hint["name"], hint["gpus"]) == ("slow-rank", [2]) and "rank 2 comes last" in hint["summary"]
    assert idle(report, "slowest-rank") == pytest.approx(3 * 20 * 0.0045, 0.01)


def test_what_holds_the_slowest_rank_back_comes_first(explain):
    report = explain(*ranks(rank_step(0, 5000), rank_step(4500, 5000)))
    assert [(hint["name"], hint["gpus"]) for hint in report["hints"]] == [("host-bound", [1]), ("slow-rank", [1])]


def test_even_ranks_have_no_slowest(explain):
    assert names(explain(*ranks(rank_step(0, 9400), rank_step(0, 9500)))) == []
    assert names(explain(*ranks(rank_step(0, 5000), rank_step(0, 5100)))) == ["collective-wait"]


def test_rules_can_be_ignored_and_their_thresholds_moved(explain):
    p = TIMELINES["starved"].play(Profile())
    for options in (["--ignore=host-bound"], ["--ignore=host-bound:0"], ["--threshold=host-gaps-pct=90"]):
        assert explain(p, options=options)["verdict"]["status"] == "ok"
    assert names(explain(p, options=["--ignore=host-bound:1"])) == ["host-bound"]


def test_every_trace_rule_is_in_the_manual_and_has_a_timeline():
    listed = {rule["name"] for rule in product.report("rules") if rule["command"] == "run --trace"}
    assert listed == {timeline.rule for timeline in TIMELINES.values() if timeline.rule} | {"slow-rank"}


def test_a_trace_without_gpu_work_is_unknown(explain):
    p = Profile()
    with p.range("aten::mm", "cpu_op"):
        p.host(100)
    verdict = explain(p)["verdict"]
    assert verdict["status"] == "unknown" and "ProfilerActivity.CUDA" in verdict["advice"]


def severities(report):
    return [(hint["name"], hint["severity"]) for hint in report["hints"]]


def test_allocation_that_is_over_by_the_later_half_is_no_warning(explain):
    p = Profile()
    for step in range(40):
        p.call("cudaMalloc", 8000 if step < 16 else 0)
        timelines.well_fed(p)
    report = explain(p)
    assert severities(report) == [("allocation-in-loop", "info")] and report["verdict"]["status"] == "ok"
    assert "may be warm-up" in str(report["hints"][0]["evidence"])


def test_a_handful_of_kernels_is_no_loop(explain):
    p = Profile()
    for name in "abcde":
        p.kernel(name, 100)
        p.host(20_000)
    assert severities(explain(p)) == [("host-bound", "info")]


@pytest.mark.parametrize("count", [2, 3])
def test_the_slow_first_of_a_few_steps_is_warm_up(count, explain):
    p = Profile()
    for step in range(count):
        with p.range(f"ProfilerStep#{step}"):
            p.host(500_000 if step == 0 else 0)
            timelines.well_fed(p)
    report = explain(p)
    steps = report["trace"]["gpus"][0]["steps"]
    assert (names(report), steps["count"], steps["median_s"]) == ([], count - 1, 0.00916)


@pytest.mark.parametrize("count", [1, 2, 10])
def test_a_host_that_runs_ahead_does_not_shorten_the_step(count, explain):
    p = Profile()
    for step in range(count):
        with p.range(f"ProfilerStep#{step}"):
            p.kernel("forward", 3000)
            p.kernel("backward", 7000)
            p.host(100)
    p.sync()
    report = explain(p)
    steps = report["trace"]["gpus"][0]["steps"]
    assert (names(report), steps["count"], steps["median_s"]) == ([], count, 0.01)


def test_kernels_that_a_profiler_lost_are_not_idle_time(explain):
    p = Profile()
    for step in range(20):
        with p.range(f"ProfilerStep#{step}"):
            for layer in range(20):
                p.kernel("lost" if layer >= 5 else "kept", 500)
            p.sync()
    p.events = [event for event in p.events if event["name"] != "lost"]
    report = explain(p)
    assert (names(report), report["verdict"]["status"]) == ([], "unknown")
    assert report["trace"]["unknown_s"] == pytest.approx(20 * 15 * 0.0005, 0.01)
    assert "Some launches have no kernel" in report["trace"]["notes"][0]


def test_two_traces_of_one_rank_have_no_slowest(explain):
    profiles = [Timeline(rank_step(0, compute_us)).play(Profile(0)) for compute_us in (5000, 9500)]
    assert names(explain(*profiles)) == ["collective-wait"]


def test_host_work_that_a_synchronization_keeps_from_overlapping_is_said_to_be(explain):
    def step(p):
        p.kernel("forward", 5000)
        p.sync()
        p.host(4000)

    (hint,) = explain(Timeline(step).play(Profile()))["hints"]
    assert hint["name"] == "host-bound" and hint["advice"].startswith("The host and the GPU take turns")


def test_a_host_that_is_slow_between_tiny_kernels_is_told_to_compile(explain):
    def step(p):
        for i in range(30):
            p.kernel(f"pointwise_{i}", 5)
            p.host(300)

    (hint,) = explain(Timeline(step).play(Profile()))["hints"]
    assert hint["name"] == "host-bound" and "torch.compile" in hint["advice"]


@pytest.mark.parametrize("host_waits", [False, True])
def test_a_graph_whose_kernels_a_profiler_missed_is_not_idle_time(host_waits, explain):
    p = Profile()
    for step in range(20):
        with p.range(f"ProfilerStep#{step}"):
            p.kernel("prepare", 50)
            p.graph(1, [("lost", 9000)])
            if not host_waits:
                p.kernel("sample", 50)
            p.sync()
    p.events = [event for event in p.events if event["name"] != "lost"]
    report = explain(p)
    assert (names(report), report["verdict"]["status"]) == ([], "unknown")
    assert report["trace"]["unknown_s"] == pytest.approx(20 * 0.009, 0.01)


def test_a_launch_with_nothing_to_do_does_not_hide_host_work(explain):
    def step(p):
        timelines.starved(p)
        p.call("cudaMemsetAsync")

    assert severities(explain(Timeline(step).play(Profile()))) == [("host-bound", "warning")]


@pytest.mark.parametrize("in_a_step_of_its_own", [False, True])
def test_the_time_in_which_a_profiler_stops_is_wind_down(in_a_step_of_its_own, explain):
    p = Profile()
    for step in range(3 + in_a_step_of_its_own):
        with p.range(f"ProfilerStep#{step}"):
            if step < 3:
                p.kernel("forward", 10_000)
                p.host(100 if in_a_step_of_its_own else 9996)
            if step == 2 + in_a_step_of_its_own:
                p.sync()
                p.host(300_000)
    report = explain(p)
    steps = report["trace"]["gpus"][0]["steps"]
    assert (names(report), steps["count"], steps["median_s"]) == ([], 3, 0.01)
    assert idle(report, "wind-down") == pytest.approx(0.3, 0.001)


def test_compiling_that_outlasts_a_short_loop_is_start_up(explain):
    p = Profile()
    for _ in range(10):
        p.host(800_000)
        for _ in range(500):
            p.kernel("autotune", 200)
        p.sync()
    for _ in range(300):
        timelines.well_fed(p)
    report = explain(p)
    assert names(report) == [] and report["trace"]["gpus"][0]["steps"]["median_s"] == 0.00916


def test_tiny_pageable_copies_have_advice_of_their_own(explain):
    def step(p):
        for i in range(20):
            p.kernel(f"layer_{i}", 50)
            p.copy(8, 2, pageable=True)
            p.sync("cudaStreamSynchronize")
            p.host(60)

    (hint,) = explain(Timeline(step).play(Profile()))["hints"]
    assert hint["name"] == "pageable-copies" and hint["advice"].startswith("The copies are tiny")


def test_the_exchange_between_experts_is_a_collective(explain):
    def step(p):
        p.kernel("expert", 3000)
        p.kernel("void deep_ep::internode::dispatch<false, 8>(int4*)", 7000)

    assert names(explain(Timeline(step).play(Profile()))) == ["collective-wait"]
