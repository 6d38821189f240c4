"""The cards and files that a plain node lacks, so that their readers meet faults too."""

from support.drmtree import GIB, Card, instinct, iris
from support.proctree import Tree

PORT = "sys/class/infiniband/mlx5_0/ports/1"
PRESSURE = "some avg10=0.00 avg60=0.00 avg300=0.00 total=5000\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=1000"
NETWORK = "Inter-|\n face |\n    lo: 900 9 0 0 0 0 0 0 900 9 0 0 0 0 0 0\n  eth0: 700 7 0 0 0 0 0 0 500 5 0 0 0 0 0 0"


def furnish(tree: Tree, amd: Card, intel: Card, cgroup: str, nvidia_pci: str) -> None:
    """Process 200 is in that cgroup."""
    instinct(tree, bus=0x45).rocm_process(tree.process(400, "python serve.py").pid, GIB)
    iris(tree)
    amd.set(pcie_replay_count=0, power_dpm_force_performance_level="auto", pp_dpm_mclk="0: 96Mhz *", product_name="RX")
    amd.hwmon(temp1_emergency=105_000)
    errors = {"correctable": "COR", "nonfatal": "NONFATAL", "fatal": "FATAL"}
    amd.files({f"aer_dev_{name}": f"TOTAL_ERR_{key} 0" for name, key in errors.items()}, amd.end)
    intel.files({"tile0/physical_vram_size_bytes": hex(12 * GIB), "tile0/gt0/gtidle/idle_residency_ms": 1000})

    group, counters = f"sys/fs/cgroup{cgroup}", (
        "link_downed",
        "link_error_recovery",
        "port_rcv_errors",
        "symbol_error",
    )
    files = {
        **dict.fromkeys(("proc/pressure/memory", f"{group}/io.pressure", f"{group}/memory.pressure"), PRESSURE),
        **dict.fromkeys(("proc/net/dev", "proc/200/net/dev"), NETWORK),
        **{f"{PORT}/counters/{name}": "0" for name in counters},
        f"{group}/memory.high": "max",
        f"{group}/memory.stat": "anon 4096\nworkingset_refault_anon 0\nworkingset_refault_file 12",
        "proc/200/wchan": "futex_wait_queue",
        "proc/200/syscall": "202 0x7f 0x80",
        "proc/self/cgroup": "0::/system.slice/gpuwhy.service",
        "proc/self/status": "NSpid:\t50",
        "proc/sys/kernel/osrelease": "6.8.0",
        "sys/class/infiniband/mlx5_0/hca_type": "MT4129",
        "sys/devices/system/node/node0/cpulist": "0-7",
        "sys/devices/system/node/node1/cpulist": "8-15",
        f"sys/bus/pci/devices/{nvidia_pci}/iommu_group/type": "identity",
    }
    for path, text in files.items():
        tree.write(path, text + "\n")
