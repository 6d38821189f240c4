"""What a trace session makes of scripted CUDA jobs, and how it finds CUPTI."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support import cuda, product
from support.cuda import Job

OTHER_UUID = "GPU-0123abcd-4567-89ef-0123-456789abcdef"


def capture(job, prefix=(), **env):
    return cuda.capture(job.folder / "trace.json", job.command(real_time=False), {**job.env, **env}, prefix)


def only(job, **env):
    status, (process,) = capture(job, **env)
    assert status == 0
    return process


def timeline(process, *keys):
    """Each event's start and end in microseconds from the first, and those keys."""
    origin = min(event["start"] for event in process["events"])
    rows = [
        ((e["start"] - origin) / 1000, (e["end"] - origin) / 1000, *(e[k] for k in keys)) for e in process["events"]
    ]
    return sorted(rows)


def of_kind(process, kind, *keys):
    return [tuple(event[key] for key in keys) for event in process["events"] if event["kind"] == kind]


@pytest.mark.parametrize("major", cuda.MAJORS)
def test_every_kind_of_event_arrives_with_its_times_and_its_call(tmp_path, major):
    job = Job(tmp_path, major)
    p = job.process(gpus=[cuda.FIRST_UUID, OTHER_UUID])
    with p.range("step"):
        p.host(1)
        p.copy(1 << 33, 100, pageable=True)
        p.kernel("_Z4gemmPf", 50, device=1, stream=13, grid=(2, 3, 4), block=(5, 6, 7), launch="cuLaunchKernel")
        p.memset(4096, 2)
        p.sync()
    p.graph(9, [("first", 10), ("second", 20)])
    process = only(job)

    assert timeline(process, "kind", "name", "correlation") == [
        (0, 163, "range", "step", 0),
        (1, 105, "call", "cudaMemcpy", 1),
        (5, 105, "copy", "Memcpy", 1),
        (105, 109, "call", "cuLaunchKernel", 2),
        (109, 113, "call", "cudaMemsetAsync", 3),
        (109, 159, "kernel", "_Z4gemmPf", 2),
        (113, 115, "memset", "Memset", 3),
        (113, 163, "call", "cudaDeviceSynchronize", 4),
        (113, 163, "sync", "Synchronize", 4),
        (163, 167, "call", "cudaGraphLaunch", 5),
        (167, 177, "kernel", "first", 5),
        (177, 197, "kernel", "second", 5),
    ]
    assert of_kind(process, "kernel", "device", "stream", "graph", "grid", "block") == [
        (1, 13, 0, [2, 3, 4], [5, 6, 7]),
        *2 * [(0, 7, 9, [1024, 1, 1], [256, 1, 1])],
    ]
    assert of_kind(process, "copy", "bytes") + of_kind(process, "memset", "bytes") == [(1 << 33,), (4096,)]
    for kind in ("call", "sync", "range"):
        assert set(of_kind(process, kind, "pid", "tid", "device")) == {(process["pid"], process["pid"], -1)}
    facts = [process[key] for key in ("name", "rank", "uuids", "dropped", "finished", "problem")]
    assert facts == ["job", -1, [cuda.FIRST_UUID, OTHER_UUID], 0, True, ""]
    assert not list(tmp_path.glob(".gpuwhy*"))


@pytest.mark.parametrize("major", cuda.MAJORS)
def test_a_copy_tells_its_way_and_whether_it_is_pageable(tmp_path, major):
    job = Job(tmp_path, major)
    p = job.process()
    copies = [(way, False) for way in cuda.WAYS] + [("to_device", True), ("to_host", True)]
    for way, pageable in copies:
        p.copy(64, 1, way, pageable=pageable)
    assert of_kind(only(job), "copy", "way", "pageable", "correlation") == [(*c, n) for n, c in enumerate(copies, 1)]


def test_only_a_wait_of_the_host_is_a_synchronization(tmp_path):
    job = Job(tmp_path)
    p = job.process()
    p.thread = 3
    for call in ("cudaEventQuery", "cudaStreamWaitEvent", "cudaStreamQuery", "cudaStreamSynchronize"):
        p.sync(call)
    p.call("cudaGetLastError")
    p.call("cudaLaunchKernel_ptsz")
    process = only(job)
    assert of_kind(process, "sync", "correlation", "tid") == [(4, process["pid"] + 3)]
    assert of_kind(process, "call", "name")[3:] == [("cudaStreamSynchronize",), ("cudaLaunchKernel",)]


def test_each_process_has_its_rank_and_its_own_numbers_for_devices(tmp_path):
    job = Job(tmp_path)
    for rank, uuid in enumerate([cuda.FIRST_UUID, OTHER_UUID]):
        p = job.process(rank, [uuid])
        p.step("device", 0, False, text=32 * "e")  # hidden by CUDA_VISIBLE_DEVICES
        p.kernel(f"work{rank}", 5)
    found = sorted((p["rank"], p["uuids"], of_kind(p, "kernel", "name")) for p in capture(job, SLURM_PROCID="7")[1])
    assert found == [(0, [cuda.FIRST_UUID], [("work0",)]), (1, [OTHER_UUID], [("work1",)])]


@pytest.mark.parametrize(
    "env, rank",
    [({"SLURM_PROCID": "7"}, 7), ({"OMPI_COMM_WORLD_RANK": "3", "SLURM_PROCID": "0"}, 3), ({"RANK": "first"}, -1)],
)
def test_the_rank_comes_from_the_nearest_launcher(tmp_path, env, rank):
    job = Job(tmp_path)
    job.process()
    assert only(job, **env)["rank"] == rank


