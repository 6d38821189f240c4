/* Memory errors, NVLink and the fabric. */
#include "sources/nvml/classic.h"

#include "sources/nvml/card.h"

#include <limits.h>
#include <math.h>

nv_result read_ecc(struct card *card, const struct query *query)
{
    const enum gpu_metric metric = query->metric;
    const bool corrected = metric == GPU_ECC_CORRECTED || metric == GPU_ECC_CORRECTED_EVER;
    const bool ever = metric == GPU_ECC_CORRECTED_EVER || metric == GPU_ECC_UNCORRECTED_EVER;
    const unsigned kind = corrected ? NV_MEMORY_ERROR_TYPE_CORRECTED : NV_MEMORY_ERROR_TYPE_UNCORRECTED;
    unsigned long long count = 0;
    const nv_result result =
        ASK(card, nvmlDeviceGetTotalEccErrors, kind, ever ? NV_AGGREGATE_ECC : NV_VOLATILE_ECC, &count);

    card->gpu.value[metric] = known64(result, count);
    return result;
}

/* A dead bus reads as all ones, which is not a yes. */
static unsigned as_flag(unsigned answer)
{
    return answer == UINT_MAX ? answer : answer != 0;
}

nv_result read_remapped_rows(struct card *card, const struct query *query)
{
    unsigned corrected = 0, uncorrected = 0, pending = 0, failed = 0;
    const nv_result result = ASK(card, nvmlDeviceGetRemappedRows, &corrected, &uncorrected, &pending, &failed);
    const unsigned answers[] = { uncorrected, corrected, as_flag(pending), as_flag(failed) };

    (void)query;
    for (int i = 0; i <= GPU_REMAP_FAILED - GPU_REMAP_UNCORRECTED; i++)
        if (card->at.route[GPU_REMAP_UNCORRECTED + i] == BY_OWN_CALL)
            card->gpu.value[GPU_REMAP_UNCORRECTED + i] = known32(result, answers[i]);
    return result;
}

nv_result read_retired_pages(struct card *card, const struct query *query)
{
    enum { ROOM = 64 };
    unsigned long long addresses[ROOM];
    unsigned count = ROOM;
    nv_result result = ASK(card, nvmlDeviceGetRetiredPages, query->argument, &count, addresses);

    result = result == NV_ERROR_INSUFFICIENT_SIZE ? NV_SUCCESS : result;
    card->gpu.value[query->metric] = known32(result, count);
    return result;
}

/* Every link, until some have answered. */
static bool is_worth_asking(unsigned links, unsigned link)
{
    return !links || links >> link & 1;
}

nv_result read_link_states(struct card *card, const struct query *query)
{
    double *v = card->gpu.value;
    const unsigned links = card->at.links;
    nv_result failure = NV_SUCCESS;
    unsigned active = 0;

    if (v[GPU_NVLINK_TOTAL] == 0)
        return NV_ERROR_NOT_SUPPORTED;
    for (unsigned link = 0; link < NV_NVLINK_MAX_LINKS; link++) {
        unsigned state = 0;
        const nv_result result =
            is_worth_asking(links, link) ? ASK(card, nvmlDeviceGetNvLinkState, link, &state) : NV_ERROR_NOT_SUPPORTED;

        card->at.links |= (unsigned)(result == NV_SUCCESS) << link;
        active += result == NV_SUCCESS && state == NV_FEATURE_ENABLED;
        if (result != NV_SUCCESS && (!result_unsupported(result) || result_denied(result)))
            failure = result;
    }
    if (failure != NV_SUCCESS) {
        /* A link that failed to answer is not a link that is down. All are asked again. */
        card->at.links = links;
        v[query->metric] = NAN;
        return failure;
    }
    if (!card->at.links)
        return NV_ERROR_NOT_SUPPORTED;
    /* Their errors could not be asked for until now, and are taken to be unsupported. */
    if (!links && card->at.schedule.step > 1)
        schedule_restart(&card->at.schedule);
    v[query->metric] = active;
    if (card->at.route[GPU_NVLINK_TOTAL] != BY_FIELD)
        v[GPU_NVLINK_TOTAL] = __builtin_popcount(card->at.links);
    return NV_SUCCESS;
}

nv_result read_link_errors(struct card *card, const struct query *query)
{
    struct link_total *total = &card->at.link_errors[query->metric - GPU_NVLINK_CRC];
    const double step = card->at.schedule.step;
    /* While errors grow they are read often, and then only on the links that have any. */
    const bool sweep =
        !(card->gpu.value[query->metric] > 0) || schedule_is_young(card) || step - total->swept > query->period - 1;
    nv_result outcome = NV_ERROR_NOT_SUPPORTED;

    total->swept = sweep ? step : total->swept;
    card->gpu.value[query->metric] = NAN;
    for (unsigned link = 0; link < NV_NVLINK_MAX_LINKS; link++) {
        if (!(card->at.links >> link & 1) || (!sweep && total->part[link] == 0))
            continue;

        unsigned long long count = 0;
        const nv_result result = ASK(card, nvmlDeviceGetNvLinkErrorCounter, link, query->argument, &count);

        if (result != NV_SUCCESS && !result_unsupported(result)) {
            card->gpu.value[query->metric] = NAN;
            return result;
        }
        if (result == NV_SUCCESS)
            outcome = NV_SUCCESS;
        if (!isnan(known64(result, count)))
            card_count_link_errors(card, query->metric, link, (double)count);
    }
    return outcome;
}

nv_result read_fabric(struct card *card, const struct query *query)
{
    struct nv_fabric fabric = { .version = FABRIC_VERSION };
    nv_result result = ASK(card, nvmlDeviceGetGpuFabricInfoV, &fabric);

    if (result_unsupported(result)) {
        struct nv_fabric_v1 old = { 0 };

        result = ASK(card, nvmlDeviceGetGpuFabricInfo, &old);
        fabric = (struct nv_fabric){ .state = old.state, .status = old.status };
    }
    if (result == NV_SUCCESS && fabric.state == NV_GPU_FABRIC_STATE_NOT_SUPPORTED)
        result = NV_ERROR_NOT_SUPPORTED;
    card->gpu.value[query->metric] =
        fabric.state <= NV_GPU_FABRIC_STATE_COMPLETED ? known32(result, fabric.state) : NAN;
    card->gpu.value[GPU_FABRIC_STATUS] =
        fabric.state == NV_GPU_FABRIC_STATE_COMPLETED ? known32(result, fabric.status) : NAN;
    return result;
}
