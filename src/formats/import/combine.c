#include "formats/import/combine.h"

#include "model/text.h"

#include <math.h>
#include <string.h>

enum { SAME_LOAD_PCT = 20 };

static const bool lasting[GPU_METRIC_COUNT] = {
    [GPU_VRAM_TOTAL] = true,        [GPU_VRAM_RESERVED] = true,   [GPU_TEMP_LIMIT] = true,
    [GPU_TEMP_SLOWDOWN] = true,     [GPU_TEMP_SHUTDOWN] = true,   [GPU_TEMP_MEM_LIMIT] = true,
    [GPU_POWER_LIMIT] = true,       [GPU_POWER_DEFAULT] = true,   [GPU_CLOCK_MAX] = true,
    [GPU_MEM_CLOCK_MAX] = true,     [GPU_PCIE_GEN_MAX] = true,    [GPU_PCIE_GEN_CARD] = true,
    [GPU_PCIE_WIDTH_MAX] = true,    [GPU_INTEGRATED] = true,      [GPU_MIG] = true,
    [GPU_REMAP_UNCORRECTED] = true, [GPU_REMAP_CORRECTED] = true, [GPU_REMAP_PENDING] = true,
    [GPU_REMAP_FAILED] = true,      [GPU_RETIRED_PENDING] = true,
};

int combine_add_gpu(struct snapshot *snapshot, const struct gpu *gpu)
{
    struct gpu_set taken = { 0 };
    int index = gpu->index;

    if (snapshot->gpu_count == MAX_GPUS)
        return -1;
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        gpu_set_add(&taken, snapshot->gpus[i].index);
    if (index < 0 || index >= MAX_GPUS || gpu_set_has(&taken, index))
        for (index = 0; gpu_set_has(&taken, index);)
            index++;

    struct gpu *added = snapshot_add_gpu(snapshot);

    for (; added > snapshot->gpus && added[-1].index > index; added--)
        *added = added[-1];
    *added = *gpu;
    added->index = index;
    return index;
}

/* nvidia-smi's table cuts a long name short with dots. */
static void fill_text(char *into, const char *from, size_t size)
{
    if (from[0] && (!into[0] || strstr(into, "...")))
        memcpy(into, from, size);
}

#define FILL_TEXT(into, from, member) fill_text((into)->member, (from)->member, sizeof(into)->member)

/* Returns whether the two describe the same moment. */
static bool fill_gpu(struct gpu *into, const struct gpu *from, bool close_in_time)
{
    const bool same_moment = close_in_time && into->state == GPU_OK &&
                             !(fabs(into->value[GPU_UTIL] - from->value[GPU_UTIL]) > SAME_LOAD_PCT);

    FILL_TEXT(into, from, uuid);
    FILL_TEXT(into, from, pci);
    FILL_TEXT(into, from, name);
    FILL_TEXT(into, from, driver_version);
    for (size_t i = 0; into->state == GPU_OK && i < GPU_METRIC_COUNT; i++)
        if (isnan(into->value[i]) && (same_moment || lasting[i]))
            into->value[i] = from->value[i];
    return same_moment;
}

static bool has_procs(const struct snapshot *snapshot, int index)
{
    for (size_t i = 0; i < snapshot->proc_count; i++)
        if (snapshot->procs[i].gpu_index == index)
            return true;
    return false;
}

static bool has_migs(const struct snapshot *snapshot, int index)
{
    for (size_t i = 0; i < snapshot->mig_count; i++)
        if (snapshot->migs[i].gpu_index == index)
            return true;
    return false;
}

static struct job *job_like(struct snapshot *into, const struct job *job)
{
    const struct job *known = snapshot_job(into, job->id);

    if (known)
        return &into->jobs[known - into->jobs];

    struct job *copy = snapshot_add_job(into, job->id);

    copy->name = snapshot_text(into, job->name);
    copy->user = snapshot_text(into, job->user);
    copy->pod_namespace = snapshot_text(into, job->pod_namespace);
    copy->pod_container = snapshot_text(into, job->pod_container);
    copy->kind = job->kind;
    copy->pid = job->pid;
    memcpy(copy->value, job->value, sizeof copy->value);
    return copy;
}

/* Takes what runs on the card that `from` calls `was` and `into` calls `index`. */
static void take_tenants(struct snapshot *into, int index, const struct snapshot *from, int was)
{
    const bool wants_procs = !has_procs(into, index), wants_migs = !has_migs(into, index);

    for (size_t i = 0; wants_procs && i < from->proc_count; i++)
        if (from->procs[i].gpu_index == was)
            snapshot_copy_proc(into, &from->procs[i])->gpu_index = index;
    for (size_t i = 0; wants_migs && i < from->mig_count; i++) {
        if (from->migs[i].gpu_index == was) {
            struct mig *mig = snapshot_add_mig(into, index);

            *mig = from->migs[i];
            mig->gpu_index = index;
        }
    }
    for (size_t i = 0; wants_procs && i < from->job_count; i++) {
        if (gpu_set_has(&from->jobs[i].gpus, was))
            gpu_set_add(&job_like(into, &from->jobs[i])->gpus, index);
        if (gpu_set_has(&from->jobs[i].allocated, was))
            gpu_set_add(&job_like(into, &from->jobs[i])->allocated, index);
    }
}

void combine(struct snapshot *into, const struct snapshot *from, double apart_s)
{
    const bool close_in_time = fabs(apart_s) <= SAME_MOMENT_S;

    if (into->host[0] && from->host[0] && !text_equal(into->host, from->host))
        return;
    FILL_TEXT(into, from, host);
    for (size_t i = 0; close_in_time && i < NODE_METRIC_COUNT; i++)
        into->node[i] = isnan(into->node[i]) ? from->node[i] : into->node[i];

    struct gpu_set seen = { 0 };

    for (size_t i = 0; i < from->gpu_count; i++) {
        const struct gpu *gpu = &from->gpus[i], *same = snapshot_same_gpu(into, gpu);
        int index = -1;

        if (same && !gpu_set_has(&seen, same->index)) {
            index = fill_gpu(&into->gpus[same - into->gpus], gpu, close_in_time) ? same->index : -1;
            gpu_set_add(&seen, same->index);
        } else if (close_in_time) {
            gpu_set_add(&seen, index = combine_add_gpu(into, gpu));
        }
        if (index >= 0)
            take_tenants(into, index, from, gpu->index);
    }
}

struct snapshot *combine_copy(const struct snapshot *from)
{
    struct snapshot *copy = snapshot_new();

    copy->ts = from->ts;
    copy->clock = from->clock;
    combine(copy, from, 0);
    marker_list_extend(&copy->markers, &from->markers);
    for (size_t i = 0; i < from->source_count; i++)
        *snapshot_add_source(copy, "") = from->sources[i];
    return copy;
}
