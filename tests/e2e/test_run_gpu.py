"""What `gpuwhy run` charges to a job, and what `explain` makes of its files."""

# ctest: run alone

import gzip
import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from support import product
from support.driver import HW_THERMAL, Driver, Grows
from support.drmtree import radeon
from support.kineto import Profile
from support.proctree import Tree
from support.timelines import TIMELINES

# Says its pid, and lasts as long as its input.
JOB = "echo $$; read line; exit 0"
DAEMON = f"exec 3<&0; (setsid sh -c '{JOB}' <&3 &) | cat"


class Job:
    def __init__(self, keeper, path):
        self.keeper, self.path = keeper, path
        self.pid = int(keeper.stdout.readline())

    def finish(self):
        self.text = self.keeper.communicate(timeout=60)[1]
        assert self.keeper.returncode == 0
        self.summary = json.loads(self.path.read_text())
        self.run = self.summary["run"]
        self.causes = {cause["name"]: cause["idle_gpu_s"] for cause in self.run["idle_by_cause"]}


@contextmanager
def running(path, env, *options, script=JOB):
    command = [product.GPUWHY, "run", "--interval=200ms", "--summary", path, *options, "--", "sh", "-c", script]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    with subprocess.Popen(command, env=product.environment(env), start_new_session=True, **pipes) as keeper:
        job = Job(keeper, path)
        yield job
        job.finish()


@pytest.fixture
def driver(tmp_path):
    return Driver(tmp_path, count=2)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "summary.json"


@pytest.fixture
def stranger():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        yield process.pid


def overheat(gpu):
    gpu.set(temp_c=92, clock_mhz=600, throttle_reasons=HW_THERMAL, violation_thermal_ns=Grows(9e8))


@pytest.mark.parametrize("script", [JOB, DAEMON])
def test_figures_are_this_jobs_alone(driver, path, stranger, script):
    overheat(driver.gpus[0].busy().add_process(stranger, vram_mb=70000))
    with running(path, driver.env, script=script) as job:
        driver.gpus[1].busy(80, power_w=500).add_process(job.pid, vram_mb=9000)
        time.sleep(3)
        driver.gpus[1].add_process(job.pid, vram_mb=2000)
        time.sleep(3)
    run = job.run
    assert (run["gpus"], run["shared_gpus"], run["peak_vram_mb"], run["gpus_presumed"]) == ([1], [], 9000, False)
    assert run["busy_gpu_s"] + run["idle_gpu_s"] + run["unknown_gpu_s"] == pytest.approx(run["wall_s"], abs=0.1)
    assert run["busy_pct"] == pytest.approx(75, abs=12) and run["energy_j"] == pytest.approx(
        500 * run["wall_s"], rel=0.2
    )
    assert sum(job.causes.values()) == pytest.approx(run["idle_gpu_s"], abs=0.01)
    assert job.summary["verdict"]["status"] == "ok" and product.alarms(job.summary) == []
    assert all(words in job.text for words in ("wall time", "GPU busy", "GPU idle", "8.8 GiB", " Wh", "by cause"))


def test_a_job_without_a_gpu_is_not_charged_for_its_neighbour(driver, path, stranger):
    driver.gpus[0].busy().add_process(stranger)
    with running(path, driver.env) as job:
        time.sleep(2.5)
    assert job.run["gpus"] == [] and job.run["busy_gpu_s"] is None and job.run["energy_j"] is None
    assert "not seen on any GPU" in job.text and "GPU 0 was used by" in job.text


def test_a_shared_gpu_is_split_by_the_drivers_figures(driver, path, stranger):
    with running(path, driver.env) as job:
        driver.gpus[0].busy().add_process(stranger, util_pct=75).add_process(job.pid, vram_mb=500, util_pct=25)
        time.sleep(6)
    assert job.run["shared_gpus"] == [0] and job.run["peak_vram_mb"] == 500
    assert job.run["busy_pct"] == pytest.approx(25, abs=12)
    assert max(job.causes, key=job.causes.get) == "other-jobs" and "shared with another job" in job.text


def test_a_shared_gpu_that_cannot_be_split_is_said_to_be(tmp_path, path, stranger):
    driver = Driver(tmp_path, without_symbols=["nvmlDeviceGetProcess*Utilization*"])
    with running(path, driver.env) as job:
        driver.gpus[0].busy().add_process(stranger).add_process(job.pid)
        time.sleep(3)
    assert "does not tell their work apart" in " ".join(job.run["notes"])


