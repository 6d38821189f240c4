"""AMD and Intel cards, in built sysfs trees: faults, then their healthy look-alikes."""

from eval.parts import GIB, RTX_4070_LAPTOP, client, oom_kill, radeon_at_work
from eval.rig import Host, Rig
from eval.scenario import fault, healthy
from support.drmtree import EDGE, HOTSPOT, INTEL, PPT0, Card, arc, gpu_metrics, instinct, iris, radeon

ROCM = "https://github.com/ROCm"


def rocm_job(rig: Rig, card: Card, command: str = "python train.py", vram_gib: float = 15) -> int:
    pid = rig.process(command).pid
    card.rocm_process(pid, round(vram_gib * GIB))
    return pid


def arc_a770(rig: Rig) -> Card:
    card = Card(rig.tree, "i915", (INTEL, 0x56A0), bus=3, switch=True).link((4, 16))
    card.link_files(card.path, (1, 1), (1, 1))
    clocks = {"rps_act_freq_mhz": 2400, "rps_max_freq_mhz": 2400, "rps_RP0_freq_mhz": 2400, "throttle_reason_status": 0}
    return card.files(clocks, f"sys/class/drm/card{card.number}/gt/gt0")


@fault("memory-bandwidth-bound", host=Host.TREE, source="https://github.com/Tanguille/cluster/pull/4137")
def more_power_does_not_help_decoding(rig: Rig) -> None:
    card = radeon_at_work(rig, radeon(rig.tree), memory_pct=85, watts=210, mhz=1900).throttle(PPT0 | HOTSPOT, 78)
    rocm_job(rig, card.hwmon(power1_cap=210_000_000), "llama-server")


@fault("host-oom-kill", host=Host.TREE, source="https://github.com/Comfy-Org/ComfyUI/issues/888")
def every_image_takes_more_host_memory(rig: Rig) -> None:
    """The check comes after the process has ended."""
    radeon(rig.tree)
    rig.log(*oom_kill(5120, "python"), age_s=45)


@fault("clocks-held-low", host=Host.TREE, source=f"{ROCM}/legacy-rocm-build/issues/5849")
def core_clock_not_raised_for_compute(rig: Rig) -> None:
    """The report only suspects the driver."""
    rocm_job(rig, radeon_at_work(rig, radeon(rig.tree), percent=100, memory_pct=10, watts=50, mhz=41))


@fault("vram-spill", host=Host.TREE, source="https://github.com/derrian-distro/LoRA_Easy_Training_Scripts/issues/267")
def job_runs_partly_from_system_memory(rig: Rig) -> None:
    """The report is of an NVIDIA card on Windows. On Linux it is amdgpu that gives these figures."""
    card = radeon_at_work(rig, radeon(rig.tree), percent=100, memory_pct=8, watts=120)
    card.set(mem_info_vram_total=8 * GIB, mem_info_vram_used=round(7.6 * GIB), mem_info_gtt_used=round(1.5 * GIB))
    rocm_job(rig, card, vram_gib=7.4)


@fault("gpu-reset", host=Host.TREE, source=f"{ROCM}/legacy-rocm-build/issues/2533")
def job_outlives_a_ring_timeout(rig: Rig) -> None:
    card = radeon(rig.tree)
    rocm_job(rig, card.set(mem_info_vram_used=16 * GIB))
    rig.log(
        "[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring sdma0 timeout, signaled seq=3301, emitted seq=3303",
        f"amdgpu {card.pci}: amdgpu: GPU reset begin!",
        "[drm:mes_v11_0_submit_pkt_and_poll_completion.constprop.0 [amdgpu]] *ERROR* MES failed to response msg=3",
        age_s=70,
    )


@fault("gpu-reset", host=Host.TREE, source="https://github.com/intel/compute-runtime/issues/904")
def watchdog_resets_a_long_kernel(rig: Rig) -> None:
    driver = f"i915 {arc_a770(rig).pci}: [drm]"
    lines = (
        f"{driver} GPU HANG: ecode 12:10:85def5fa, in solver [6021]",
        f"{driver} solver[6021] context reset due to GPU hang",
    )
    rig.after(1.5, lambda: rig.log(*lines))


