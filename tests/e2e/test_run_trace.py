"""`run --trace` through the scripted CUDA driver and CUPTI."""

import gzip
import json
import resource
import shlex
import subprocess
import sys
from collections import defaultdict

import pytest

from support import cuda, product, timelines
from support.driver import Driver
from support.timelines import TIMELINES, Timeline, rank_step


@pytest.fixture
def job(tmp_path):
    return cuda.Job(tmp_path)


class Traced:
    def __init__(self, job, name="trace.json", env=None, real_time=False):
        self.path, summary = job.folder / name, job.folder / "summary.json"
        words = ["--trace", self.path, "--summary", summary, "--", *job.command(real_time)]
        self.result = product.run("run", *words, env={**job.env, **(env or {})})
        self.summary = json.loads(summary.read_text())
        self.trace = self.summary["trace"]

    def events(self, **wanted):
        text = gzip.decompress(self.path.read_bytes()) if self.path.suffix == ".gz" else self.path.read_bytes()
        return [event for event in json.loads(text)["traceEvents"] if wanted.items() <= event.items()]

    def assert_reads_back(self):
        again = product.report("explain", self.path)
        assert again["trace"] == self.trace
        assert again["hints"] == self.summary["hints"]


@pytest.mark.parametrize("name", TIMELINES)
def test_each_fault_is_named_and_its_healthy_look_alike_is_not(name, job):
    timeline = TIMELINES[name]
    timeline.play(job.process())
    traced = Traced(job)
    timelines.check(traced.summary, timeline)
    assert traced.result.returncode == 0
    assert traced.summary["verdict"]["status"] == ("warning" if timeline.rule else "ok")
    assert traced.summary["verdict"]["headline"] in traced.result.stderr
    traced.assert_reads_back()


@pytest.mark.parametrize("major", cuda.MAJORS)
def test_steps_come_from_nvtx_and_the_file_may_be_compressed(major, tmp_path):
    job = cuda.Job(tmp_path, major)
    p = job.process()
    with p.repeat(30), p.range("train"):
        timelines.starved(p)
    traced = Traced(job, "trace.json.gz")
    steps = traced.trace["gpus"][0]["steps"]
    assert (steps["count"], steps["median_s"], steps["mark"]) == (30, 0.01, "train")
    assert "mostly in load" in traced.summary["hints"][0]["summary"]
    assert len(traced.events(cat="kernel")) == 30
    traced.assert_reads_back()


def test_the_slowest_rank_is_found_among_the_jobs_processes(job):
    for rank in range(3):
        Timeline(rank_step(0, 9500 if rank == 1 else 5000)).play(job.process(rank, [cuda.FIRST_UUID[:-1] + str(rank)]))
    traced = Traced(job)
    assert [(hint["name"], hint["gpus"]) for hint in traced.summary["hints"]] == [("slow-rank", [1])]
    traced.assert_reads_back()


def assert_nested(slices):
    rows = defaultdict(list)
    for event in sorted(slices, key=lambda event: (event["ts"], -event["dur"])):
        start = round(1000 * event["ts"])
        end, row = start + round(1000 * event["dur"]), rows[event["pid"], event["tid"]]
        while row and row[-1] <= start:
            row.pop()
        assert not row or end <= row[-1], event
        row.append(end)


def test_the_file_has_nested_slices_arrows_readings_and_hints_on_one_clock(job, tmp_path):
    p = job.process()
    for _ in range(100):
        timelines.starved(p)
    p.graph(1, [("left", 100)])
    p.free[0, 7] -= 50  # a graph's branches run side by side
    p.kernel("right", 100, launch=None, graph=1)
    traced = Traced(job, env=Driver(tmp_path / "nvml", count=1).env, real_time=True)
    slices = traced.events(ph="X")
    assert_nested(slices)

    starts = {(event["pid"], event["tid"], event["ts"]): event for event in slices if "correlation" in event["args"]}
    arrows = defaultdict(dict)
    for event in traced.events(cat="ac2g"):
        arrows[event["id"]][event["ph"]] = starts[event["pid"], event["tid"], event["ts"]]
    assert len(arrows) == 101
    for ends in arrows.values():
        assert (ends["s"]["cat"], ends["f"]["cat"]) == ("cuda_runtime", "kernel")
        assert ends["s"]["args"]["correlation"] == ends["f"]["args"]["correlation"]

    kernels, (hint,) = traced.events(cat="kernel"), traced.events(cat="hint", name="host-bound")
    assert kernels[0]["args"]["grid"] == [1024, 1, 1] and len(traced.events(name="load")) == 100
    assert hint["ts"] == pytest.approx(kernels[0]["ts"], abs=10_000) and hint["dur"] == pytest.approx(1e6, rel=0.02)
    for name in ("GPU 0 power", "GPU 0 clock"):
        times = [event["ts"] for event in traced.events(ph="C", name=name)]
        assert times and 0 <= min(times) <= max(times) <= (traced.summary["run"]["wall_s"] + 2) * 1e6
    assert traced.trace["gpus"][0]["streams"] == [{"stream": 7, "count": 102, "busy_s": 0.20015}]


