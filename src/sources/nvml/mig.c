#include "sources/nvml/mig.h"

#include "model/alloc.h"
#include "model/text.h"
#include "sources/nvml/card.h"
#include "sources/nvml/classic.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SLOTS = 64 };

void migs_free(struct migs *migs, struct caller *caller)
{
    for (size_t i = 0; i < migs->count; i++)
        gpm_free(&migs->items[i].gpm, caller);
    free(migs->items);
    *migs = (struct migs){ 0 };
}

nv_result mig_read_mode(struct card *card, const struct query *query)
{
    double *enabled = &card->gpu.value[query->metric];
    unsigned current = 0, pending = 0;
    const nv_result result = ASK(card, nvmlDeviceGetMigMode, &current, &pending);

    if (isnan(known32(result, current)))
        return result == NV_SUCCESS ? NV_ERROR_UNKNOWN : result;
    /* Which calls are supported depends on the mode. */
    if (*enabled == (current == 0))
        schedule_restart(&card->at.schedule);
    *enabled = current != 0;
    return result;
}

static nv_result measure_instance(struct card *card, struct instance *instance)
{
    struct memory_use memory;
    const nv_result result = measure_memory(card, instance->device, &memory);

    instance->mig.vram_used_mb = memory.used;
    instance->mig.vram_total_mb = memory.total;
    return result;
}

static void describe(struct card *card, struct instance *instance, const char *uuid)
{
    char name[NV_DEVICE_NAME_V2_BUFFER_SIZE + 1] = "";
    unsigned id = 0;
    struct mig *mig = &instance->mig;

    mig->instance = CALL(&card->caller, nvmlDeviceGetGpuInstanceId, instance->device, &id) ? -1 : (int)id;
    mig->compute_instance = CALL(&card->caller, nvmlDeviceGetComputeInstanceId, instance->device, &id) ? -1 : (int)id;
    mig->sm_active_pct = NAN;
    TEXT_COPY(mig->uuid, uuid);
    CALL(&card->caller, nvmlDeviceGetName, instance->device, name, sizeof name - 1);

    const char *profile = strstr(name, "MIG ");

    TEXT_COPY(mig->profile, profile ? profile + strlen("MIG ") : "");
    measure_instance(card, instance);
}

/* Handles are reused after the GPU is split anew, so an instance is recognised by its UUID. */
static void adopt(struct card *card, struct migs *before, struct nv_device *device)
{
    char uuid[NV_DEVICE_UUID_V2_BUFFER_SIZE + 1] = "";
    struct instance *instance = APPEND(card->at.migs.items, card->at.migs.count);

    CALL(&card->caller, nvmlDeviceGetUUID, device, uuid, sizeof uuid - 1);
    for (size_t i = 0; i < before->count && !instance->device; i++) {
        if (uuid[0] && text_equal(before->items[i].mig.uuid, uuid)) {
            *instance = before->items[i];
            before->items[i] = (struct instance){ 0 };
        }
    }

    const bool is_new = !instance->device,
               has_gaps = instance->mig.instance < 0 || instance->mig.compute_instance < 0 || !instance->mig.profile[0];

    instance->device = device;
    if (is_new || has_gaps)
        describe(card, instance, uuid);
}

nv_result mig_read_instances(struct card *card, const struct query *query)
{
    struct migs before = card->at.migs;
    unsigned slots = 0;
    nv_result result = NV_SUCCESS;

    (void)query;
    card->at.migs = (struct migs){ 0 };
    if (card->gpu.value[GPU_MIG] == 1)
        result = ASK(card, nvmlDeviceGetMaxMigDeviceCount, &slots);
    for (unsigned slot = 0; result == NV_SUCCESS && slot < slots && slot < MOST_SLOTS; slot++) {
        struct nv_device *device = NULL;

        /* An empty slot is a hole, and not the end. */
        if (ASK(card, nvmlDeviceGetMigDeviceHandleByIndex, slot, &device) == NV_SUCCESS && device)
            adopt(card, &before, device);
    }
    migs_free(&before, &card->caller);
    return result;
}

nv_result mig_read_memory(struct card *card, const struct query *query)
{
    struct migs *migs = &card->at.migs;

    (void)query;
    for (size_t i = 0; i < migs->count; i++) {
        const bool was_known = !isnan(migs->items[i].mig.vram_total_mb);

        migs->outdated |= measure_instance(card, &migs->items[i]) != NV_SUCCESS && was_known;
    }
    return NV_SUCCESS;
}

nv_result mig_read_activity(struct card *card, const struct query *query)
{
    struct migs *migs = &card->at.migs;
    nv_result outcome = migs->count ? NV_ERROR_NOT_SUPPORTED : NV_SUCCESS;

    (void)query;
    for (size_t i = 0; i < migs->count; i++) {
        struct instance *item = &migs->items[i];
        const nv_result result =
            item->mig.instance < 0
                ? NV_ERROR_UNKNOWN
                : gpm_read_instance(card, &item->gpm, (unsigned)item->mig.instance, &item->mig.sm_active_pct);

        /* A failure is tried again much sooner than a refusal. */
        if (outcome != NV_SUCCESS && !result_unsupported(result))
            outcome = result;
    }
    return outcome;
}

bool migs_are_outdated(const struct card *card)
{
    return card->at.migs.outdated;
}

bool migs_lack_activity(const struct card *card)
{
    for (size_t i = 0; i < card->at.migs.count; i++)
        if (card->at.migs.items[i].gpm.unsettled)
            return true;
    return false;
}

void migs_present(const struct migs *migs, struct snapshot *out)
{
    for (size_t i = 0; i < migs->count; i++)
        *snapshot_add_mig(out, 0) = migs->items[i].mig;
}
