"""`explain` on what other tools wrote, as people save and paste it."""

import gzip
import json
import re
import subprocess

import pytest

from support import product, saved
from support.saved import Card

UTC = {"TZ": "UTC"}
SAMPLES = product.SHARED / "samples" / "imports"
XID = "NVRM: Xid (PCI:0000:1b:00): 79, pid=1, name=train, GPU has fallen off the bus."
PAIR = [[Card(0), Card(1, procs=[(41, "python train.py", 900)])]] * 3


@pytest.fixture(name="save")
def save_fixture(tmp_path):
    def save(content, name="file"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def explain(*paths):
    return product.report("explain", *paths, env=UTC)


def notes(report):
    return " ".join(report["story"]["notes"])


def refusal(path):
    result = product.run("explain", path)
    assert result.returncode == 3
    return result.stdout + result.stderr


def zstd(content):
    return subprocess.run(["zstd", "-c"], input=content, capture_output=True, check=True).stdout


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("form", saved.WRITERS)
def test_readings_come_back_as_written(save, form, seed):
    moments = saved.random_moments(seed)
    report = explain(save(saved.WRITERS[form](moments)))

    assert report["story"]["samples"] == len(moments)
    assert report["ts"] == saved.when(len(moments) - 1, "%Y-%m-%dT%H:%M:%S.000Z")
    keys = ("index", "util_pct", "vram_used_mb", "temp_c", "power_w", "fan_pct", "pcie_width_max")
    assert [tuple(gpu[key] for key in keys) for gpu in report["gpus"]] == [
        (c.index, c.util, c.used, c.temp, c.power, None, None) for c in moments[-1]
    ]
    if form in ("table", "query", "gputui", "gpur"):
        assert [(p["pid"], p["cmd"], p["vram_mb"]) for p in report["procs"]] == [
            proc for c in moments[-1] for proc in c.procs
        ]
    assert not re.search("skipped|cut off", notes(report))


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


PASTED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "prompt": lambda text: f"Node 7, last night\nml@node-7:~$ nvidia-smi\n{text}ml@node-7:~$ ",
    "fence": lambda text: f"```text\n{text}```\n",
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "no final newline": lambda text: text.rstrip("\n"),
    "quoted": each_line(lambda line: "> " + line),
    "colour": each_line(lambda line: f"\x1b[32m{line}\x1b[0m"),
    "spaces collapsed": each_line(lambda line: " ".join(line.split())),
    "no-break spaces": lambda text: text.replace("  ", " \xa0"),
    "gzip members": lambda text: gzip.compress(text[:99].encode()) + gzip.compress(text[99:].encode()),
    "zstd frames": lambda text: zstd(text[:99].encode()) + zstd(text[99:].encode()),
}


@pytest.mark.parametrize("form", saved.WRITERS)
def test_pasted_forms_give_the_clean_result(save, form):
    text = saved.WRITERS[form](PAIR)
    clean = explain(save(text))
    for name, paste in PASTED.items():
        assert explain(save(paste(text))) == clean, name


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(", ", ";").replace(".00 W", ",00 W").replace("61440", "61.440"),
        lambda text: text.replace(", ", "\t").replace("61440", "61,440"),
        lambda text: text.replace(".00 W", ",00 W"),
        lambda text: text.replace("2026/07/14", "14.07.2026"),
        lambda text: text.replace("2026/07/14", "7/14/26").replace(".000", " AM"),
        lambda text: text.replace("2026/07/14", "14 Jul 2026"),
        lambda text: text.replace("2026/07/14", "14. Lug 2026"),
        lambda text: text.replace("2026/07/14", "2026年7月14日"),
        lambda text: text.replace("2026/07/14 ", "2026-07-14_"),
        lambda text: text.replace("2026/07/14", "20260714"),
        lambda text: text.replace("2026/07/14 ", "14/Jul/2026:"),
        lambda text: re.sub(r"2026/07/14 (..):(..):(..)\.000", r"14.7.2026 \1.\2.\3", text),
        lambda text: re.sub(r"2026/07/14 (..):(..):(..)\.000", r"2026-07-14_\1-\2-\3", text),
        lambda text: re.sub(r"2026/07/14 (..):(..):(..)\.000", r"20260714T\1\2\3Z", text),
        lambda text: re.sub(r"2026/07/14 (..):(..):(..)\.000", r"20260714\1\2\3", text),
        lambda text: text.replace("14 08:", "14 10:").replace(".000", " GMT+02:00"),
        lambda text: text.replace("14 08:", "14 01:").replace(".000", " AM -0700"),
        each_line(lambda line: ",".join(f'"{cell}"' for cell in line.split(", ")) + ","),
        str.upper,
        lambda text: "$ nvidia-smi --format=csv,noheader --query-gpu="
        + re.sub(r" \[.*?\]| ", "", text.split("\n")[0])
        + text[text.index("\n") :],
    ],
)
def test_spreadsheet_spellings(save, change):
    assert explain(save(change(saved.csv(PAIR)))) == explain(save(saved.csv(PAIR)))


