#include "diagnose/run_traced.h"

#include "diagnose/story_teller.h"

#include <math.h>

/* What all the job's processes did on one GPU. */
struct span {
    double first, last; /* wall time; NaN when the trace has no date */
    double length_s, busy_s, unknown_s;
    double gap_s[GAP_CAUSE_COUNT], all_gaps_s;
    bool overlapped;
};

/* While a busier process has the GPU, this one's gaps say nothing of why it is idle. */
static bool is_overshadowed(const struct trace_figures *figures, const struct gpu_figures *gpu)
{
    for (const struct gpu_figures *other = figures->gpus; other < figures->gpus + figures->gpu_count; other++)
        if (other->index == gpu->index && other->busy_s > gpu->busy_s && other->start < gpu->start + gpu->span_s &&
            gpu->start < other->start + other->span_s)
            return true;
    return false;
}

static struct span span_of(const struct trace_figures *figures, int index)
{
    struct span span = { .first = NAN, .last = NAN };

    for (const struct gpu_figures *gpu = figures->gpus; gpu < figures->gpus + figures->gpu_count; gpu++) {
        if (gpu->index != index)
            continue;
        span.first = fmin(span.first, gpu->start);
        span.last = fmax(span.last, gpu->start + gpu->span_s);
        span.length_s = fmax(gpu->span_s, fmax(span.length_s, span.last - span.first));
        span.busy_s += gpu->busy_s;
        if (is_overshadowed(figures, gpu)) {
            span.overlapped = true;
            continue;
        }
        span.unknown_s += gpu->unknown_s;
        for (enum gap_cause cause = 0; cause < GAP_CAUSE_COUNT; cause++) {
            span.gap_s[cause] += gpu->idle[cause].seconds;
            span.all_gaps_s += gpu->idle[cause].seconds;
        }
    }
    span.busy_s = fmin(span.busy_s, span.length_s);
    span.unknown_s = fmin(span.unknown_s, span.length_s - span.busy_s);
    return span;
}

static void charge(struct story *story, struct usage *total, const char *cause, struct usage usage)
{
    static const double rounding_s = 1e-6;

    usage.energy_j = NAN;
    if (usage_seconds(&usage) < rounding_s)
        return;
    story_charge_cause(&story->causes, &story->cause_count, cause, SEVERITY_INFO, &usage);
    usage_add(total, &usage, 1);
}

static struct usage charge_gpu(struct story *story, const struct run *run, const struct traced_job *job, int index)
{
    const struct span span = span_of(job->figures, index);
    const double outside_s = fmax(0, run->wall_s - span.length_s);
    const double before_s = fmin(fmax(0, span.first - run->started), outside_s), after_s = outside_s - before_s;
    const double idle_s = span.length_s - span.busy_s - span.unknown_s;
    /* Processes that run side by side fill each other's gaps. Between those that take turns, none has the GPU. */
    const bool must_fit = span.all_gaps_s > 0 && (span.overlapped || span.all_gaps_s > idle_s);
    const double scale = must_fit ? idle_s / span.all_gaps_s : 1;
    struct usage total = USAGE_NONE;

    charge(story, &total, CAUSE_NO_FAULT, (struct usage){ .busy_s = span.busy_s });
    charge(story, &total, CAUSE_START_UP, (struct usage){ .idle_s = before_s });
    for (enum gap_cause cause = 0; cause < GAP_CAUSE_COUNT; cause++)
        charge(story, &total, gap_causes[cause].name, (struct usage){ .idle_s = scale * span.gap_s[cause] });
    charge(story, &total, CAUSE_RELEASED, (struct usage){ .idle_s = idle_s - scale * span.all_gaps_s });
    charge(story, &total, gap_causes[GAP_WIND_DOWN].name, (struct usage){ .idle_s = job->cut_short ? 0 : after_s });
    charge(story, &total, CAUSE_UNREAD, (struct usage){ .unknown_s = span.unknown_s + (job->cut_short ? after_s : 0) });
    return total;
}

static void set_times(struct usage *usage, struct usage times)
{
    times.energy_j = usage->energy_j;
    *usage = times;
}

/* The job may hold a GPU without giving it work, or reach it by other means than CUDA. */
static bool covers(const struct trace_figures *figures, const struct run *run)
{
    struct gpu_set with_held = run->gpus, traced = { 0 };

    for (size_t i = 0; i < figures->gpu_count; i++) {
        gpu_set_add(&traced, figures->gpus[i].index);
        gpu_set_add(&with_held, figures->gpus[i].index);
    }
    return gpu_set_count(&traced) == gpu_set_count(&with_held);
}

void run_take_trace(struct run *run, struct story *story, const struct traced_job *job)
{
    const struct trace_figures *figures = job->figures;
    struct usage total = USAGE_NONE;

    if (!run->presumed && !covers(figures, run)) {
        run_note(run,
                 "The job held a GPU on which the trace has no work, so its busy and idle times are the driver's.");
        return;
    }
    story->cause_count = 0;
    run->gpus = (struct gpu_set){ 0 };
    for (const struct gpu_figures *gpu = figures->gpus; gpu < figures->gpus + figures->gpu_count; gpu++) {
        if (gpu_set_has(&run->gpus, gpu->index))
            continue;

        const struct usage usage = charge_gpu(story, run, job, gpu->index);

        gpu_set_add(&run->gpus, gpu->index);
        usage_add(&total, &usage, 1);
        for (size_t i = 0; i < story->gpu_count; i++)
            if (story->gpus[i].gpu.index == gpu->index)
                set_times(&story->gpus[i].usage, usage);
    }
    story_sort_causes(story->causes, story->cause_count);
    set_times(&story->total, total);
    run->usage = story->total;
    run->traced = true;
}
