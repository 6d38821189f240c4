/* Processes on the wrong GPU, or too many on one. */
#include "diagnose/signs.h"
#include "diagnose/vendors.h"

enum { ACTIVE_PCT = 10, CONTENDED_PCT = 70, INTEGRATED_WORK_PCT = 30 };

/* Runs its statement for each process on the card, as `proc`. */
#define EACH_PROC_ON(q, card)                                                           \
    for (const struct proc *proc = (q)->scene->snapshot->procs;                         \
         proc < (q)->scene->snapshot->procs + (q)->scene->snapshot->proc_count; proc++) \
        if (proc->gpu_index == (card)->gpu->index)

static struct gpu_set free_peers(const struct scene *scene, const struct card *card)
{
    struct gpu_set set = { 0 };

    for (const struct card *other = scene->cards; other < scene->cards + scene->card_count; other++)
        if (card_is_peer(card, other) && !other->computes && other->load < IDLE_PCT)
            gpu_set_add(&set, other->gpu->index);
    return set;
}

/* Whether the process does its real work on another GPU, and has only a context on this one. */
static bool is_stray(const struct snapshot *snapshot, const struct proc *proc, size_t gpus_of_job)
{
    size_t entries = 0;
    bool larger_elsewhere = false;

    for (size_t i = 0; i < snapshot->proc_count; i++) {
        entries += snapshot->procs[i].pid == proc->pid;
        larger_elsewhere |=
            snapshot->procs[i].pid == proc->pid && snapshot->procs[i].value[PROC_VRAM] > 1.5 * proc->value[PROC_VRAM];
    }
    /* A process on all of many GPUs has mapped its peers' memory on purpose. */
    return larger_elsewhere && proc->value[PROC_VRAM] >= SMALL_CLIENT_MB && (entries == 2 || entries < gpus_of_job);
}

static bool found_strays(struct inquiry *q, const struct card *card)
{
    const struct work *work = card->work;
    double strays = 0, wasted = 0;

    EACH_PROC_ON (q, card) {
        if (text_equal(proc->job_id, work->job->id) && is_stray(q->scene->snapshot, proc, work->card_count)) {
            strays++;
            wasted += proc->value[PROC_VRAM];
        }
    }
    if (strays == 0 || 2 * strays < (double)work->ranks - 1)
        return false;

    const double total = card->now[GPU_VRAM_TOTAL];
    const bool costly = wasted > 0.1 * total || (strays > 1 && card->now[GPU_VRAM_USED] > 0.95 * total);
    struct finding *f = found_on_gpu(q, card, costly ? SEVERITY_WARNING : SEVERITY_INFO, 0);

    f->proven = q->scene->watched_s == 0;
    WHY(f, "other ranks hold %s", words_for_bytes(wasted * MIB).text);
    SUMMARY(f, "%s of %s that work elsewhere also hold %s here", words_for_count(strays, "rank").text, work->job->name,
            words_for_bytes(wasted * MIB).text);
    ADVICE(f, "Call torch.cuda.set_device(local_rank) before any other CUDA or distributed call, and give torch.load a "
              "map_location.");
    cite_fact(&f->hint, "stray_vram_mb", wasted, "%s of extra contexts", words_for_bytes(wasted * MIB).text);
    return true;
}

static bool found_pile(struct inquiry *q, const struct card *card)
{
    const struct job *job = card->work->job;
    struct gpu_set empty = free_peers(q->scene, card);
    double ranks = 0;
    char list[64];

    EACH_PROC_ON (q, card) {
        ranks += text_equal(proc->job_id, job->id) && proc->kind != PROC_GRAPHICS &&
                 proc->value[PROC_VRAM] >= SMALL_CLIENT_MB;
    }
    if (ranks < 2 || card->work->card_count > 1 || gpu_set_count(&empty) == 0 || !above(q, card->load, T_LOADED))
        return false;
    if (gpu_set_count(&job->allocated) > 0 && !gpu_set_meets(&job->allocated, &empty))
        return false;

    /* A container may not have been given the other GPUs. */
    const bool may_use_them = job->kind == JOB_PROCESS_TREE || gpu_set_count(&job->allocated) > 0;
    const bool contended = card->load >= raise_or_keep(q, CONTENDED_PCT, CONTENDED_PCT - 15);
    struct finding *f = found_on_gpu(q, card, may_use_them && contended ? SEVERITY_WARNING : SEVERITY_INFO, 1);

    gpu_set_format(&empty, list, sizeof list);
    WHY(f, "%.0f ranks on one GPU", ranks);
    SUMMARY(f, "all %.0f processes of %s take turns here, beside %s", ranks, job->name,
            words_for_count((double)gpu_set_count(&empty), "empty GPU").text);
    ADVICE(f, "Give each rank its own GPU: torch.cuda.set_device(int(os.environ[\"LOCAL_RANK\"])), and check "
              "CUDA_VISIBLE_DEVICES.");
    cite_fact(&f->hint, "empty_gpus", (double)gpu_set_count(&empty), "nothing runs on GPU %s", list);
    cite_load(f, q, card, T_NONE);
    return true;
}

