"""`gpuwhy run` must be invisible to the job and to whoever started it."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support import product
from support.driver import Driver
from support.waiting import wait_for

RUN = [str(product.GPUWHY), "run"]

# Prints each signal that it gets, and ends when its input does.
LISTENER = """
import os, select, signal, sys
heard, ring = os.pipe()
os.set_blocking(ring, False)
signal.set_wakeup_fd(ring)
for name in "INT TERM HUP QUIT USR1 USR2 WINCH ALRM RTMIN".split():
    signal.signal(getattr(signal, "SIG" + name), lambda *_: None)
print("pid", os.getpid(), "ready", flush=True)
while heard in select.select([heard, 0], [], [])[0] or os.read(0, 99) not in (b"", b"end\\n"):
    while select.select([heard], [], [], 0)[0]:
        print("got", os.read(heard, 1)[0], flush=True)
"""


def state(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    return "Z"


@contextmanager
def listening(*before):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    command = [*RUN, "--", *before, sys.executable, "-c", LISTENER]
    with subprocess.Popen(command, env=product.environment(), start_new_session=True, **pipes) as keeper:
        yield keeper, int(keeper.stdout.readline().split()[1])


def heard_in_the_end(keeper):
    """Signals are relayed in order, so one more shows that no earlier one is still on its way."""
    keeper.send_signal(signal.SIGALRM)
    heard = []
    while (number := int(keeper.stdout.readline().split()[1])) != signal.SIGALRM:
        heard.append(number)
    rest, _ = keeper.communicate(timeout=30)
    assert keeper.returncode == 0
    return heard + rest.split()


def shell(script, **options):
    env = product.environment({"RUN": " ".join(RUN)})
    return subprocess.run(["bash", "-c", script], env=env, capture_output=True, timeout=60, **options)


def test_streams_pass_unchanged_and_the_summary_follows_on_stderr():
    noise = bytes(range(256)) * 1000
    result = shell("$RUN -- sh -c 'cat; printf own >&2; exit 42'", input=noise)
    assert (result.returncode, result.stdout) == (42, noise)
    assert result.stderr.startswith(b"own\ngpuwhy: sh -c") and b"wall time" in result.stderr


def test_the_options_end_at_the_command():
    result = product.run("run", "printf", "%s|", "--json", "--", "-h", "")
    assert result.stdout == "--json|--|-h||"


def test_no_command_is_a_usage_error():
    result = product.run("run", "--")
    assert result.returncode == 3 and "needs a command" in result.stderr


def executable(path, content):
    path.write_bytes(content)
    path.chmod(0o755)


def test_the_command_is_found_as_in_a_shell(tmp_path):
    (tmp_path / "first" / "script").mkdir(parents=True)
    executable(tmp_path / "script", b'echo "$1"; exit 4')
    result = shell("PATH=first:/nowhere: $RUN script word", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (4, b"word\n")


def test_a_command_that_cannot_start_exits_as_in_a_shell(tmp_path):
    (tmp_path / "plain").write_text("true")
    executable(tmp_path / "foreign", b"\x7fELF\2\1\1\0\0\0\nexit 0\n")
    executable(tmp_path / "dos", b"#!/bin/sh\r\ntrue\r\n")
    for command, code, words in [
        ("no-such-program", 127, "command not found"),
        (tmp_path / "missing", 127, "No such file"),
        (tmp_path / "plain", 126, "Permission denied"),
        (tmp_path, 126, "Permission denied"),
        ("plain", 126, "Permission denied"),
        (tmp_path / "foreign", 126, "Exec format error"),
        ("foreign", 126, "Exec format error"),
        (tmp_path / "dos", 127, "#! line"),
        ("dos", 127, "#! line"),
        ("", 127, "command not found"),
    ]:
        result = product.run("run", "--", command, env={"PATH": f"{tmp_path}:/bin"})
        assert result.returncode == code and words in result.stderr and len(result.stderr.splitlines()) == 1
    assert "wall time" in product.run("run", "sh", "-c", "exit 127").stderr


@pytest.mark.parametrize("name", ["SEGV", "KILL", "TERM", "INT", "PIPE", "ABRT"])
def test_death_by_signal_is_imitated(tmp_path, name):
    number = getattr(signal, "SIG" + name)
    result = product.run("run", "--summary", tmp_path / "s", "sh", "-c", f"ulimit -c 0; kill -{name} $$")
    run = json.loads((tmp_path / "s").read_text())["run"]
    assert (result.returncode, run["signal"], run["exit_code"]) == (-number, number, 128 + number)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_arrives_once(send):
    with listening() as (keeper, _):
        for name in "INT TERM HUP QUIT USR1 USR2 WINCH INT RTMIN".split():
            number = getattr(signal, "SIG" + name)
            send(keeper.pid, number)
            assert keeper.stdout.readline() == f"got {number}\n"
            wchan = Path(f"/proc/{keeper.pid}/wchan")
            wait_for(lambda: "sigsuspend" in wchan.read_text(), "gpuwhy to wait for a signal", patience=30)
        assert heard_in_the_end(keeper) == []


def test_a_signal_to_the_group_reaches_a_job_that_left_it():
    with listening("setsid") as (keeper, _):
        os.killpg(keeper.pid, signal.SIGINT)
        assert heard_in_the_end(keeper) == [signal.SIGINT]


def test_killing_gpuwhy_kills_the_job():
    with listening() as (keeper, job):
        keeper.kill()
        wait_for(lambda: state(job) == "Z", "the job to end", patience=30)


def test_a_job_stopped_and_continued_by_its_pid_takes_gpuwhy_along():
    with listening() as (keeper, job):
        os.kill(job, signal.SIGSTOP)
        wait_for(lambda: state(keeper.pid) == "T", "gpuwhy to stop", patience=30)
        os.kill(job, signal.SIGCONT)
        assert heard_in_the_end(keeper) == []


def without_libcs_signals(status):
    """glibc keeps 32 and 33 for its threads, and takes 33 when a sanitizer starts one before main."""
    return re.sub(rb"(?<=SigIgn:\t)\w+", lambda mask: b"%x" % (int(mask[0], 16) & ~(3 << 31)), status)


def test_the_job_inherits_what_it_would_have_without_gpuwhy(tmp_path):
    def arrange():
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGCHLD):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.dup2(2, 7)
        os.close(0)

    outputs = [word for name in ("summary", "html", "record", "stacks") for word in (f"--{name}", tmp_path / name)]
    for probe in (
        ["grep", "-E", "^(Sig(Blk|Ign)|Umask|NSpgid|NSsid)", "/proc/self/status"],
        ["ls", "/proc/self/fd"],
        ["env"],
    ):
        bare, watched = (
            subprocess.run(
                before + probe, env=product.environment(), capture_output=True, preexec_fn=arrange, close_fds=False
            )
            for before in ([], RUN + outputs)
        )
        assert without_libcs_signals(watched.stdout) == without_libcs_signals(bare.stdout)
        assert b"exited with 0" in watched.stderr


def test_the_reader_sees_the_end_when_the_job_closes_its_output():
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    with subprocess.Popen([*RUN, "sh", "-c", "exec >&-; read x"], env=product.environment(), **pipes) as keeper:
        assert select.select([keeper.stdout], [], [], 30)[0] and keeper.stdout.read() == b""
        assert keeper.poll() is None


def test_a_daemon_is_neither_waited_for_nor_killed():
    daemon = int(shell("$RUN sh -c 'setsid sleep 100 >/dev/null 2>&1 & echo $!'").stdout)
    try:
        assert state(daemon) != "Z"
    finally:
        os.kill(daemon, signal.SIGKILL)


def test_ctrl_z_fg_and_ctrl_c_in_a_shell(tmp_path):
    (tmp_path / "listener.py").write_text(LISTENER)
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"], product.environment({"HISTFILE": ""}))
    seen = ""

    def type_and_see(keys, words):
        nonlocal seen
        start = len(seen)
        os.write(terminal, keys.encode())
        while words not in seen[start:]:
            assert select.select([terminal], [], [], 30)[0], seen
            seen += os.read(terminal, 4096).decode()

    try:
        type_and_see(f"{' '.join(RUN)} {sys.executable} {tmp_path}/listener.py\n", "ready")
        job = int(seen.split("pid ")[1].split()[0])
        for _ in range(2):
            type_and_see("\x1a", "Stopped")
            # The shell may speak before the job has had a CPU to stop on.
            wait_for(lambda: state(job) == "T", "the job to stop", patience=30)
            type_and_see("fg\n", "listener.py")
            wait_for(lambda: state(job) != "T", "the job to go on", patience=30)
        type_and_see("\x03", "got 2")
        time.sleep(0.5)
        type_and_see("end\n", "exited with 0")
        assert seen.count("got 2") == 1

        type_and_see(f"for i in 1 2; do {' '.join(RUN)} sh -c 'echo round$((1+1)); exec sleep 50'; done\n", "round2")
        type_and_see("\x03", "signal 2")
        type_and_see("echo status$?\n", "status130")
    finally:
        os.close(terminal)
        os.waitpid(pid, 0)


def summary_of(tmp_path, env, *command):
    result = product.run("run", "--summary", tmp_path / "s.json", "--", *command, env=env)
    return result, json.loads((tmp_path / "s.json").read_text())


@pytest.mark.parametrize("trouble", ["absent", "hung", "crashing"])
def test_the_job_runs_whatever_the_driver_does(tmp_path, trouble):
    driver = Driver(tmp_path)
    driver.hang()
    crashing = {"LD_LIBRARY_PATH": str(product.BUILD / "tests/run_workload/crashing"), "ASAN_OPTIONS": "handle_segv=0"}
    env = {"absent": {}, "hung": driver.env, "crashing": crashing}[trouble]
    result, summary = summary_of(tmp_path, env, "sh", "-c", "sleep 1; echo done; exit 7")
    assert (result.returncode, result.stdout) == (7, "done\n")
    assert summary["verdict"]["status"] == "unknown" and summary["run"]["wall_s"] >= 1
    assert [summary["run"][key] for key in ("busy_gpu_s", "idle_gpu_s", "peak_vram_mb", "energy_j")] == [None] * 4
    assert ("monitoring failed" in result.stderr) == (trouble == "crashing")
    assert "not seen" not in result.stderr


@pytest.mark.parametrize("option", ["--summary", "--html", "--record", "--stacks"])
@pytest.mark.parametrize("path", ["/proc/nowhere/out", "/dev/full"])
def test_an_unwritable_output_is_told_of_and_changes_nothing_else(option, path):
    result = product.run("run", option, path, "sh", "-c", "sleep 0.5; exit 5")
    assert result.returncode == 5 and path in result.stderr and "wall time" in result.stderr


@pytest.mark.parametrize("option", ["--summary", "--html", "--stacks", "--trace"])
def test_a_file_of_another_kind_is_not_overwritten_but_its_own_is(option, tmp_path):
    (tmp_path / "train.py").write_text("import os; import torch\n")
    result = product.run("run", option, tmp_path / "train.py", "true")
    assert result.returncode == 0 and "not overwritten" in result.stderr
    assert (tmp_path / "train.py").read_text() == "import os; import torch\n"
    for _ in range(2):
        assert "not overwritten" not in product.run("run", option, tmp_path / "own", "sleep", "0.4").stderr
        assert (tmp_path / "own").stat().st_size > 0


@pytest.mark.parametrize("option", ["--summary", "--html", "--stacks", "--trace"])
def test_what_the_job_wrote_is_never_overwritten(option, tmp_path):
    for script, follows in [
        (f"$RUN {option} /dev/stdout sh -c 'echo mine; sleep 0.4' >log", True),
        (f"$RUN {option} log sh -c 'echo mine; sleep 0.4' >log", True),
        (f"$RUN {option} /dev/stderr sh -c 'echo mine >&2' 2>log", True),
        (f"$RUN {option} log sh -c 'echo mine >log'", False),
    ]:
        (tmp_path / "log").unlink(missing_ok=True)
        assert shell(script, cwd=tmp_path).returncode == 0
        _, found, rest = (tmp_path / "log").read_text().partition("mine\n")
        assert found and bool(rest) == follows, script


def test_a_summary_does_not_replace_other_json(tmp_path):
    (tmp_path / "config.json").write_text('{"rate": 3}')
    assert "not overwritten" in product.run("run", "--summary", tmp_path / "config.json", "true").stderr
    assert (tmp_path / "config.json").read_text() == '{"rate": 3}'


def test_the_page_tells_how_the_job_ended(tmp_path):
    product.run("run", "--html", tmp_path / "page.html", "sh", "-c", "kill $$ # <b>")
    section = (tmp_path / "page.html").read_text().partition("<h2>The job</h2>")[2].partition("</section>")[0]
    assert "was ended by signal 15" in section and "wall time" in section and "&lt;b" in section


def test_killing_gpuwhy_leaves_no_working_folder_of_a_trace(tmp_path):
    command = [*RUN, "--trace", tmp_path / "trace.json", "sh", "-c", "echo; exec sleep 50"]
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with subprocess.Popen(command, env=product.environment(), **pipes) as keeper:
        keeper.stdout.readline()
        keeper.kill()
        keeper.communicate(timeout=30)
    assert [path.name for path in tmp_path.iterdir()] == ["trace.json"]


def test_a_file_that_is_named_twice_takes_one_output(tmp_path):
    result = shell("$RUN --summary out --html ./out sh -c 'exit 6'", cwd=tmp_path)
    assert result.returncode == 6 and b"--html is left out, as --summary writes" in result.stderr
    assert json.loads((tmp_path / "out").read_text())["run"]["exit_code"] == 6


def test_a_broken_stderr_changes_nothing(tmp_path):
    assert shell("$RUN sh -c 'exit 9' 2>&-").returncode == 9
    assert shell("$RUN sh -c 'exit 9' 2>/dev/full").returncode == 9
    assert shell("$RUN sh -c 'sleep 0.3; exit 9' 2>&1 | true; exit ${PIPESTATUS[0]}").returncode == 9


def test_the_command_is_shown_clean_and_without_secrets(tmp_path):
    result, summary = summary_of(tmp_path, {}, "true", "--api-key=hunter2hunter2", "\x1b[2J")
    assert "hunter2" not in result.stderr + json.dumps(summary) and "\x1b" not in result.stderr


def test_a_time_limit_is_not_dropped_in_silence():
    command = [*RUN, "--for", "10ms", "--", "sh", "-c", "sleep 0.3; exit 7"]
    done = subprocess.run(command, env=product.environment({}), capture_output=True, text=True)
    assert done.returncode == 7 and "--for does not stop a job" in done.stderr