def test_names_stay_right_when_they_are_many_or_long(tmp_path):
    job = Job(tmp_path)
    p = job.process()
    names = [f"kernel{number}" for number in range(12000)] + [5000 * "x"]
    for name in 2 * names:
        p.kernel(name, 1, launch=None)
    assert of_kind(only(job), "kernel", "name") == 2 * [(name[:4096],) for name in names]


def test_nvtx_may_start_before_cuda_and_may_name_threads(tmp_path):
    job = Job(tmp_path)
    p = job.process(gpus=None)
    with p.range("before CUDA"):
        p.start_cuda()
        p.step("name_thread", text="NCCL Progress")
        with p.range("outer"), p.range("inner"):
            p.host(5)
    assert of_kind(only(job), "range", "name") == [("inner",), ("outer",)]


def test_a_job_that_never_starts_cuda_has_no_processes(tmp_path):
    assert cuda.capture(tmp_path / "trace.json", ["sh", "-c", "exit 3"], {}) == (3, [])


@pytest.mark.parametrize("trace", ["trace.json", "/dev/stdout", "missing/trace.json"])
def test_the_folder_is_private_and_beside_the_trace_where_it_can_be(tmp_path, trace):
    (tmp_path / "tmp").mkdir()
    look = ["sh", "-c", f'cd /; stat -c "%a %n" "$GPUWHY_SPOOL" > {tmp_path}/seen']
    cuda.capture(trace, look, {"TMPDIR": str(tmp_path / "tmp")}, ["env", "-C", tmp_path])
    mode, folder = (tmp_path / "seen").read_text().split()
    assert (mode, Path(folder).parent) == ("700", tmp_path if trace == "trace.json" else tmp_path / "tmp")
    assert not Path(folder).exists()


def test_another_tools_injection_is_explained_and_left_in_place(tmp_path):
    env = product.environment({"CUDA_INJECTION64_PATH": "/opt/nsight/libTools.so"})
    done = subprocess.run([cuda.CAPTURE, tmp_path / "t", "true"], env=env, capture_output=True, text=True)
    assert done.stderr == "CUDA loads one tool only: unset CUDA_INJECTION64_PATH, which names /opt/nsight/libTools.so\n"

    job = Job(tmp_path)
    job.process().kernel("work", 1)
    process = only(job, NVTX_INJECTION64_PATH="/opt/other.so")
    assert process["count"] == 2 and "NVTX ranges went to the tool" in process["problem"]
    assert only(job, NVTX_INJECTION64_PATH=str(job.cupti))["problem"] == ""


def install(job, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(job.cupti, path))


def library(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", path], check=True)
    return path


PACKAGES = "lib/python3.12/site-packages"
TORCH = f"{PACKAGES}/torch/lib/libtorch.so"


@pytest.mark.parametrize(
    "major, place, loaded, variable",
    [
        (12, f"{PACKAGES}/nvidia/cuda_cupti/lib", f"{PACKAGES}/nvidia/cuda_runtime/lib/libcudart.so.12", None),
        (13, f"{PACKAGES}/nvidia/cu13/lib", f"{PACKAGES}/nvidia/cu13/lib/libcudart.so.13", None),
        (12, f"{PACKAGES}/nvidia/cuda_cupti/lib", TORCH, None),
        (13, f"{PACKAGES}/nvidia/cu13/lib", TORCH, None),
        (13, f"{PACKAGES}/nvidia/cu13/lib", None, "VIRTUAL_ENV"),
        (12, "lib", None, "CONDA_PREFIX"),
        (13, "targets/x86_64-linux/lib", None, "CONDA_PREFIX"),
        (12, "extras/CUPTI/lib64", "targets/x86_64-linux/lib/libcudart.so.12", None),
        (13, "extras/CUPTI/lib64", None, "CUDA_HOME"),
        (12, ".", None, "LD_LIBRARY_PATH"),
    ],
)
def test_cupti_is_found_where_it_is_installed(tmp_path, major, place, loaded, variable):
    job, root = Job(tmp_path, major), tmp_path / "my [env]"
    install(job, root / place / f"libcupti.so.{major}")
    p = job.process(gpus=None)
    if loaded:
        p.step("load", text=library(root / loaded))
    p.start_cuda()
    p.kernel("work", 1)
    process = only(job, GPUWHY_CUPTI="", **({variable: str(root)} if variable else {}))
    assert (process["problem"], process["count"]) == ("", 2)


def test_a_copy_that_the_job_has_loaded_comes_first(tmp_path):
    job = Job(tmp_path)
    library(tmp_path / "lib/libcupti.so.12")
    p = job.process(gpus=None)
    p.step("load", text=install(job, tmp_path / "torch/libcupti-ae79a72e.so.12"))
    p.start_cuda()
    p.kernel("work", 1)
    assert only(job, GPUWHY_CUPTI="", CONDA_PREFIX=str(tmp_path))["count"] == 2


@pytest.mark.parametrize("runtime, driver", [("libcudart.so.12", "13020"), ("libstatic.so", "12080")])
def test_the_major_version_is_the_runtimes_or_else_the_drivers(tmp_path, runtime, driver):
    job = Job(tmp_path)
    install(job, tmp_path / "lib/libcupti.so.12")
    library(tmp_path / "lib/libcupti.so.13")
    p = job.process(gpus=None)
    p.step("load", text=library(tmp_path / runtime))
    p.start_cuda()
    p.kernel("work", 1)
    assert only(job, GPUWHY_CUPTI="", CONDA_PREFIX=str(tmp_path), FAKE_CUDA_DRIVER=driver)["count"] == 2
