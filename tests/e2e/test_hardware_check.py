"""`make hardware-check`, against the scripted driver and an nvidia-smi that answers for an idle H100."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from support import product
from support.driver import H100, Driver

NVIDIA_SMI = """#!/bin/sh
case $1 in
*gpumax*) echo 'Field "pcie.link.gen.gpumax" is not a valid field to query.'; exit 2 ;;
--query-gpu=*) echo "${1#*=}" | sed 's/uuid/UUID/; s/,name/,NVIDIA H100 80GB HBM3/; s/memory.total/81559/
    s/clocks.max.gr/1980/; s/pstate/P0/; s/clocks_throttle_reasons.active/0x0000000000000001/; s/power.draw/69.85/
    s/mig.mode.current/Disabled/; s/,[a-z][a-z._]*/,[N\\/A]/g; s/,/, /g' ;;
-q) printf 'GPU 00000000:1A:00.0\\n    PCI\\n        Replays Since Reset    : 9\\n' ;;
esac
"""


def check(folder, **readings):
    driver = Driver(folder, H100)
    smi = folder / "nvidia-smi"
    smi.write_text(NVIDIA_SMI.replace("UUID", driver.gpus[0].set(**readings).uuid))
    smi.chmod(0o755)
    env = product.environment({**driver.env, "PATH": f"{folder}:{os.environ['PATH']}", "NVCC": "/nonexistent"})
    command = ["make", "-C", product.ROOT, "hardware-check", f"BINARY={product.GPUWHY}", f"OUT={folder}/out"]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)


def test_it_passes_when_readings_agree_and_names_those_that_differ(tmp_path):
    with ThreadPoolExecutor() as pool:
        runs = pool.submit(check, tmp_path / "same"), pool.submit(check, tmp_path / "other", pcie_replays=3)
    same, other = (run.result() for run in runs)

    assert same.returncode == 0, same.stdout + same.stderr
    assert "9 readings agree with nvidia-smi, and 0 differ" in same.stdout
    assert "were NOT checked: there is no nvcc" in same.stdout
    kept = (tmp_path / "same/out/reports.jsonl").read_text().splitlines()
    assert [json.loads(line)["gpus"][0]["vram_total_mb"] for line in kept] == [81559] * 3

    assert other.returncode != 0
    assert [line.split()[1] for line in other.stdout.splitlines() if "DIFFERS" in line] == ["pcie_replays"]
