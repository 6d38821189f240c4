"""`gpuwhy record` and --log: what is written, and what survives a kill, a cut or a full disk."""

import contextlib
import os
import random
import resource
import signal
import stat
import subprocess
import sys

import pytest

from support import product
from support.driver import H100, Driver, Noisy
from support.recordings import count_lines, lines_of, simulate, text_of
from support.terminal import Terminal
from support.waiting import wait_for

XID = "NVRM: Xid (PCI:0000:1a:00): 48, pid=0, An uncorrectable double bit error (DBE) has been detected\n"
both_forms = pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.zst"])


@pytest.fixture
def node(tmp_path):
    driver = Driver(tmp_path, H100, count=2)
    for gpu in driver.gpus:
        gpu.busy().set(util_pct=Noisy(92, 7))
    driver.kernel_log = tmp_path / "kernel.log"
    driver.kernel_log.write_text("")
    driver.options = ["--interval", "50ms", "--kernel-log", driver.kernel_log]
    return driver


def record(node, path, *more):
    return product.run("record", path, *node.options, *(more or ["--for", "300ms"]), env=node.env)


@contextlib.contextmanager
def recorder(node, path, *more):
    """A running recorder, whose messages so far `said` gives. They go through a pipe, which no file limit touches."""
    command = [str(word) for word in (product.GPUWHY, "record", path, *node.options, *more)]
    with subprocess.Popen(command, env=product.environment(node.env), stderr=subprocess.PIPE) as process:
        os.set_blocking(process.stderr.fileno(), False)
        heard = bytearray()
        process.said = lambda: heard.extend(process.stderr.read() or b"") or heard.decode()
        try:
            yield process
        finally:
            process.kill()


@both_forms
def test_each_line_is_a_report_in_a_private_file_without_secrets(node, tmp_path, name):
    script = "import sys; sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", script, "--api-key", "hunter2"], stdin=subprocess.PIPE) as job:
        node.gpus[0].add_process(job.pid)
        result = record(node, tmp_path / name)
    last = lines_of(tmp_path / name)[-1]
    assert result.returncode == 0 and "recorded" in result.stderr
    assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
    assert (tmp_path / name).read_bytes().startswith(b"\x28\xb5\x2f\xfd" if name.endswith("zst") else b"{")
    assert last["schema"] == 1 and last["gpus"][0]["util_pct"] >= 80 and isinstance(last["hints"], list)
    assert last["procs"][0]["cmd"].endswith("--api-key ***") and b"hunter2" not in text_of(tmp_path / name)


@both_forms
def test_a_killed_recording_is_whole_and_can_be_added_to(node, tmp_path, name):
    path = tmp_path / name
    with recorder(node, path):
        wait_for(lambda: count_lines(path) > 5, "some lines")
        assert "another gpuwhy" in record(node, path).stderr
    before = lines_of(path)
    assert record(node, path).returncode == 0
    after = lines_of(path)
    assert after[: len(before)] == before and len({line["session"] for line in after}) == 2
    story = product.report("explain", path)["story"]
    assert (story["samples"], story["gaps"]) == (len(after), 1)


