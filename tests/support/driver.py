"""A scripted NVIDIA driver, for any program that loads libnvidia-ml.so.1.

    driver = Driver(tmp_path, H100, count=8)                # idle, or Driver(tmp_path, A100, RTX_4090)
    gpu = driver.gpus[3].busy()
    gpu.set(temp_c=Noisy(88, 1), clock_mhz=900, throttle_reasons=HW_THERMAL, violation_thermal_ns=Grows(5e8))
    gpu.add_process(os.getpid(), vram_mb=20000)
    driver.gpus[5].fail(GPU_IS_LOST)                        # or hang(), slow(0.5); heal() ends them
    product.report("check", env=driver.env)

Every change takes effect at once, also in a program that is running. tests/fake_nvml/readings.def lists the readings;
one set to None is unsupported.
"""

import fnmatch
import math
import mmap
import re
import struct
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable, Iterable, Iterator, Optional, Union

from support.cards import A100, GB10, H100, H100_MIG, L40S, RTX_2080, RTX_4090, Card
from support.product import BUILD, ROOT

CARDS = (H100, H100_MIG, A100, L40S, RTX_4090, RTX_2080, GB10)
LIBRARY = BUILD / "tests/fake_nvml/libnvidia-ml.so.1"
READINGS = re.findall(r"^READING\((\w+)\)", (ROOT / "tests/fake_nvml/readings.def").read_text(), re.MULTILINE)

# Return codes
UNINITIALIZED, INVALID_ARGUMENT, NOT_SUPPORTED, NO_PERMISSION = 1, 2, 3, 4
INSUFFICIENT_POWER, DRIVER_NOT_LOADED, TIMEOUT, CORRUPTED_INFOROM, GPU_IS_LOST = 8, 9, 10, 14, 15
RESET_REQUIRED, OPERATING_SYSTEM, VERSION_MISMATCH, UNKNOWN = 16, 17, 18, 999
ALL_ONES = 0xFFFFFFFF  # not a code: the call succeeds, and its numbers have every bit set, as a dead bus reads

# The bits of throttle_reasons
IDLE, APPLICATION_CLOCKS, POWER_CAP, HW_SLOWDOWN, SYNC_BOOST = 0x1, 0x2, 0x4, 0x8, 0x10
SW_THERMAL, HW_THERMAL, POWER_BRAKE = 0x20, 0x40, 0x80

# The lists that a process is on
COMPUTE, GRAPHICS, MPS = 1, 2, 4

# What a driver lacks before each release: symbols, and the lowest field id that it does not know.
SYMBOLS_SINCE = {
    510: ("*RunningProcesses_v3", "nvmlDeviceGetMemoryInfo_v2"),
    520: ("nvmlGpm*",),
    525: ("nvmlDeviceGetGpuFabricInfo", "nvmlDeviceGetGpuMaxPcieLinkGeneration"),
    535: ("nvmlDeviceGetCurrentClocksEventReasons",),
    550: ("nvmlDeviceGetGpuFabricInfoV",),
    570: ("nvmlDeviceGetTemperatureV", "nvmlDeviceGetMarginTemperature"),
}
FIELDS_SINCE = {525: 161, 535: 185, 560: 197, 570: 230}
ALL_FIELDS = range(256)

# struct control in tests/fake_nvml/script.c
EDITION = struct.Struct("Q")
TALLY = struct.Struct("Q56s65I4x")
TALLY_SLOTS = 256

# Unless a test sets them, the GPM readings follow the plain ones: name -> (the one it follows, by what factor).
FOLLOWERS = {
    "sm_active_pct": ("util_pct", 0.93),
    "sm_occupancy_pct": ("util_pct", 0.4),
    "tensor_active_pct": ("util_pct", 0.55),
    "fp64_active_pct": ("util_pct", 0),
    "dram_active_pct": ("mem_util_pct", 0.9),
}
SCALED_BY_LOAD = ("util_pct", "mem_util_pct", "power_w", "temp_c", "temp_mem_c")


@dataclass(frozen=True)
class Signal:
    """A reading over time, from the moment that it is set. See Grows, Noisy and Dips."""

    base: float
    rate: float = 0
    since: float = 0
    noise: float = 0
    low: float = 0
    period: float = 0
    low_s: float = 0

    def scaled(self, by: float) -> "Signal":
        return replace(self, base=self.base * by, rate=self.rate * by, noise=self.noise * by, low=self.low * by)


def Grows(per_second: float, start: float = 0) -> Signal:
    return Signal(start, rate=per_second)