def test_start_up_suspension_and_release_are_no_faults(driver, path):
    gpu = driver.gpus[0]
    with running(path, driver.env) as job:
        time.sleep(1)
        gpu.add_process(job.pid, vram_mb=30000).set(vram_used_mb=30000)
        time.sleep(7)
        gpu.busy()
        time.sleep(2)
        os.killpg(job.keeper.pid, signal.SIGSTOP)
        gpu.idle()
        time.sleep(2)
        gpu.remove_process(job.pid)
        os.killpg(job.keeper.pid, signal.SIGCONT)
        time.sleep(3)
    assert job.causes["start-up"] == pytest.approx(8, abs=2) and job.causes["suspended"] == pytest.approx(2, abs=1)
    assert job.causes["gpu-released"] > 0.5
    assert job.summary["verdict"]["status"] == "ok" and product.alarms(job.summary) == []


def test_a_job_that_one_thread_holds_back_gets_that_cause(driver, path):
    burner = product.BUILD / "tests/run_workload/burner"
    with running(path, driver.env, script=f"{burner} nested 600 & echo $!; read line; kill $!") as job:
        # More memory would look like a model that is loading, if the first reading came before it.
        driver.gpus[0].busy(20, vram_used_mb=300).add_process(job.pid, vram_mb=300)
        time.sleep(12)
    hints = {hint["name"]: hint for hint in job.summary["hints"]}
    cause = job.run["idle_by_cause"][0]
    # On a loaded machine the thread waits for a CPU, which is another rule's finding.
    assert hints[cause["name"]]["pids"] == [job.pid] and cause["idle_gpu_s"] > job.run["idle_gpu_s"] / 2


def test_a_gpu_that_stops_answering_is_unknown_and_not_idle(driver, path):
    with running(path, driver.env) as job:
        driver.gpus[0].busy().add_process(job.pid)
        time.sleep(3)
        driver.gpus[0].hang()
        time.sleep(5)
    assert job.run["unknown_gpu_s"] > 3 and job.run["busy_pct"] > 60
    assert product.alarms(job.summary) == ["gpu-lost"]


def test_a_driver_that_lists_no_processes_gives_a_guess_that_is_called_one(driver, path):
    with running(path, driver.env) as job:
        driver.gpus[1].busy(90, vram_used_mb=4000)
        time.sleep(3)
    assert (job.run["gpus"], job.run["gpus_presumed"], job.run["peak_vram_mb"]) == ([1], True, 4000)
    assert "may include other jobs" in job.run["notes"][0]


def test_work_whose_owner_is_listed_late_is_not_taken_for_the_jobs(driver, path, stranger):
    with running(path, driver.env) as job:
        driver.gpus[0].busy()
        time.sleep(1.5)
        driver.gpus[0].add_process(stranger)
        time.sleep(3)
    assert job.run["gpus"] == [] and job.run["peak_vram_mb"] is None


def test_an_amd_card(tmp_path, path):
    tree = Tree(tmp_path / "root")
    theirs, ours = radeon(tree, bus=3), radeon(tree, bus=9)
    theirs.set(gpu_busy_percent=100).client(tree.process(200, "llama-server").pid, "drm-memory-vram:\t8192 MiB")
    with running(path, {}, "--sysroot", tree.root) as job:
        ours.client(tree.process(job.pid, "python train.py").pid, "drm-memory-vram:\t2048 MiB")
        ours.set(gpu_busy_percent=90).hwmon(power1_average=200_000_000)
        time.sleep(6)
    assert (job.run["gpus"], job.run["gpus_presumed"], job.run["peak_vram_mb"]) == ([1], False, 2048)
    assert job.run["busy_pct"] == pytest.approx(85, abs=12) and job.run["energy_j"] == pytest.approx(1200, rel=0.3)


def test_a_job_shorter_than_a_tick_has_unknown_figures(driver, path):
    result = product.run("run", "--summary", path, "true", env=driver.env)
    summary = json.loads(path.read_text())
    assert result.returncode == 0 and summary["verdict"]["status"] == "unknown" and summary["run"]["busy_pct"] is None


