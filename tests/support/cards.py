"""What each kind of NVIDIA card answers, idle and at full load. A reading that is left out is unsupported.

The H100, RTX 4090, RTX 2080 and L40S follow nvidia-smi reports of real cards, filled in where those show no load or
no such reading. The A100 and GB10 follow their data sheets and bug reports.
"""

from dataclasses import dataclass
from typing import Mapping, Optional

Readings = Mapping[str, Optional[float]]


@dataclass(frozen=True)
class Card:
    name: str
    idle: Readings
    busy: Readings  # what differs at full load
    domain: int = 0


def zeros(names: str) -> Readings:
    return dict.fromkeys(names.split(), 0)


def pcie(generation: int) -> Readings:
    return {
        **dict.fromkeys(("pcie_gen_current", "pcie_gen_max", "pcie_gen_card"), generation),
        **dict(pcie_width_current=16, pcie_width_max=16, pcie_rx_bytes_per_s=340e3, pcie_tx_bytes_per_s=360e3),
        **zeros("pcie_replays pcie_errors_correctable pcie_errors_uncorrectable"),
        "pcie_counter_bits": 32,
    }


def nvlink(links: int) -> Readings:
    quiet = "nvlink_rx_bytes_per_s nvlink_tx_bytes_per_s nvlink_crc_errors nvlink_replay_errors nvlink_recovery_errors"
    return {"nvlink_total_links": links, "nvlink_active_links": links, **zeros(quiet)}


def limits(watts: int, clock: int, mem_clock: int, operating: int, slowdown: int, shutdown: int) -> Readings:
    return {
        **dict(power_limit_w=watts, power_default_limit_w=watts, max_clock_mhz=clock, max_mem_clock_mhz=mem_clock),
        **dict(temp_limit_c=operating, temp_slowdown_c=slowdown, temp_shutdown_c=shutdown),
    }


AT_REST: Readings = {
    **zeros("util_pct mem_util_pct enc_util_pct dec_util_pct vram_used_mb perf_state recovery_action"),
    **zeros("violation_power_ns violation_thermal_ns violation_sync_boost_ns violation_board_limit_ns"),
    **zeros("violation_low_util_ns violation_reliability_ns virtualization_mode"),
    "throttle_reasons": 0x1,
}
AT_WORK = dict(util_pct=100, throttle_reasons=0, pcie_rx_bytes_per_s=6.5e6, pcie_tx_bytes_per_s=3.2e6)
ECC = zeros("ecc_uncorrectable_volatile ecc_correctable_volatile ecc_uncorrectable_aggregate ecc_correctable_aggregate")
REMAP = zeros("remapped_rows_uncorrectable remapped_rows_correctable remapped_rows_pending remapped_rows_failed")

H100 = Card(
    "NVIDIA H100 80GB HBM3",
    idle={
        **{**AT_REST, **ECC, **REMAP, **pcie(5), **nvlink(18), **limits(700, 1980, 2619, 87, 89, 95)},
        **dict(vram_total_mb=81559, vram_reserved_mb=479, temp_c=41, temp_mem_c=48, temp_mem_limit_c=95, power_w=69.85),
        **dict(clock_mhz=345, mem_clock_mhz=2619, pcie_replays=9, fabric_state=3, fabric_status=0),
        **dict(has_gpm=1, has_margins=1, mig_enabled=0),
    },
    busy=dict(AT_WORK, mem_util_pct=11, vram_used_mb=19818, temp_c=59, temp_mem_c=55, power_w=629.45, clock_mhz=1980),
)

# Under MIG there is no utilization, and nothing is known of remapped rows. Driver adds the instances.
NOT_UNDER_MIG = dict.fromkeys(("util_pct", "mem_util_pct", "enc_util_pct", "dec_util_pct", *REMAP))
H100_MIG = Card(
    H100.name,
    idle={**H100.idle, **NOT_UNDER_MIG, "mig_enabled": 1},
    busy={**H100.busy, **NOT_UNDER_MIG, "vram_used_mb": 11125, "temp_c": 52, "power_w": 434},
)

A100 = Card(
    "NVIDIA A100-SXM4-80GB",
    idle={
        **{**AT_REST, **ECC, **REMAP, **pcie(4), **nvlink(12), **limits(400, 1410, 1593, 85, 89, 92)},
        **dict(vram_total_mb=81920, vram_reserved_mb=767, temp_c=32, temp_mem_c=36, temp_mem_limit_c=95, power_w=61),
        **dict(clock_mhz=210, mem_clock_mhz=1593, mig_enabled=0),
    },
    busy=dict(AT_WORK, mem_util_pct=38, vram_used_mb=61000, temp_c=62, temp_mem_c=66, power_w=365, clock_mhz=1410),
)

L40S = Card(
    "NVIDIA L40S",
    idle={
        **{**AT_REST, **ECC, **REMAP, **pcie(4), **limits(350, 2520, 9001, 88, 90, 93)},
        **dict(vram_total_mb=46068, vram_reserved_mb=609, temp_c=38, power_w=36, has_margins=1),
        **dict(clock_mhz=210, mem_clock_mhz=405, perf_state=8, pcie_gen_current=1),
    },
    busy={
        **dict(AT_WORK, mem_util_pct=35, vram_used_mb=30000, temp_c=68, power_w=320),
        **dict(clock_mhz=2520, mem_clock_mhz=9001, perf_state=0, pcie_gen_current=4),
    },
)

RTX_4090 = Card(
    "NVIDIA GeForce RTX 4090",
    idle={
        **{**AT_REST, **REMAP, **pcie(4), **limits(450, 3105, 10501, 83, 85, 90)},
        **dict(vram_total_mb=24564, vram_reserved_mb=346, temp_c=30, fan_pct=0, power_w=18.9, has_margins=1),
        **dict(clock_mhz=210, mem_clock_mhz=405, perf_state=8, pcie_gen_current=1),
    },
    busy={
        **dict(AT_WORK, mem_util_pct=40, vram_used_mb=20000, temp_c=67, fan_pct=60, power_w=448, throttle_reasons=0x4),
        **dict(clock_mhz=2610, mem_clock_mhz=10251, perf_state=2, pcie_gen_current=4),
    },
)

RTX_2080 = Card(
    "NVIDIA GeForce RTX 2080 SUPER",
    idle={
        **{**AT_REST, **pcie(3), **limits(250, 2145, 7751, 89, 97, 100)},
        **dict(vram_total_mb=8192, vram_reserved_mb=408, vram_used_mb=214, temp_c=40, fan_pct=38, power_w=37.62),
        **dict(clock_mhz=300, mem_clock_mhz=405, perf_state=8, pcie_gen_current=1),
        **dict(mem_util_pct=9, throttle_reasons=0x5),
    },
    busy={
        **dict(AT_WORK, mem_util_pct=40, vram_used_mb=6000, temp_c=70, fan_pct=55, power_w=235),
        **dict(clock_mhz=1950, mem_clock_mhz=7500, perf_state=2, pcie_gen_current=3),
    },
)

# It shares the host's memory, and reports a PCIe link that it does not use.
GB10 = Card(
    "NVIDIA GB10",
    idle={
        **AT_REST,
        **dict(vram_used_mb=None, temp_c=38, power_w=4.5, clock_mhz=208, max_clock_mhz=3003, perf_state=8),
        **dict(pcie_gen_current=1, pcie_gen_max=5, pcie_width_current=1, pcie_width_max=16),
    },
    busy=dict(util_pct=96, throttle_reasons=0, temp_c=66, power_w=72, clock_mhz=2411, perf_state=0),
    domain=0xF,
)
