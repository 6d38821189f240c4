"""gpuwhy.exe as a user runs it, with no GPU."""

import gzip
import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import product, wine
from support.kineto import Profile
from support.terminal import BACKSPACE, CTRL_C, DOWN, ENTER, ESCAPE, Terminal
from support.timelines import TIMELINES
from support.waiting import wait_for

UNITS = (wine.PROGRAMS / "units.txt").read_text().split()


@pytest.mark.parametrize("name", UNITS)
def test_unit(name: str) -> None:
    command = [wine.WINE, str(wine.PROGRAMS / f"{name}.exe")]
    result = subprocess.run(command, env=wine.environment(), cwd=product.ROOT, capture_output=True, timeout=900)
    said = (result.stdout + result.stderr).decode(errors="replace")
    assert result.returncode == 0 and "PASSED" in said, said


def test_it_needs_only_the_systems_libraries() -> None:
    headers = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", wine.GPUWHY[1]], text=True)
    needed = {name.lower() for name in re.findall(r"DLL Name: (\w+)", headers)}
    assert "kernel32" in needed
    assert needed <= {"advapi32", "iphlpapi", "kernel32", "msvcrt", "ntdll", "shell32", "winhttp", "ws2_32"}


def test_the_demo_is_diagnosed_and_lines_end_as_elsewhere() -> None:
    result = wine.run("check", "--demo=confirmed-throttle", "--for", "200ms")
    assert result.returncode in (1, 2) and b"confirmed-throttle" in result.stdout and b"\r" not in result.stdout


def test_without_a_gpu_it_says_so_in_windows_words_and_still_reads_the_host() -> None:
    report = wine.report("--for", "1s")
    assert report["verdict"]["status"] == "unknown" and report["gpus"] == []
    assert "nvml.dll was not found" in report["sources"][0]["detail"]
    ruled_out = wine.run("doctor").stdout.partition(b"cannot work on this system")[2]
    assert b"cpu-quota-throttled" in ruled_out and b"host-memory-pressure" in ruled_out
    node = report["node"]
    assert 0 < node["mem_available_bytes"] < node["mem_total_bytes"] and 0 <= node["cpu_user"] <= 100
    assert node["cpu_iowait"] is None and node["loadavg"] is None


def test_what_windows_cannot_do_is_refused_in_one_line() -> None:
    for words in ["run", "--", "cmd"], ["doctor", "--dump", "tree"], ["agent", "--socket", "sock"]:
        result = wine.run(*words)
        assert result.returncode == 3 and result.stderr.count(b"\n") == 1, result.stderr
        assert re.search(b"Windows|Linux", result.stderr)


def test_help_lists_only_what_works_here() -> None:
    said = wine.run("--help").stdout.decode()
    assert "%APPDATA%" in said and "--listen" in said
    assert not re.search(r"gpuwhy run |--sysroot|--socket|--trace|--ca-file|/dev/|~/", said)


@pytest.mark.parametrize("name", ["запись 記録 🙂.jsonl", "é.zst", "long/" * 60 + "far.zst"], ids=["text", "zstd", "long"])
def test_a_recording_goes_to_any_path_and_is_explained(tmp_path: Path, name: str) -> None:
    file = tmp_path / name
    file.parent.mkdir(parents=True, exist_ok=True)
    for _ in range(2):
        made = wine.run("record", wine.path(file), "--demo=vram-spill", "--for", "1s", "--interval", "250ms")
        assert made.returncode == 0, made.stderr
    assert "vram-spill" in product.alarms(wine.report("explain", wine.path(file)))
    assert "vram-spill" in product.alarms(wine.report("explain", "-", given=file.read_bytes()))