@pytest.mark.parametrize(
    "times, covered_s, note",
    [
        (["23:59:50", "00:00:00", "00:00:10"], 20, ""),
        (["11:59:50 PM", "12:00:00 AM", "12:00:10 AM"], 20, ""),
        (["59:50.0", "00:00.0", "00:10.0"], 20, ""),
        ([f"7/14/2026 8:0{third // 3}" for third in range(7)], 120, "drops the seconds"),
    ],
)
def test_times_that_a_spreadsheet_shortened(save, times, covered_s, note):
    rows = "".join(f"{time},{gpu},50\n" for time in times for gpu in (0, 1))
    report = explain(save("timestamp,index,utilization.gpu [%]\n" + rows))
    assert report["story"]["busy_gpu_s"] == pytest.approx(covered_s, abs=0.1) and note in notes(report)
    assert (report["story"]["start"] is None) == ("2026" not in times[0])


def test_records_that_jq_spread_over_lines(save):
    records = [json.loads(line) for line in saved.gputui(PAIR).splitlines()]
    clean = explain(save(saved.gputui(PAIR)))
    for text in json.dumps(records), json.dumps(records, indent=2), "\n".join(json.dumps(r, indent=2) for r in records):
        assert explain(save(text)) == clean


@pytest.mark.parametrize("form", ["csv", "dmon", "gputui", "gpur", "table", "query"])
def test_a_cut_is_named_and_never_misread(save, form):
    text = saved.WRITERS[form](PAIR)
    report = explain(save(text[: text.rindex("1410" if form != "table" else "61440") + 2]))
    assert "cut off" in notes(report)
    assert {gpu["clocks_mhz"]["graphics"] for gpu in report["gpus"]} <= {1410, None}
    assert {gpu["vram_used_mb"] for gpu in report["gpus"]} <= {61440, None}


@pytest.mark.parametrize("form", ["csv", "dmon", "dcgm", "gputui"])
def test_a_damaged_line_is_counted(save, form):
    lines = saved.WRITERS[form](PAIR).splitlines(keepends=True)
    report = explain(save("".join(lines[:-1]) + "1x\x00\x7f, what\n" + lines[-1]))
    assert f"skipped 1 damaged line (line {len(lines)}" in notes(report)
    assert report["story"]["samples"] == len(PAIR)


def test_reading_goes_on_after_a_damaged_frame(save):
    first, second, third = (zstd(line.encode()) for line in saved.gputui(PAIR).splitlines(keepends=True))
    report = explain(save(first + second[:4] + b"\xff" * 30 + third + first[:20]))
    assert report["story"]["samples"] == 2
    assert "1 damaged part" in notes(report) and "cut off" in notes(report)


@pytest.mark.parametrize(
    "content, cause",
    [
        (lambda: "", "empty"),
        (lambda: "Dear all,\nthe GPU is slow.\n", "dcgm-exporter"),
        (lambda: "[2026-07-14 08:00:00] INFO step 1\n", "unknown"),
        (lambda: "0, 97 %, 61440 MiB\n", "noheader"),
        (lambda: saved.csv(PAIR).split("\n")[0], "no readings"),
        (lambda: saved.csv(PAIR).replace("2026/07/14", "03/04/2026"), "day or the month"),
        (lambda: "utilization.gpu [%]\n" + "5 %\n" * 40, "GPUs or moments"),
        (lambda: "hostname,index,utilization.gpu\na,0,5\nb,0,90\n", "several hosts"),
        (lambda: b"\x7fELF\2\1\1\3\n" + XID.encode(), "unknown"),
        (lambda: b"\xfd7zXZ\0", "xzcat"),
        (lambda: gzip.compress(b"x" * (9 << 20)), "8 MiB"),
        (lambda: zstd(b"\n" * (64 << 20)), "unknown"),
        (lambda: '{"gpus":' + "[" * 70 + "]" * 70 + "}", "nesting"),
        (lambda: "index, utilization.gpu\n" + "".join(f"{n}, 5\n" for n in range(1025)), "1,024 GPUs"),
        (lambda: json.dumps({"ts_ms": saved.START * 1000, "gpus": [{}] * 1025}), "1,024 GPUs"),
    ],
)
def test_refusals_name_the_cause(save, content, cause):
    assert cause in refusal(save(content()))