def Noisy(mean: float, spread: float) -> Signal:
    """Evenly spread over mean ± spread, in a sequence that the driver's seed decides."""
    return Signal(mean, noise=spread)


def Dips(usual: float, low: float, every: float, lasting: float, spread: float = 0) -> Signal:
    """Falls to low for the last seconds of each period."""
    return Signal(usual, noise=spread, low=low, period=every, low_s=lasting)


Value = Union[Signal, float, None]


def line(*words: object) -> str:
    return " ".join("nan" if word is None else str(word) for word in words)


class Faulty:
    """Faults of one GPU, or of the whole driver. calls is a shell pattern of symbols, such as "nvmlInit*"."""

    def __init__(self, driver: "Driver") -> None:
        self.driver = driver
        self.faults: list[tuple[int, str, int, float, int]] = []

    def fail(self, code: int, calls: str = "*", times: int = 0) -> None:
        """The calls return code: always, or that many times in each program."""
        self._add_fault(calls, code, 0, times)

    def slow(self, seconds: float, calls: str = "*") -> None:
        self._add_fault(calls, 0, seconds, 0)

    def hang(self, calls: str = "*") -> None:
        """The calls do not return until heal()."""
        self._add_fault(calls, 0, math.inf, 0)

    def heal(self) -> None:
        self.faults = []
        self.driver.publish()

    def _add_fault(self, calls: str, code: int, delay: float, times: int) -> None:
        self.faults.append((self.driver.edition, calls, code, delay, times))
        self.driver.publish()

    def fault_lines(self, gpu: int) -> list[str]:
        return [line("F", fault[0], gpu, *fault[1:]) for fault in self.faults]


class Gpu(Faulty):
    def __init__(self, driver: "Driver", card: Card, number: int, pci: Optional[str] = None) -> None:
        super().__init__(driver)
        self.card = card
        self.name = card.name
        self.uuid = f"GPU-{0x5C1B7ED0 + number:08x}-0000-4000-8000-{number:012x}"
        self.pci = pci or f"{card.domain + number // 14:04x}:{0x1A + 0x10 * (number % 14):02x}:00.0"
        self.readings: dict[str, Optional[Signal]] = {}
        self.processes: dict[int, str] = {}
        self.migs: dict[int, str] = {}

    def set(self, **readings: Value) -> "Gpu":
        now = self.driver.clock()
        for name, value in readings.items():
            if name not in READINGS:
                raise KeyError(f"{name} is not in tests/fake_nvml/readings.def")
            signal = Signal(value) if isinstance(value, (int, float)) else value
            self.readings[name] = signal and replace(signal, since=now)
        self.driver.publish()
        return self

    def busy(self, percent: float = 100, **readings: Value) -> "Gpu":
        """At work for that share of the time: clocks and link are up, and power and heat are in proportion."""
        values: dict[str, Value] = dict(self.card.busy)
        for name in SCALED_BY_LOAD:
            low, high = self.card.idle.get(name), self.card.busy.get(name)
            if low is not None and high is not None:
                values[name] = round(low + (high - low) * percent / 100, 2)
        if percent < 90:
            values["throttle_reasons"] = 0
        return self.set(**{**values, **readings})

    def idle(self, **readings: Value) -> "Gpu":
        """Undoes busy()."""
        values: dict[str, Value] = {name: self.card.idle.get(name) for name in self.card.busy}
        return self.set(**{**values, **readings})

    def add_process(
        self,
        pid: int,
        vram_mb: Optional[float] = 1024,
        util_pct: Optional[float] = None,
        enc_util_pct: Optional[float] = None,
        dec_util_pct: Optional[float] = None,
        lists: int = COMPUTE,
        instance: int = -1,
    ) -> "Gpu":
        """Adds or replaces it. A utilization left out is an equal share of the GPU's. vram_used_mb is not changed."""
        self.processes[pid] = line("P", pid, lists, instance, vram_mb, util_pct, enc_util_pct, dec_util_pct)
        return self.set()

    def remove_process(self, pid: int) -> "Gpu":
        del self.processes[pid]
        return self.set()

    def add_mig(self, slot: int, instance: int, profile: str, total_mb: int, used_mb: int, sm_pct: float = 0) -> "Gpu":
        self.migs[slot] = line("M", slot, instance, used_mb, total_mb, sm_pct, profile)
        return self.set()

    def lines(self) -> Iterator[str]:
        yield line("G", self.uuid, self.pci, self.name)
        readings = dict(self.readings)
        for name, (leader, factor) in FOLLOWERS.items():
            followed = readings.get(leader)
            readings.setdefault(name, followed and followed.scaled(factor))
        yield from (line("R", name, *vars(signal).values()) for name, signal in readings.items() if signal)
        yield from self.processes.values()
        yield from self.migs.values()