static enum outcome check_ranks(struct inquiry *q, const struct card *card)
{
    if (!card->work || card->work->ranks < 2 || card->proc_count < 2 || card->now[GPU_MIG] > 0)
        return QUIET;
    return found_strays(q, card) || found_pile(q, card) ? FOUND : QUIET;
}

const struct rule rank_placement = {
    .name = "rank-placement",
    .category = "workload_pattern",
    .confidence = 0.85,
    .check_gpu = check_ranks,
    .hold_s = 4,
    .absorbs = { &allocated_but_idle },
    .severity = "Info; a warning when it costs a tenth of the GPU's memory, or the ranks contend.",
    .fires_on = "Every rank also holds memory on one GPU, or all ranks pile on one GPU beside empty ones.",
    .quiet_on = "Ranks that each keep to their own GPU.",
    .signals = "procs[]: gpu_index, vram_mb, job_id",
    .remedy = "Set each rank's device before any other CUDA call.",
    .thresholds = { T_LOADED },
};

static bool competes(const struct inquiry *q, const struct proc *proc)
{
    const double util = proc->value[PROC_UTIL], held = proc->value[PROC_VRAM];

    if (isnan(util))
        return proc->kind != PROC_GRAPHICS && held >= SMALL_CLIENT_MB;
    return !(held == 0) &&
           util >= raise_or_keep(q, ACTIVE_PCT, ACTIVE_PCT / 3.0) * (proc->kind == PROC_GRAPHICS ? 3 : 1);
}

static enum outcome check_shared(struct inquiry *q, const struct card *card)
{
    const struct proc *first = NULL, *second = NULL;

    if (card->proc_count < 2 || card->now[GPU_MIG] > 0 || !above(q, card->load, T_LOADED))
        return QUIET;
    EACH_PROC_ON (q, card) {
        if (proc->job_id[0] && competes(q, proc) && !second && !(first && text_equal(first->job_id, proc->job_id)))
            *(first ? &second : &first) = proc;
    }
    if (!second)
        return QUIET;

    /* It is a warning only when both are seen at work, and there is somewhere else to go or somebody else to ask. */
    const struct gpu_set empty = free_peers(q->scene, card);
    const bool seen = !isnan(first->value[PROC_UTIL] + second->value[PROC_UTIL]);
    const bool has_remedy = gpu_set_count(&empty) > 0 || !text_equal(first->user, second->user);
    const bool contended = card->load >= raise_or_keep(q, CONTENDED_PCT, CONTENDED_PCT - 15);
    struct finding *f = found_on_gpu(q, card, seen && has_remedy && contended ? SEVERITY_WARNING : SEVERITY_INFO, 0);
    const struct job *a = snapshot_job(q->scene->snapshot, first->job_id),
                     *b = snapshot_job(q->scene->snapshot, second->job_id);