@pytest.mark.parametrize(
    "text, alarm",
    [
        (
            "Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 550.90\n",
            "driver-mismatch",
        ),
        ("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n", "driver-mismatch"),
        ("Unable to determine the device handle for GPU0000:1B:00.0: Unknown Error\n", "gpu-lost"),
        (
            "Unable to determine the device handle for GPU1: 0000:1B:00.0: GPU is lost.\n" + saved.table([[Card()]]),
            "gpu-lost",
        ),
        ("index, temperature.gpu\n0, 40\n1, [GPU requires reset]\n", "gpu-lost"),
        (
            saved.table([[Card()]]).replace("N/A   64C    P0   371W", "ERR! ERR! ERR!  N/A").replace("97%", "N/A"),
            "gpu-lost",
        ),
    ],
)
def test_nvidia_smi_errors_are_findings(save, text, alarm):
    assert product.alarms(explain(save(text))) == [alarm]


def test_one_failed_reading_is_only_unknown(save):
    report = explain(save(saved.table([[Card()]]).replace("371W", "ERR!")))
    assert product.alarms(report) == [] and report["gpus"][0]["power_w"] is None


def test_files_about_one_machine_are_combined(save):
    journal = f"2026-07-14T07:59:00+0000 node kernel: {XID}\n"
    files = saved.query(PAIR[:1]), saved.dmon(PAIR), journal, f"[ 812.000001] {XID}\n"
    report = explain(*(save(text, f"file{n}") for n, text in enumerate(files)))

    assert [(gpu["pci"], gpu["power_limit_w"]) for gpu in report["gpus"]] == [(c.pci, 400) for c in PAIR[0]]
    assert [(marker["ts"], marker["count"]) for marker in report["markers"]] == [("2026-07-14T07:59:00.000Z", 1)]
    assert report["hints"][0]["gpus"] == [1]
    assert len(report["sources"]) == len(files)


def test_old_readings_are_not_lent_to_new_ones(save):
    later = "timestamp, index, utilization.gpu\n2026/07/14 09:00:00, 0, 97\n"
    gpu = explain(save(saved.query(PAIR[:1]), "early"), save(later, "late"))["gpus"][0]
    assert (gpu["vram_total_mb"], gpu["temp_c"]) == (81920, None)


def test_a_file_without_the_host_has_no_line_of_dashes_for_it(save):
    text = product.run("explain", save(saved.table(PAIR[:1]))).stdout
    assert "A100" in text and "I/O wait" not in text


def test_a_scrape_of_two_hosts_says_so(save):
    scrape = saved.dcgm(PAIR[:1]).replace(
        '0001",modelName="NVIDIA A100-SXM4-80GB",Hostname="node-3', '0001",Hostname="b'
    )
    assert "several hosts" in notes(explain(save(scrape)))


def test_no_output_has_a_secret(save):
    commands = ["HF_TOKEN=hunter2 serve", "python x.py --api-key hunter2", "worker --db pg://me:hunter2/a.py@host"]
    path = save(saved.gputui([[Card(0, procs=[(41 + n, cmd, 900) for n, cmd in enumerate(commands)])]] * 3))
    for output in ([], ["--json"], ["--csv", "-"], ["--html", "-"]):
        result = product.run("explain", path, *output)
        assert result.returncode == 0 and "***" in result.stdout and "hunter2" not in result.stdout


def test_a_directory_is_read_in_order_of_time(save, tmp_path):
    lines = saved.gputui(PAIR * 20).splitlines(keepends=True)
    for part in range(12):
        save("".join(lines[5 * part : 5 * part + 5]), f"{99 - part}.jsonl")
    save("Not a recording\n", "README")
    report = explain(tmp_path)
    assert (report["story"]["samples"], report["story"]["covered_s"]) == (60, pytest.approx(59, abs=1))
    assert "README: passed over" in notes(report)


def test_a_bug_report_counts_each_event_once(save):
    parts = [
        f"Start of NVIDIA bug report log file.  Please include this file.\n\nDate: {saved.when(0)}",
        f"  /var/log/kern.log:\n2026-07-14T07:00:00+00:00 node kernel: [ 812.000001] {XID}",
        f"dmesg:\n\n[ 812.000001] {XID}",
        "/usr/bin/nvidia-smi --query\n\n" + saved.query(PAIR[:1]),
        "/usr/bin/nvidia-smi --query --unit\n\n==============NVSMI LOG==============\nAttached Units : 0",
    ]
    report = explain(save(gzip.compress(("\n" + "_" * 44 + "\n\n").join(parts).encode())))
    assert len(report["gpus"]) == 2 and [marker["count"] for marker in report["markers"]] == [1]
    assert report["verdict"]["status"] == "critical" and "skipped" not in notes(report)


