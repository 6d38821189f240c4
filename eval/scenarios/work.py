"""What the work on one GPU is like."""

from eval.parts import B300, GB, MB, RTX_3060, RTX_3090, RTX_5090, TITAN_X
from eval.rig import Rig
from eval.scenario import fault
from support.cards import A100, H100, L40S, RTX_4090
from support.driver import COMPUTE, IDLE, MPS, Dips, Grows


@fault("gpu-parked", source="https://github.com/ggml-org/llama.cpp/issues/17880")
def light_load_stays_at_p3(rig: Rig) -> None:
    rig.training(RTX_3060, percent=39, perf_state=3, power_w=33, temp_c=60, vram_used_mb=11888, clock_mhz=850)


@fault("gpu-parked", source="https://forums.developer.nvidia.com/t/avoiding-performance-mode-slowdown/54181")
def short_runs_on_a_dozing_card(rig: Rig) -> None:
    (gpu,) = rig.training(TITAN_X, percent=12, perf_state=5, clock_mhz=1012, throttle_reasons=IDLE, vram_used_mb=1500)
    rig.after(2, lambda: gpu.set(perf_state=8, clock_mhz=600, pcie_gen_current=1))


@fault("gpu-parked")
def forgotten_notebook(rig: Rig) -> None:
    (gpu,) = rig.nvidia(RTX_4090)
    gpu.set(vram_used_mb=14_000).add_process(rig.sleeper("ipykernel"), 14_000)


@fault("memory-bandwidth-bound")
def decoding_one_sequence(rig: Rig) -> None:
    rig.training(H100, mem_util_pct=88, dram_active_pct=78, sm_active_pct=70, tensor_active_pct=7, power_w=430)


@fault("video-engine-bound")
def transcoding_many_streams(rig: Rig) -> None:
    rig.training(L40S, percent=14, enc_util_pct=99, dec_util_pct=45, vram_used_mb=3000)


@fault("sm-underfilled", source="https://github.com/NVIDIA/nvidia-docker/issues/807")
def confined_to_one_percent_by_mps(rig: Rig) -> None:
    """On a card that reports SM activity, which the report's did not."""
    (gpu,) = rig.nvidia(H100)
    gpu.busy(99, sm_active_pct=1.5, sm_occupancy_pct=1, tensor_active_pct=0, mem_util_pct=1, power_w=125)
    gpu.add_process(rig.sleeper("nbody"), 19_000, lists=COMPUTE | MPS)


@fault("sm-underfilled", source="https://github.com/gittensor-ai-lab/sparkinfer/pull/1044")
def too_few_blocks(rig: Rig) -> None:
    """128 blocks on 170 SMs leave a quarter of them empty, and the rest nearly so."""
    (gpu,) = rig.training(RTX_5090, sm_active_pct=75, sm_occupancy_pct=8, tensor_active_pct=3, mem_util_pct=20)
    gpu.set(power_w=240, throttle_reasons=0)


@fault("tensor-cores-idle", source="https://github.com/sgl-project/sglang-omni/pull/1715")
def model_left_in_fp32(rig: Rig) -> None:
    rig.training(B300, tensor_active_pct=0, power_w=850)


@fault("pcie-saturated", source="https://github.com/noonghunna/club-3090/issues/931")
def streaming_offloaded_experts(rig: Rig) -> None:
    """The report only suspects the link. Its traffic peaks at twice the mean."""
    (gpu,) = rig.training(RTX_5090, percent=75, mem_util_pct=11, pcie_width_current=8, pcie_width_max=8, has_gpm=0)
    gpu.set(pcie_rx_bytes_per_s=Dips(14_500 * MB, 800 * MB, every=4, lasting=2, spread=700 * MB), pcie_counter_bits=64)


@fault("pcie-saturated")
def float_batches_fill_the_link(rig: Rig) -> None:
    rig.training(A100, percent=55, pcie_rx_bytes_per_s=24.5 * GB)


@fault("vram-spill", source="https://github.com/microsoft/WSL/issues/10452")
def overflow_is_paged_over_the_bus(rig: Rig) -> None:
    """NVML has no figure for the shared memory that the report saw, which leaves the load on the bus."""
    (gpu,) = rig.training(RTX_3090, util_pct=100, vram_used_mb=24_100, temp_c=48, power_w=150, mem_util_pct=6)
    gpu.set(throttle_reasons=0, pcie_rx_bytes_per_s=16 * GB, pcie_tx_bytes_per_s=11 * GB)


@fault("vram-growth", seconds=150)
def losses_kept_with_their_graphs(rig: Rig) -> None:
    rig.training(A100)[0].set(vram_used_mb=Grows(9, start=42_000))


@fault("periodic-stall", seconds=100, source="https://github.com/SpaceFrontiers/hermes/pull/128")
def synchronous_checkpoints(rig: Rig) -> None:
    """The report gives no period in seconds."""
    (gpu,) = rig.training(A100, percent=90)
    gpu.set(util_pct=Dips(90, 0, every=25, lasting=7, spread=3), power_w=Dips(335, 70, every=25, lasting=7, spread=8))