@both_forms
def test_a_file_that_is_cut_anywhere_can_be_added_to(node, tmp_path, name):
    whole = simulate(tmp_path / f"whole-{name}", 310 if name.endswith("zst") else 5).read_bytes()
    second_frame = whole.rfind(b"\x28\xb5\x2f\xfd")
    cuts = [len(whole) - 1, len(whole) - 6, *random.Random(1).sample(range(len(whole) // 2, len(whole)), 3)]
    for cut in cuts + ([second_frame + 2, second_frame + 9] if second_frame > 0 else []):
        path = tmp_path / name
        path.write_bytes(whole[:cut])
        kept = text_of(path, check=False).rpartition(b"\n")[0]
        assert record(node, path, "--once").returncode == 0
        assert text_of(path).startswith(kept)
        assert product.report("explain", path)["gpus"][0]["uuid"] == node.gpus[0].uuid


@both_forms
def test_a_file_that_is_emptied_starts_again(node, tmp_path, name):
    path = tmp_path / name
    with recorder(node, path) as process:
        wait_for(lambda: count_lines(path) > 0, "a first line")
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        os.truncate(path, 0)
        process.send_signal(signal.SIGCONT)
        wait_for(lambda: count_lines(path) > 0, "another line")
    assert lines_of(path)[0]["gpus"]


def test_each_frame_can_be_read_alone(tmp_path):
    whole = simulate(tmp_path / "whole.zst", 320).read_bytes()
    (tmp_path / "last.zst").write_bytes(whole[whole.rfind(b"\x28\xb5\x2f\xfd") :])
    alone = lines_of(tmp_path / "last.zst")
    assert 0 < len(alone) < 30 and alone == lines_of(tmp_path / "whole.zst")[-len(alone) :]


def test_a_changed_bit_never_changes_a_reading_unnoticed(tmp_path):
    path = simulate(tmp_path / "a.zst", 12)
    whole, text = path.read_bytes(), text_of(path)
    for at in random.Random(2).sample(range(len(whole) // 2, len(whole)), 12):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        said = product.run("explain", path, "--json").stderr
        assert "damaged" in said or "cut off" in said or text_of(path) == text
    path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    assert "readings may be wrong" in product.run("explain", path, "--json").stderr


@pytest.mark.parametrize("content", [b"my thesis\n", b'{"ts":"2026-03-01T00:00:00.000Z","schema":2,"gpus":[]}\n'])
def test_another_file_is_never_touched(node, tmp_path, content):
    (tmp_path / "taken").write_bytes(content)
    result = record(node, tmp_path / "taken")
    assert result.returncode == 3 and "overwrites nothing" in result.stderr
    assert (tmp_path / "taken").read_bytes() == content


@both_forms
def test_when_there_is_no_room_it_says_so_and_later_resumes_with_the_events_that_it_missed(node, tmp_path, name):
    path = tmp_path / name
    with recorder(node, path) as process:
        wait_for(lambda: count_lines(path) > 0, "a first line")
        _, hard = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (path.stat().st_size + 50, hard))
        node.kernel_log.write_text(XID)
        wait_for(lambda: "cannot write" in process.said() and "critical" in process.said(), "the complaint")
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (hard, hard))
        wait_for(lambda: "has resumed" in process.said(), "recording to resume")
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0 and "lacks" in process.said()
    explained = product.report("explain", path)
    assert explained["story"]["samples"] == len(lines_of(path))
    assert [marker["code"] for marker in explained["markers"]] == [48]


def test_the_screen_says_that_the_disk_is_full_and_goes_on(node):
    with Terminal("--log", "/dev/full", *node.options, env=node.env) as terminal:
        terminal.wait_for("the disk is full", "H100")
        node.gpus[0].set(temp_c=77)
        terminal.wait_for("77")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
    assert record(node, "/dev/full").returncode == 3


def test_a_reader_that_never_reads_holds_up_nothing(node, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    result = product.run("check", "--log", tmp_path / "pipe", *node.options, "--for", "2s", env=node.env)
    os.close(reader)
    assert result.returncode == 0 and "All is well" in result.stdout and "does not finish" in result.stderr


def test_a_directory_rotates_under_its_cap_and_every_file_knows_the_earlier_events(node, tmp_path):
    folder = tmp_path / "nights"
    folder.mkdir()
    (folder / "gpuwhy-notes.jsonl.zst").write_bytes(b"mine" * 20000)
    node.kernel_log.write_text(XID)
    seen = set()
    with recorder(node, folder, "--rotate-age", "200ms", "--max-size", "12K") as process:
        wait_for(lambda: seen.update(folder.glob("gpuwhy-2*")) or len(seen) > 10, "many files")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    kept = sorted(folder.glob("gpuwhy-2*"))
    assert kept[0] > min(seen) and kept[-1] >= max(seen) and sum(path.stat().st_size for path in kept) <= 12 * 1024
    assert (folder / "gpuwhy-notes.jsonl.zst").exists()
    for path in (folder, kept[-1]):
        explained = product.report("explain", path)
        assert len(explained["markers"]) == 1 and "gpu-xid-error" in product.alarms(explained)


def test_a_directory_rotates_by_size(tmp_path):
    assert product.run("record", f"{tmp_path}/new/", "--demo=healthy", "--once", "--rotate-size=50K").returncode == 0
    sizes = [path.stat().st_size for path in (tmp_path / "new").iterdir()]
    assert len(sizes) > 3 and max(sizes) < 60 * 1024
    story = product.report("explain", tmp_path / "new")["story"]
    assert (story["samples"], story["gaps"]) == (601, 0)


def test_standard_output_gets_lines_until_its_reader_leaves(node):
    command = [str(word) for word in (product.GPUWHY, "record", "-", *node.options)]
    with subprocess.Popen(command, env=product.environment(node.env), stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b'{"ts":')
        process.stdout.close()
        assert process.wait(timeout=60) == 0
