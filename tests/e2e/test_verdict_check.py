"""The CUDA programs of `make hardware-check` compile, and its judging holds against scripted jobs of their shapes."""

import shlex
import subprocess

import pytest

from support import product, vendor
from support.cuda import Job
from support.driver import H100, Driver

PROGRAMS = sorted(path.stem for path in (product.ROOT / "tests/cuda").glob("*.cu"))
KERNEL = "_Z14compute_kernelx"
# Each program's step: microseconds of host work, of a pageable copy and of its kernel; whether it waits; how many.
SHAPES = {
    "healthy": (0, 0, 2000, False, 500),
    "memory_bound": (0, 0, 2000, False, 2000),
    "tiny_kernels": (8, 0, 2, False, 20000),
    "sync_in_loop": (30, 0, 80, True, 5000),
    "pageable_copies": (0, 10000, 1000, False, 100),
    "starved_by_host": (20000, 0, 5000, False, 50),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_program_compiles(tmp_path, name):
    command = [
        vendor.obtain(vendor.nvcc),
        "-arch=sm_80",
        "-Werror=all-warnings",
        "-c",
        product.ROOT / f"tests/cuda/{name}.cu",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def stand_in(folder, name, shape, gpu):
    """A program that plays that shape, while the scripted card looks as it would."""
    host_us, copy_us, kernel_us, waits, steps = SHAPES[shape]
    job = Job(folder / name)
    p = job.process(gpus=[gpu.uuid])
    for _ in range(steps):
        p.host(host_us)
        if copy_us:
            p.copy(128 << 20, copy_us, pageable=True)
        p.kernel(KERNEL, kernel_us)
        if waits:
            p.sync()
    p.sync()
    (folder / f"{name}.cu").write_text(f"#!/bin/sh\nexec {shlex.join(job.command())}\n")
    return job.env


def check(folder, shapes, **env):
    driver = Driver(folder, H100)
    gpu = driver.gpus[0].busy(mem_util_pct=88, dram_active_pct=78, sm_active_pct=70, tensor_active_pct=7)
    for name in PROGRAMS:
        cupti = stand_in(folder, name, shapes.get(name, name), gpu)
    nvcc = folder / "nvcc"
    nvcc.write_text(f'#!/bin/sh\ninstall "{folder}/${{5##*/}}" "$4"\n')
    nvcc.chmod(0o755)
    command = ["/usr/bin/python3", "-B", product.ROOT / "scripts/verdict_check.py", product.GPUWHY, folder / "out"]
    env = product.environment({**driver.env, **cupti, "NVCC": str(nvcc), **env})
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600)
    return done.returncode, dict(line.split(maxsplit=1) for line in done.stdout.splitlines()[:-1])


def test_each_shape_gets_its_verdict(tmp_path):
    status, lines = check(tmp_path, {})
    assert (status, sorted(lines)) == (0, PROGRAMS), lines


def test_a_wrong_verdict_fails_and_keeps_its_trace(tmp_path):
    status, lines = check(tmp_path, {"healthy": "starved_by_host", "sync_in_loop": "healthy"})
    assert status == 1
    assert lines["healthy"] == "WRONG: wanted no warning, got host-bound"
    assert lines["sync_in_loop"] == "WRONG: wanted sync-in-loop, got none"
    assert (tmp_path / "out/healthy.trace.json").exists()


def test_a_healthy_program_that_was_not_traced_does_not_pass(tmp_path):
    status, lines = check(tmp_path, {}, FAKE_CUPTI_SUBSCRIBE="39")
    assert status == 1 and lines["healthy"].startswith("WRONG: no kernel was traced")
