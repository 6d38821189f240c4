"""What scenarios are made of: more cards, kernel messages, and the moving parts of a built host."""

from typing import Mapping, Optional

from eval.rig import Rig
from support import drmtree
from support.cards import A100, H100, L40S, RTX_2080, RTX_4090, Card, pcie
from support.driver import POWER_CAP, Gpu

MB, GB, GIB = 1e6, 1e9, drmtree.GIB
POD = "kubepods/burstable/pod0d7a51c2-5d1e-4c3b-9a57-3f6f2a9b8c11/" + "5e" * 32
DOCKER = "docker/" + "c4" * 32


def model(name: str, like: Card, watts: int, vram_mb: int, clocks: tuple[int, int], **idle: Optional[float]) -> Card:
    """Another card of the same family. Its clocks are the one under load and the maximum."""
    limits = dict(power_limit_w=watts, power_default_limit_w=watts, max_clock_mhz=clocks[1], vram_total_mb=vram_mb)
    busy = dict(power_w=0.96 * watts, clock_mhz=clocks[0], vram_used_mb=round(0.7 * vram_mb))
    link = {"pcie_gen_current": idle["pcie_gen_max"]} if "pcie_gen_max" in idle else {}
    return Card(name, {**like.idle, **limits, "power_w": 0.08 * watts, **idle}, {**like.busy, **busy, **link})


X8 = dict(pcie_width_current=8, pcie_width_max=8)
NO_NVLINK = {name: None for name in A100.idle if name.startswith("nvlink")}

A100_PCIE = model("NVIDIA A100 80GB PCIe", A100, 300, 81920, (1410, 1410), nvlink_active_links=0)
B300 = model("NVIDIA B300 SXM6 AC", H100, 1100, 275040, (2032, 2032))
GB200 = model("NVIDIA GB200", H100, 1200, 189471, (2062, 2062))
GH200 = model("NVIDIA GH200 480GB", H100, 700, 97871, (1980, 1980), **NO_NVLINK, fabric_state=0)
P100 = model("Tesla P100-PCIE-16GB", A100, 250, 16384, (1328, 1328), **NO_NVLINK, **pcie(3))
T4 = model("Tesla T4", L40S, 70, 15360, (1590, 1590), pcie_gen_max=3, pcie_gen_card=3)
RTX_5880 = model("NVIDIA RTX 5880 Ada Generation", L40S, 285, 49140, (2460, 3105))
RTX_A4000 = model("NVIDIA RTX A4000", RTX_4090, 140, 16376, (1560, 2100))
RTX_5090 = model("NVIDIA GeForce RTX 5090", RTX_4090, 575, 32607, (2750, 3090), has_gpm=1)
RTX_5060_TI = model("NVIDIA GeForce RTX 5060 Ti", RTX_4090, 160, 16311, (2750, 3090), **X8)
RTX_3090 = model("NVIDIA GeForce RTX 3090", RTX_4090, 350, 24576, (1740, 2100), max_mem_clock_mhz=9751)
RTX_3060 = model("NVIDIA GeForce RTX 3060", RTX_4090, 170, 12288, (1850, 2100))
GTX_1080_TI = model("NVIDIA GeForce GTX 1080 Ti", RTX_2080, 250, 11264, (1800, 1911))
TITAN_X = model("NVIDIA TITAN X (Pascal)", RTX_2080, 250, 12288, (1750, 1911))
RTX_2000_LAPTOP = model("NVIDIA RTX 2000 Ada Generation Laptop GPU", RTX_4090, 35, 8188, (1400, 3105), **X8)
RTX_1000_LAPTOP = model("NVIDIA RTX PRO 1000 Blackwell Laptop GPU", RTX_4090, 35, 8151, (1200, 3090), **X8)
RTX_4070_LAPTOP = model("NVIDIA GeForce RTX 4070 Laptop GPU", RTX_4090, 115, 8188, (2400, 3105), **X8)

# A GPU that only waits in a collective
SPINNING = dict(util_pct=100, mem_util_pct=0, sm_active_pct=12, tensor_active_pct=0, throttle_reasons=0, temp_c=40)
AT_CAP = dict(throttle_reasons=POWER_CAP)


def xid(gpu: Gpu, code: int, text: str, pid: int = 0, name: str = "python3") -> str:
    caller = f"pid={pid}, name={name}, " if pid else ""
    return f"NVRM: Xid (PCI:{gpu.pci.removesuffix('.0')}): {code}, {caller}{text}"