@fault("wrong-gpu", host=Host.TREE, source="https://github.com/ollama/ollama/issues/16667")
def server_picks_the_integrated_gpu(rig: Rig) -> None:
    """The report is from Windows."""
    rig.nvidia(RTX_4070_LAPTOP)
    client(rig, iris(rig.tree), "ollama runner", {"compute": 95, "render": 0}, "drm-total-system0:\t9000 MiB")


@fault("confirmed-throttle", host=Host.TREE)
def radeon_at_its_junction_limit(rig: Rig) -> None:
    card = radeon_at_work(rig, radeon(rig.tree), watts=230, mhz=1700).throttle(HOTSPOT | EDGE, 110)
    rocm_job(rig, card.hwmon(temp1_input=84_000))


@fault("pcie-link-degraded", host=Host.TREE)
def radeon_behind_a_bad_riser(rig: Rig) -> None:
    """The card's own port still reads gen 4 x16."""
    rocm_job(rig, radeon_at_work(rig, radeon(rig.tree).link((1, 4))))


@fault("pcie-errors", host=Host.TREE)
def aer_storm_on_a_radeon(rig: Rig) -> None:
    card = radeon_at_work(rig, radeon(rig.tree))
    rocm_job(rig, card)
    for age_s in range(60, 0, -5):
        rig.log(
            f"amdgpu {card.pci}: PCIe Bus Error: severity=Corrected, type=Data Link Layer, (Receiver ID)", age_s=age_s
        )


@fault("gpu-ecc-errors", host=Host.TREE)
def instinct_with_uncorrected_errors(rig: Rig) -> None:
    cards = [instinct(rig.tree, bus) for bus in (0x05, 0x26, 0x46, 0x65)]
    cards[2].files({"ras/umc_err_count": "ue: 3\nce: 41"})


@healthy(host=Host.TREE, source=f"{ROCM}/rocm-systems/issues/11781")
def hotspot_bit_at_the_power_cap(rig: Rig) -> None:
    card = radeon_at_work(rig, radeon(rig.tree), watts=225, mhz=2150).throttle(HOTSPOT | PPT0, 82)
    rocm_job(rig, card.hwmon(power1_cap=225_000_000, power1_cap_default=225_000_000))
    radeon(rig.tree, bus=7).throttle(HOTSPOT, 37).hwmon(power1_average=1_000_000)


@healthy(host=Host.TREE, source="https://github.com/Umio-Yasuno/libdrm-amdgpu-sys-rs/issues/7")
def hotspot_bit_at_idle(rig: Rig) -> None:
    card = radeon(rig.tree).hwmon(temp2_input=41_000, power1_average=10_000_000)
    card.set(gpu_metrics=gpu_metrics("1.3", 120, {6: ("H", 41), 16: ("H", 0), 22: ("H", 10), 112: ("Q", HOTSPOT)}))


@healthy(host=Host.TREE)
def arc_reads_gen_1_x1_at_its_own_port(rig: Rig) -> None:
    client(rig, arc_a770(rig), "python train.py", {"compute": 97}, "drm-total-local0:\t9000 MiB")


@healthy(host=Host.TREE)
def film_on_the_integrated_gpu(rig: Rig) -> None:
    card = iris(rig.tree)
    arc(rig.tree).sleep()
    client(rig, card, "gnome-shell", {"render": 14}, "drm-total-system0:\t240 MiB")
    client(rig, card, "mpv film.mkv", {"render": 38, "video": 30}, "drm-total-system0:\t420 MiB")


@healthy(host=Host.TREE)
def game_on_a_radeon_desktop(rig: Rig) -> None:
    card = radeon_at_work(rig, radeon(rig.tree), watts=298).throttle(HOTSPOT | PPT0, 88).set(mem_info_gtt_used=GIB)
    client(rig, card, "kwin_wayland", {"gfx": 4}, "drm-memory-vram:\t380 MiB")
    client(rig, card, "game.exe", {"gfx": 93, "compute": 20}, "drm-memory-vram:\t14000 MiB")


@healthy(host=Host.TREE)
def idle_instinct_node(rig: Rig) -> None:
    for bus in (0x05, 0x26, 0x46, 0x65):
        instinct(rig.tree, bus)