@pytest.mark.parametrize(
    "line",
    [
        "[    1.234567] usb 1-1: new device",
        "[Tue Jul 14 08:00:00 2026] usb 1-1: new device",
        "Jul 14 08:00:00 node kernel: usb 1-1: new device",
        "2026-07-14T08:00:00,000001+00:00 usb 1-1: new device",
        '{"MESSAGE":"usb 1-1: new device","__REALTIME_TIMESTAMP":"1784016000000000"}',
    ],
)
def test_a_clean_log_is_a_result(save, line):
    assert explain(save(line + "\n"))["verdict"]["status"] == "ok"
    assert explain(save(line.replace("usb 1-1: new device", XID) + "\n"))["verdict"]["status"] == "critical"


def test_an_xid_is_never_misread(save):
    line = f"[Tue Jul 14 08:00:00 2026] {XID}\n"
    for text in line.upper(), line.lower(), line + line[: line.index("79") + 1]:
        markers = explain(save(text))["markers"]
        assert [(marker["code"], marker["ts"]) for marker in markers] == [(79, "2026-07-14T08:00:00.000Z")]


def test_old_layouts(save):
    table = """| NVIDIA-SMI 390.46                 Driver Version: 390.46                    |
|   0  Tesla K80           Off  | 0000:04:00.0     Off |                    2 |
| N/A   41C    P8    N/A /  N/A |    150MiB / 11441MiB |      0%      Default |
+-------------------------------+----------------------+----------------------+
| Processes:                                                       GPU Memory |
|    0      1234      G   /usr/lib/xorg/Xorg                           139MiB |
+-----------------------------------------------------------------------------+
"""
    query = """GPU 0000:04:00.0
    Clocks Throttle Reasons
        HW Slowdown                 : Active
    Ecc Errors
        Volatile
            Double Bit
                Total               : 2
    Power Readings
        Power Draw                  : 26.50 W
"""
    for text, expected in (table, {"vram_used_mb": 150, "power_w": None}), (
        query,
        {"throttle_reasons": 8, "power_w": 26.5},
    ):
        report = explain(save(text))
        assert report["gpus"][0].items() >= expected.items()
        assert report["health_signals"][0]["ecc_uncorrectable_volatile"] == 2
    assert [(proc["pid"], proc["kind"]) for proc in explain(save(table))["procs"]] == [(1234, "graphics")]


def test_margins_become_limits(save):
    values = {"Current": 53, "T.Limit": 34, "Slowdown T.Limit": -2, "Shutdown T.Limit": -8}
    text = "GPU 0000:04:00.0\n" + "".join(f"GPU {name} Temp : {value} C\n" for name, value in values.items())
    gpu = explain(save(text))["gpus"][0]
    assert [gpu[f"temp_{key}c"] for key in ("", "limit_", "slowdown_", "shutdown_")] == [53, 87, 89, 95]


REAL = {
    "gpud/8x4090-at-cap.q.txt": [],
    "gpud/8xh100-power-brake.q.txt": ["confirmed-throttle"],
    "gpud/a10-remap-pending.q.txt": ["gpu-ecc-errors"],
    "gpud/xid-119.dmesg.txt": ["gpu-xid-error"],
    "composed/gputui-snapshots.jsonl": ["confirmed-throttle"],
    "composed/gpur-log.jsonl": ["pcie-link-degraded"],
}
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample files are not here")


@needs_samples
def test_real_files():
    for name, alarms in REAL.items():
        assert product.alarms(explain(SAMPLES / name)) == alarms, name
    assert "gpu-ecc-errors" in product.alarms(explain(SAMPLES / "composed/dcgm-exporter.prom"))
    assert "cut off" in notes(explain(SAMPLES / "gpud/h100-cut-off.q.txt"))


@needs_samples
def test_real_healthy_captures_alone_and_together():
    for table in SAMPLES.glob("exporter/*.table.txt"):
        forms = sorted(table.parent.glob(table.name.replace("table.txt", "*")))
        for paths in [*([form] for form in forms), forms]:
            report = explain(*paths)
            assert product.alarms(report) == [] and len(report["gpus"]) == 1, paths
            assert not re.search("skipped|cut off", notes(report)), paths
            encodes = re.match("rtx2080.*load", table.name) and paths != [table]
            assert ("video-engine-bound" in [hint["name"] for hint in report["hints"]]) == bool(encodes), paths


def test_a_converted_header_gives_its_column_its_unit(save):
    gpu = explain(save("index, memory.used [GiB], memory.total [GiB], utilization.gpu [%]\n0, 61.5, 80 GiB, 97\n"))[
        "gpus"
    ][0]
    assert (gpu["vram_used_mb"], gpu["vram_total_mb"]) == (62976, 81920)
