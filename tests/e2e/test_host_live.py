"""Where the time of real processes goes, under real limits."""

# ctest: run alone

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from support import product
from support.driver import Driver
from support.stage import LOOPBACK, SLEEP, SPIN, TERMINAL, Stage

ID = "0123456789abcdef" * 4
MIB = 2**20


@pytest.fixture
def stage(tmp_path):
    with Stage(tmp_path) as made:
        yield made


@pytest.fixture
def driver(tmp_path):
    if os.readlink("/proc/self/ns/pid") != "pid:[4026531836]":
        pytest.skip("in a PID namespace, gpuwhy believes only processes that have a GPU's device open")
    return Driver(tmp_path)


def watch(driver, *pids, until, attempts=(1.5, 3, 6, 12)):
    """The report's jobs by name, once they satisfy until. Other work on the machine can spoil a reading."""
    for pid in pids:
        driver.gpus[0].add_process(pid)
    for seconds in attempts:
        report = product.report("--for", f"{seconds}s", "--interval", "0.5s", env=driver.env)
        jobs = {job["name"]: job for job in report["jobs"]}
        try:
            if until(jobs):
                return jobs
        except (KeyError, TypeError):  # a job or a reading is not known yet
            pass
    raise AssertionError(jobs)


def test_jobs_that_one_runner_started_are_apart_and_have_their_workers(stage, driver):
    train, serve = stage.start("train.py", workers=3 * SLEEP, rss_mb=20), stage.start("serve.py", threads=5 * SLEEP)
    jobs = watch(driver, train.pid, serve.pid, until=lambda jobs: jobs["serve.py"]["cpu_pct"] == 0)
    assert {member["pid"] for member in jobs["train.py"]["processes"]} == {train.pid, *train.workers()}
    assert jobs["train.py"]["workers"] == 3 and jobs["train.py"]["rss_mb"] >= 20
    assert (jobs["serve.py"]["workers"], jobs["serve.py"]["threads"], jobs["serve.py"]["io_wait_pct"]) == (0, 6, 0)


def test_the_busy_thread_among_thousands_is_named(stage, driver):
    job = stage.start(first_steps=["threads=2000:sleep", "name=decoder", "threads=1:spin", "name=train.py"])
    found = watch(driver, job.pid, until=lambda jobs: jobs["train.py"]["busy_threads"] == 1)["train.py"]
    assert (found["busiest_thread"], found["threads"]) == ("decoder", 2002)


def test_a_quota_on_an_ancestor_is_seen_to_throttle(stage, driver):
    job = stage.start(workers=2 * SPIN, cpu_quota=0.2, cgroup=f"docker/{ID}")
    name = f"docker/{ID[:12]}"
    found = watch(driver, job.pid, until=lambda jobs: jobs[name]["cpu_throttled_pct"] > 50)[name]
    assert found["cpu_quota_cores"] == 0.2 and found["cgroup"] == f"{found['quota_cgroup']}/docker/{ID}"
    assert found["worker_cpu_pct"] < 50 < found["cpu_wait_pct"]


def test_the_workers_affinity_counts_and_their_rival_is_named(stage, driver):
    (cpu,) = stage.cpus(1, spare=1)
    job = stage.start(first_steps=[f"pin={cpu}"], workers=2 * SPIN)
    os.sched_setaffinity(job.pid, os.sched_getaffinity(0))
    rival = stage.start("ffmpeg", threads=3 * SPIN, cpus=[cpu])
    found = watch(driver, job.pid, until=lambda jobs: jobs["train.py"]["rival"] == f"ffmpeg (pid {rival.pid})")
    assert (found["train.py"]["cpus_allowed"], found["train.py"]["cpu_list"]) == (1, str(cpu))
    assert found["train.py"]["cpu_wait_pct"] > 50 and found["train.py"]["cpus_idle"] < 0.5


@pytest.mark.parametrize("where", ["workers", "threads"])
def test_direct_reads_show_as_waiting_for_storage(stage, driver, where):
    job = stage.start(**{where: 2 * stage.direct_reads()})
    found = watch(driver, job.pid, until=lambda jobs: jobs["train.py"]["io_wait_pct"] > 40)
    assert found["train.py"]["read_bytes_per_s"] > 0


def test_a_job_at_its_memory_limit_refaults(stage, driver):
    job = stage.start(main=stage.thrashing(mb=24), memory_limit_mb=12)
    found = watch(driver, job.pid, until=lambda jobs: jobs["train.py"]["refault_bytes_per_s"] > 0)["train.py"]
    assert found["mem_limit_bytes"] == 12 * MIB and found["mem_used_bytes"] > 8 * MIB
    assert found["major_faults_per_s"] > 0


def test_the_jobs_own_shm_and_its_loopback_traffic_are_measured(stage, driver):
    job = stage.start(main=LOOPBACK, shm_mb=16, shm_used_mb=15)
    found = watch(driver, job.pid, until=lambda jobs: jobs["train.py"]["loopback_bytes_per_s"] > MIB)["train.py"]
    assert (found["shm_used_bytes"], found["shm_total_bytes"]) == (15 * MIB, 16 * MIB)


