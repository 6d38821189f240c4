/* GPUs that do little or nothing, with no fault to show for it. */
#include "diagnose/purpose.h"
#include "diagnose/signs.h"

enum { DEEP_IDLE_PSTATE = 8, LOW_PSTATE = 3, BURSTY_PCT = 10 };

static const char *holder_of(const struct card *card)
{
    return card->work ? card->work->job->name : "a process";
}

static enum outcome found_clocked_down(struct inquiry *q, const struct card *card)
{
    const double pstate = series_mean(card->recent, GPU_PSTATE);

    if (!(series_min(card->recent, GPU_PSTATE) > 1 && pstate >= raise_or_keep(q, LOW_PSTATE, LOW_PSTATE - 1) &&
          card->load >= BURSTY_PCT && below(q, card->load, T_UNDERUSED)) ||
        card_purpose(q->scene, card) == PURPOSE_FRAMES)
        return QUIET;

    struct finding *f = found_on_gpu(q, card, SEVERITY_INFO, 1);

    WHY(f, "light load, stays at P%.0f", pstate);
    SUMMARY(f, "work comes in bursts too light for the driver to raise the clocks: P%.0f at %.0f%% busy", pstate,
            card->load);
    ADVICE(f, "Give it more work at a time (larger batches, every layer on the GPU), or lock its clocks for "
              "latency-critical work.");
    cite_gpu(f, card, GPU_PSTATE, pstate, LOW_PSTATE, "performance state P%.0f, where P0 to P2 is full speed", pstate);
    return FOUND;
}

static enum outcome check_parked(struct inquiry *q, const struct card *card)
{
    const double held = card->now[GPU_VRAM_USED], long_s = limit_of(q, T_IDLE_LONG);

    if (isnan(held) || isnan(card->load))
        return BLIND;
    if (!card->computes || !above(q, held, T_PARKED_MB) || card->loading)
        return QUIET;
    if (card->peak_load >= IDLE_PCT)
        return found_clocked_down(q, card);

    const double now = q->scene->snapshot->ts;
    const double idle = q->shown ? now - q->shown->since : card_idle_for(card, long_s);

    if (!(card->now[GPU_PSTATE] >= DEEP_IDLE_PSTATE) && idle < long_s && !q->shown)
        return q->scene->watched_s < long_s ? EARLY : QUIET;

    struct finding *f = found_on_gpu(q, card, SEVERITY_INFO, 0);

    f->proven = true;
    f->hint.since = now - idle;
    WHY(f, "loaded, idle %s", idle >= 1 ? words_for_span(idle).text : "now");
    SUMMARY(f, "parked: %s holds %s and does no work", holder_of(card), words_for_bytes(held * MIB).text);
    ADVICE(f, "Normal for a server between requests. If the job is finished or forgotten, stop it to free the GPU.");
    cite_gpu(f, card, GPU_VRAM_USED, held, limit_of(q, T_PARKED_MB), "%s held", words_for_bytes(held * MIB).text);
    cite_gpu(f, card, GPU_UTIL, card->now[GPU_UTIL], IDLE_PCT, "no work for at least %s", words_for_span(idle).text);
    cite_gpu(f, card, GPU_PSTATE, card->now[GPU_PSTATE], NAN, "performance state P%.0f", card->now[GPU_PSTATE]);
    return FOUND;
}

const struct rule gpu_parked = {
    .name = "gpu-parked",
    .category = "gpu_state",
    .confidence = 0.9,
    .check_gpu = check_parked,
    .hold_s = 4,
    .severity = "info",
    .fires_on = "A job holds memory on a GPU that is at P8 or has long been idle, or its light bursts leave the GPU in "
                "a low performance state.",
    .quiet_on = "A desktop's clients; a model that is loading.",
    .signals = "vram_used_mb, util_pct, perf_state",
    .remedy = "Stop the job if it is finished. For bursts, batch the work or lock the clocks.",
    .thresholds = { T_PARKED_MB, T_IDLE_LONG },
};

static enum outcome check_allocated(struct inquiry *q, const struct work *work)
{
    const struct job *job = work->job;
    const double long_s = limit_of(q, T_IDLE_LONG);
    struct gpu_set given = job->allocated, unused = { 0 };
    double idle = INFINITY;
    char list[64];

    if ((job->kind != JOB_SLURM && job->kind != JOB_POD) || !(work->now[JOB_AGE] >= long_s))
        return QUIET;
    gpu_set_merge(&given, &job->gpus);
    for (int index = gpu_set_next(&given, -1); index >= 0; index = gpu_set_next(&given, index)) {
        const struct card *card = scene_card(q->scene, index);
        const double seconds = card ? card_idle_for(card, long_s) : 0;

        if (seconds >= long_s || (card && seconds > 0 && card->proc_count == 0 && has_lasted(q, seconds, long_s))) {
            gpu_set_add(&unused, index);
            idle = fmin(idle, seconds);
        }
    }
    if (gpu_set_count(&unused) == 0)
        return q->scene->watched_s < long_s && work->load < IDLE_PCT ? EARLY : QUIET;

    struct finding *f = found_in_job(q, work, SEVERITY_INFO);

