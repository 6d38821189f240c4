/* What is asked of each GPU, and how often. A query whose metric comes as a field value, or from GPM, never runs. */
#include "model/alloc.h"
#include "sources/nvml/card.h"
#include "sources/nvml/classic.h"

#include <math.h>

#define FIXED 600.0

enum { WORKING_PCT = 5, HALF_BUSY_PCT = 50, BUSY_PCT = 90, CUDA_PSTATE = 2 };
static const double full_clock_share = 0.9, heavy_traffic = 1 * GIB;

static bool clock_is_low(const struct card *card)
{
    /* Under load a card may well run a fifth below its highest clock. */
    return !(card->gpu.value[GPU_CLOCK] >= 0.7 * card->gpu.value[GPU_CLOCK_MAX]);
}

static bool memory_clock_is_low(const struct card *card)
{
    return card->gpu.value[GPU_MEM_CLOCK] < full_clock_share * card->gpu.value[GPU_MEM_CLOCK_MAX];
}

static bool pstate_is_low(const struct card *card)
{
    return card->gpu.value[GPU_PSTATE] > CUDA_PSTATE;
}

static bool link_is_slow(const struct card *card)
{
    return card->gpu.value[GPU_PCIE_GEN] < card->gpu.value[GPU_PCIE_GEN_MAX];
}

static bool link_is_narrow(const struct card *card)
{
    return card->gpu.value[GPU_PCIE_WIDTH] < card->gpu.value[GPU_PCIE_WIDTH_MAX];
}

static bool video_is_at_work(const struct card *card)
{
    return card->gpu.value[GPU_ENCODER] > 0 || card->gpu.value[GPU_DECODER] > 0;
}

/* A job that leaves the GPU half idle may be busy with video, and must not be called starved before we know. */
static bool video_matters(const struct card *card)
{
    return video_is_at_work(card) ||
           (schedule_is_young(card) && card->gpu.value[GPU_UTIL] < HALF_BUSY_PCT && processes_any(card));
}

static bool traffic_matters(const struct card *card)
{
    const double *v = card->gpu.value, load = gpu_load(&card->gpu);

    if (fmax(v[GPU_PCIE_RX], v[GPU_PCIE_TX]) > heavy_traffic)
        return true;
    return load >= WORKING_PCT &&
           (link_is_slow(card) || link_is_narrow(card) || (load < BUSY_PCT && processes_any(card)));
}

static bool fabric_is_unready(const struct card *card)
{
    return card->gpu.value[GPU_FABRIC_STATUS] != 0;
}

