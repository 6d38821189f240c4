/* Work, memory, heat, power, clocks and PCIe. The calls about errors and NVLink are in classic_health.c. */
#include "sources/nvml/classic.h"

#include "model/text.h"
#include "os/file.h"
#include "sources/nvml/card.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum { MILLI = 1000 };
/* No card's limit lies outside these. A threshold that does is a T.Limit margin, or nonsense. */
static const double coolest_limit_c = 40, hottest_c = 150;

static double within(double value, double least, double most)
{
    return value >= least && value <= most ? value : NAN;
}

static nv_result call_for_number(struct card *card, enum gpu_metric metric, unsigned *out)
{
    switch (metric) {
    case GPU_FAN:
        return ASK(card, nvmlDeviceGetFanSpeed, out);
    case GPU_POWER:
        return ASK(card, nvmlDeviceGetPowerUsage, out);
    case GPU_POWER_DEFAULT:
        return ASK(card, nvmlDeviceGetPowerManagementDefaultLimit, out);
    case GPU_PSTATE:
        return ASK(card, nvmlDeviceGetPerformanceState, out);
    case GPU_PCIE_GEN:
        return ASK(card, nvmlDeviceGetCurrPcieLinkGeneration, out);
    case GPU_PCIE_GEN_MAX:
        return ASK(card, nvmlDeviceGetMaxPcieLinkGeneration, out);
    case GPU_PCIE_GEN_CARD:
        return ASK(card, nvmlDeviceGetGpuMaxPcieLinkGeneration, out);
    case GPU_PCIE_WIDTH:
        return ASK(card, nvmlDeviceGetCurrPcieLinkWidth, out);
    case GPU_PCIE_WIDTH_MAX:
        return ASK(card, nvmlDeviceGetMaxPcieLinkWidth, out);
    case GPU_PCIE_REPLAYS:
        return ASK(card, nvmlDeviceGetPcieReplayCounter, out);
    case GPU_RETIRED_PENDING:
        return ASK(card, nvmlDeviceGetRetiredPagesPendingStatus, out);
    default:
        return NV_ERROR_NOT_SUPPORTED;
    }
}

nv_result read_number(struct card *card, const struct query *query)
{
    enum { MOST_LANES = 32 };
    const enum gpu_metric metric = query->metric;
    unsigned number = UINT_MAX;
    const nv_result result = call_for_number(card, metric, &number);
    double value = known32(result, number);

    if (metric == GPU_POWER || metric == GPU_POWER_DEFAULT)
        value /= MILLI;
    else if (metric == GPU_PSTATE)
        value = within(value, 0, NV_PSTATE_15);
    else if (metric >= GPU_PCIE_GEN && metric <= GPU_PCIE_WIDTH_MAX)
        value = within(value, 1, MOST_LANES);
    card->gpu.value[metric] = value;
    return result;
}

nv_result read_utilization(struct card *card, const struct query *query)
{
    struct nv_utilization use = { UINT_MAX, UINT_MAX };
    const nv_result result = ASK(card, nvmlDeviceGetUtilizationRates, &use);

    card->gpu.value[query->metric] = within(known32(result, use.gpu), 0, 100);
    card->gpu.value[GPU_MEM_UTIL] = within(known32(result, use.memory), 0, 100);
    return result;
}

nv_result read_video(struct card *card, const struct query *query)
{
    unsigned use = UINT_MAX, period = 0;
    const nv_result result = query->metric == GPU_ENCODER ? ASK(card, nvmlDeviceGetEncoderUtilization, &use, &period)
                                                          : ASK(card, nvmlDeviceGetDecoderUtilization, &use, &period);

    card->gpu.value[query->metric] = within(known32(result, use), 0, 100);
    return result;
}

