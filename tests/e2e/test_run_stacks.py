"""--stacks on real programs: by perf events, and with those forbidden."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support import product

PROGRAMS = product.BUILD / "tests/run_workload"
BURNER = PROGRAMS / "burner"


class Profile:
    def __init__(self, tmp_path, *command, before=()):
        options = ["run", "--stacks", tmp_path / "folded", "--summary", tmp_path / "summary", "--"]
        words = [*before, product.GPUWHY, *options, *command]
        result = subprocess.run(words, env=product.environment(), capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, result.stderr
        self.text = result.stderr
        self.summary = json.loads((tmp_path / "summary").read_text())["stacks"]
        lines = [line.rsplit(" ", 1) for line in (tmp_path / "folded").read_text().splitlines()]
        self.folded = {stack: int(ms) / 1000 for stack, ms in lines}
        assert len(self.folded) == len(lines)

    def seconds(self, part):
        return sum(seconds for stack, seconds in self.folded.items() if part in stack)


def by_perf(tmp_path, *command):
    profile = Profile(tmp_path, *command)
    if profile.summary["method"] != "perf":
        pytest.skip("perf events are not permitted here")
    return profile


def about(seconds):
    return pytest.approx(seconds, rel=0.4)


@pytest.mark.parametrize("program", ["burner", "burner_fixed"])
def test_functions_get_their_time(tmp_path, program):
    acts = "nested 1 library 0.4 cpp 0.4 thread 0.4 child 0.4 sleep 0.7".split()
    profile = by_perf(tmp_path, PROGRAMS / program, *acts)
    assert profile.seconds(";main;prepare_batch;tokenize") == about(1)
    assert profile.seconds(";main;burn_in_library") == about(0.4)
    assert profile.seconds(";main;loader::decode(double)") == about(0.4)
    assert profile.seconds(";main;in_child") == about(0.4)
    assert profile.seconds("aug:\ufffd[1m;") == about(0.4) and profile.seconds(";augment") == about(0.4)
    assert profile.seconds("[sleeping") > 0.4
    assert [top["name"] for top in profile.summary["top"] if not top["waiting"]][0] == "tokenize"
    assert "tokenize" in profile.text
    assert all(stack.startswith((program, "aug")) for stack in profile.folded)


def test_programs_that_ended_or_were_removed_or_detached_are_named(tmp_path):
    shutil.copy(BURNER, tmp_path / "gone")
    script = f"{tmp_path}/gone nested 0.5; rm {tmp_path}/gone; (setsid {BURNER} cpp 0.5 &) | cat"
    profile = by_perf(tmp_path, "sh", "-c", script)
    assert profile.seconds("tokenize") == about(0.5) and profile.seconds("loader::decode") == about(0.5)


def test_code_without_symbols_goes_by_its_file(tmp_path):
    subprocess.run(["strip", "-o", tmp_path / "bare", BURNER], check=True)
    profile = by_perf(tmp_path, tmp_path / "bare", "nested", "0.5")
    assert profile.summary["top"][0]["name"] == "[bare]"


def test_an_interpreter_and_time_in_the_kernel(tmp_path):
    script = "import os, time\nwhile time.process_time() < 0.5: sum(i for i in range(9999))\n"
    script += "while time.process_time() < 1: os.urandom(1 << 20)"
    profile = by_perf(tmp_path, sys.executable, "-c", script)
    assert profile.seconds("_PyEval_EvalFrame") > 0.05
    assert profile.seconds("[in the kernel]") + profile.seconds("[vdso]") > 0.2


def test_another_program_is_not_sampled(tmp_path):
    with subprocess.Popen([BURNER, "cpp", "1"]):
        profile = by_perf(tmp_path, BURNER, "nested", "0.5")
    assert profile.seconds("decode") == 0 and profile.seconds("tokenize") > 0


def test_without_perf_events_states_are_sampled_and_the_user_is_told(tmp_path):
    script = f"(setsid {BURNER} thread 1 sleep 1.5 &) | cat"
    profile = Profile(tmp_path, "sh", "-c", script, before=[PROGRAMS / "without_perf"])
    assert profile.summary["method"] == "thread-states" and "Only threads' states" in profile.text
    assert profile.seconds("[1m;[running]") > 0.5 and profile.seconds("burner;[sleeping") > 1
    if os.path.exists("/proc/self/wchan"):
        assert profile.seconds("nanosleep]") == about(1.5)
    assert not any(stack.startswith(("gpuwhy", "job-signals")) for stack in profile.folded)