def test_idle_time_goes_to_the_rule_that_explains_it(path):
    result = product.run("run", "--demo=cpu-quota-throttled", "--summary", path, "sleep", "1.5")
    summary = json.loads(path.read_text())
    cause = summary["run"]["idle_by_cause"][0]
    assert cause["name"] == "cpu-quota-throttled" and cause["advice"] == summary["hints"][0]["advice"]
    assert result.returncode == 0 and "DEMO" in result.stderr and "Do: " in result.stderr


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A slow run on a hot GPU, and a quick one."""
    folder = tmp_path_factory.mktemp("runs")
    jobs = []
    for name, seconds, percent in ("a", 7, 50), ("b", 3, 100):
        driver = Driver(folder / name)
        files = ["--record", folder / f"{name}.zst", "--html", folder / f"{name}.html"]
        with running(folder / f"{name}.json", driver.env, *files) as job:
            driver.gpus[0].busy(percent).add_process(job.pid, vram_mb=1024 * seconds)
            if name == "a":
                overheat(driver.gpus[0])
            time.sleep(seconds)
        jobs.append(job)
    return jobs


def test_explain_gives_back_what_run_said(runs):
    hot = runs[0]
    result = product.run("explain", hot.path)
    assert result.returncode == ["ok", "warning", "critical"].index(hot.summary["verdict"]["status"]) > 0
    assert [line for line in result.stdout.splitlines()[3:] if "s " not in line] == [
        line for line in hot.text.splitlines()[4:] if "s " not in line
    ]
    assert product.report("explain", hot.path) == hot.summary
    assert "confirmed-throttle" in product.alarms(product.report("explain", hot.path.with_suffix(".zst")))
    assert "confirmed-throttle" in hot.path.with_suffix(".html").read_text()


@pytest.mark.parametrize("form", [bytes, gzip.compress, lambda text: json.dumps(json.loads(text), indent=2).encode()])
def test_a_summary_may_come_through_a_pipe(runs, form):
    hot, quick = runs

    def piped(*words):
        command, text = [product.GPUWHY, "explain", "--json", *words], form(hot.path.read_bytes())
        return json.loads(subprocess.run(command, input=text, env=product.environment(), capture_output=True).stdout)

    assert piped("-") == hot.summary
    by_name = product.report("explain", "--compare", hot.path, quick.path)
    assert piped("--compare", "-", quick.path)["figures"] == by_name["figures"]


def test_two_summaries_in_one_file_are_not_taken_for_the_first(runs, path):
    path.write_text(runs[0].path.read_text() + runs[1].path.read_text())
    assert product.report("explain", path)["story"]["samples"] == 2


@pytest.mark.parametrize("suffixes", [(".json", ".json"), (".zst", ".zst"), (".json", ".zst")])
def test_compare_says_what_changed(runs, suffixes):
    files = [job.path.with_suffix(suffix) for job, suffix in zip(runs, suffixes)]
    compared = product.report("explain", "--compare", *files)
    figures = {figure["name"]: figure for figure in compared["figures"]}
    assert figures["wall_s"]["change"] == pytest.approx(-4, abs=1.5) and figures["busy_pct"]["change"] > 20
    assert (figures["peak_vram_mb"]["a"], figures["peak_vram_mb"]["b"]) == (7168, 3072)
    assert "confirmed-throttle" in compared["hints_gone"] and compared["hints_new"] == []
    assert compared["idle_by_cause"][0]["name"] == "confirmed-throttle" and compared["idle_by_cause"][0]["b"] == 0
    assert ("less time" in compared["headline"]) == (suffixes == (".json", ".json"))
    text = product.run("explain", "--compare", *files)
    assert text.returncode == 0 and "Gone in B" in text.stdout and "-4.0 GiB (-57%)" in text.stdout


def test_compare_gives_the_step_time_and_the_gaps_of_traces(tmp_path):
    files = [TIMELINES[name].play(Profile()).write(tmp_path / name) for name in ("pageable", "unoverlapped")]
    compared = product.report("explain", "--compare", *files)
    (step,) = [figure for figure in compared["figures"] if figure["name"] == "step_ms"]
    gaps = {gap["name"]: gap for gap in compared["gaps_by_cause"]}
    assert (step["a"], step["b"]) == pytest.approx((10, 7), abs=0.01)
    assert gaps["pageable-copy"]["change_pct"] == -100 and gaps["unoverlapped-copy"]["a"] == 0
    assert (compared["hints_gone"], compared["hints_new"]) == (["pageable-copies"], ["unoverlapped-copies"])
    assert compared["headline"].startswith("B's steps took 30% less time")


def test_compare_keeps_unknown_unknown(runs, path):
    product.run("run", "--summary", path, "false")
    compared = product.report("explain", "--compare", runs[0].path, path)
    assert all(
        item["b"] is None and item["change"] is None for item in compared["figures"][1:] + compared["idle_by_cause"]
    )
    assert "failed" in compared["notes"][0] and compared["hints_gone"] == []


def test_compare_refuses_what_it_cannot_compare(runs, path):
    path.write_text("nonsense\n")
    for files, words in (
        ([runs[0].path], "two files"),
        ([runs[0].path, path], path.name),
        (["/nowhere", path], "/nowhere"),
    ):
        result = product.run("explain", "--compare", *files)
        assert (result.returncode, result.stdout) == (3, "") and words in result.stderr