nv_result measure_memory(struct card *card, struct nv_device *device, struct memory_use *out)
{
    struct nv_memory memory = { .version = MEMORY_VERSION };
    nv_result result = NV_ERROR_NOT_SUPPORTED;

    if (!card->at.old_memory_call)
        result = CALL(&card->caller, nvmlDeviceGetMemoryInfo_v2, device, &memory);
    if (result_unsupported(result)) {
        struct nv_memory_v1 old = { 0 };
        const nv_result older = CALL(&card->caller, nvmlDeviceGetMemoryInfo, device, &old);

        memory = (struct nv_memory){ .total = old.total, .used = old.used, .reserved = ULLONG_MAX };
        card->at.old_memory_call |= older == NV_SUCCESS;
        result = older == NV_ERROR_FUNCTION_NOT_FOUND ? result : older;
    }
    out->total = within(known64(result, memory.total) / MIB, 1, INFINITY);
    out->used = within(known64(result, memory.used) / MIB, 0, out->total);
    out->reserved = within(known64(result, memory.reserved) / MIB, 0, out->total);
    return result;
}

static double host_memory_mb(const char *root)
{
    char line[80];
    const char *kib = os_read_line(line, sizeof line, root, "/proc/meminfo") ? text_after(line, "MemTotal:") : NULL;

    return kib ? within(strtod(kib, NULL) / KIB, 1, INFINITY) : NAN;
}

nv_result read_memory(struct card *card, const struct query *query)
{
    double *v = card->gpu.value;
    struct memory_use memory;
    const nv_result result = measure_memory(card, card->at.device, &memory);

    /* Only a GPU without memory of its own has never had an answer. */
    if (result == NV_ERROR_NOT_SUPPORTED && !card->at.has_own_memory && v[GPU_MIG] != 1)
        v[GPU_UNIFIED_MEMORY] = 1;
    card->at.has_own_memory |= result == NV_SUCCESS;
    if (v[GPU_UNIFIED_MEMORY] == 1 && isnan(v[GPU_SHARED_TOTAL]))
        v[GPU_SHARED_TOTAL] = host_memory_mb(card->root);
    v[GPU_INTEGRATED] = v[GPU_UNIFIED_MEMORY];
    v[query->metric] = memory.used;
    v[GPU_VRAM_TOTAL] = memory.total;
    v[GPU_VRAM_RESERVED] = memory.reserved;
    return result;
}

nv_result read_numa_node(struct card *card, const struct query *query)
{
    const double node = os_read_number(card->root, "/sys/bus/pci/devices/%s/numa_node", card->gpu.pci);

    card->gpu.value[query->metric] = within(node, 0, INT_MAX);
    return NV_SUCCESS;
}

nv_result read_temperature(struct card *card, const struct query *query)
{
    struct nv_temperature core = { .version = TEMPERATURE_VERSION, .sensor_type = NV_TEMPERATURE_GPU };
    nv_result result = NV_ERROR_NOT_SUPPORTED;

    if (!card->at.old_temperature_call)
        result = ASK(card, nvmlDeviceGetTemperatureV, &core);

    unsigned degrees = (unsigned)core.temperature;

    if (result_unsupported(result)) {
        result = ASK(card, nvmlDeviceGetTemperature, NV_TEMPERATURE_GPU, &degrees);
        card->at.old_temperature_call |= result == NV_SUCCESS;
    }
    card->gpu.value[query->metric] = within(known32(result, degrees), 0, hottest_c);
    return result;
}

/*
 * From Ada on, limits are given as T.Limit margins: the GPU has a margin that falls as it warms, and each limit is the
 * margin at which it applies. So the temperature at which the margin is 0 turns them all into temperatures.
 */
static void convert_margins(struct card *card)
{
    static const unsigned ids[] = { NV_FI_DEV_TEMPERATURE_GPU_MAX_TLIMIT, NV_FI_DEV_TEMPERATURE_SLOWDOWN_TLIMIT,
                                    NV_FI_DEV_TEMPERATURE_SHUTDOWN_TLIMIT };
    double *v = card->gpu.value, margins[3];
    struct nv_margin now = { .version = MARGIN_VERSION };

    fields_ask(card, ids, margins, 3);

    double zero_at = v[GPU_TEMP_LIMIT] + margins[0];

    if (isnan(zero_at) && ASK(card, nvmlDeviceGetMarginTemperature, &now) == NV_SUCCESS)
        zero_at = v[GPU_TEMP] + now.margin_temperature;
    for (int i = 0; i < 3; i++)
        if (isnan(v[GPU_TEMP_LIMIT + i]))
            v[GPU_TEMP_LIMIT + i] = within(zero_at - margins[i], coolest_limit_c, hottest_c);
}

