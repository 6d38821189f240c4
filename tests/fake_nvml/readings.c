/* The classic calls, which give one reading each, or a few. */
#include "script.h"

#include <limits.h>
#include <math.h>

static nv_result give(const struct call *call, double value, unsigned *out)
{
    if (!isnan(value))
        *out = call->all_ones ? UINT_MAX : (unsigned)llround(value);
    return call_outcome(call, value);
}

static nv_result give_wide(const struct call *call, double value, unsigned long long *out)
{
    if (!isnan(value))
        *out = call->all_ones ? ULLONG_MAX : (unsigned long long)value;
    return call_outcome(call, value);
}

static nv_result answer(const char *name, struct nv_device *device, enum reading reading, double scale, unsigned *out)
{
    const struct call call = call_device(name, device);

    return give(&call, call_reading(&call, reading) * scale, out);
}

static nv_result answer_wide(const char *name, struct nv_device *device, enum reading reading, unsigned long long *out)
{
    const struct call call = call_device(name, device);

    return give_wide(&call, call_reading(&call, reading), out);
}

#define PLAIN_CALL(symbol, reading, scale)                    \
    nv_result symbol(struct nv_device *device, unsigned *out) \
    {                                                         \
        return answer(__func__, device, reading, scale, out); \
    }

PLAIN_CALL(nvmlDeviceGetFanSpeed, R_fan_pct, 1)
PLAIN_CALL(nvmlDeviceGetPowerUsage, R_power_w, 1000)
PLAIN_CALL(nvmlDeviceGetEnforcedPowerLimit, R_power_limit_w, 1000)
PLAIN_CALL(nvmlDeviceGetPowerManagementLimit, R_power_limit_w, 1000)
PLAIN_CALL(nvmlDeviceGetPowerManagementDefaultLimit, R_power_default_limit_w, 1000)
PLAIN_CALL(nvmlDeviceGetPerformanceState, R_perf_state, 1)
PLAIN_CALL(nvmlDeviceGetCurrPcieLinkGeneration, R_pcie_gen_current, 1)
PLAIN_CALL(nvmlDeviceGetCurrPcieLinkWidth, R_pcie_width_current, 1)
PLAIN_CALL(nvmlDeviceGetMaxPcieLinkGeneration, R_pcie_gen_max, 1)
PLAIN_CALL(nvmlDeviceGetGpuMaxPcieLinkGeneration, R_pcie_gen_card, 1)
PLAIN_CALL(nvmlDeviceGetMaxPcieLinkWidth, R_pcie_width_max, 1)
PLAIN_CALL(nvmlDeviceGetPcieReplayCounter, R_pcie_replays, 1)
PLAIN_CALL(nvmlDeviceGetRetiredPagesPendingStatus, R_retired_pages_pending, 1)
PLAIN_CALL(nvmlDeviceGetVirtualizationMode, R_virtualization_mode, 1)

nv_result nvmlDeviceGetUtilizationRates(struct nv_device *device, struct nv_utilization *out)
{
    const struct call call = call_device(__func__, device);

    give(&call, call_reading(&call, R_mem_util_pct), &out->memory);
    return give(&call, call_reading(&call, R_util_pct), &out->gpu);
}

nv_result nvmlDeviceGetEncoderUtilization(struct nv_device *device, unsigned *out, unsigned *period_us)
{
    *period_us = 200000;
    return answer(__func__, device, R_enc_util_pct, 1, out);
}

nv_result nvmlDeviceGetDecoderUtilization(struct nv_device *device, unsigned *out, unsigned *period_us)
{
    *period_us = 200000;
    return answer(__func__, device, R_dec_util_pct, 1, out);
}

static nv_result measure_memory(const char *name, struct nv_device *device, struct nv_memory *out)
{
    const struct call call = call_device(name, device);
    const double total = call.mig ? call.mig->total_mb : call_reading(&call, R_vram_total_mb);
    const double used = call.mig ? call.mig->used_mb : call_reading(&call, R_vram_used_mb);
    const double reserved = call.mig ? 0 : call_reading(&call, R_vram_reserved_mb);

    give_wide(&call, used * MIB, &out->used);
    give_wide(&call, reserved * MIB, &out->reserved);
    give_wide(&call, fmax(total - used - reserved, 0) * MIB, &out->free);
    return give_wide(&call, total * MIB, &out->total);
}