class Driver(Faulty):
    """Keeps its files in folder/nvml. Run a program with env added to its environment.

    An older version lacks the symbols and fields that came later. without_symbols (shell patterns) and without_fields
    (ids, or ALL_FIELDS) take away more. With library None, the caller installs one.
    """

    def __init__(
        self,
        folder: Path,
        *cards: Card,
        count: int = 1,
        version: str = "590.48.01",
        seed: int = 1,
        without_symbols: Iterable[str] = (),
        without_fields: Iterable[int] = (),
        library: Optional[Path] = LIBRARY,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__(self)
        self.folder = folder / "nvml"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.env = {"FAKE_NVML": str(self.folder), "LD_LIBRARY_PATH": str(self.folder)}
        self.version, self.seed, self.clock = version, seed, clock
        self.edition = self.loads = self.gpus_made = 0
        self.gpus: list[Gpu] = []
        self.lock = threading.Lock()

        release = int(version.split(".")[0])
        first_unknown = min((first for since, first in FIELDS_SINCE.items() if release < since), default=256)
        self.without_fields = {*without_fields, *ALL_FIELDS[first_unknown:]}
        too_new = [pattern for since, patterns in SYMBOLS_SINCE.items() if release < since for pattern in patterns]
        if library:
            self._install_library(library, [*without_symbols, *too_new])
        with open(self.folder / "control", "w+b") as control:
            control.truncate(EDITION.size + TALLY.size * TALLY_SLOTS)
            self.control = mmap.mmap(control.fileno(), 0)
        for card in (cards or (H100,)) * count:
            self.add_gpu(card)
        self.publish()

    def _install_library(self, library: Path, hidden: list[str]) -> None:
        """Copies the library. A symbol is hidden by misspelling its name there, so that dlsym cannot find it."""

        def spell(symbol: "re.Match[bytes]") -> bytes:
            hide = any(fnmatch.fnmatchcase(symbol[0].decode(), pattern) for pattern in hidden)
            return b"gone" + symbol[0][4:] if hide else symbol[0]

        copy = self.folder / library.name
        copy.unlink(missing_ok=True)
        copy.write_bytes(re.sub(rb"nvml[A-Z]\w+(?=\0)", spell, library.read_bytes()))

    def add_gpu(self, card: Card, pci: Optional[str] = None) -> Gpu:
        gpu = Gpu(self, card, self.gpus_made, pci).set(**card.idle)
        self.gpus_made += 1
        self.gpus.append(gpu)
        if card is H100_MIG:
            gpu.add_mig(0, 2, "3g.40gb", 40448, 11091, sm_pct=95).add_mig(1, 3, "2g.20gb", 20096, 17)
            gpu.add_mig(2, 9, "1g.10gb", 9984, 9).add_mig(3, 10, "1g.10gb", 9984, 9)
        return gpu.set()

    def remove_gpu(self, gpu: Gpu) -> None:
        """The driver stops listing it, and those after it move up."""
        self.gpus.remove(gpu)
        self.publish()

    def reload(self) -> None:
        """The kernel module is loaded anew: every call fails until the program shuts NVML down and starts it again."""
        self.loads += 1
        self.publish()

    def publish(self) -> None:
        """Announces the script. Call it only after changing an attribute directly, such as a GPU's name."""
        with self.lock:
            lines = [line("D", self.version, self.seed, self.loads), *self.fault_lines(-1)]
            lines += [line("L", field) for field in self.without_fields]
            for index, gpu in enumerate(self.gpus):
                lines += [*gpu.lines(), *gpu.fault_lines(index)]
            draft = self.folder / "draft"
            draft.write_text("\n".join(lines) + "\n", errors="surrogateescape")
            draft.replace(self.folder / "script")
            self.edition += 1
            EDITION.pack_into(self.control, 0, self.edition)

    def tally(self, gpu: Optional[int] = None) -> dict[str, int]:
        """How often each symbol has been called, by every program: in all, or for one of the first 64 GPUs."""
        rows = TALLY.iter_unpack(self.control[EDITION.size :])
        counts = {name.rstrip(b"\0").decode(): sum(by) if gpu is None else by[1 + gpu] for _, name, *by in rows}
        return {name: count for name, count in counts.items() if count}

    def calls(self, pattern: str = "*", gpu: Optional[int] = None) -> int:
        return sum(count for name, count in self.tally(gpu).items() if fnmatch.fnmatchcase(name, pattern))
