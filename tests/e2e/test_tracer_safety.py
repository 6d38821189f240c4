"""Tracing never breaks the job: each mishap leaves its exit status alone, keeps what it can, and is explained."""

import resource
import signal
import subprocess
from pathlib import Path

import pytest

from support import cuda
from support.cuda import Job

MANY = 200_000  # launches: a call and a kernel each
SPOOL = '"$GPUWHY_SPOOL"/*.spool'


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def capture(job, folder=None, prefix=(), **env):
    trace = (folder or job.folder) / "trace.json"
    return cuda.capture(trace, job.command(real_time=False), {**job.env, "CAPTURE_COUNT": "1", **env}, prefix)


def only(job, *args, **env):
    status, (process,) = capture(job, *args, **env)
    assert status == 0
    return process


def launch(p, times, name="work"):
    with p.repeat(times):
        p.kernel(name, 1)


def await_saving(p):
    p.kernel("saved-by-now", 1)
    p.step("shell", text=f"until grep -q saved-by-now {SPOOL}; do sleep 0.05; done")


@pytest.mark.parametrize(
    "ending, status",
    [(("signal", signal.SIGKILL), -9), (("signal", signal.SIGSEGV), -11), (("exit", 3, True), 3)],
    ids=["SIGKILL", "crash", "_exit"],
)
def test_a_job_that_skips_its_exit_handlers_keeps_all_but_its_last_moments(job, ending, status):
    p = job.process()
    p.step("limit", resource.RLIMIT_CORE, 0)
    launch(p, 10)
    await_saving(p)
    p.step(*ending)
    result = capture(job)
    assert (result.status, result.processes[0]["count"], result.processes[0]["finished"]) == (status, 22, False)


def test_a_cut_spool_is_read_up_to_the_cut(job):
    p = job.process()
    launch(p, 10)
    await_saving(p)
    p.step("shell", text=f"truncate -s -1 {SPOOL}")
    p.step("exit", 0, True)
    assert only(job)["count"] == 21


def test_a_forked_child_touches_nothing(job):
    p = job.process()
    with p.range("parent"):
        launch(p, 5)
        p.step("fork")
        launch(p, 5)
    process = only(job)
    assert (process["count"], process["dropped"], process["finished"]) == (21, 0, True)


def test_a_process_that_execs_is_traced_before_and_after(job):
    before, after = job.process(), job.process()
    launch(after, 3)
    await_saving(before)
    before.step("exec", text=job.script(after))
    job.processes.remove(after)
    status, (first, second) = capture(job)
    assert (status, first["pid"], first["count"], second["count"]) == (0, second["pid"], 2, 6)


def test_a_job_may_close_every_descriptor_and_use_their_numbers(job):
    p = job.process()
    await_saving(p)
    p.step("reuse_descriptors", text=job.folder / "own")
    launch(p, MANY)
    assert only(job)["count"] == 2 * MANY + 2
    assert (job.folder / "own").read_bytes() == b""


def test_a_job_that_is_out_of_descriptors_for_a_while_loses_only_what_is_counted(job):
    p = job.process()
    p.step("limit", resource.RLIMIT_NOFILE, 3)
    launch(p, MANY, "first")
    p.step("limit", resource.RLIMIT_NOFILE, 64)
    p.step("shell", text=f"until grep -q first {SPOOL}; do sleep 0.05; done")
    launch(p, 1, "second")
    status, (process,) = cuda.capture(job.folder / "trace.json", job.command(real_time=False), job.env)
    assert status == 0 and process["dropped"] > 0 and process["count"] + process["dropped"] == 2 * MANY + 2
    assert process["events"][-1]["name"] == "second"
    assert process["problem"] == "part of its trace could not be written: Too many open files"


def test_a_limit_on_the_size_of_files_raises_no_signal(job):
    p = job.process()
    p.step("limit", resource.RLIMIT_FSIZE, 1 << 20)
    launch(p, MANY)
    process = only(job)
    assert process["count"] > 0 and process["count"] + process["dropped"] == 2 * MANY
    assert process["problem"] == "part of its trace could not be written: File too large"


