#include "diagnose/story_teller.h"

#include "diagnose/scene.h"
#include "diagnose/story_charts.h"
#include "diagnose/story_jobs.h"
#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A step is a gap when it is longer than this and than several at the pace so far, unless it sets a new pace. */
    SHORTEST_GAP_S = 10,
    GAP_STEPS = 4,
    LONGEST_STEP_S = 65 * 60, /* an hourly job is sometimes late */
    COUNTER_STEP_S = 30,
    MOST_WATTS = 5000, /* an energy counter that grows faster has jumped */
};

struct story_teller {
    struct story story;
    struct chart_run run;
    double session, clock;
    double step; /* the latest, gap or not; INFINITY before the first */
    double pace; /* likewise, the latest that was no gap */
};

static bool is_gap(const struct story_teller *teller, double step)
{
    const bool is_repeated = fabs(step - teller->step) <= step / 10;

    return step > LONGEST_STEP_S || (step > fmax(SHORTEST_GAP_S, GAP_STEPS * teller->pace) && !is_repeated);
}

/* The seconds that the snapshot stands for, or NaN after a gap. */
static double take_step(struct story_teller *teller, const struct snapshot *snapshot)
{
    /* Samples that share a time, as they do when it lacks its seconds, say nothing of the pace. */
    static const double same_time_s = 0.005;
    const double step = snapshot->clock - teller->clock;
    const bool continues = teller->story.samples > 0 && snapshot->session == teller->session && step >= 0;
    const bool counts = continues && !is_gap(teller, step);

    teller->session = snapshot->session;
    teller->clock = snapshot->clock;
    if (!continues) {
        teller->step = teller->pace = INFINITY;
    } else if (step > same_time_s) {
        teller->step = step;
        teller->pace = counts ? step : teller->pace;
    }
    return counts ? step : teller->story.samples == 0 ? 0 : NAN;
}

static size_t find_gpu(struct story *story, const struct gpu *gpu, size_t likely)
{
    if (likely < story->gpu_count && gpu_same(&story->gpus[likely].gpu, gpu))
        return likely;
    for (size_t i = 0; i < story->gpu_count; i++)
        if (gpu_same(&story->gpus[i].gpu, gpu))
            return i;
    if (story->gpu_count == MAX_GPUS)
        return MAX_GPUS - 1;

    struct story_gpu *added = APPEND(story->gpus, story->gpu_count);

    gpu_init(&added->gpu);
    added->usage = (struct usage)USAGE_NONE;
    return story->gpu_count - 1;
}

/* The energy counter also has what lay between two readings of power, but a driver may move it on only now and then. */
static double energy_between(const struct gpu *before, const struct gpu *now, double seconds)
{
    const double counted = now->value[GPU_ENERGY] - before->value[GPU_ENERGY];
    const bool is_plausible = counted >= 0 && counted <= MOST_WATTS * fmax(seconds, COUNTER_STEP_S);

    if (is_plausible && (isnan(now->value[GPU_POWER]) || (seconds >= COUNTER_STEP_S && counted > 0)))
        return counted;
    return now->value[GPU_POWER] * seconds;
}

struct usage story_usage_between(const struct gpu *before, const struct gpu *now, double seconds)
{
    const double load = now->state == GPU_ASLEEP ? 0 : now->state == GPU_OK ? gpu_load(now) : NAN;
    const double busy_s = seconds * fmin(100, fmax(0, load)) / 100, energy_j = energy_between(before, now, seconds);

    if (isnan(load))
        return (struct usage){ .unknown_s = seconds, .energy_j = energy_j };
    return (struct usage){ .busy_s = busy_s, .idle_s = seconds - busy_s, .energy_j = energy_j };
}

static bool is_unused(const struct snapshot *snapshot, const struct gpu *gpu)
{
    enum { DESKTOP_MB = 1024 };

    for (size_t i = 0; i < snapshot->proc_count; i++)
        if (snapshot->procs[i].gpu_index == gpu->index && snapshot->procs[i].kind != PROC_GRAPHICS)
            return false;
    return gpu->state == GPU_ASLEEP || (gpu_load(gpu) < IDLE_PCT && !(gpu->value[GPU_VRAM_USED] > DESKTOP_MB));
}