def test_a_wait_for_the_terminal_is_told_from_other_sleep(stage, driver):
    prompt, sleeper = stage.start("pdb.py", main=TERMINAL), stage.start("idle.py")
    jobs = watch(driver, prompt.pid, sleeper.pid, until=lambda jobs: jobs["pdb.py"]["reads_terminal"])
    assert jobs["idle.py"]["reads_terminal"] is False


def test_only_a_gpuless_burner_with_gpu_libraries_becomes_a_job(stage, driver):
    stage.start("llama", main=SPIN, libraries=["libcuda.so.1"])
    stage.start("resting", libraries=["libcuda.so.1"])
    job = stage.start(workers=SPIN, libraries=["libcuda.so.1"])
    jobs = watch(driver, job.pid, until=lambda jobs: jobs["llama"]["gpu_libraries_unused"])
    assert jobs["llama"]["gpus"] == [] and "resting" not in jobs
    assert jobs["train.py"]["gpu_libraries_unused"] is False


def test_orphans_and_stopped_processes_are_marked(stage, driver):
    orphan, daemon, stopped = stage.start(parent="orphan"), stage.start(parent="daemon"), stage.start()
    stopped.signal(signal.SIGSTOP)
    os.waitid(os.P_PID, stopped.pid, os.WSTOPPED)
    for job in (orphan, daemon, stopped):
        driver.gpus[0].add_process(job.pid)
    procs = {proc["pid"]: proc for proc in product.report(env=driver.env)["procs"]}
    assert [procs[job.pid]["orphan"] for job in (orphan, daemon, stopped)] == [True, False, False]
    assert procs[stopped.pid]["state"] == "T"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run gpuwhy as another user")
def test_another_users_job_is_measured_but_for_its_io(stage, driver):
    driver.gpus[0].add_process(stage.start(workers=SLEEP).pid)
    # The capability only lets it reach the build and the driver's files. It gives no right over another process.
    drop = "setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=+dac_override --ambient-caps=+dac_override"
    command = [*drop.split(), product.GPUWHY, "--json"]
    result = subprocess.run(command, env=product.environment(driver.env), capture_output=True)
    if not result.stdout and result.stderr.startswith(b"setpriv"):
        pytest.skip(result.stderr.decode())
    report = json.loads(result.stdout)
    assert (report["procs"][0]["user"], report["procs"][0]["io_read_bytes"]) == ("root", None)
    assert report["jobs"][0]["workers"] == 1
    assert [source["state"] for source in report["sources"] if source["name"] == "host"] == ["partial"]


def test_an_exec_and_a_late_worker_are_noticed(driver):
    after = "import os, sys; os.fork(); sys.stdin.read()"
    before = f"import os, sys; sys.stdin.buffer.raw.read(1); os.execv(sys.executable, ['renamed', '-c', {after!r}])"
    with subprocess.Popen([sys.executable, "-c", before], stdin=subprocess.PIPE, bufsize=0) as process:
        trigger = threading.Timer(0.5, process.stdin.write, [b"\n"])
        trigger.start()
        jobs = watch(driver, process.pid, until=lambda jobs: jobs["renamed"]["workers"] == 1, attempts=(2, 6))
        trigger.join()
    assert jobs["renamed"]["pid"] == process.pid


@contextlib.contextmanager
def shell_loop(body):
    """A job that runs a short program again and again."""
    with subprocess.Popen(["sh", "-c", f"while :; do {body}; done"], start_new_session=True) as process:
        try:
            yield process.pid
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def test_short_programs_one_after_another_are_a_busy_worker(driver):
    with shell_loop("head -c 20M /dev/zero | md5sum >/dev/null") as pid:
        jobs = watch(driver, pid, until=lambda jobs: jobs["sh"]["busy_workers"] >= 1 or jobs["sh"]["cpu_wait_pct"] > 30)
    assert jobs["sh"]["worker_cpu_pct"] > 0


def test_the_storage_waits_of_short_programs_are_seen(stage, driver):
    stage.direct_reads()
    with shell_loop(f"dd if={stage.folder}/dataset of=/dev/null bs=4k count=2000 iflag=direct status=none") as pid:
        jobs = watch(driver, pid, until=lambda jobs: jobs["sh"]["io_wait_pct"] > 20, attempts=(1.5,) * 12)
    assert jobs["sh"]["read_bytes_per_s"] > 0


def test_a_pool_that_compiles_kernels_is_no_loader(driver):
    with shell_loop(f"{sys.executable} -c 'while True: pass' compile_worker") as pid:
        jobs = watch(driver, pid, until=lambda jobs: jobs["sh"]["worker_cpu_pct"] > 5)
    assert jobs["sh"]["workers"] == jobs["sh"]["busy_workers"] == 0


def test_a_workers_lifetime_of_writes_is_not_counted_again_when_it_ends(tmp_path, driver):
    worker = "import time; open('out', 'wb').write(bytes(2**24)); print(flush=True); time.sleep(2.5)"
    command = ["sh", "-c", '"$@"; read line', "sh", sys.executable, "-c", worker]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        driver.gpus[0].add_process(process.pid)
        (job,) = product.report("--for", "3s", "--interval", "1.5s", env=driver.env)["jobs"]
    assert (job["write_bytes_per_s"] or 0) < MIB
