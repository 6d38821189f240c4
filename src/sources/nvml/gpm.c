#include "sources/nvml/gpm.h"

#include "model/alloc.h"
#include "sources/nvml/card.h"

#include <limits.h>
#include <math.h>

#define WHOLE_GPU UINT_MAX

/* The driver refuses samples that are no more than 100 ms apart. */
static const double shortest_span_s = 0.11;
static const double unsettling_change_pct = 15;

static const struct {
    unsigned id;
    enum gpu_metric metric;
    double unit, most;
} rows[] = {
    { NV_GPM_METRIC_SM_UTIL, GPU_SM_ACTIVE, 1, 100 },
    { NV_GPM_METRIC_SM_OCCUPANCY, GPU_SM_OCCUPANCY, 1, 100 },
    { NV_GPM_METRIC_ANY_TENSOR_UTIL, GPU_TENSOR_ACTIVE, 1, 100 },
    { NV_GPM_METRIC_FP64_UTIL, GPU_FP64_ACTIVE, 1, 100 },
    { NV_GPM_METRIC_DRAM_BW_UTIL, GPU_DRAM_ACTIVE, 1, 100 },
    { NV_GPM_METRIC_PCIE_RX_PER_SEC, GPU_PCIE_RX, MIB, INFINITY },
    { NV_GPM_METRIC_PCIE_TX_PER_SEC, GPU_PCIE_TX, MIB, INFINITY },
    { NV_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC, GPU_NVLINK_RX, MIB, INFINITY },
    { NV_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC, GPU_NVLINK_TX, MIB, INFINITY },
};

void gpm_free(struct gpm *gpm, struct caller *caller)
{
    if (gpm->older)
        CALL(caller, nvmlGpmSampleFree, gpm->older);
    if (gpm->newer)
        CALL(caller, nvmlGpmSampleFree, gpm->newer);
    *gpm = (struct gpm){ 0 };
}

static nv_result prepare(struct card *card, struct gpm *gpm)
{
    struct nv_gpm_support support = { .version = NV_GPM_SUPPORT_VERSION };
    nv_result result = gpm->newer ? NV_SUCCESS : ASK(card, nvmlGpmQueryDeviceSupport, &support);

    if (gpm->newer || result != NV_SUCCESS)
        return result;
    if (!support.is_supported_device)
        return NV_ERROR_NOT_SUPPORTED;
    if (!gpm->older)
        result = CALL(&card->caller, nvmlGpmSampleAlloc, &gpm->older);
    return result == NV_SUCCESS ? CALL(&card->caller, nvmlGpmSampleAlloc, &gpm->newer) : result;
}

static nv_result compare(struct card *card, const struct gpm *gpm, double *values, size_t count)
{
    struct nv_gpm_request request; /* large, and the driver reads only the part that is filled */

    request.version = NV_GPM_METRICS_GET_VERSION;
    request.num_metrics = (unsigned)count;
    request.sample1 = gpm->older;
    request.sample2 = gpm->newer;
    for (size_t i = 0; i < count; i++)
        request.metrics[i] = (struct nv_gpm_metric){ .metric_id = rows[i].id, .nvml_return = NV_ERROR_NOT_SUPPORTED };

    const nv_result result = CALL(&card->caller, nvmlGpmMetricsGet, &request);

    for (size_t i = 0; i < count && result == NV_SUCCESS; i++) {
        const struct nv_gpm_metric *metric = &request.metrics[i];

        if (metric->nvml_return == NV_SUCCESS && isfinite(metric->value) && metric->value >= 0)
            values[i] = fmin(metric->value * rows[i].unit, rows[i].most);
    }
    return result;
}

static bool is_too_soon(const struct gpm *gpm)
{
    return gpm->taken > 0 && os_monotonic() - gpm->taken < shortest_span_s;
}

/* Takes a sample, and gives the first count rows over the time since the one before. */
static nv_result advance(struct card *card, struct gpm *gpm, unsigned instance, double *values, size_t count)
{
    nv_result result = prepare(card, gpm);

    metric_set_unknown(values, count);
    if (result == NV_SUCCESS)
        result = instance == WHOLE_GPU ? ASK(card, nvmlGpmSampleGet, gpm->newer)
                                       : ASK(card, nvmlGpmMigSampleGet, instance, gpm->newer);
    if (result != NV_SUCCESS)
        return result;
    if (gpm->taken > 0)
        result = compare(card, gpm, values, count);
    *gpm =
        (struct gpm){ .older = gpm->newer, .newer = gpm->older, .taken = os_monotonic(), .unsettled = gpm->taken == 0 };
    return result;
}

nv_result gpm_read(struct card *card, const struct query *query)
{
    struct gpm *gpm = &card->at.gpm;
    double *v = card->gpu.value, values[COUNT_OF(rows)];

    (void)query;
    if (is_too_soon(gpm))
        return NV_SUCCESS;

    const nv_result result = advance(card, gpm, WHOLE_GPU, values, COUNT_OF(rows));

    gpm->unsettled |= fabs(values[0] - v[GPU_SM_ACTIVE]) >= unsettling_change_pct;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        enum route *route = &card->at.route[rows[i].metric];

        if (*route == BY_GPM || (*route == BY_OWN_CALL && !isnan(values[i]))) {
            v[rows[i].metric] = values[i];
            *route = isnan(values[i]) ? BY_OWN_CALL : BY_GPM;
        }
    }
    return result;
}

bool gpm_is_unsettled(const struct card *card)
{
    return card->at.gpm.unsettled;
}

nv_result gpm_read_instance(struct card *card, struct gpm *gpm, unsigned instance, double *sm_active_pct)
{
    return is_too_soon(gpm) ? NV_SUCCESS : advance(card, gpm, instance, sm_active_pct, 1);
}
