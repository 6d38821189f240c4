#include "sources/drm/summary.h"

#include "model/alloc.h"

#include <math.h>
#include <string.h>

/* The ROCm runtime opens every GPU, and maps a little on each. */
static const double ROCM_IDLE_BYTES = 16 * MIB;
/* Below this, in percent, what a process does now says less than what it has done. */
static const double TELLING_SHARE = 1;

static void busiest_by_class(const struct engine_shares *shares, double busiest[ENGINE_CLASS_COUNT])
{
    metric_set_unknown(busiest, ENGINE_CLASS_COUNT);
    for (size_t i = 0; i < shares->count; i++) {
        double *share = &busiest[engine_class_of(shares->engines[i].name)];

        *share = fmax(*share, shares->engines[i].share);
    }
}

/* amdgpu leaves out the engines that a client never used. */
static void split(const struct engine_shares *shares, bool absent_is_idle, double *util, double *encoder,
                  double *decoder)
{
    const double absent = absent_is_idle ? 0 : NAN;
    double busiest[ENGINE_CLASS_COUNT];

    busiest_by_class(shares, busiest);
    *util = fmax(fmax(busiest[ENGINE_GRAPHICS], busiest[ENGINE_COMPUTE]), fmax(busiest[ENGINE_COPY], absent));
    *encoder = fmax(busiest[ENGINE_ENCODE], absent);
    *decoder = fmax(busiest[ENGINE_DECODE], absent);
}

static double drawing_in(const double by_class[ENGINE_CLASS_COUNT])
{
    return fmax(by_class[ENGINE_GRAPHICS], 0) + fmax(by_class[ENGINE_ENCODE], 0) + fmax(by_class[ENGINE_DECODE], 0);
}

/* Games and video players use the compute engine too, but less than the others. */
static enum proc_kind kind_of(const struct process_usage *process)
{
    double now[ENGINE_CLASS_COUNT];

    busiest_by_class(&process->shares, now);

    const double *work = drawing_in(now) + fmax(now[ENGINE_COMPUTE], 0) >= TELLING_SHARE ? now : process->work;

    if (process->rocm_bytes > 0 || process->has_runtime || work[ENGINE_COMPUTE] > drawing_in(work) ||
        (process->rocm && drawing_in(work) == 0))
        return PROC_COMPUTE;
    return drawing_in(work) > 0 ? PROC_GRAPHICS : PROC_KIND_UNKNOWN;
}

static bool has_only_opened(const struct process_usage *process)
{
    const double bytes = fmax(process->device_bytes, process->host_bytes);

    for (size_t class = 0; class < ENGINE_CLASS_COUNT; class ++)
        if (process->work[class] > 0)
            return false;
    return process->rocm ? process->rocm_bytes == 0 && !(bytes > ROCM_IDLE_BYTES) : bytes == 0;
}

static void summarize_process(struct process_summary *out, const struct process_usage *process, const struct card *card)
{
    double *value = out->value;

    out->pid = process->pid;
    out->kind = kind_of(process);
    metric_set_unknown(value, PROC_METRIC_COUNT);
    split(&process->shares, process->measured && card->driver == DRIVER_AMDGPU, &value[PROC_UTIL], &value[PROC_ENCODER],
          &value[PROC_DECODER]);
    /* What it runs through KFD is not counted, so 0 would be false. */
    if (process->rocm && value[PROC_UTIL] < TELLING_SHARE)
        value[PROC_UTIL] = NAN;

    /* KFD and fdinfo count the same memory. */
    value[PROC_VRAM] = fmax(process->device_bytes, process->rocm_bytes) / MIB;
    value[PROC_EVICTED] = process->evicted_bytes / MIB;
    if (isnan(value[PROC_VRAM]) && card->identity.value[GPU_UNIFIED_MEMORY] != 0)
        value[PROC_VRAM] = process->host_bytes / MIB;
    else
        value[PROC_SHARED] = process->host_bytes / MIB;
}

void summary_fill(struct summary *summary, const struct card_usage *usage)
{
    bool measured = false;

    *summary = (struct summary){ .vram_mb = NAN, .shared_mb = NAN, .processes = summary->processes };
    for (size_t i = 0; i < usage->process_count; i++) {
        measured |= usage->processes[i].measured;
        if (has_only_opened(&usage->processes[i]))
            continue;

        struct process_summary *process = APPEND(summary->processes, summary->count);

        summarize_process(process, &usage->processes[i], usage->card);
        summary->has_rocm |= usage->processes[i].rocm;
        if (!isnan(process->value[PROC_VRAM]))
            summary->vram_mb = fmax(summary->vram_mb, 0) + process->value[PROC_VRAM];
        if (!isnan(process->value[PROC_SHARED]))
            summary->shared_mb = fmax(summary->shared_mb, 0) + process->value[PROC_SHARED];
    }
    split(&usage->shares, measured && usage->card->driver == DRIVER_AMDGPU, &summary->util, &summary->encoder,
          &summary->decoder);
}

void summary_blank(struct summary *summary)
{
    summary->util = summary->encoder = summary->decoder = summary->vram_mb = summary->shared_mb = NAN;
    for (size_t i = 0; i < summary->count; i++)
        metric_set_unknown(summary->processes[i].value, PROC_METRIC_COUNT);
}

void summary_add_processes(const struct summary *summary, struct snapshot *out)
{
    for (size_t i = 0; i < summary->count; i++) {
        struct proc *proc = snapshot_add_proc(out, summary->processes[i].pid, 0);

        proc->kind = summary->processes[i].kind;
        memcpy(proc->value, summary->processes[i].value, sizeof proc->value);
    }
}
