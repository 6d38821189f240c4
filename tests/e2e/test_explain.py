"""`gpuwhy explain` and `gpuwhy replay` on our own recordings."""

import csv
import io
import json
import os
import re
import subprocess

import pytest

from support import product
from support.recordings import lines_of, simulate
from support.terminal import LEFT, RIGHT, Terminal

UTC = {"TZ": "UTC"}
VERSION_1 = product.ROOT / "tests/recordings/version-1.jsonl.zst"


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """From 00:48 to 01:02, of which 00:50 to 01:00 is starved."""
    return simulate(tmp_path_factory.mktemp("night") / "night.jsonl.zst", 840, from_minute=48)


@pytest.fixture(scope="module")
def minute(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("minute") / "minute.jsonl", 61)


def test_the_story_has_the_cause_its_time_and_its_cost(night):
    result = product.run("explain", night, "--json")
    explained = json.loads(result.stdout)
    story = explained["story"]
    (episode,) = [episode for episode in story["timeline"] if episode["severity"] == "warning"]
    assert result.returncode == 1 and product.alarms(explained) == ["cpu-quota-throttled"]
    assert explained["origin"] == "file" and explained["ts"].startswith("2026-03-01T01:01:59")
    assert episode["start"].startswith("2026-03-01T00:50:0") and episode["gpus"] == [0, 1] and not episode["ongoing"]
    assert episode["duration_s"] == pytest.approx(600, abs=15)
    assert story["busy_gpu_s"] + story["idle_gpu_s"] == pytest.approx(8 * 839, abs=1)
    causes = {cause["name"]: cause for cause in story["by_cause"]}
    assert causes["cpu-quota-throttled"]["idle_gpu_s"] == pytest.approx(2 * 600 * 0.76, rel=0.03)
    assert max(story["by_job"], key=lambda job: job["idle_gpu_s"])["name"] == "train.py"
    assert story["energy_j"] == pytest.approx(8 * 839 * 120 + story["busy_gpu_s"] * 520, rel=0.01)


def test_a_span_leaves_out_what_is_outside_it(night):
    before = product.run("explain", night, "--to", "+1m", env=UTC)
    assert before.returncode == 0 and re.match("OK: No fault found in (59s|1m): the GPUs were 95% busy", before.stdout)
    during = product.run("explain", night, "--from", "00:55", "--to", "00:56", env=UTC)
    assert during.returncode == 1 and "00:55:00 to 00:55:59 UTC" in during.stdout
    assert re.search(r"00:50:0\d +5m 5\ds\+ +warning +cpu-quota-throttled on GPU 0,1", during.stdout)
    assert product.run("explain", night, "--from", "2026-03-01 01:01", env=UTC).returncode == 0


@pytest.mark.parametrize(
    "options, message",
    [
        (["--from", "2027-01-01"], "the files end at 2026-03-01 00:01:00 UTC"),
        (["--from", "+30s", "--to", "+10s"], "--to is before --from"),
        (["--from", "soon"], "is not a time"),
        (["--json", "--csv"], "only one of"),
        (["--csv", "/dev/full"], "No space left"),
    ],
)
def test_what_cannot_be_done_is_said(minute, options, message):
    result = product.run("explain", minute, *options, env=UTC)
    assert result.returncode == 3 and message in result.stderr and not result.stdout


def test_a_recording_gives_the_hints_that_it_gave_live_and_a_demo_stays_labelled(tmp_path):
    live = product.report("check", "--demo=gpu-xid-error", "--for", "300ms", "--log", tmp_path / "a.zst")
    explained = product.report("explain", tmp_path / "a.zst")
    assert live["hints"] and {key: explained[key] for key in live} == live
    assert product.run("replay", tmp_path / "a.zst").stdout.startswith("DEMO")


def test_saved_reports_are_read_as_lines_or_spread_out(tmp_path):
    saved = product.report("--demo=gpu-xid-error")
    (tmp_path / "spread.json").write_text(json.dumps(saved, indent=2))
    (tmp_path / "lines.json").write_text(f"{json.dumps(saved)}\n{json.dumps(saved)}\n")
    for name in ("spread.json", "lines.json"):
        explained = product.report("explain", tmp_path / name)
        assert explained["markers"] == saved["markers"] and explained["procs"] == saved["procs"]
        assert product.alarms(explained) == ["gpu-xid-error"]


def test_damage_is_counted_aloud_and_a_newer_version_is_refused(minute, tmp_path):
    lines = minute.read_text().splitlines(keepends=True)
    (tmp_path / "damaged").write_text("".join([*lines[:3], lines[3][:900] + "\n", *lines[4:9], lines[9][:500]]))
    result = product.run("explain", tmp_path / "damaged", "--json")
    assert json.loads(result.stdout)["story"]["samples"] == 8 and "skipped" in result.stderr
    (tmp_path / "newer").write_text(lines[0].replace('"schema":1', '"schema":2'))
    result = product.run("explain", tmp_path / "newer")
    assert result.returncode == 3 and "version 2" in result.stderr and "nvidia-smi" in result.stderr


