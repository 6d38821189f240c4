"""`explain` reads traces however they were saved, and says what is wrong with those that it cannot."""

import gzip
import json
import shutil
import subprocess

import pytest

from support import product
from support.kineto import BASE_NS, Profile
from support.timelines import TIMELINES, Timeline, rank_step


@pytest.fixture
def profile():
    return TIMELINES["pageable"].play(Profile())


def explain(tmp_path, content, *options):
    path = tmp_path / "trace.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return product.run("explain", path, *options)


def figures(result):
    report = json.loads(result.stdout)
    del report["trace"]["gpus"][0]["start"]
    return report["trace"], [hint["summary"] for hint in report["hints"]]


def of_2021(document):
    """Older categories, ids as text, and whole microseconds since 1970."""
    categories = {"kernel": "Kernel", "gpu_memcpy": "Memcpy", "cuda_runtime": "Runtime"}
    for event in document["traceEvents"]:
        on_gpu = event["cat"] in ("kernel", "gpu_memcpy")
        event.update(cat=categories.get(event["cat"], event["cat"]), ts=int(event["ts"]) + BASE_NS // 1000)
        event["tid"] = f"stream {event['tid']}" if on_gpu else str(event["tid"])
        for key in ("device", "stream"):
            event.get("args", {}).pop(key, None)
    return json.dumps({"schemaVersion": 1, "traceEvents": document["traceEvents"]})


def with_exponents(document):
    events = [{**event, "ts": f"@{event['ts']:.15e}@"} for event in document["traceEvents"]]
    return json.dumps({"traceEvents": events}).replace('"@', "").replace('@"', "")


def as_pairs(document):
    """Each slice as a beginning and an end. One of no interest is open around it."""
    events = [event for event in document["traceEvents"] if event["ph"] == "X"]
    for event in sorted(events, key=lambda event: event["ts"]):
        where = {"pid": event["pid"], "tid": event["tid"]}
        yield {"ph": "B", **where, "cat": "other", "name": "around", "ts": event["ts"]}
        yield {key: value for key, value in event.items() if key != "dur"} | {"ph": "B"}
        yield {"ph": "E", **where, "ts": round(event["ts"] + event["dur"], 3)}
        yield {"ph": "E", **where, "ts": event["ts"] + 1e6}


def with_spoiled_metadata(document):
    """The profiler turns each backslash into a slash, also before a quote."""
    return '{"schemaVersion": 1,\n"note": "/"a, b/"",\n"size": "5/" wide",\n' + json.dumps(document)[1:]


FORMS = {
    "spoiled metadata": with_spoiled_metadata,
    "begin and end": lambda document: json.dumps({"traceEvents": list(as_pairs(document))}),
    "a key with no value": lambda document: json.dumps(document).replace('"context": 1', '"Process Group Name": '),
    "gzip": lambda document: gzip.compress(json.dumps(document).encode()),
    "pretty": lambda document: json.dumps(document, indent=2, sort_keys=True).replace("\n", "\r\n"),
    "bare array": lambda document: json.dumps(document["traceEvents"], indent=1),
    "open array": lambda document: "[" + "".join(json.dumps(event) + ",\n" for event in document["traceEvents"]),
    "byte-order mark": lambda document: json.dumps(document).encode("utf-8-sig"),
    "UTF-16": lambda document: json.dumps(document).encode("utf-16"),
    "of 2021": of_2021,
    "exponents": with_exponents,
    "ROCm": lambda document: json.dumps(document).replace('"name": "cuda', '"name": "hip'),
    "a long preamble": lambda document: json.dumps(
        {"deviceProperties": ['}]"\\' * 3_000_000], **document} | {"x": "]" * 9_000_000}
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_analysis(form, profile, tmp_path):
    expected = figures(explain(tmp_path, json.dumps(profile.document()), "--json"))
    result = explain(tmp_path, FORMS[form](profile.document()), "--json")
    assert (result.returncode, result.stderr) == (1, "")
    assert figures(result) == expected


def test_the_date_is_the_base_and_the_offset(profile, tmp_path):
    report = product.report("explain", profile.write(tmp_path / "trace.json"))
    assert report["trace"]["gpus"][0]["start"] == "2025-02-27T04:59:20.000Z"


def test_ranks_come_from_a_folder_or_one_after_another_on_standard_input(tmp_path):
    steps = [rank_step(0, 5000), rank_step(0, 9500)]
    files = [Timeline(step).play(Profile(rank)).write(tmp_path / f"{rank}.json") for rank, step in enumerate(steps)]
    packed = b"".join(gzip.compress(file.read_bytes()) for file in files)
    command = [product.GPUWHY, "explain", "-", "--json"]
    piped = json.loads(subprocess.run(command, input=packed, capture_output=True, env=product.environment()).stdout)
    assert piped == product.report("explain", tmp_path) == product.report("explain", *reversed(files))
    assert product.alarms(piped) == ["slow-rank"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_that_is_cut_short_is_analysed_and_said_to_be(pack, profile, tmp_path):
    whole = pack(json.dumps(profile.document()).encode())
    result = explain(tmp_path, whole[: len(whole) * 3 // 4])
    assert result.returncode == 1 and "pageable-copies" in result.stdout and "it is cut off after" in result.stdout


def test_kernels_that_were_cut_off_are_not_idle_time(tmp_path):
    p = Profile()
    for _ in range(20):
        p.kernel("first", 1000)
        p.host(1000)
        p.kernel("second", 8000, stream=8)
        p.sync()
    p.events.sort(key=lambda event: event["name"] == "second")
    text = json.dumps(p.document())
    report = json.loads(explain(tmp_path, text[: text.index('"second"')], "--json").stdout)
    assert (report["hints"], report["verdict"]["status"]) == ([], "unknown")
    assert report["trace"]["unknown_s"] == pytest.approx(19 * 0.008, 0.01)


def test_a_damaged_event_is_skipped_aloud(profile, tmp_path):
    text = json.dumps(profile.document()).replace('"init_weights"', '"init"weights"')
    text = text.replace('"name": "cudaFree", "pid": 4242, "tid": 4242, "ts": ', '"ts": 1e99, "was": ')
    result = explain(tmp_path, text, "--json")
    assert "2 events could not be read" in result.stderr
    assert json.loads(result.stdout)["trace"]["kernels"][0]["count"] == 20


def test_events_whose_times_the_profiler_lost_do_not_stretch_the_trace(profile, tmp_path):
    span_s = figures(explain(tmp_path, json.dumps(profile.document()), "--json"))[0]["span_s"]
    next(event for event in profile.events if event["name"] == "forward").update(ts=0, dur=0)
    trace, _ = figures(explain(tmp_path, json.dumps(profile.document()), "--json"))
    assert trace["span_s"] == span_s and "the profiler lost the times of 1 event" in trace["notes"][0]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_of_many_megabytes_loses_nothing(pack, tmp_path):
    p = Profile()
    for _ in range(10_000):
        p.kernel("forward", 10)
    trace, _ = figures(explain(tmp_path, pack(json.dumps(p.document()).encode()), "--json"))
    assert (trace["records"], trace["busy_s"], trace["notes"]) == (20_000, 0.1, [])


def test_the_size_limit_is_on_one_event(profile, tmp_path):
    for event in profile.events[:3]:
        event["args"] = {**event.get("args", {}), "Call stack": "x" * 7_000_000}
    assert explain(tmp_path, json.dumps(profile.document())).returncode == 1
    profile.events[0]["args"]["Call stack"] = "x" * 8_400_000
    result = explain(tmp_path, json.dumps(profile.document()))
    assert result.returncode == 3 and "trace.json: one of its events is longer than 8 MiB" in result.stderr


@pytest.mark.parametrize(
    "content, message",
    [('{"traceEvents": 3}', "is not a list"), ('{"traceEvents": [{"ph": "X", "na', "before its first whole event")],
)
def test_what_cannot_be_read_is_refused(content, message, tmp_path):
    result = explain(tmp_path, content)
    assert (result.returncode, result.stdout) == (3, "") and message in result.stderr


def test_traces_do_not_mix_with_readings(profile, tmp_path):
    trace, recording = profile.write(tmp_path / "trace.json"), tmp_path / "recording.jsonl"
    product.run("record", recording, "--demo=healthy", "--for=0.1")
    for words, message in [
        (["explain", trace, recording], "cannot be read together"),
        (["explain", trace, "--from=+1s"], "cannot be used on a trace"),
    ]:
        result = product.run(*words)
        assert result.returncode == 3 and message in result.stderr
    assert "passed over, as it is a trace" in product.run("explain", tmp_path).stdout


def test_names_stay_text(tmp_path):
    p, page = Profile(), tmp_path / "page.html"
    p.kernel('<script>alert("é😀")</script>\033[2J\\', 10)
    result = product.run("explain", p.write(tmp_path / "trace.json"), "--html", page)
    assert '<script>alert("é😀")</script>\ufffd[2J\\\n' in result.stdout
    assert "<script" not in page.read_text() and '&lt;script>alert("é😀")' in page.read_text()


@pytest.mark.skipif(not shutil.which("c++filt") or not shutil.which("g++"), reason="no C++ runtime to demangle with")
def test_mangled_names_are_made_readable(tmp_path):
    p = Profile()
    p.kernel("_Z5saxpyifPfS_", 10)
    report = product.report("explain", p.write(tmp_path / "trace.json"))
    assert report["trace"]["kernels"][0]["name"] == "saxpy(int, float, float*, float*)"


def test_the_text_and_the_page_tell_where_the_time_went(profile, tmp_path):
    page = tmp_path / "page.html"
    text = product.run("explain", profile.write(tmp_path / "trace.json"), "--html", page).stdout
    assert text.startswith("WARNING: GPU 0 waits 59% of the loop for pageable copies\n")
    for words in ("20 steps of 10.0 ms", "pageable copies", "stream 7", "Memcpy HtoD (Pageable -", "pin_memory=True"):
        assert words in text and words in page.read_text()
