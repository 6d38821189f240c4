/* GPM: metrics that come from a pair of samples. */
#include "script.h"

#include <math.h>
#include <stdlib.h>

static const struct {
    unsigned id;
    enum reading reading;
    double unit;
} metrics[] = {
    { 2, R_sm_active_pct, 1 },          { 3, R_sm_occupancy_pct, 1 },         { 5, R_tensor_active_pct, 1 },
    { 10, R_dram_active_pct, 1 },       { 11, R_fp64_active_pct, 1 },         { 20, R_pcie_tx_bytes_per_s, MIB },
    { 21, R_pcie_rx_bytes_per_s, MIB }, { 60, R_nvlink_rx_bytes_per_s, MIB }, { 61, R_nvlink_tx_bytes_per_s, MIB },
};
enum { METRIC_COUNT = sizeof metrics / sizeof *metrics };

struct nv_gpm_sample {
    int gpu;
    double taken; /* 0 until it is */
    double values[METRIC_COUNT];
};

nv_result nvmlGpmQueryDeviceSupport(struct nv_device *device, struct nv_gpm_support *out)
{
    const struct call call = call_device(__func__, device);

    out->is_supported_device = call_reading(&call, R_has_gpm) == 1;
    return out->version == 1 ? call.result : NV_ERROR_ARGUMENT_VERSION_MISMATCH;
}

nv_result nvmlGpmSampleAlloc(struct nv_gpm_sample **out)
{
    const struct call call = call_begin(__func__, NO_GPU);

    if (call.result == NV_SUCCESS)
        *out = calloc(1, sizeof **out);
    return call.result;
}

nv_result nvmlGpmSampleFree(struct nv_gpm_sample *sample)
{
    free(sample);
    return call_begin(__func__, NO_GPU).result;
}

static nv_result take_sample(const struct call *call, struct nv_gpm_sample *out)
{
    if (call_reading(call, R_has_gpm) != 1)
        return call_outcome(call, NAN);
    out->gpu = call->gpu->index;
    out->taken = seconds_now();
    for (size_t i = 0; i < METRIC_COUNT; i++)
        out->values[i] = call_reading(call, metrics[i].reading) / metrics[i].unit;
    return NV_SUCCESS;
}

nv_result nvmlGpmSampleGet(struct nv_device *device, struct nv_gpm_sample *out)
{
    const struct call call = call_device(__func__, device);

    return take_sample(&call, out);
}

nv_result nvmlGpmMigSampleGet(struct nv_device *device, unsigned instance, struct nv_gpm_sample *out)
{
    const struct call call = call_device(__func__, device);
    const nv_result result = take_sample(&call, out);

    for (size_t slot = 0; slot < MAX_MIGS && result == NV_SUCCESS; slot++) {
        if (call.gpu->migs[slot].present && call.gpu->migs[slot].instance == instance) {
            out->values[0] = call.gpu->migs[slot].sm_active_pct;
            return NV_SUCCESS;
        }
    }
    return result ? result : NV_ERROR_INVALID_ARGUMENT;
}

nv_result nvmlGpmMetricsGet(struct nv_gpm_request *request)
{
    const struct nv_gpm_sample *older = request->sample1, *newer = request->sample2;
    const struct call call = call_system(__func__, newer->gpu);

    if (call.result != NV_SUCCESS)
        return call.result;
    if (request->version != 1 || older->taken == 0 || newer->taken - older->taken <= 0.1)
        return NV_ERROR_INVALID_ARGUMENT;
    for (unsigned i = 0; i < request->num_metrics; i++) {
        struct nv_gpm_metric *metric = &request->metrics[i];

        metric->value = NAN;
        for (size_t row = 0; row < METRIC_COUNT; row++)
            if (metrics[row].id == metric->metric_id)
                metric->value = newer->values[row];
        metric->nvml_return = call_outcome(&call, metric->value);
    }
    return NV_SUCCESS;
}
