"""A healthy, busy node whose every reading has two true values, so that an old one can be told from a new one."""

import os
import random
from dataclasses import dataclass
from pathlib import Path

from campaign.furniture import PORT, furnish
from support.cards import A100, H100, H100_MIG, RTX_2080, Card
from support.driver import ALL_FIELDS, Driver, Grows
from support.drmtree import GIB, arc, gpu_metrics, radeon
from support.proctree import Process
from support.rig import Clock, QuickTree

CPUS = 16
FIRST_PASSING_PID = 1000
CGROUP = "/docker/" + "ab12" * 16
KERNEL_LOG = "/var/log/kern.log"


@dataclass(frozen=True)
class Kind:
    """Each takes the program down other routes to its readings."""

    name: str
    cards: tuple[Card, ...]
    version: str
    cgroup_version: int = 2
    has_fields: bool = False
    without_symbols: tuple[str, ...] = ()
    is_furnished: bool = False


KINDS = (
    Kind("current", (H100, H100_MIG), "590.48.01", has_fields=True),
    Kind("older", (H100, RTX_2080), "535.104.05", cgroup_version=1),
    Kind("old", (A100, RTX_2080), "470.57.02", without_symbols=("nvmlDeviceGetPciInfo_v3",)),
    Kind("oldest", (A100, A100), "470.57.02", without_symbols=("*_v[23]", "*EnforcedPowerLimit")),
    Kind("odd", (H100, A100), "590.48.01", 2, True, ("nvmlInit", "nvmlInit_v2", "*TemperatureThreshold")),
    Kind("furnished", (H100, H100), "590.48.01", has_fields=True, is_furnished=True),
)


KIND_BY_NAME = {kind.name: kind for kind in KINDS}


