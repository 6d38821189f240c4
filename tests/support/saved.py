"""Writes simulated GPUs in the formats of the tools that `explain` reads. The layouts follow real output."""

import json
import random
import time
from dataclasses import dataclass, field
from typing import Callable

START = 1784016000  # 2026-07-14 08:00:00 UTC


@dataclass
class Card:
    index: int = 0
    util: int = 97
    used: int = 61440
    total: int = 81920
    temp: int = 64
    power: int = 371
    limit: int = 400
    clock: int = 1410
    name: str = "NVIDIA A100-SXM4-80GB"
    procs: list[tuple[int, str, int]] = field(default_factory=list)  # pid, command, MiB

    @property
    def pci(self) -> str:
        return f"0000:{self.index + 0x1A:02x}:00.0"

    @property
    def bus_id(self) -> str:
        return "0000" + self.pci.upper()

    @property
    def uuid(self) -> str:
        return f"GPU-00000000-0000-0000-0000-{self.index:012x}"


Moments = list[list[Card]]


def random_moments(seed: int) -> Moments:
    """A few seconds of a few cards."""
    draw = random.Random(seed).randint

    def card(index: int) -> Card:
        procs = [(draw(2, 4_000_000), f"/opt/my tools/job{n}", draw(1, 9000)) for n in range(draw(0, 3))]
        readings = draw(0, 100), draw(0, 81920), 81920, draw(20, 90), draw(30, 400), 400, draw(210, 1980)
        return Card(index, *readings, procs=procs)

    count = draw(1, 8)
    return [[card(index) for index in range(count)] for _ in range(draw(1, 4))]


def when(second: int, layout: str = "%a %b %d %H:%M:%S %Y") -> str:
    return time.strftime(layout, time.gmtime(START + second))


def table(moments: Moments) -> str:
    rule, lines = "+" + "-" * 89 + "+", []
    for second, cards in enumerate(moments):
        lines += [when(second), rule, "| NVIDIA-SMI 550.90.07    Driver Version: 550.90.07    CUDA Version: 12.4 |"]
        lines += ["|-----+-----+-----+", "| GPU  Name  Persistence-M | Bus-Id  Disp.A | Volatile Uncorr. ECC |"]
        lines += ["| Fan  Temp  Perf  Pwr:Usage/Cap | Memory-Usage | GPU-Util  Compute M. |", "|=====+=====+=====|"]
        for c in cards:
            lines.append(f"| {c.index:3}  {c.name:30} On  |   {c.bus_id} Off |                    0 |")
            lines.append(
                f"| N/A  {c.temp:3}C    P0  {c.power:4}W / {c.limit:4}W | {c.used:6}MiB / {c.total:6}MiB "
                f"| {c.util:6}%      Default |"
            )
            lines += ["|                 |               |             Disabled |", rule]
        lines += ["", rule, "| Processes:      |", "|  GPU  GI  CI  PID  Type  Process name  GPU Memory |", "|=====|"]
        for c in cards:
            lines += [f"| {c.index:4}   N/A  N/A {pid:9}      C   {cmd:30} {mb:6}MiB |" for pid, cmd, mb in c.procs]
        lines.append(rule)
    return "\n".join(lines) + "\n"


def query(moments: Moments) -> str:
    def entry(depth: int, name: str, value: object) -> str:
        return f"{'    ' * depth + name:42}: {value}"

    lines = []
    for second, cards in enumerate(moments):
        lines += ["==============NVSMI LOG==============", "", entry(0, "Timestamp", when(second))]
        lines += [entry(0, "Driver Version", "550.90.07"), entry(0, "Attached GPUs", len(cards))]
        for c in cards:
            lines += [f"GPU {c.bus_id}", entry(1, "Product Name", c.name), entry(1, "GPU UUID", c.uuid)]
            groups = {
                "FB Memory Usage": {"Total": f"{c.total} MiB", "Used": f"{c.used} MiB"},
                "BAR1 Memory Usage": {"Total": "256 MiB", "Used": "1 MiB"},
                "Utilization": {"Gpu": f"{c.util} %"},
                "Temperature": {"GPU Current Temp": f"{c.temp} C"},
                "Module Power Readings": {"Power Draw": "999.00 W"},
                "GPU Power Readings": {"Power Draw": f"{c.power}.00 W", "Current Power Limit": f"{c.limit}.00 W"},
                "Clocks": {"Graphics": f"{c.clock} MHz"},
                "Applications Clocks": {"Graphics": "1 MHz"},
            }
            for heading, values in groups.items():
                lines += ["    " + heading, *(entry(2, name, value) for name, value in values.items())]
            lines.append("    Processes" if c.procs else entry(1, "Processes", "None"))
            for pid, cmd, mb in c.procs:
                lines += [entry(2, "Process ID", pid), entry(3, "Type", "C"), entry(3, "Name", cmd)]
                lines.append(entry(3, "Used GPU Memory", f"{mb} MiB"))
    return "\n".join(lines) + "\n"