nv_result nvmlDeviceGetMemoryInfo_v2(struct nv_device *device, struct nv_memory *out)
{
    return out->version == MEMORY_VERSION ? measure_memory(__func__, device, out) : NV_ERROR_FUNCTION_NOT_FOUND;
}

nv_result nvmlDeviceGetMemoryInfo(struct nv_device *device, struct nv_memory_v1 *out)
{
    struct nv_memory memory = { 0 };
    const nv_result result = measure_memory(__func__, device, &memory);

    *out = (struct nv_memory_v1){ .total = memory.total, .free = memory.free, .used = memory.used + memory.reserved };
    return result;
}

nv_result nvmlDeviceGetTemperature(struct nv_device *device, unsigned sensor, unsigned *out)
{
    return sensor == NV_TEMPERATURE_GPU ? answer(__func__, device, R_temp_c, 1, out) : NV_ERROR_INVALID_ARGUMENT;
}

nv_result nvmlDeviceGetTemperatureV(struct nv_device *device, struct nv_temperature *out)
{
    if (out->version != TEMPERATURE_VERSION)
        return NV_ERROR_ARGUMENT_VERSION_MISMATCH;
    return answer(__func__, device, R_temp_c, 1, (unsigned *)&out->temperature);
}

nv_result nvmlDeviceGetTemperatureThreshold(struct nv_device *device, unsigned kind, unsigned *out)
{
    static const enum reading limits[] = { R_temp_shutdown_c, R_temp_slowdown_c, R_temp_mem_limit_c, R_temp_limit_c };
    const struct call call = call_device(__func__, device);

    return give(&call, kind <= NV_TEMPERATURE_THRESHOLD_GPU_MAX ? call_reading(&call, limits[kind]) : NAN, out);
}

nv_result nvmlDeviceGetMarginTemperature(struct nv_device *device, struct nv_margin *out)
{
    const struct call call = call_device(__func__, device);
    const double margin = call_reading(&call, R_temp_limit_c) - call_reading(&call, R_temp_c);

    if (out->version != MARGIN_VERSION)
        return NV_ERROR_ARGUMENT_VERSION_MISMATCH;
    return give(&call, call_reading(&call, R_has_margins) == 1 ? margin : NAN, (unsigned *)&out->margin_temperature);
}

nv_result nvmlDeviceGetTotalEnergyConsumption(struct nv_device *device, unsigned long long *out)
{
    const struct call call = call_device(__func__, device);

    return give_wide(&call, call_integral(&call, R_power_w) * 1000, out);
}

nv_result nvmlDeviceGetClockInfo(struct nv_device *device, unsigned clock, unsigned *out)
{
    return answer(__func__, device, clock == NV_CLOCK_MEM ? R_mem_clock_mhz : R_clock_mhz, 1, out);
}

nv_result nvmlDeviceGetMaxClockInfo(struct nv_device *device, unsigned clock, unsigned *out)
{
    return answer(__func__, device, clock == NV_CLOCK_MEM ? R_max_mem_clock_mhz : R_max_clock_mhz, 1, out);
}

nv_result nvmlDeviceGetCurrentClocksEventReasons(struct nv_device *device, unsigned long long *out)
{
    return answer_wide(__func__, device, R_throttle_reasons, out);
}

nv_result nvmlDeviceGetCurrentClocksThrottleReasons(struct nv_device *device, unsigned long long *out)
{
    return answer_wide(__func__, device, R_throttle_reasons, out);
}

nv_result nvmlDeviceGetViolationStatus(struct nv_device *device, unsigned policy, struct nv_violation *out)
{
    if (policy > NV_PERF_POLICY_RELIABILITY)
        return NV_ERROR_INVALID_ARGUMENT;
    out->reference_time = wall_microseconds();
    return answer_wide(__func__, device, R_violation_power_ns + policy, &out->violation_time);
}