def test_two_recorders_at_once_count_once(minute, tmp_path):
    other = minute.read_text().replace('"session":"2026-03-01T00', '"session":"2026-02-28T00')
    (tmp_path / "other").write_text(re.sub(r'("ts":"[^"]*\.)0', r"\g<1>5", other))
    story = product.report("explain", minute, tmp_path / "other")["story"]
    assert story["samples"] == 61 and "overlap" in story["notes"][0]


def test_csv_has_a_row_for_each_gpu_and_time_and_no_formula(minute, tmp_path):
    (tmp_path / "a").write_text(minute.read_text().replace("NVIDIA H100", '=HYPERLINK(\\"x\\",1);@A1'))
    result = product.run("explain", "--csv", tmp_path / "a")
    rows, first = list(csv.DictReader(io.StringIO(result.stdout))), lines_of(minute)[0]
    assert len(rows) == 8 * 61 and rows[0]["name"].startswith("'=HYPERLINK(\"x\",1);'@A1") and rows[0]["fan_pct"] == ""
    assert (rows[3]["ts"], float(rows[3]["power_w"])) == (first["ts"], first["gpus"][3]["power_w"])
    for _ in range(2):
        written = product.run("explain", tmp_path / "a", "--csv", tmp_path / "a.csv", "--html", tmp_path / "a.html")
        assert written.returncode == 0 and (tmp_path / "a.csv").read_text() == result.stdout
        assert "</html>" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize("option", ["--csv", "--html"])
def test_an_output_never_takes_the_place_of_an_input_or_of_another_file(minute, tmp_path, option):
    before = minute.read_bytes()
    os.symlink(minute, tmp_path / "link")
    for source, output in ((minute, minute), (minute, tmp_path / "link"), (VERSION_1, minute)):
        assert product.run("explain", source, option, output).returncode == 3
    assert minute.read_bytes() == before


def test_standard_input_is_read(minute):
    with minute.open() as source:
        result = subprocess.run([product.GPUWHY, "explain", "-", "--json"], stdin=source, capture_output=True)
    assert json.loads(result.stdout)["story"]["samples"] == 61


def test_a_recording_of_format_version_1_is_still_read_in_full():
    explained, last = product.report("explain", VERSION_1), lines_of(VERSION_1)[-1]

    def assert_holds(whole, part):
        if isinstance(part, dict):
            for key in part.keys() - {"status", "why"}:
                assert_holds(whole[key], part[key])
        elif isinstance(part, list):
            for pair in zip(whole, part, strict=True):
                assert_holds(*pair)
        else:
            assert whole == part

    for key in last.keys() - {"verdict", "hints", "markers", "session"}:
        assert_holds(explained[key], last[key])
    assert set(product.alarms(explained)) == {"gpu-xid-error", "cpu-quota-throttled"}
    assert (explained["story"]["samples"], explained["story"]["gaps"], len(explained["markers"])) == (45, 1, 1)


def wait_at(terminal, time):
    terminal.wait_until(lambda: re.search(time, terminal.lines[0]), f"the time {time}")


def test_replay_plays_pauses_seeks_and_jumps_to_hints(night):
    with Terminal("replay", night, size=(120, 40), env=UTC) as terminal:
        terminal.wait_for("REPLAY", "H100", "train.py")
        terminal.press(" ")
        terminal.wait_for("01:01:59")
        terminal.wait_gone("Reading ahead")
        terminal.press("}")
        wait_at(terminal, "01:01:59")
        terminal.press("N")
        terminal.wait_for("train.py is starved")
        wait_at(terminal, "00:50:0")
        terminal.press("[")
        wait_at(terminal, "00:49:0")
        assert "starved" not in terminal.text
        terminal.press("{")
        wait_at(terminal, "00:48:00")
        terminal.press(RIGHT, RIGHT, RIGHT, LEFT)
        wait_at(terminal, "00:48:(1[6-9]|20)")
        terminal.press("n")
        terminal.wait_for("train.py is starved")
        terminal.press(*"+" * 7, " ")
        wait_at(terminal, "01:01:59")
        terminal.press("n")
        terminal.wait_for("No later hint")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0 and terminal.is_restored()


def test_replay_of_a_span_starts_there_with_its_hints(night):
    with Terminal("replay", night, "--from", "2026-03-01 00:55", env=UTC) as terminal:
        terminal.wait_for("train.py is starved")
        wait_at(terminal, "00:55:")


def test_replay_refuses_an_unknown_file_before_taking_the_screen(tmp_path):
    (tmp_path / "poem").write_text("Roses are red\n")
    with Terminal("--replay", tmp_path / "poem") as terminal:
        assert terminal.wait_for_exit() == 3 and "nvidia-smi" in terminal.text
