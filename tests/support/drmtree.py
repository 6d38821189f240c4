"""Made-up DRM cards in a proctree.Tree, laid out and linked as sysfs does it.

    tree = Tree(tmp_path)
    card = radeon(tree, bus=3)                  # or instinct, ryzen, arc, iris; or Card for any driver
    card.set(gpu_busy_percent=99)
    card.hwmon(temp2_input=110_000)
    card.client(tree.process(200, "llama-server").pid, "drm-engine-compute: 5 ns", "drm-memory-vram: 4 MiB")
    product.report("--sysroot", tree.root)
"""

import itertools
import os
import struct
from pathlib import PurePosixPath
from typing import Mapping, Optional

from support.proctree import Tree

GIB = 1 << 30
AMD, INTEL, NVIDIA = 0x1002, 0x8086, 0x10DE
SPEEDS = {1: "2.5", 2: "5.0", 3: "8.0", 4: "16.0", 5: "32.0"}
CLIENT_IDS = itertools.count(1)

# The bits of gpu_metrics' chip-independent throttle status
PPT0, EDGE, HOTSPOT, PROCHOT = 1 << 0, 1 << 35, 1 << 36, 1 << 47

Link = tuple[int, int]  # generation, lanes


def gpu_metrics(version: str, size: int, fields: Mapping[int, tuple[str, int]]) -> bytes:
    """A table that is all "no value" but for fields: offset -> (struct's code for its type, value)."""
    table = bytearray(b"\xff" * size)
    struct.pack_into("<HBB", table, 0, size, *map(int, version.split(".")))
    for offset, (code, value) in fields.items():
        struct.pack_into(f"<{code}", table, offset, value)
    return bytes(table)


class Card:
    """One card. With a bus it sits in a slot, behind a switch of its own if `switch`; bus 0 is in the processor."""

    def __init__(
        self, tree: Tree, driver: str, ids: tuple[int, int] = (0, 0), bus: Optional[int] = None, switch: bool = False
    ) -> None:
        self.tree, self.driver = tree, driver
        self.number = len(list(tree.root.glob("sys/class/drm/card*")))
        self.node = f"dri/renderD{128 + self.number}"
        self.pci = "" if bus is None else f"0000:{bus:02x}:00.0" if bus else "0000:00:02.0"
        self.port = self.end = self.path = f"sys/devices/platform/fde6000{self.number}.gpu"
        if bus is not None:
            self._plug_in(ids[0], bus, switch)
        on_pci = f"PCI_ID={ids[0]:04X}:{ids[1]:04X}\nPCI_SLOT_NAME={self.pci}" if self.pci else ""
        self.set(uevent=f"DRIVER={driver}\n{on_pci}", serial_number="SN-SECRET", unique_id="5ec2e7")
        self.files({"power/runtime_status": "active"})
        for node in (f"card{self.number}", f"renderD{128 + self.number}"):
            self.files({f"drm/{node}/dev": "226:0"})
            self._link(f"sys/class/drm/{node}", f"{self.path}/drm/{node}")
            self._link(f"{self.path}/drm/{node}/device", self.path)

    def _plug_in(self, vendor: int, bus: int, switch: bool) -> None:
        self.port = f"sys/devices/pci0000:00/0000:00:{bus % 32:02x}.1" if bus else "sys/devices/pci0000:00"
        self.end = self.path = f"{self.port}/{self.pci}"
        if bus:
            self.files({"vendor": hex(INTEL)}, self.port)
        if switch:
            self.end = f"{self.port}/0000:{bus - 2:02x}:00.0"
            inner = f"{self.end}/0000:{bus - 1:02x}:00.0"
            self.path = f"{inner}/{self.pci}"
            for bridge in (self.end, inner):
                self.files({"vendor": hex(vendor)}, bridge)
        self.set(vendor=hex(vendor), numa_node=-1)

    def _link(self, path: str, target: str) -> None:
        self.tree.link(path, os.path.relpath(target, PurePosixPath(path).parent))

    def files(self, files: Mapping[str, object], folder: Optional[str] = None) -> "Card":
        for name, value in files.items():
            self.tree.write(f"{folder or self.path}/{name}", value if isinstance(value, bytes) else f"{value}\n")
        return self

    def set(self, **files: object) -> "Card":
        return self.files(files)

    def hwmon(self, **files: object) -> "Card":
        return self.files(files, f"{self.path}/hwmon/hwmon{self.number + 3}")

    def link_files(self, folder: str, now: Link, most: Link) -> None:
        for which, (generation, lanes) in (("current", now), ("max", most)):
            speed = f"{SPEEDS[generation]} GT/s PCIe"
            self.files({f"{which}_link_speed": speed, f"{which}_link_width": lanes}, folder)

    def link(self, now: Link, card: Link = (4, 16), slot: Link = (4, 16)) -> "Card":
        self.link_files(self.end, now, card)
        self.link_files(self.port, now, slot)
        return self

    def sleep(self) -> "Card":
        return self.files({"power/runtime_status": "suspended"})

    def client(self, pid: int, *lines: str, fd: int = 5, client_id: Optional[int] = None) -> int:
        """Gives a process a descriptor on it, and returns the client's id, which a duplicate shares."""
        client_id = client_id or next(CLIENT_IDS)
        head = ["pos:\t0", f"drm-driver:\t{self.driver}", f"drm-client-id:\t{client_id}"]
        head += [f"drm-pdev:\t{self.pci}"] if self.pci else []
        self.tree.write(f"proc/{pid}/fdinfo/{fd}", "\n".join([*head, *lines, ""]))
        if not (self.tree.root / f"proc/{pid}/fd/{fd}").is_symlink():
            self.tree.link(f"proc/{pid}/fd/{fd}", f"/dev/{self.node}")
        return client_id

    def rocm_process(self, pid: int, vram_bytes: int) -> None:
        gpu_id, bus = 40_000 + self.number, int(self.pci.split(":")[1], 16)
        properties = f"simd_count 4\nlocation_id {bus << 8}\ndomain 0\nunique_id 5ec2e7"
        self.files({"gpu_id": gpu_id, "properties": properties}, f"sys/class/kfd/kfd/topology/nodes/{self.number + 2}")
        self.files({f"vram_{gpu_id}": vram_bytes}, f"sys/class/kfd/kfd/proc/{pid}")

    def throttle(self, status: int, junction_c: int = 60) -> "Card":
        self.hwmon(temp2_input=junction_c * 1000)
        return self.set(gpu_metrics=gpu_metrics("1.3", 120, {6: ("H", junction_c), 112: ("Q", status)}))