void story_charge_cause(struct story_cause **causes, size_t *count, const char *name, enum severity severity,
                        const struct usage *usage)
{
    struct story_cause *cause = NULL;

    for (size_t i = 0; i < *count && !cause; i++)
        cause = text_equal((*causes)[i].name, name) ? &(*causes)[i] : NULL;
    if (!cause) {
        cause = APPEND(*causes, *count);
        *cause = (struct story_cause){ .name = name, .usage = USAGE_NONE };
    }
    cause->severity = severity > cause->severity ? severity : cause->severity;
    usage_add(&cause->usage, usage, 1);
}

static void add_gpu(struct story_teller *teller, const struct report *report, size_t at, double seconds)
{
    struct story *story = &teller->story;
    const struct gpu *gpu = &report->snapshot->gpus[at];
    const struct hint *hint = report->verdicts[at].hint;
    const size_t position = find_gpu(story, gpu, at);
    struct story_gpu *known = &story->gpus[position];

    if (seconds > 0) {
        const struct usage usage = story_usage_between(&known->gpu, gpu, seconds);

        usage_add(&known->usage, &usage, 1);
        usage_add(&story->total, &usage, 1);
        if (hint)
            story_charge_cause(&story->causes, &story->cause_count, hint->name, hint->severity, &usage);
        else
            story_charge_cause(&story->causes, &story->cause_count,
                               is_unused(report->snapshot, gpu) ? CAUSE_NO_JOB : CAUSE_NO_FAULT, SEVERITY_INFO, &usage);
        story_charge_jobs(story, report->snapshot, gpu, &usage);
    }
    known->gpu = *gpu;
    charts_add_gpu(story, &teller->run, position, gpu);
}

void story_teller_add(struct story_teller *teller, const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    struct story *story = &teller->story;
    const double seconds = take_step(teller, snapshot);

    story->start = fmin(story->start, snapshot->ts);
    story->end = fmax(story->end, snapshot->ts);
    story->last_ts = snapshot->ts;
    story->samples++;
    story->gaps += isnan(seconds) != 0;
    story->covered_s += fmax(0, seconds);
    charts_add_sample(story, &teller->run, snapshot, isnan(seconds));
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        add_gpu(teller, report, i, seconds);
}

static int descending(double a, double b)
{
    return (a < b) - (a > b);
}

static int by_idle_time(const void *a, const void *b)
{
    const struct usage *first = &((const struct story_cause *)a)->usage,
                       *second = &((const struct story_cause *)b)->usage;

    return descending(first->idle_s + first->unknown_s, second->idle_s + second->unknown_s);
}

static int by_gpu_time(const void *a, const void *b)
{
    return descending(usage_seconds(&((const struct story_job *)a)->usage),
                      usage_seconds(&((const struct story_job *)b)->usage));
}

static int by_index(const void *a, const void *b)
{
    return ((const struct story_gpu *)a)->gpu.index - ((const struct story_gpu *)b)->gpu.index;
}

static int by_start(const void *a, const void *b)
{
    const struct episode *first = a, *second = b;
    const int order = -descending(first->since, second->since);

    return order ? order : (int)second->severity - (int)first->severity;
}

static void sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}

void story_sort_causes(struct story_cause *causes, size_t count)
{
    sort(causes, count, sizeof *causes, by_idle_time);
}

struct story story_teller_finish(struct story_teller *teller, const struct report *whole)
{
    struct story *story = &teller->story;

    for (size_t i = 0; i < whole->episode_count; i++)
        *APPEND(story->episodes, story->episode_count) = whole->episodes[i];
    sort(story->episodes, story->episode_count, sizeof *story->episodes, by_start);
    story_sort_causes(story->causes, story->cause_count);
    sort(story->jobs, story->job_count, sizeof *story->jobs, by_gpu_time);
    sort(story->gpus, story->gpu_count, sizeof *story->gpus, by_index);
    return *story;
}

struct story_teller *story_teller_new(void)
{
    struct story_teller *teller = alloc_zeroed(1, sizeof *teller);

    teller->story = (struct story){ .start = NAN, .end = NAN, .total = USAGE_NONE };
    return teller;
}

void story_teller_free(struct story_teller *teller)
{
    charts_free(&teller->story);
    free(teller->story.episodes);
    free(teller->story.causes);
    free(teller->story.jobs);
    free(teller->story.gpus);
    free(teller);
}