class World:
    def __init__(self, folder: Path, kind: Kind, chance: random.Random) -> None:
        self.clock, self.chance = Clock(), chance
        self.tree = QuickTree(folder, CPUS, kind.cgroup_version, clock=self.clock)
        self.driver = Driver(
            folder,
            *kind.cards,
            version=kind.version,
            without_symbols=kind.without_symbols,
            without_fields=() if kind.has_fields else ALL_FIELDS,
            clock=self.clock,
        )
        self.amd, self.intel = radeon(self.tree), arc(self.tree)
        self.shell = self.tree.process(100, "-bash")
        self.trainer = self.tree.process(200, "python train.py", cgroup=CGROUP, cpu_pct=28, read_bytes_per_s=1e6)
        self.tree.process(201, "python train.py", cgroup=CGROUP, parent=self.trainer, cpu_pct=10)
        self.server = self.tree.process(300, "llama-server", parent=self.shell, cpu_pct=10)
        self.tree.write(KERNEL_LOG[1:], "[    0.000000] Linux version 6.8.0\n")
        self._plug_in_nvidia()
        if kind.is_furnished:
            furnish(self.tree, self.amd, self.intel, CGROUP, self.driver.gpus[0].pci)
        self.passing: list[Process] = []
        self.ended: dict[int, float] = {}
        self.next_pid = FIRST_PASSING_PID
        self.counting_since = self.clock.now - 100
        self.turn_to(0)

    def _plug_in_nvidia(self) -> None:
        for gpu in self.driver.gpus:
            folder = f"sys/devices/pci0000:10/0000:10:00.0/{gpu.pci}"
            files = {"vendor": "0x10de", "class": "0x030200", "device": "0x2330", "numa_node": "0"}
            for name, text in {**files, "power/control": "on", "power/runtime_status": "active"}.items():
                self.tree.write(f"{folder}/{name}", text + "\n")
            self.tree.link(f"sys/bus/pci/devices/{gpu.pci}", os.path.relpath(folder, "sys/bus/pci/devices"))
            self.tree.link(f"{folder}/driver", "../../../../bus/pci/drivers/nvidia")

    def turn_to(self, phase: int) -> None:
        """Gives every reading its first or its second value."""
        self.phase = phase
        for gpu in self.driver.gpus:
            busy = {name: value for name, value in gpu.card.busy.items() if value}
            moved = ("util_pct", "mem_util_pct", "temp_c", "temp_mem_c", "fan_pct", "power_w", "vram_used_mb")
            values = {name: busy[name] * (1 - 0.06 * phase) // 1 for name in moved if name in busy}
            values["clock_mhz"] = busy["clock_mhz"] - 90 * phase
            gpu.busy(100, **values, violation_power_ns=Grows(1e3, 1e9))
        first = self.driver.gpus[0]
        first.set(enc_util_pct=phase, dec_util_pct=phase, pcie_rx_bytes_per_s=6e6 + 2e6 * phase)
        first.set(nvlink_rx_bytes_per_s=2e9 + 1e9 * phase, pcie_counter_bits=40)
        first.add_process(200, vram_mb=9000 + 1000 * phase, util_pct=90 - 8 * phase)

        self.amd.set(gpu_busy_percent=99 - 6 * phase, mem_busy_percent=40 + 9 * phase)
        self.amd.set(mem_info_vram_used=(8 + phase) * GIB, mem_info_gtt_used=(1 + phase) * GIB)
        self.amd.hwmon(temp1_input=55_000 + 6000 * phase, temp2_input=65_000 + 6000 * phase)
        self.amd.hwmon(power1_average=(220 + 30 * phase) * 10**6, freq1_input=(2450 - 100 * phase) * 10**6)
        self.amd.hwmon(fan1_input=1500 + 200 * phase, pwm1=102 + 51 * phase, in0_input=900 + 50 * phase)
        self.amd.set(pp_dpm_sclk=f"0: 500Mhz\n1: {2450 - 100 * phase}Mhz *\n2: 2500Mhz")
        self.amd.set(gpu_metrics=gpu_metrics("1.3", 120, {6: ("H", 65 + 6 * phase), 112: ("Q", 0)}))
        self.intel.hwmon(temp2_input=50_000 + 5000 * phase)
        self.intel.files({"act_freq": 400 + 100 * phase}, f"{self.intel.path}/tile0/gt0/freq0")

        self.trainer.rss_mb = self.server.rss_mb = 500 + 200 * phase
        self.tree.write("proc/loadavg", f"{2 + phase}.25 2.00 1.00 2/300 {self.next_pid}\n")
        memory = f"MemTotal: 67108864 kB\nMemAvailable: {(48 - 8 * phase) << 20} kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n"
        self.tree.write("proc/meminfo", memory)
        self.amd.files({"state": "4: ACTIVE", "rate": "400 Gb/sec (4X NDR)", "link_layer": "InfiniBand"}, PORT)
        self.tree.limit(CGROUP, cpu_quota=8 + phase, memory_limit=(32 + 8 * phase) * GIB, memory_used=(2 + phase) * GIB)
        self.count()

    def count(self) -> None:
        seconds = self.clock.now - self.counting_since
        engine, memory = f"drm-engine-compute: {seconds * 0.9e9:.0f} ns", 7168 + 1024 * self.phase
        self.amd.client(300, engine, f"drm-memory-vram: {memory} MiB", client_id=7)
        self.intel.hwmon(energy1_input=round(seconds * 30e6))
        self.amd.files({"counters/port_xmit_data": round(seconds * 1e6), "counters/port_rcv_data": 0}, PORT)
        self.tree.advance()

    def restart_counters(self, at: float) -> None:
        """Every counter goes back, or on, to what it was at that age."""
        self.counting_since = self.clock.now - at
        self.tree.counted_s = at - (self.clock.now - self.tree.started)
        for gpu in self.driver.gpus:
            gpu.set(violation_power_ns=Grows(1e3, at * 1e3))

    def churn(self) -> None:
        """Now and then a short job starts on the first GPU, or ends."""
        gpu = self.driver.gpus[0]
        if self.chance.random() > 0.15:
            return
        if self.passing:
            process = self.passing.pop()
            gpu.remove_process(process.pid)
            self.tree.end(process)
            self.ended[process.pid] = self.clock.now
        else:
            self.next_pid += 1
            self.passing.append(self.tree.process(self.next_pid, "python evaluate.py", parent=self.shell))
            gpu.add_process(self.next_pid, vram_mb=100, util_pct=1)

    def log_event(self) -> None:
        """One that is worth a marker, and no alarm."""
        with (self.tree.root / KERNEL_LOG[1:]).open("a") as log:
            log.write("pcieport 0000:ee:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver ID)\n")
