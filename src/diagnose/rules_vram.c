/* Device memory: overflowing, leaking, or held by nobody who wants it. */
#include "diagnose/signs.h"
#include "diagnose/systems.h"

enum { SPILL_MB = 512, PAGING_PCT = 25, GROWTH_WINDOW_S = 300, SHORTEST_GROWTH_S = 100, SEGMENTS = 5 };

static double evicted_mb(const struct snapshot *snapshot, const struct card *card)
{
    double total = 0;

    for (size_t i = 0; i < snapshot->proc_count; i++)
        if (snapshot->procs[i].gpu_index == card->gpu->index)
            total += fmax(0, snapshot->procs[i].value[PROC_EVICTED]);
    return total;
}

/* Managed memory that does not fit is paged in and out all the time; loading and offloading go mostly one way. */
static bool is_paging(const struct inquiry *q, const struct card *card)
{
    double both_ways = 0;

    for (size_t age = 0; age < card->recent.frames; age++)
        both_ways +=
            pcie_use_pct(card, GPU_PCIE_RX, age) >= PAGING_PCT && pcie_use_pct(card, GPU_PCIE_TX, age) >= PAGING_PCT;
    return both_ways >= raise_or_keep(q, 0.5, 0.2) * (double)card->recent.frames && card->work &&
           card->work->card_count == 1;
}

static enum outcome check_spill(struct inquiry *q, const struct card *card)
{
    const double *v = card->now,
                 full_pct = 100 * (v[GPU_VRAM_USED] + fmax(0, v[GPU_VRAM_RESERVED])) / v[GPU_VRAM_TOTAL];

    if (v[GPU_UNIFIED_MEMORY] > 0 || v[GPU_INTEGRATED] > 0)
        return QUIET;
    if (isnan(full_pct))
        return BLIND;
    if (!above(q, full_pct, T_VRAM_FULL) || !(card->load >= 2 * IDLE_PCT) || card->loading)
        return QUIET;

    const double outside = fmax(v[GPU_SHARED_USED], evicted_mb(q->scene->snapshot, card));
    const bool spilled = outside >= fmax(SPILL_MB, 0.08 * v[GPU_VRAM_TOTAL]) * raise_or_keep(q, 1, 0.6);

    if (!spilled && !is_paging(q, card))
        return QUIET;

    struct finding *f = found_on_gpu(q, card, SEVERITY_WARNING, spilled);

    f->proven = spilled && q->scene->watched_s == 0;
    f->weight = outside;
    WHY(f, "VRAM full, spilling");
    if (spilled)
        SUMMARY(f, "memory is full, and %s of the job lives in host memory", words_for_bytes(outside * MIB).text);
    else
        SUMMARY(f, "memory is full, and the job's data is paged in and out over PCIe");
    ADVICE(f, "Make the job fit: a smaller batch or context, a quantized model, gradient checkpointing, or fewer other "
              "programs on this GPU.");
    cite_gpu(f, card, GPU_VRAM_USED, v[GPU_VRAM_USED], v[GPU_VRAM_TOTAL] * limit_of(q, T_VRAM_FULL) / 100,
             "memory %.0f%% full", full_pct);
    if (spilled)
        cite_gpu(f, card, GPU_SHARED_USED, outside, SPILL_MB, "%s in host memory", words_for_bytes(outside * MIB).text);
    cite_gpu(f, card, GPU_PCIE_RX, v[GPU_PCIE_RX], NAN, "%s/s coming in over PCIe",
             words_for_bytes(v[GPU_PCIE_RX]).text);
    return FOUND;
}

const struct rule vram_spill = {
    .name = "vram-spill",
    .category = "workload_pattern",
    .confidence = 0.85,
    .check_gpu = check_spill,
    .hold_s = 3,
    .absorbs = { &pcie_saturated, &sm_underfilled, &single_thread_bound, &vram_growth },
    .severity = "warning",
    .fires_on = "Device memory is full, and the job lives partly in host or shared memory.",
    .quiet_on = "A pool that is reserved on purpose; unified memory.",
    .signals = "vram_used_mb, shared_used_mb, evicted_mb, PCIe traffic in both directions",
    .remedy = "A smaller batch, context or model.",
    .thresholds = { T_VRAM_FULL },
};

/* The lowest use in one of SEGMENTS + 1 equal spans, newest first: a leak raises the floor, and activations do not. */
static double floor_of(struct series series, size_t segment)
{
    const size_t length = series.frames / (SEGMENTS + 1);
    double lowest = INFINITY;

    for (size_t age = segment * length; age < (segment + 1) * length; age++) {
        const double used = series_at(series, GPU_VRAM_USED, age);

        if (isnan(used))
            return NAN;
        lowest = fmin(lowest, used);
    }
    return lowest;
}

/* MiB a second, when every span gains its share; else 0. Loading gains in a rush, and warm-up less and less. */
static double steady_growth(const struct inquiry *q, struct series series)
{
    const double gained = floor_of(series, 0) - floor_of(series, SEGMENTS);

    if (!(gained >= raise_or_keep(q, 64, 32)))
        return 0;

    /* Once it is up, it stays while the last few spans together still gain. */
    const size_t stride = (size_t)raise_or_keep(q, 1, 3);

    for (size_t segment = 0; segment + stride <= SEGMENTS; segment += stride)
        if (!(floor_of(series, segment) - floor_of(series, segment + stride) >=
              gained / SEGMENTS * raise_or_keep(q, 0.5, 0.1)))
            return 0;
    return gained / series_age(series, series.frames / (SEGMENTS + 1) * SEGMENTS);
}