def test_slices_that_touch_do_not_overlap_as_perfetto_reads_them(job):
    p = job.process()
    for i in range(500):
        p.kernel("forward", 16 + i / 1000)
    traced = Traced(job)
    slices = [(int(event["ts"] * 1000), int(event["dur"] * 1000)) for event in traced.events(cat="kernel")]
    assert [start + length for start, length in slices[:-1]] == [start for start, _ in slices[1:]]
    assert len(slices) == 500 and traced.events(tid=0) == []
    traced.assert_reads_back()


def test_what_the_host_ran_in_the_gaps_is_named(job):
    p = job.process()
    with p.repeat(150):
        timelines.starved(p)
    traced = Traced(job, real_time=True)
    top = traced.trace["host_functions"][0]["name"]
    (hint,) = traced.summary["hints"]
    assert "sleep" in top and top in hint["summary"] and any(top in fact["msg"] for fact in hint["evidence"])
    traced.assert_reads_back()


def test_dropped_records_are_said_aloud_and_are_not_idle_time(job):
    p = job.process()
    for step in range(60):
        timelines.well_fed(p)
        if step % 20 == 10:
            p.host(100_000)
            for _ in range(70):
                p.step("kernel", -1, -1, text="never timed")
    traced = Traced(job)
    assert traced.trace["dropped"] == 210 and "210 records were dropped" in traced.result.stderr
    assert traced.trace["unknown_s"] == pytest.approx(0.3, 0.01) and traced.summary["hints"] == []
    assert traced.trace["idle_by_cause"]["host"]["idle_s"] == 0
    traced.assert_reads_back()


def starved_job(folder, host_us=7992):
    """It works for 2 ms in each of 100 steps, after 0.3 s without the GPU."""
    job = cuda.Job(folder)
    p = job.process()
    p.host(300_000)
    with p.repeat(100):
        p.kernel("forward", 2000)
        p.sync()
        p.host(host_us)
    return job


def idle_causes(run):
    return {cause["name"]: cause["idle_gpu_s"] for cause in run["idle_by_cause"]}


@pytest.mark.parametrize("with_driver", [False, True])
def test_the_jobs_busy_and_idle_time_come_from_the_trace(with_driver, tmp_path):
    driver = Driver(tmp_path / "nvml", count=1)
    driver.gpus[0].busy(90)
    traced = Traced(starved_job(tmp_path), env=driver.env if with_driver else {}, real_time=True)
    run, causes = traced.summary["run"], idle_causes(traced.summary["run"])
    assert run["times_from_trace"] and (run["gpus"], run["busy_gpu_s"], run["unknown_gpu_s"]) == ([0], 0.2, 0)
    assert run["idle_gpu_s"] == pytest.approx(run["wall_s"] - 0.2, abs=0.002)
    assert sum(causes.values()) == pytest.approx(run["idle_gpu_s"], abs=0.005)
    assert causes["host"] == pytest.approx(0.79, abs=0.01) and causes["start-up"] >= 0.3
    assert traced.summary["story"]["busy_gpu_s"] == 0.2
    for text in traced.result.stderr, product.run("explain", tmp_path / "summary.json").stdout:
        assert "on GPU 0, by the trace" in text


def test_processes_that_share_a_gpu_fill_each_others_gaps(job):
    for offset_us in 0, 5000:
        p = job.process()
        p.host(offset_us)
        with p.repeat(100):
            timelines.starved(p)
    run = Traced(job, real_time=True).summary["run"]
    assert run["busy_gpu_s"] == 0.4 and run["idle_gpu_s"] == pytest.approx(run["wall_s"] - 0.4, abs=0.002)


def run_in_shell(job, script, *options, env=None):
    """The script finds the job's command in "$@"."""
    words = ["--trace", job.folder / "out" / "trace.json", *options, "--", "sh", "-c", script, "sh", *job.command()]
    (job.folder / "out").mkdir()
    return json.loads(product.run("run", "--json", *words, env={**job.env, **(env or {})}).stderr.splitlines()[-1])


def test_the_time_after_the_last_record_of_a_killed_process_is_unknown(job):
    p = job.process()
    with p.repeat(20):
        timelines.starved(p)
    p.host(60e6)
    run = run_in_shell(job, 'timeout -s KILL 1.5 "$@"; sleep 0.5')["run"]
    assert run["times_from_trace"] and run["unknown_gpu_s"] >= 1 and "wind-down" not in idle_causes(run)