def csv(moments: Moments, units: bool = True) -> str:
    columns = "utilization.gpu [%], memory.used [MiB], temperature.gpu, power.draw [W], clocks.current.sm [MHz]"
    lines = [f"timestamp, index, name, fan.speed [%], {columns}"]
    for second, cards in enumerate(moments):
        for c in cards:
            values = [f"{c.util} %", f"{c.used} MiB", f"{c.temp}", f"{c.power}.00 W", f"{c.clock} MHz"]
            cells = [when(second, "%Y/%m/%d %H:%M:%S.000"), str(c.index), c.name, "[N/A]"]
            lines.append(", ".join(cells + [value if units else value.split()[0] for value in values]))
    return "\n".join(lines) + "\n"


def dmon(moments: Moments) -> str:
    lines = ["#Date       Time        gpu    pwr  gtemp  mtemp     sm   pclk     fb"]
    lines.append("#YYYYMMDD   HH:MM:SS    Idx      W      C      C      %    MHz     MB")
    for second, cards in enumerate(moments):
        for c in cards:
            values = (c.index, c.power, c.temp, "-", c.util, c.clock, c.used)
            lines.append(when(second, " %Y%m%d   %H:%M:%S") + "".join(f"{value:>7}" for value in values))
    return "\n".join(lines) + "\n"


def dcgm(moments: Moments) -> str:
    metrics = {"SM_CLOCK": "clock", "GPU_TEMP": "temp", "POWER_USAGE": "power", "GPU_UTIL": "util", "FB_USED": "used"}
    lines = []
    for second, cards in enumerate(moments):
        for name, reading in metrics.items():
            lines.append(f"# TYPE DCGM_FI_DEV_{name} gauge")
            for c in cards:
                labels = f'gpu="{c.index}",UUID="{c.uuid}",modelName="{c.name}",Hostname="node-3"'
                lines.append(f"DCGM_FI_DEV_{name}{{{labels}}} {getattr(c, reading)} {(START + second) * 1000}")
    return "\n".join(lines) + "\n"


def gputui(moments: Moments) -> str:
    def record(second: int, cards: list[Card]) -> dict[str, object]:
        gpus = [
            {"index": c.index, "uuid": c.uuid, "name": c.name, "util_pct": c.util, "vram_used_mb": c.used}
            | {"temp_c": c.temp, "power_w": c.power, "clocks_mhz": {"graphics": c.clock}, "pcie_width_max": 0}
            for c in cards
        ]
        procs = [
            {"pid": pid, "cmd": cmd, "gpu_index": c.index, "vram_mb": mb, "cpu_pct": 50}
            for c in cards
            for pid, cmd, mb in c.procs
        ]
        return {"ts": when(second, "%Y-%m-%dT%H:%M:%SZ"), "gpus": gpus, "procs": procs}

    return "".join(json.dumps(record(second, cards)) + "\n" for second, cards in enumerate(moments))


def gpur(moments: Moments) -> str:
    def record(second: int, cards: list[Card]) -> dict[str, object]:
        gpus = [
            {"name": c.name, "device_id": c.pci, "utilization_pct": c.util, "vram_used_bytes": c.used << 20}
            | {"temperature_c": c.temp, "power_w": c.power, "clock_mhz": c.clock, "fan_pct": None}
            for c in cards
        ]
        procs = [
            {"pid": pid, "command": cmd, "gpu_index": c.index, "gpu_mem_bytes": mb << 20, "kind": "Compute"}
            for c in cards
            for pid, cmd, mb in c.procs
        ]
        return {"ts_ms": (START + second) * 1000, "backend": "nvml", "gpus": gpus, "processes": procs}

    return "".join(json.dumps(record(second, cards)) + "\n" for second, cards in enumerate(moments))


WRITERS: dict[str, Callable[[Moments], str]] = {
    "table": table,
    "query": query,
    "csv": csv,
    "csv-nounits": lambda moments: csv(moments, units=False),
    "dmon": dmon,
    "dcgm": dcgm,
    "gputui": gputui,
    "gpur": gpur,
}