nv_result read_temperature_limits(struct card *card, const struct query *query)
{
    static const enum gpu_metric limits[] = {
        [NV_TEMPERATURE_THRESHOLD_SHUTDOWN] = GPU_TEMP_SHUTDOWN,
        [NV_TEMPERATURE_THRESHOLD_SLOWDOWN] = GPU_TEMP_SLOWDOWN,
        [NV_TEMPERATURE_THRESHOLD_MEM_MAX] = GPU_TEMP_MEM_LIMIT,
        [NV_TEMPERATURE_THRESHOLD_GPU_MAX] = GPU_TEMP_LIMIT,
    };
    double *v = card->gpu.value;
    nv_result failure = NV_SUCCESS;

    for (unsigned kind = 0; kind <= NV_TEMPERATURE_THRESHOLD_GPU_MAX; kind++) {
        unsigned degrees = 0;
        const nv_result result = ASK(card, nvmlDeviceGetTemperatureThreshold, kind, &degrees);

        v[limits[kind]] = within(known32(result, degrees), coolest_limit_c, hottest_c);
        failure = result == NV_SUCCESS || result_unsupported(result) ? failure : result;
    }
    if (isnan(v[query->metric] + v[GPU_TEMP_SLOWDOWN] + v[GPU_TEMP_SHUTDOWN]))
        convert_margins(card);
    return failure;
}

nv_result read_power_limit(struct card *card, const struct query *query)
{
    unsigned milliwatts = 0;
    nv_result result;

    CALL_EITHER(result, &card->caller, nvmlDeviceGetEnforcedPowerLimit, nvmlDeviceGetPowerManagementLimit,
                card->at.device, &milliwatts);
    card->gpu.value[query->metric] = within(known32(result, milliwatts), 1, INFINITY) / MILLI;
    return result;
}

nv_result read_energy(struct card *card, const struct query *query)
{
    unsigned long long millijoules = 0;
    const nv_result result = ASK(card, nvmlDeviceGetTotalEnergyConsumption, &millijoules);

    card->gpu.value[query->metric] = known64(result, millijoules) / MILLI;
    return result;
}

nv_result read_clock(struct card *card, const struct query *query)
{
    unsigned mhz = 0;
    const nv_result result = ASK(card, nvmlDeviceGetClockInfo, query->argument, &mhz);

    card->gpu.value[query->metric] = known32(result, mhz);
    return result;
}

nv_result read_max_clock(struct card *card, const struct query *query)
{
    unsigned mhz = 0;
    const nv_result result = ASK(card, nvmlDeviceGetMaxClockInfo, query->argument, &mhz);

    card->gpu.value[query->metric] = within(known32(result, mhz), 1, INFINITY);
    return result;
}

nv_result read_reasons(struct card *card, const struct query *query)
{
    unsigned long long reasons = 0;
    nv_result result = NV_ERROR_NOT_SUPPORTED;

    if (!card->at.old_reasons_call)
        result = ASK(card, nvmlDeviceGetCurrentClocksEventReasons, &reasons);
    if (result_unsupported(result)) {
        result = ASK(card, nvmlDeviceGetCurrentClocksThrottleReasons, &reasons);
        card->at.old_reasons_call |= result == NV_SUCCESS;
    }
    card->gpu.value[query->metric] = within(known64(result, reasons), 0, INT_MAX);
    return result;
}

nv_result read_violation(struct card *card, const struct query *query)
{
    struct nv_violation violation = { 0 };
    const nv_result result = ASK(card, nvmlDeviceGetViolationStatus, query->argument, &violation);

    card->gpu.value[query->metric] = known64(result, violation.violation_time);
    return result;
}

nv_result read_pcie_traffic(struct card *card, const struct query *query)
{
    unsigned kib_per_s = 0;
    const nv_result result = ASK(card, nvmlDeviceGetPcieThroughput, query->argument, &kib_per_s);

    card->gpu.value[query->metric] = known32(result, kib_per_s) * KIB;
    return result;
}