def test_a_gpu_that_the_job_holds_without_work_is_not_forgotten(tmp_path):
    job, driver = starved_job(tmp_path), Driver(tmp_path / "nvml", count=2)
    words = ["run", "--json", "--trace", tmp_path / "trace.json", "sh", "-c", 'echo $$; read line; exec "$@"', "sh"]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    env = product.environment({**job.env, **driver.env})
    with subprocess.Popen([product.GPUWHY, *words, *job.command()], env=env, **pipes) as keeper:
        pid = int(keeper.stdout.readline())
        for gpu in driver.gpus:
            gpu.add_process(pid, vram_mb=1024)
        run = json.loads(keeper.communicate("\n", timeout=60)[1])["run"]
    assert run["gpus"] == [0, 1] and not run["times_from_trace"] and "the driver's" in run["notes"][0]


def test_a_job_that_clears_the_traces_folder_is_told_what_became_of_it(tmp_path):
    out = shlex.quote(str(tmp_path / "out"))
    summary = run_in_shell(starved_job(tmp_path), f'rm -r {out}; mkdir {out}; "$@"')
    assert "was removed during the run" in summary["trace"]["notes"][0] and summary["run"]["busy_gpu_s"] is None


def test_the_page_holds_the_traces_tables(tmp_path):
    run_in_shell(starved_job(tmp_path), '"$@"', "--html", tmp_path / "page.html")
    tables = (tmp_path / "page.html").read_text().partition("</pre>")[2].partition("</main>")[0]
    assert "Top kernels" in tables and "forward" in tables


def test_compare_takes_the_summaries_of_traced_runs(tmp_path):
    for name, host_us in ("a", 7992), ("b", 92):
        Traced(starved_job(tmp_path / name, host_us), real_time=True)
    a, b, plain = tmp_path / "a/summary.json", tmp_path / "b/summary.json", tmp_path / "plain.json"
    compared = product.report("explain", "--compare", a, b)
    figures = {figure["name"]: (figure["a"], figure["b"]) for figure in compared["figures"]}
    assert figures["step_ms"] == (10, 2.1) and figures["busy_gpu_s"] == (0.2, 0.2)
    assert compared["headline"].startswith("B's steps took 79% less time") and compared["notes"] == []
    assert compared["hints_gone"] == ["host-bound"]
    for causes in compared["idle_by_cause"], compared["gaps_by_cause"]:
        assert {cause["name"]: cause["change"] for cause in causes}["host"] == pytest.approx(-0.79, abs=0.01)
    assert product.run("explain", "--compare", a, b).stdout.count("by cause") == 1

    product.run("run", "--summary", plain, "--demo=healthy", "sleep", "1")
    mixed = product.report("explain", "--compare", a, plain)
    assert mixed["idle_by_cause"] == [] and "Only one of the two was traced" in mixed["notes"][-1]
    assert mixed["hints_gone"] == []

    product.run("run", "--summary", plain, "--trace", tmp_path / "empty.json", "true")
    assert {gap["b"] for gap in product.report("explain", "--compare", a, plain)["gaps_by_cause"]} == {None}


def test_a_job_without_cuda_is_told_so(tmp_path):
    result = product.run("run", "--trace", tmp_path / "trace.json", "--", "sh", "-c", "exit 7")
    assert result.returncode == 7 and "No process of the job started CUDA" in result.stderr
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [path.name for path in tmp_path.iterdir()] == ["trace.json"]


def test_a_missing_cupti_is_explained_once(job):
    for rank in range(3):
        timelines.well_fed(job.process(rank))
    traced = Traced(job, env={"GPUWHY_CUPTI": "/nonexistent/libcupti.so"})
    (note,) = traced.trace["notes"]
    assert traced.result.returncode == 0 and "and 2 more" in note and "CUPTI" in note


@pytest.mark.parametrize("target", ["/dev/full", "missing/trace.json", "notes.txt", "."])
def test_a_trace_that_cannot_be_written_leaves_the_exit_status_alone(target, job):
    TIMELINES["starved"].play(job.process())
    (job.folder / "notes.txt").write_text("mine")
    command = ["sh", "-c", '"$@"; exit 5', "sh", *job.command(real_time=False)]
    result = product.run("run", "--trace", job.folder / target, "--", *command, env=job.env)
    assert result.returncode == 5 and "gpuwhy: " in result.stderr and "Open the trace" not in result.stderr
    assert (job.folder / "notes.txt").read_text() == "mine"


def test_a_trace_that_outgrows_the_limit_on_files_is_still_analysed(job):
    p = job.process()
    with p.repeat(300):
        timelines.tiny_kernels(p)
    command = [product.GPUWHY, "run", "--trace", job.folder / "trace.json", "--", *job.command(real_time=False)]
    limit = f"import os, resource, sys; resource.setrlimit({resource.RLIMIT_FSIZE}, (4 << 20,) * 2); "
    words = [sys.executable, "-c", limit + "os.execv(sys.argv[1], sys.argv[1:])", *command]
    result = subprocess.run(words, env=product.environment(job.env), capture_output=True, text=True, timeout=120)
    assert result.returncode == 0 and "File too large" in result.stderr and "launch-bound" in result.stderr
    assert (job.folder / "trace.json").stat().st_size == 0