    f->hint.gpus = unused;
    f->hint.since = q->shown ? q->shown->since : f->hint.since - idle;
    idle = q->scene->snapshot->ts - f->hint.since;
    gpu_set_format(&unused, list, sizeof list);
    WHY(f, "allocated, idle %s", words_for_span(idle).text);
    SUMMARY(f, "%s%s%s holds %s, and has left %zu unused for at least %s", job->name, job->user[0] ? " of user " : "",
            job->user, words_for_count((double)gpu_set_count(&given), "GPU").text, gpu_set_count(&unused),
            words_for_span(idle).text);
    ADVICE(f, "Ask its owner to release them (%s), or to launch one rank for each GPU.",
           job->kind == JOB_SLURM ? "scancel, or a smaller --gres" : "delete the pod, or request fewer GPUs");
    cite_fact(&f->hint, "idle_s", idle, "no work on GPU %s", list);
    cite_job(f, JOB_AGE, work->now[JOB_AGE], long_s, "it started %s ago", words_for_span(work->now[JOB_AGE]).text);
    return FOUND;
}

const struct rule allocated_but_idle = {
    .name = "allocated-but-idle",
    .category = "gpu_state",
    .confidence = 0.9,
    .check_job = check_allocated,
    .absorbs = { &gpu_parked },
    .severity = "info",
    .fires_on = "A Slurm job or pod holds GPUs that it has long left unused.",
    .quiet_on = "A job that is starting up.",
    .signals = "util_pct, the job's allocated_gpus and age_s",
    .remedy = "Release the GPUs, or launch one rank for each.",
    .thresholds = { T_IDLE_LONG },
};

/* The causes of a half-idle GPU, as a reader would list them. */
static const struct {
    const struct rule *rule;
    const char *words;
} suspects[] = {
    { &confirmed_throttle, "throttling" },
    { &pcie_link_degraded, "a slow PCIe link" },
    { &pcie_saturated, "PCIe traffic" },
    { &cpu_quota_throttled, "a CPU quota" },
    { &cpu_affinity_narrow, "CPU affinity" },
    { &cpu_contention, "competition for CPUs" },
    { &potential_cpu_bound_preprocessing, "busy loaders" },
    { &single_thread_bound, "a pegged thread" },
    { &potential_io_bound_pipeline, "storage" },
    { &host_memory_pressure, "host memory" },
};

static void cite_suspects(struct finding *f, const struct inquiry *q, const struct card *card, enum outcome outcome,
                          const char *name, const char *heading)
{
    char list[300] = "";
    double count = 0;

    for (size_t i = 0; i < COUNT_OF(suspects); i++) {
        const bool has_no_job = suspects[i].rule->check_job && !card->work;

        if ((has_no_job ? BLIND : q->outcomes[rule_position(suspects[i].rule)]) == outcome)
            TEXT_APPEND(list, "%s%s", count++ > 0 ? ", " : "", suspects[i].words);
    }
    if (count > 0)
        cite_fact(&f->hint, name, count, "%s: %s", heading, list);
}

static enum outcome check_unexplained(struct inquiry *q, const struct card *card)
{
    const bool too_early = q->scene->watched_s < TOO_EARLY_S;
    const struct source_status *host = snapshot_source(q->scene->snapshot, SOURCE_NAME_HOST);

    if (isnan(card->now[GPU_UTIL]))
        return BLIND;
    if (!card->computes || card->loading || card->load < IDLE_PCT || !below(q, card->load, T_UNDERUSED) ||
        (card->work && card->work->takes_turns) || card_purpose(q->scene, card) == PURPOSE_FRAMES ||
        card_just_got_busy(card, limit_of(q, T_UNDERUSED)))
        return QUIET;

    struct finding *f = found_on_gpu(q, card, SEVERITY_INFO, 0);

    f->proven = f->tentative = too_early;
    f->weight = -card->load;
    WHY(f,
        too_early && !snapshot_is_import(q->scene->snapshot) ? "%.0f%% busy, watching why"
                                                             : "%.0f%% busy, cause unseen",
        card->load);
    SUMMARY(f, "only %.0f%% busy, and %s", card->load,
            too_early ? "it takes a few seconds of readings to tell why" : "nothing that gpuwhy can see explains it");
    if (snapshot_is_import(q->scene->snapshot))
        ADVICE(f, "This file does not show the job's threads and limits, where most causes lie. Run `gpuwhy check` on "
                  "that machine.");
    else if (too_early)
        ADVICE(f, "Watch it for longer: gpuwhy check --for 10s.");
    else if (!card->work && host && host->remedy[0])
        ADVICE(f, "gpuwhy cannot see the job, where most causes lie. %s", host->remedy);
    else
        ADVICE(f, "A server may simply have few requests. Otherwise the job waits on something inside itself: "
                  "small batches, a synchronization in its loop, a lock or the network. A profiler shows which.");
    cite_load(f, q, card, T_UNDERUSED);
    cite_suspects(f, q, card, QUIET, "ruled_out", "ruled out");
    cite_suspects(f, q, card, BLIND, "unreadable", "could not be read");
    cite_suspects(f, q, card, EARLY, "pending", "not watched long enough");
    return FOUND;
}

const struct rule unexplained_underuse = {
    .name = "unexplained-underuse",
    .category = "workload_pattern",
    .confidence = 1,
    .check_gpu = check_unexplained,
    .hold_s = 8,
    .severity = "info",
    .fires_on = "A GPU with a job is underused, and no other rule says why. It lists what was ruled out.",
    .quiet_on = "A desktop or a game; a GPU that has just got busy; a model that is loading, or split by layers over "
                "GPUs that take turns.",
    .signals = "util_pct, and the other rules' answers",
    .remedy = "Profile the job: the wait is inside it.",
    .thresholds = { T_UNDERUSED },
};
