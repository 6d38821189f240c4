#include "diagnose/run_words.h"

#include "diagnose/ranking.h"
#include "diagnose/rules.h"
#include "diagnose/scene.h"
#include "diagnose/verdict.h"
#include "model/alloc.h"
#include "model/text.h"

#include <math.h>

/* Drivers average over as much as a second. */
enum { SHORTEST_MEASURED_S = 2, SHORTEST_JUDGED_S = 10 };

static const struct {
    const char *name, *advice;
} plain_causes[] = {
    { CAUSE_START_UP,
      "Before its first work on the GPU: imports, loading, compiling. That is no fault; if it is most of "
      "the run, do more work in each run, or cache what it prepares." },
    { CAUSE_RELEASED, "The job ran on without holding the GPU. If the GPU is reserved for it, move that stage to a job "
                      "of its own." },
    { CAUSE_SUSPENDED, "The job was stopped, as by Ctrl-Z." },
    { CAUSE_OTHER_JOBS, "Other work had the GPU. Give the job a GPU of its own." },
    { CAUSE_NO_FAULT,
      "No rule found a cause. With NVIDIA, `gpuwhy run --trace FILE` explains each gap between kernels; "
      "`--stacks FILE` shows what the CPU did." },
};

static const char *advice_for(const char *name, const struct report *report)
{
    const int rule = rule_find(name);

    for (size_t i = 0; i < COUNT_OF(plain_causes); i++)
        if (text_equal(name, plain_causes[i].name))
            return plain_causes[i].advice;
    for (size_t i = 0; i < report->hint_count; i++)
        if (text_equal(name, report->hints[i].name))
            return report->hints[i].advice;
    return rule >= 0 ? rules[rule]->remedy : "";
}

static void note_doubts(struct run *run, const struct report *report)
{
    if (run->presumed && report->snapshot->origin != ORIGIN_DEMO)
        run_note(run,
                 "The driver named none of the job's processes, so the GPUs that were busy with no known owner "
                 "are taken as its own. Their %s may include other jobs' work.",
                 run->traced ? "memory and energy" : "figures");
    if (run->traced)
        return;
    if (run->usage.unknown_s > 0)
        run_note(run,
                 "For %.1f GPU-seconds there was no reading of how busy the GPU was. They count as neither busy "
                 "nor idle.",
                 run->usage.unknown_s);
    if (gpu_set_count(&run->gpus) > 0 && run->wall_s < SHORTEST_MEASURED_S)
        run_note(run, "The job was so short that its GPU figures are rough: drivers average over as much as a second.");
}

void run_explain(struct run *run, const struct story *story, const struct report *report)
{
    for (size_t i = 0; i < story->cause_count && run->cause_count < MAX_RUN_CAUSES; i++) {
        struct run_cause *cause = &run->causes[run->cause_count];

        if (story->causes[i].usage.idle_s <= 0)
            continue;
        cause->idle_s = story->causes[i].usage.idle_s;
        TEXT_COPY(cause->name, story->causes[i].name);
        TEXT_COPY(cause->advice, advice_for(cause->name, report));
        run->cause_count++;
    }
    note_doubts(run, report);
}

static void say_hint(struct report *report, const struct hint *hint)
{
    report->status = (enum status)hint->severity;
    TEXT_COPY(report->headline, hint->summary);
    TEXT_COPY(report->advice, hint->advice);
}

static bool has_unreadable_gpu(const struct snapshot *node)
{
    for (const struct gpu *gpu = node->gpus; gpu < node->gpus + node->gpu_count; gpu++)
        if (gpu->state != GPU_ASLEEP && isnan(gpu_load(gpu)))
            return true;
    return false;
}

static void say_nothing_known(const struct run *run, struct report *report)
{
    const struct snapshot *node = report->snapshot;
    const bool node_explains = report->status == STATUS_UNKNOWN && (node->gpu_count == 0 || unreadable_driver(node));

    report->status = STATUS_UNKNOWN;
    if (node_explains)
        return;
    report->advice[0] = '\0';
    if (gpu_set_count(&run->gpus) > 0)
        TEXT_COPY(report->headline, "How busy the job's GPUs were could not be read");
    else if (has_unreadable_gpu(node))
        TEXT_COPY(report->headline, "The job was not seen on a GPU, but not every GPU's use could be read");
    else if (run->wall_s < SHORTEST_MEASURED_S)
        TEXT_COPY(report->headline, "The job was not seen on any GPU, and may have been too short to be");
    else
        TEXT_COPY(report->headline, "The job was not seen on any GPU");
}

static void say_figures(const struct run *run, struct report *report)
{
    const double busy_pct = run_busy_pct(run);
    const bool is_early = run->wall_s < SHORTEST_JUDGED_S && busy_pct < FLAT_OUT_PCT / 2.0;

    report->status = run->usage.unknown_s > run->usage.busy_s + run->usage.idle_s ? STATUS_UNKNOWN : STATUS_OK;
    report->advice[0] = '\0';
    TEXT_FORMAT(report->headline, "No fault found%s: the job kept its %s %.0f%% busy",
                report->status != STATUS_OK ? " in the part that could be read"
                : is_early                  ? " in so short a run"
                                            : "",
                gpu_set_count(&run->gpus) == 1 ? "GPU" : "GPUs", busy_pct);
}

void run_judge(const struct run *run, struct report *report)
{
    const struct hint *first = report->hint_count && !hint_is_aside(report->hints) ? report->hints : NULL;
    const bool is_known = !isnan(run_busy_pct(run));

    /* A remark on a few moments is no verdict on the run. */
    if (first && (first->severity > SEVERITY_INFO || (is_known && first->last_seen - first->since >= run->wall_s / 4)))
        say_hint(report, first);
    else if (is_known)
        say_figures(run, report);
    else
        say_nothing_known(run, report);
}