def radeon(tree: Tree, bus: int = 3) -> Card:
    """An idle RX 7900 XTX."""
    card = Card(tree, "amdgpu", (AMD, 0x744C), bus, switch=True).link((4, 16)).throttle(0)
    card.link_files(card.path, (4, 16), (4, 16))
    card.set(revision="0xc8", gpu_busy_percent=0, mem_busy_percent=0, pp_dpm_sclk="0: 500Mhz *\n1: 2500Mhz")
    card.set(mem_info_vram_used=GIB, mem_info_vram_total=24 * GIB, mem_info_gtt_used=0, mem_info_gtt_total=16 * GIB)
    card.hwmon(temp1_label="edge", temp1_input=45_000, temp1_crit=100_000, temp2_label="junction", temp2_crit=110_000)
    card.hwmon(power1_average=20_000_000, power1_cap=300_000_000, power1_cap_default=300_000_000)
    return card.hwmon(freq1_input=500_000_000, freq2_input=96_000_000, fan1_input=800, pwm1=51, in0_input=700)


def instinct(tree: Tree, bus: int) -> Card:
    """An idle MI300X."""
    card = Card(tree, "amdgpu", (AMD, 0x74A1), bus, switch=True).link((5, 16), (5, 16), (5, 16))
    card.set(gpu_busy_percent=0, mem_info_vram_used=GIB, mem_info_vram_total=192 * GIB, numa_node=bus // 128)
    card.set(xgmi_num_links="00" + " 01" * 7, gpu_metrics=gpu_metrics("1.5", 360, {104: ("I", 0), 312: ("H", 132)}))
    card.files({f"ras/{block}_err_count": "ue: 0\nce: 0" for block in ("umc", "gfx", "xgmi_wafl")})
    card.hwmon(temp2_label="junction", temp2_input=41_000, temp2_crit=100_000, temp3_label="mem", temp3_input=35_000)
    return card.hwmon(power1_input=135_000_000, power1_cap=750_000_000, power1_cap_default=750_000_000)


def ryzen(tree: Tree, bus: int = 0x64) -> Card:
    """The idle GPU of a Ryzen 7840U."""
    card = Card(tree, "amdgpu", (AMD, 0x15BF), bus).link((4, 16))
    card.set(gpu_busy_percent=0, mem_info_vram_used=GIB // 4, mem_info_vram_total=GIB // 2)
    return card.hwmon(temp1_label="edge", temp1_input=40_000, in1_label="vddnb", power1_average=4_000_000)


def arc(tree: Tree, bus: int = 9) -> Card:
    """An idle B580, on xe."""
    card = Card(tree, "xe", (INTEL, 0xE20B), bus, switch=True).link((4, 8), card=(4, 8))
    card.link_files(card.path, (1, 1), (1, 1))
    clocks = {"act_freq": 400, "max_freq": 2850, "rp0_freq": 2850, "throttle/status": 0}
    card.files(clocks, f"{card.path}/tile0/gt0/freq0")
    return card.hwmon(temp2_label="pkg", temp2_input=50_000, energy1_input=10**9, power1_max=190_000_000)


def iris(tree: Tree) -> Card:
    """The idle GPU of a Core i7-1165G7, on i915."""
    card = Card(tree, "i915", (INTEL, 0x9A49), bus=0)
    clocks = {"rps_act_freq_mhz": 100, "rps_max_freq_mhz": 1300, "rps_RP0_freq_mhz": 1300, "throttle_reason_status": 0}
    return card.files(clocks, f"sys/class/drm/card{card.number}/gt/gt0")