static enum outcome check_growth(struct inquiry *q, const struct card *card)
{
    const double *v = card->now, room = v[GPU_VRAM_TOTAL] - v[GPU_VRAM_USED];
    double rate = 0;

    if (isnan(room))
        return BLIND;
    if (!card->computes || card->load < IDLE_PCT)
        return QUIET;
    if (q->scene->watched_s < SHORTEST_GROWTH_S)
        return EARLY;
    /* A slow leak shows only over a longer span. */
    for (int span = GROWTH_WINDOW_S; span <= 12 * GROWTH_WINDOW_S && rate == 0; span *= 3) {
        const struct series past = card_last(card, TIER_COARSE, span);

        rate = past.frames > SEGMENTS ? steady_growth(q, past) : 0;
    }
    if (!(rate > 0) || !below(q, room / rate / 3600, T_GROWTH_HOURS))
        return QUIET;

    struct finding *f = found_on_gpu(q, card, SEVERITY_WARNING, 0);
    const struct words left = words_for_span(room / rate), speed = words_for_bytes(rate * 60 * MIB);

    f->weight = rate;
    WHY(f, "VRAM full in %s", left.text);
    SUMMARY(f, "the memory of %s climbs steadily, by %s a minute; at that rate it is full in %s",
            card->work ? card->work->job->name : "its job", speed.text, left.text);
    ADVICE(f, "Save a checkpoint, then look for tensors that outlive their step, such as a loss or output kept without "
              ".item() or .detach(), or a cache without a bound.");
    cite_gpu(f, card, GPU_VRAM_USED, v[GPU_VRAM_USED], v[GPU_VRAM_TOTAL], "%s used of %s, and %s more each minute",
             words_for_bytes(v[GPU_VRAM_USED] * MIB).text, words_for_bytes(v[GPU_VRAM_TOTAL] * MIB).text, speed.text);
    return FOUND;
}

const struct rule vram_growth = {
    .name = "vram-growth",
    .category = "stability",
    .confidence = 0.8,
    .check_gpu = check_growth,
    .every_s = 10,
    .severity = "warning",
    .fires_on = "A working GPU's memory has climbed steadily for minutes. It says when the memory will be full.",
    .quiet_on = "Loading and warm-up; a reserved pool.",
    .signals = "vram_used_mb",
    .remedy = "Find the tensors that outlive their step.",
    .thresholds = { T_GROWTH_HOURS },
};

/* What is the matter with a process that holds memory, or NULL. A debugger's stop ('t') is somebody at work. */
static const char *abandonment_of(const struct proc *proc, const struct card *card)
{
    const bool works = isnan(proc->value[PROC_UTIL]) ? card->peak_load >= IDLE_PCT && card->proc_count == 1
                                                     : proc->value[PROC_UTIL] > 0;

    if (proc->kind == PROC_GRAPHICS || !(proc->value[PROC_VRAM] >= SMALL_CLIENT_MB))
        return NULL;
    if (proc->state == 'T')
        return "stopped";
    return works ? NULL : proc->state == 'Z' ? "defunct" : proc->orphan ? "abandoned" : NULL;
}

static enum outcome check_orphans(struct inquiry *q, const struct card *card)
{
    const struct snapshot *snapshot = q->scene->snapshot;
    struct finding *f = NULL;
    const struct system_words *words = system_words(snapshot);
    char pids[120] = "";

    for (const struct proc *proc = snapshot->procs; proc < snapshot->procs + snapshot->proc_count; proc++) {
        const char *matter = proc->gpu_index == card->gpu->index ? abandonment_of(proc, card) : NULL;

        if (!matter)
            continue;
        if (!f) {
            f = found_on_gpu(q, card, SEVERITY_WARNING, 0);
            f->hint.pid_count = 0;
        }
        f->weight += proc->value[PROC_VRAM];
        hint_add_pid(&f->hint, proc->pid);
        TEXT_APPEND(pids, " %s%d", words->pid_label, proc->pid);
        WHY(f, "%s holds %s", proc->state == 'T' ? "stopped job" : "orphan", words_for_bytes(f->weight * MIB).text);
        SUMMARY(f, "%s is held by %s %s", words_for_bytes(f->weight * MIB).text,
                f->hint.pid_count > 1 ? "processes that are" : "a process that is", matter);
        if (proc->state == 'T')
            ADVICE(f, "Resume it (`kill -CONT%s`) or end it (`kill -KILL%s`): Ctrl-Z frees no GPU memory.", pids, pids);
        else if (proc->state == 'Z')
            ADVICE(f,
                   "Kill%s, or its parent. If the memory stays held, a thread is stuck in the driver: reset the GPU.",
                   pids);
        else
            ADVICE(f, "If its job is over, free the memory with `%s%s`.", words->kill, pids);
        cite_fact(&f->hint, "vram_mb", proc->value[PROC_VRAM], "pid %d, %s, holds %s: %s", proc->pid, matter,
                  words_for_bytes(proc->value[PROC_VRAM] * MIB).text, proc->cmd);
    }
    return f ? FOUND : QUIET;
}

const struct rule orphan_holds_vram = {
    .name = "orphan-holds-vram",
    .category = "stability",
    .confidence = 0.9,
    .check_gpu = check_orphans,
    .hold_s = 4,
    .absorbs = { &gpu_parked },
    .severity = "warning",
    .fires_on = "Memory is held by a stopped or defunct process, or by an idle worker whose parent is gone.",
    .quiet_on = "Daemons; processes hidden by a namespace; a process under a debugger.",
    .signals = "procs[]: state, orphan, vram_mb, util_pct",
    .remedy = "Resume or kill it.",
};