const struct query queries[] = {
    /* The vital ones stand together, and first. */
    { read_utilization, GPU_UTIL, .period = 1, .traits = VITAL },
    { read_reasons, GPU_THROTTLE, .period = 1, .traits = VITAL },
    { read_temperature, GPU_TEMP, .period = 2, .traits = VITAL },
    { read_clock, GPU_CLOCK, NV_CLOCK_GRAPHICS, VITAL | OF_LOAD, .period = 2, .resting = clock_is_low },

    { fields_read, NO_METRIC, .period = 1 },
    { mig_read_mode, GPU_MIG, .period = 30 },
    { read_memory, GPU_VRAM_USED, .period = 1 },
    { read_number, GPU_POWER, .period = 1 },
    { read_video, GPU_ENCODER, .traits = OF_LOAD, .period = 5, .wanted = video_matters },
    { read_video, GPU_DECODER, .traits = OF_LOAD, .period = 5, .wanted = video_matters },
    { gpm_read, NO_METRIC, .traits = OF_LOAD, .period = 2, .wanted = gpm_is_unsettled },

    { read_clock, GPU_MEM_CLOCK, NV_CLOCK_MEM, OF_LOAD, .period = 10, .resting = memory_clock_is_low },
    { read_number, GPU_PSTATE, .traits = OF_LOAD, .period = 10, .resting = pstate_is_low },
    { read_number, GPU_PCIE_GEN, .traits = OF_LOAD | WATCHED, .period = 5, .resting = link_is_slow },
    { read_number, GPU_PCIE_WIDTH, .traits = OF_LOAD | WATCHED, .period = 5, .resting = link_is_narrow },
    { read_power_limit, GPU_POWER_LIMIT, .traits = OF_LOAD | WATCHED, .period = 5 },
    { read_number, GPU_FAN, .period = 5 },

    { read_numa_node, GPU_NUMA_NODE, .period = FIXED },
    { read_max_clock, GPU_CLOCK_MAX, NV_CLOCK_GRAPHICS, .period = FIXED },
    { read_max_clock, GPU_MEM_CLOCK_MAX, NV_CLOCK_MEM, .period = FIXED },
    { read_temperature_limits, GPU_TEMP_LIMIT, .period = FIXED, .quick = 10 },
    { read_number, GPU_POWER_DEFAULT, .period = FIXED },
    { read_number, GPU_PCIE_GEN_MAX, .period = FIXED },
    { read_number, GPU_PCIE_GEN_CARD, .period = FIXED },
    { read_number, GPU_PCIE_WIDTH_MAX, .period = FIXED },

    { mig_read_instances, NO_METRIC, .period = 60, .quick = 5, .wanted = migs_are_outdated },
    { mig_read_memory, NO_METRIC, .traits = OF_MEMORY, .period = 10, .quick = 2 },
    { mig_read_activity, NO_METRIC, .period = 8, .wanted = migs_lack_activity },

    { processes_read, NO_METRIC, LIST_COMPUTE, OF_MEMORY, .period = 3 },
    { processes_read, NO_METRIC, LIST_GRAPHICS, OF_MEMORY, .period = 5, .quick = 2 },
    { processes_read, NO_METRIC, LIST_MPS, OF_MEMORY, .period = 15, .quick = 3 },
    { processes_read_use, NO_METRIC, .traits = OF_LOAD, .period = 3, .wanted = processes_are_new },

    { read_ecc, GPU_ECC_UNCORRECTED, .traits = WATCHED, .period = 4 },
    { read_ecc, GPU_ECC_CORRECTED, .traits = WATCHED, .period = 5 },
    { read_ecc, GPU_ECC_UNCORRECTED_EVER, .period = 60 },
    { read_ecc, GPU_ECC_CORRECTED_EVER, .period = 60 },
    { read_remapped_rows, GPU_REMAP_PENDING, .traits = WATCHED, .period = 10 },
    { read_number, GPU_RETIRED_PENDING, .traits = WATCHED, .period = 10 },
    { read_retired_pages, GPU_RETIRED_UNCORRECTED, NV_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR, .period = 60 },
    { read_retired_pages, GPU_RETIRED_CORRECTED, NV_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS,
      .period = 60 },
    { read_number, GPU_PCIE_REPLAYS, .traits = WATCHED, .period = 5 },
    { read_violation, GPU_VIOLATION_THERMAL, NV_PERF_POLICY_THERMAL, WATCHED, .period = 5 },
    { read_violation, GPU_VIOLATION_POWER, NV_PERF_POLICY_POWER, .period = 10 },
    { read_violation, GPU_VIOLATION_SYNC_BOOST, NV_PERF_POLICY_SYNC_BOOST, .period = 60 },
    { read_violation, GPU_VIOLATION_BOARD, NV_PERF_POLICY_BOARD_LIMIT, .period = 60 },
    { read_violation, GPU_VIOLATION_LOW_UTIL, NV_PERF_POLICY_LOW_UTILIZATION, .period = 60 },
    { read_violation, GPU_VIOLATION_RELIABILITY, NV_PERF_POLICY_RELIABILITY, .period = 60 },
    { read_energy, GPU_ENERGY, .period = 10 },
    { read_fabric, GPU_FABRIC_STATE, .period = 30, .quick = 2, .wanted = fabric_is_unready },

    /* Each of these sleeps for 20 ms. */
    { read_pcie_traffic, GPU_PCIE_RX, NV_PCIE_UTIL_RX_BYTES, SLEEPS | OF_LOAD, 15, 2, .wanted = traffic_matters },
    { read_pcie_traffic, GPU_PCIE_TX, NV_PCIE_UTIL_TX_BYTES, SLEEPS | OF_LOAD, 15, 2, .wanted = traffic_matters },

    /* Each of these is a call for every link. */
    { read_link_states, GPU_NVLINK_ACTIVE, .traits = WATCHED | SWEEP, .period = 12 },
    { read_link_errors, GPU_NVLINK_CRC, NV_NVLINK_ERROR_DL_CRC_FLIT, WATCHED | SWEEP, .period = 20 },
    { read_link_errors, GPU_NVLINK_REPLAYS, NV_NVLINK_ERROR_DL_REPLAY, WATCHED, .period = 70 },
    { read_link_errors, GPU_NVLINK_RECOVERIES, NV_NVLINK_ERROR_DL_RECOVERY, WATCHED, .period = 80 },
};
const size_t query_count = COUNT_OF(queries);

_Static_assert(COUNT_OF(queries) <= MAX_QUERIES, "every query needs a log");