def test_a_recording_made_on_linux_is_read_and_wildcards_are_expanded(tmp_path: Path) -> None:
    (tmp_path / "ü.zst").write_bytes((product.ROOT / "tests/recordings/version-1.jsonl.zst").read_bytes())
    assert wine.report("explain", "*.zst", cwd=tmp_path)["gpus"]
    assert wine.run("explain", "ü.zst", "--html", "ö.html", cwd=tmp_path).returncode != 3
    assert b"</html>" in (tmp_path / "ö.html").read_bytes()
    assert "нет: No such file".encode() in wine.run("explain", "нет", cwd=tmp_path).stderr


def test_a_folder_has_one_recorder_and_ctrl_c_ends_it_in_good_order(tmp_path: Path) -> None:
    folder = tmp_path / "новая" / "папка"
    words = ["record", wine.path(folder) + "\\", "--demo", "--interval", "200ms"]
    with subprocess.Popen([*wine.GPUWHY, *words], env=wine.environment(), stdin=subprocess.DEVNULL) as first:
        try:
            wait_for(lambda: any(file.stat().st_size for file in folder.glob("*")), "a recording")
            assert b"another gpuwhy is recording" in wine.run(*words, "--for", "1s").stderr
            first.send_signal(signal.SIGINT)
            assert first.wait(60) == 0
        finally:
            first.kill()
    assert len(wine.report("explain", wine.path(folder))["gpus"]) == 8


def test_settings_that_powershell_wrote_are_read(tmp_path: Path) -> None:
    (tmp_path / "config").write_text("ignore = vram-spill\r\n", encoding="utf-16")
    assert "vram-spill" not in product.alarms(wine.report("--demo=vram-spill", "--config", tmp_path / "config"))


def test_settings_are_read_from_appdata() -> None:
    (roaming,) = wine.DRIVE.glob("users/*/AppData/Roaming")
    config = roaming / "gpuwhy/config"
    config.parent.mkdir(exist_ok=True)
    config.write_bytes(b"ignore = vram-spill\r\n")
    try:
        assert "vram-spill" not in product.alarms(wine.report("--demo=vram-spill"))
    finally:
        config.unlink()
    assert "vram-spill" in product.alarms(wine.report("--demo=vram-spill"))


@pytest.mark.parametrize("way_out", ["q", CTRL_C])
def test_the_screen_takes_keys_and_gives_the_console_back(way_out: str) -> None:
    with Terminal("--demo", size=(100, 30), env=wine.ENV, program=wine.GPUWHY) as terminal:
        terminal.wait_for("pod/llama-ft-0 is starved", "waits for CPU quota", "°C", "q quit")
        terminal.press(DOWN, ENTER)
        terminal.wait_for("GPU 1  NVIDIA H100")
        terminal.press(ESCAPE)
        terminal.wait_gone("GPU 1  NVIDIA H100")
        terminal.press("/", "жx", BACKSPACE, "é")
        terminal.wait_for("жé")
        terminal.press(ENTER, way_out)
        assert terminal.wait_for_exit() == 0
        terminal.wait_until(terminal.is_restored, "the terminal's modes")


def test_a_recording_is_replayed_and_the_view_is_remembered(tmp_path: Path) -> None:
    for state in wine.DRIVE.glob("users/*/AppData/Local/gpuwhy/view"):
        state.unlink()
    file = wine.path(tmp_path / "повтор.zst")
    wine.run("record", file, "--demo=vram-spill", "--for", "1s")
    with Terminal("replay", file, size=(100, 30), env=wine.ENV, program=wine.GPUWHY) as terminal:
        terminal.wait_for("BUSY", "q quit")
        terminal.press("z", "q")
        assert terminal.wait_for_exit() == 0
    (state,) = wine.DRIVE.glob("users/*/AppData/Local/gpuwhy/view")
    state.unlink()


def test_a_profilers_trace_is_explained(tmp_path: Path) -> None:
    file = tmp_path / "след.json.gz"
    file.write_bytes(gzip.compress(json.dumps(TIMELINES["pageable"].play(Profile()).document()).encode()))
    report = wine.report("explain", wine.path(file))
    assert report["trace"]["gpus"] and any("pageable" in hint["name"] for hint in report["hints"])
