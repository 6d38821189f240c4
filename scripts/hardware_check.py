#!/usr/bin/env python3
"""Compares what a built gpuwhy reads with nvidia-smi. It needs no network, and only Python's standard library.

Usage: hardware_check.py GPUWHY FOLDER. The comparison and some --json lines are kept in FOLDER.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional, Tuple, Union

Value = Union[float, str, None]
WATCHES = ("1s", "2s", "3s")  # some readings are rates, and need time


class Reading(NamedTuple):
    ours: str
    theirs: str  # a --query-gpu field, or a path in `nvidia-smi -q`
    slack: float = 0  # how far it may lie outside what nvidia-smi read just before and just after


READINGS = [
    Reading("name", "name"),
    Reading("driver_version", "driver_version"),
    Reading("util_pct", "utilization.gpu", 15),
    Reading("mem_util_pct", "utilization.memory", 15),
    Reading("enc_util_pct", "utilization.encoder", 15),
    Reading("dec_util_pct", "utilization.decoder", 15),
    Reading("vram_used_mb", "memory.used", 64),
    Reading("vram_total_mb", "memory.total", 1),
    Reading("vram_reserved_mb", "memory.reserved", 1),
    Reading("temp_c", "temperature.gpu", 3),
    Reading("temp_mem_c", "temperature.memory", 3),
    Reading("temp_limit_c", "Temperature/GPU Max Operating Temp"),
    Reading("temp_slowdown_c", "Temperature/GPU Slowdown Temp"),
    Reading("temp_shutdown_c", "Temperature/GPU Shutdown Temp"),
    Reading("temp_mem_limit_c", "Temperature/Memory Max Operating Temp"),
    Reading("fan_pct", "fan.speed", 5),
    Reading("power_w", "power.draw", 30),
    Reading("power_limit_w", "enforced.power.limit", 0.1),
    Reading("power_default_limit_w", "power.default_limit", 0.1),
    Reading("clocks_mhz.graphics", "clocks.gr", 150),
    Reading("clocks_mhz.mem", "clocks.mem", 1),
    Reading("max_clocks_mhz.graphics", "clocks.max.gr"),
    Reading("max_clocks_mhz.mem", "clocks.max.mem"),
    Reading("throttle_reasons", "clocks_throttle_reasons.active"),
    Reading("perf_state", "pstate"),
    Reading("pcie_gen_current", "pcie.link.gen.current"),
    Reading("pcie_gen_max", "pcie.link.gen.max"),
    Reading("pcie_gen_card", "pcie.link.gen.gpumax"),
    Reading("pcie_width_current", "pcie.link.width.current"),
    Reading("pcie_width_max", "pcie.link.width.max"),
    Reading("pcie_replays", "PCI/Replays Since Reset"),
    Reading("mig_enabled", "mig.mode.current"),
    Reading("ecc_uncorrectable_volatile", "ecc.errors.uncorrected.volatile.total"),
    Reading("ecc_correctable_volatile", "ecc.errors.corrected.volatile.total"),
    Reading("ecc_uncorrectable_aggregate", "ecc.errors.uncorrected.aggregate.total"),
    Reading("ecc_correctable_aggregate", "ecc.errors.corrected.aggregate.total"),
    Reading("remapped_rows_uncorrectable", "Remapped Rows/Uncorrectable Error"),
    Reading("remapped_rows_correctable", "Remapped Rows/Correctable Error"),
    Reading("remapped_rows_pending", "Remapped Rows/Pending"),
    Reading("remapped_rows_failed", "Remapped Rows/Remapping Failure Occurred"),
    Reading("retired_pages_uncorrectable", "retired_pages.dbe"),
    Reading("retired_pages_correctable", "retired_pages.sbe"),
    Reading("retired_pages_pending", "retired_pages.pending"),
    Reading("fabric_state", "Fabric/State"),
    Reading("fabric_status", "Fabric/Status"),
    Reading("recovery_action", "GPU Recovery Action"),
    Reading("violation_power_ns", "Clocks Event Reasons Counters/SW Power Capping", 1e9),
    Reading("nvlink_active_links", "nvlink"),
    Reading("process_count", "processes"),
]
WORDS = {
    **dict.fromkeys(("No", "Disabled", "None", "Success"), 0),
    **dict.fromkeys(("Yes", "Enabled", "Reset", "Not Started"), 1),
    **{"In Progress": 2, "Reboot": 2, "Completed": 3},
}


def parse(text: str) -> Value:
    text = text.strip()
    number = re.fullmatch(r"P?(\d+(?:\.\d+)?)( C| us)?", text)
    if number:
        return float(number[1]) * (1000 if number[2] == " us" else 1)
    if re.fullmatch(r"0x[0-9A-Fa-f]+", text):
        return int(text, 16)
    return None if not text or "N/A" in text or text.startswith("[") else WORDS.get(text, text)


def smi(*arguments: str) -> Optional[str]:
    done = subprocess.run(["nvidia-smi", *arguments], stdout=subprocess.PIPE, universal_newlines=True, timeout=120)
    return done.stdout if done.returncode == 0 else None


def query(fields: List[str]) -> Dict[str, Dict[str, Value]]:
    """By UUID. One field that this nvidia-smi does not know fails a whole query, so a failed one is split."""
    text = smi("--query-gpu=" + ",".join(["uuid", *fields]), "--format=csv,noheader,nounits")
    if text is not None:
        rows = [row.split(", ") for row in text.splitlines()]
        return {row[0]: dict(zip(fields, map(parse, row[1:]))) for row in rows}
    if len(fields) <= 1:
        return {}
    first, second = query(fields[: len(fields) // 2]), query(fields[len(fields) // 2 :])
    return {uuid: {**first.get(uuid, {}), **second.get(uuid, {})} for uuid in {**first, **second}}


def details(uuid: str) -> Dict[str, Value]:
    """The lines of `nvidia-smi -q` by their paths, and two counts."""
    found: Dict[str, Value] = {}
    path: List[str] = []
    report = smi("-q", "-i", uuid) or ""
    for line in report.splitlines():
        key, _, value = line.partition(" : ")
        depth = (len(line) - len(line.lstrip())) // 4
        path[depth:] = [key.strip()]
        found["/".join(path[1:])] = parse(value)
    found["processes"] = len(set(re.findall(r"Process ID\s*: (\d+)", report)))
    found["nvlink"] = len(re.findall(r"Link \d+: [\d.]+ GB/s", smi("nvlink", "-s", "-i", uuid) or "")) or None
    return found


def read_smi() -> Dict[str, Dict[str, Value]]:
    fields = [reading.theirs for reading in READINGS if reading.theirs.islower()]
    gpus = query([field for field in fields if field not in ("nvlink", "processes")])
    return {uuid: {**details(uuid), **values} for uuid, values in gpus.items()}


def flatten(report: Dict[str, Any], gpu: Dict[str, Any]) -> Dict[str, Any]:
    values = {"process_count": sum(proc["gpu_index"] == gpu["index"] for proc in report["procs"])}
    for part in [gpu, *(health for health in report["health_signals"] if health["index"] == gpu["index"])]:
        for key, value in part.items():
            values.update({f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value})
    return values


def judge(reading: Reading, ours: Value, theirs: List[Value]) -> str:
    known = [value for value in theirs if value is not None]
    if not known:
        return "neither has it" if ours is None else "only ours"
    numbers = [value for value in known if not isinstance(value, str)]
    if ours is None or isinstance(ours, str) or not numbers:
        return "agrees" if ours in known else "DIFFERS"
    return "agrees" if min(numbers) - reading.slack <= ours <= max(numbers) + reading.slack else "DIFFERS"


def compare(gpuwhy: str, watch: str) -> Tuple[str, Dict[Tuple[str, str], Tuple[str, Value, List[Value]]]]:
    """One --json line, and by GPU and reading: the verdict, our value, and theirs from before and after."""
    before = read_smi()
    done = subprocess.run([gpuwhy, "--json", "--for", watch], stdout=subprocess.PIPE, timeout=120)
    after, report = read_smi(), json.loads(done.stdout)
    by_uuid = {gpu["uuid"]: flatten(report, gpu) for gpu in report["gpus"]}
    rows = {}
    for uuid in before:
        ours = by_uuid.get(uuid, {})
        for reading in READINGS:
            theirs = [look.get(uuid, {}).get(reading.theirs) for look in (before, after)]
            if reading.ours.startswith("pcie") and ours.get("unified_memory"):
                continue  # such a link is left out on purpose
            rows[uuid, reading.ours] = (judge(reading, ours.get(reading.ours), theirs), ours.get(reading.ours), theirs)
        for name in sorted(set(ours) - {reading.ours for reading in READINGS}):
            if isinstance(ours[name], (int, float)):
                rows[uuid, name] = ("not compared", ours[name], [])
    return json.dumps(report), rows


def main(gpuwhy: str, folder: Path) -> int:
    lines, rounds = zip(*(compare(gpuwhy, watch) for watch in WATCHES))
    # A reading can move between two looks, but a wrong one is wrong in every round.
    rows = {key: row for found in rounds for key, row in found.items()}
    rows.update({key: row for found in rounds for key, row in found.items() if row[0] == "agrees"})
    if not rows:
        print("nvidia-smi lists no GPU, so there is nothing to compare.", file=sys.stderr)
        return 2
    verdicts = [row[0] for row in rows.values()]
    table = [f"{uuid[:12]} {name:30} {row[0]:15} {row[1]} / {row[2]}" for (uuid, name), row in rows.items()]
    table.append(f"{verdicts.count('agrees')} readings agree with nvidia-smi, and {verdicts.count('DIFFERS')} differ.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "reports.jsonl").write_text("\n".join(lines) + "\n")
    (folder / "comparison.txt").write_text("\n".join(table) + "\n")
    (folder / "nvidia-smi.txt").write_text(smi("-q") or "")
    print("\n".join(table), f"Kept in {folder}.", sep="\n")
    return 1 if "DIFFERS" in verdicts else 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        sys.exit(main(sys.argv[1], Path(sys.argv[2])))
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        print(f"hardware-check needs a built gpuwhy and a working nvidia-smi: {error}", file=sys.stderr)
        sys.exit(2)