def oom_kill(pid: int, name: str, cgroup: str = "") -> tuple[str, str]:
    """By the limit of that cgroup, or else for want of memory on the host."""
    constraint, preface = ("MEMCG", "Memory cgroup out") if cgroup else ("NONE", "Out")
    return (
        f"oom-kill:constraint=CONSTRAINT_{constraint},task_memcg=/{cgroup or 'user.slice'},task={name},pid={pid},uid=0",
        f"{preface} of memory: Killed process {pid} ({name}) total-vm:98123456kB, anon-rss:61234567kB, file-rss:0kB",
    )


def on_bus(rig: Rig, pci: str, driver: str = "nvidia", **files: object) -> None:
    """Puts an NVIDIA card on the built host's PCI bus, behind a bridge of its own."""
    path = f"devices/pci0000:00/0000:00:{int(pci.split(':')[1], 16) // 16:02x}.0/{pci}"
    identity: dict[str, object] = {"vendor": "0x10de", "class": "0x030200", "device": "0x2330"}
    for name, value in (identity | files).items():
        rig.tree.write(f"sys/{path}/{name}", f"{value}\n")
    rig.tree.link(f"sys/bus/pci/devices/{pci}", f"../../../{path}")
    if driver:
        rig.tree.link(f"sys/{path}/driver", f"../../../../bus/pci/drivers/{driver}")


def two_sockets(rig: Rig, cpus: int) -> None:
    rig.cpus = cpus
    for node, first in enumerate((0, cpus // 2)):
        rig.tree.write(f"sys/devices/system/node/node{node}/cpulist", f"{first}-{first + cpus // 2 - 1}\n")


def rdma_port(rig: Rig, number: int, gbps: int = 200, bytes_per_s: float = 0, errors_per_s: float = 0) -> None:
    """At 0 Gb/s, a port that never had a cable."""
    port = f"sys/class/infiniband/mlx5_{number}/ports/1"
    rig.tree.write(f"sys/class/infiniband/mlx5_{number}/hca_type", "MT4123\n")
    files = {"state": "4: ACTIVE" if gbps else "1: DOWN", "rate": f"{gbps or 10} Gb/sec", "link_layer": "InfiniBand"}
    for name, value in {**files, "counters/link_downed": "0", "counters/port_rcv_errors": "0"}.items():
        rig.tree.write(f"{port}/{name}", f"{value}\n")

    def count(seconds: float) -> None:
        words = bytes_per_s / 8
        for name, rate in (("port_xmit_data", words), ("port_rcv_data", words), ("symbol_error", errors_per_s)):
            rig.tree.write(f"{port}/counters/{name}", f"{round(rate * (600 + seconds))}\n")

    rig.tickers.append(count)


def socket_traffic(rig: Rig, bytes_per_s: float) -> None:
    def count(seconds: float) -> None:
        half = f"{round(bytes_per_s / 2 * (600 + seconds))} 1 0 0 0 0 0 0"
        rig.tree.write(
            "proc/net/dev", f"Inter-|\n face |\n    lo: {'0 ' * 16}\n  ens1: {half} {half}\n bond0: {half} {half}\n"
        )

    rig.tickers.append(count)


def radeon_at_work(
    rig: Rig, card: drmtree.Card, percent: float = 98, memory_pct: float = 35, watts: float = 280, mhz: float = 2400
) -> drmtree.Card:
    def waver(_: float) -> None:
        card.set(gpu_busy_percent=min(100, rig.around(percent, 3)), mem_busy_percent=rig.around(memory_pct, 4))
        card.hwmon(power1_average=rig.around(watts * 1e6, watts * 2e4), freq1_input=rig.around(mhz * 1e6, mhz * 1e4))

    rig.tickers.append(waver)
    return card.set(mem_info_vram_used=16 * GIB).hwmon(temp1_input=64_000, freq2_input=1_249_000_000)


def client(rig: Rig, card: drmtree.Card, command: str, engines: Mapping[str, float], *memory: str) -> int:
    """A process that keeps each of those engines busy for about that percentage of the time. Returns its pid."""
    pid = rig.process(command).pid
    client_id = card.client(pid)
    busy_ns, last_s = dict.fromkeys(engines, 60e9), 0.0

    def count(seconds: float) -> None:
        nonlocal last_s
        for name, percent in engines.items():
            busy_ns[name] += (seconds - last_s) * 1e7 * min(100, rig.around(percent, percent / 10))
        last_s = seconds
        card.client(
            pid, *(f"drm-engine-{name}:\t{ns:.0f} ns" for name, ns in busy_ns.items()), *memory, client_id=client_id
        )

    rig.tickers.append(count)
    return pid