    WHY(f, "shared by several jobs");
    SUMMARY(f, "%s (pid %d) and %s (pid %d) %s", a ? a->name : "a job", first->pid, b ? b->name : "a job", second->pid,
            seen ? "take turns, so each waits for the other" : "both hold memory, and may be taking turns");
    if (gpu_set_count(&empty) > 0)
        ADVICE(f, "Move one to GPU %d, which is free (%s).", gpu_set_next(&empty, -1),
               vendor_words(q->scene->snapshot, card->gpu)->choose_gpu);
    else
        ADVICE(f, "Run them one after the other, or let them run side by side under MPS or MIG.");
    EACH_PROC_ON (q, card) {
        if (competes(q, proc))
            cite_fact(&f->hint, "util_pct", proc->value[PROC_UTIL],
                      isnan(proc->value[PROC_UTIL]) ? "pid %d of %s holds %s"
                                                    : "pid %d of %s holds %s and is %.0f%% busy",
                      proc->pid, proc->user[0] ? proc->user : "an unknown user",
                      words_for_bytes(proc->value[PROC_VRAM] * MIB).text, proc->value[PROC_UTIL]);
    }
    return FOUND;
}

const struct rule gpu_shared = {
    .name = "gpu-shared",
    .category = "workload_pattern",
    .confidence = 0.85,
    .check_gpu = check_shared,
    .hold_s = 4,
    .demotes = { &straggler_gpu },
    .severity = "Info; a warning when they fill the GPU while another is free, or belong to different users.",
    .fires_on = "Several jobs take turns on one GPU.",
    .quiet_on = "A desktop's small clients; entries of 0 MiB; a job that only holds memory; MIG.",
    .signals = "procs[]: util_pct, vram_mb, job_id",
    .remedy = "Move a job to a free GPU, run them in turn, or use MPS or MIG.",
    .thresholds = { T_LOADED },
};

static const struct card *idle_discrete_card(const struct scene *scene)
{
    for (const struct card *card = scene->cards; card < scene->cards + scene->card_count; card++)
        if (!(card->now[GPU_INTEGRATED] > 0) && !(card->now[GPU_UNIFIED_MEMORY] > 0) &&
            (card->gpu->state == GPU_ASLEEP || card->peak_load < 2 * IDLE_PCT))
            return card;
    return NULL;
}

static enum outcome check_wrong_gpu(struct inquiry *q, const struct card *card)
{
    const struct card *better = card->now[GPU_INTEGRATED] > 0 ? idle_discrete_card(q->scene) : NULL;
    const double enough = raise_or_keep(q, INTEGRATED_WORK_PCT, INTEGRATED_WORK_PCT / 2.0);

    if (!better || !(series_mean(card->recent, GPU_UTIL) >= enough))
        return QUIET;
    EACH_PROC_ON (q, card) {
        const double util = proc->value[PROC_UTIL];

        /* Players and encoders filter their frames with compute shaders. */
        if (proc->kind != PROC_COMPUTE || util < enough ||
            fmax(proc->value[PROC_DECODER], proc->value[PROC_ENCODER]) >= IDLE_PCT)
            continue;

        const struct job *job = snapshot_job(q->scene->snapshot, proc->job_id);
        struct finding *f = found_on_gpu(q, card, SEVERITY_WARNING, 0);

        WHY(f, "job on integrated GPU");
        SUMMARY(f, "%s computes on this integrated GPU, while GPU %d (%s) %s", job ? job->name : "a job",
                better->gpu->index, gpu_short_name(better->gpu), better->gpu->state == GPU_ASLEEP ? "sleeps" : "idles");
        ADVICE(f, "Point it at GPU %d: %s. Shared memory can make the integrated GPU look like the larger one.",
               better->gpu->index, vendor_words(q->scene->snapshot, better->gpu)->choose_gpu);
        cite_load(f, q, card, T_NONE);
        cite_fact(&f->hint, "pid", proc->pid, "pid %d runs compute work here: %s", proc->pid, proc->cmd);
        return FOUND;
    }
    return QUIET;
}

const struct rule wrong_gpu = {
    .name = "wrong-gpu",
    .category = "workload_pattern",
    .confidence = 0.85,
    .check_gpu = check_wrong_gpu,
    .hold_s = 4,
    .absorbs = { &single_thread_bound, &memory_bandwidth_bound, &clocks_held_low },
    .severity = "warning",
    .fires_on = "Compute work runs on the integrated GPU, while a discrete one idles or sleeps.",
    .quiet_on = "Desktop and video work.",
    .signals = "integrated, util_pct, procs[].kind",
    .remedy = "Choose the discrete GPU in the program, or with the vendor's visible-devices variable.",
};