def test_no_room_even_for_the_header_is_explained(job):
    p = job.process(gpus=None)
    p.step("limit", resource.RLIMIT_FSIZE, 0)
    p.start_cuda()
    launch(p, 10)
    assert only(job)["problem"].startswith("nothing could be written")


def mounted(folder, options):
    """A prefix that gives the command a file system of its own at folder."""
    folder.mkdir()
    prefix = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o {options} none "$0" && exec "$@"', folder]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        pytest.skip("mounting a file system is not permitted here")
    return prefix


def test_a_disk_that_fills_up_is_explained(job):
    p = job.process()
    launch(p, MANY)
    process = only(job, job.folder / "disk", mounted(job.folder / "disk", "size=2m"))
    assert process["count"] > 0 and process["count"] + process["dropped"] == 2 * MANY
    assert process["problem"] == "part of its trace could not be written: the disk is nearly full"


def test_the_library_goes_elsewhere_when_the_traces_disk_is_noexec(job):
    launch(job.process(), 1)
    (job.folder / "tmp").mkdir()
    disk = job.folder / "disk"
    assert only(job, disk, mounted(disk, "noexec"), TMPDIR=str(job.folder / "tmp"))["count"] == 2
    assert not list((job.folder / "tmp").iterdir())


def test_a_folder_that_is_removed_is_no_harm(job):
    p = job.process()
    p.step("shell", text='until rm -rf "$GPUWHY_SPOOL"; do :; done 2>/dev/null')
    launch(p, MANY)
    assert capture(job) == (0, [])


def test_buffers_are_bounded_and_what_does_not_fit_is_counted(job):
    launch(job.process(), 2 * MANY)
    process = only(job, FAKE_CUPTI_HOARD="1")
    assert process["dropped"] > MANY and process["count"] + process["dropped"] == 4 * MANY


def test_work_that_was_not_timed_is_counted_as_dropped(job):
    job.process().step("kernel", -1, -1, text="unfinished")
    process = only(job)
    assert (process["count"], process["dropped"]) == (0, 1)


def test_a_last_flush_that_hangs_does_not_keep_the_job_from_ending(job):
    await_saving(job.process())
    process = only(job, FAKE_CUPTI_HANG="1")
    assert (process["count"], process["finished"]) == (2, False)


def has_own_cupti_12():
    patterns = ("usr/local/cuda*/**/libcupti.so.12", "opt/cuda/**/libcupti.so.12", "usr/lib/*/libcupti.so.12")
    return any(any(Path("/").glob(pattern)) for pattern in patterns)


@pytest.mark.parametrize(
    "env, words",
    [
        ({"FAKE_CUPTI_SUBSCRIBE": "39"}, "another profiler"),
        ({"FAKE_CUPTI_SUBSCRIBE": "12"}, "another profiler"),
        ({"FAKE_CUPTI_SUBSCRIBE": "35"}, "only administrators"),
        ({"FAKE_CUPTI_ENABLE": "40"}, "virtual GPU"),
        ({"FAKE_CUPTI_ENABLE": "41"}, "confidential computing"),
        ({"FAKE_CUPTI_ENABLE": "42"}, "mining card"),
        ({"FAKE_CUPTI_ENABLE": "999"}, "CUPTI refused"),
        ({"FAKE_CUPTI_VERSION": "14"}, "CUPTI has version 14"),
        ({"FAKE_CUPTI_VERSION": "140000"}, "CUPTI has version 140000"),
        ({"GPUWHY_CUPTI": "/nonexistent/libcupti.so"}, "GPUWHY_CUPTI cannot be loaded: /nonexistent/libcupti.so"),
        ({"GPUWHY_CUPTI": "libm.so.6"}, "lacks cupti"),
        ({"GPUWHY_CUPTI": "", "FAKE_CUDA_DRIVER": "11080"}, "this is CUDA 11"),
        ({"GPUWHY_CUPTI": ""}, "libcupti.so.12 was not found: pip install nvidia-cuda-cupti-cu12"),
    ],
)
def test_a_refusal_is_explained_and_the_job_runs_untraced(job, env, words):
    if "not found" in words and has_own_cupti_12():
        pytest.skip("this machine has CUPTI 12")
    p = job.process()
    with p.range("step"):
        launch(p, 5)
    process = only(job, **env)
    assert process["count"] == 0 and words in process["problem"]