/* The real call counts bytes for 20 ms. A script gives it that cost with a delay. */
nv_result nvmlDeviceGetPcieThroughput(struct nv_device *device, unsigned counter, unsigned *out)
{
    const enum reading reading = counter == NV_PCIE_UTIL_TX_BYTES ? R_pcie_tx_bytes_per_s : R_pcie_rx_bytes_per_s;

    return answer(__func__, device, reading, 1.0 / 1024, out);
}

static nv_result check_link(const struct call *call, unsigned link)
{
    const double links = call_reading(call, R_nvlink_total_links);

    return link >= links ? NV_ERROR_INVALID_ARGUMENT : call_outcome(call, links);
}

nv_result nvmlDeviceGetNvLinkState(struct nv_device *device, unsigned link, unsigned *active)
{
    const struct call call = call_device(__func__, device);

    *active = link < call_reading(&call, R_nvlink_active_links);
    return check_link(&call, link);
}

nv_result nvmlDeviceGetNvLinkErrorCounter(struct nv_device *device, unsigned link, unsigned counter,
                                          unsigned long long *out)
{
    static const enum reading errors[] = { R_nvlink_replay_errors, R_nvlink_recovery_errors, R_nvlink_crc_errors };
    const struct call call = call_device(__func__, device);
    const nv_result result = check_link(&call, link);
    const double count = counter <= NV_NVLINK_ERROR_DL_CRC_FLIT ? call_reading(&call, errors[counter]) : 0;

    return result ? result : give_wide(&call, count * (link == 0), out);
}

static nv_result describe_fabric(const char *name, struct nv_device *device, unsigned char *state, nv_result *status)
{
    const struct call call = call_device(name, device);
    unsigned wide_state = 0;
    const nv_result result = give(&call, call_reading(&call, R_fabric_state), &wide_state);

    *state = (unsigned char)wide_state;
    give(&call, call_reading(&call, R_fabric_status), status);
    return result;
}

nv_result nvmlDeviceGetGpuFabricInfoV(struct nv_device *device, struct nv_fabric *out)
{
    if (out->version != FABRIC_VERSION)
        return NV_ERROR_ARGUMENT_VERSION_MISMATCH;
    return describe_fabric(__func__, device, &out->state, &out->status);
}

nv_result nvmlDeviceGetGpuFabricInfo(struct nv_device *device, struct nv_fabric_v1 *out)
{
    return describe_fabric(__func__, device, &out->state, &out->status);
}

nv_result nvmlDeviceGetTotalEccErrors(struct nv_device *device, unsigned kind, unsigned span, unsigned long long *out)
{
    static const enum reading counts[2][2] = {
        { R_ecc_correctable_volatile, R_ecc_correctable_aggregate },
        { R_ecc_uncorrectable_volatile, R_ecc_uncorrectable_aggregate },
    };

    return kind > 1 || span > 1 ? NV_ERROR_INVALID_ARGUMENT : answer_wide(__func__, device, counts[kind][span], out);
}

nv_result nvmlDeviceGetRemappedRows(struct nv_device *device, unsigned *corrected, unsigned *uncorrected,
                                    unsigned *pending, unsigned *failed)
{
    const struct call call = call_device(__func__, device);

    give(&call, call_reading(&call, R_remapped_rows_correctable), corrected);
    give(&call, call_reading(&call, R_remapped_rows_uncorrectable), uncorrected);
    give(&call, call_reading(&call, R_remapped_rows_failed), failed);
    return give(&call, call_reading(&call, R_remapped_rows_pending), pending);
}

nv_result nvmlDeviceGetRetiredPages(struct nv_device *device, unsigned cause, unsigned *count,
                                    unsigned long long *addresses)
{
    const bool uncorrected = cause == NV_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR;
    const unsigned room = *count;
    const nv_result result =
        answer(__func__, device, uncorrected ? R_retired_pages_uncorrectable : R_retired_pages_correctable, 1, count);

    if (result != NV_SUCCESS || *count > room)
        return result ? result : NV_ERROR_INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++)
        addresses[i] = 0x10000ULL * i;
    return NV_SUCCESS;
}

nv_result nvmlDeviceGetMigMode(struct nv_device *device, unsigned *current, unsigned *pending)
{
    const nv_result result = answer(__func__, device, R_mig_enabled, 1, current);

    *pending = result == NV_SUCCESS ? *current : 0;
    return result;
}
