#include "diagnose/revision.h"

#include "diagnose/rules.h"
#include "diagnose/verdict.h"

/* Takes the ignored GPUs out of a hint, and returns whether any of it is left. */
static bool survives(struct hint *hint, const struct settings *settings, bool *changed)
{
    const int rule = rule_find(hint->name);
    const size_t gpus = gpu_set_count(&hint->gpus);

    if (rule >= 0)
        gpu_set_remove(&hint->gpus, &settings->ignored_on[rule]);

    const bool is_ignored = (rule >= 0 && settings->ignored[rule]) || (gpus > 0 && gpu_set_count(&hint->gpus) == 0);
    const bool is_kept = !is_ignored && (hint->hardware || !settings->only_hardware);

    *changed |= !is_kept || gpu_set_count(&hint->gpus) != gpus;
    return is_kept;
}

void report_revise(struct report *report, struct hint *hints, struct gpu_verdict *verdicts,
                   const struct settings *settings)
{
    bool changed = false;
    size_t kept = 0;

    for (size_t i = 0; i < report->hint_count; i++)
        if (survives(&hints[i], settings, &changed))
            hints[kept++] = hints[i];
    report->hint_count = kept;
    if (changed)
        report_rejudge(report, verdicts, settings);
}

void report_rejudge(struct report *report, struct gpu_verdict *verdicts, const struct settings *settings)
{
    struct timeline *timeline = timeline_new();
    struct scene scene = {
        .snapshot = report->snapshot, .timeline = timeline, .markers = report->markers, .watched_s = report->watched_s
    };

    timeline_add(timeline, report->snapshot);
    scene_build(&scene);
    verdict_give(report, verdicts, &scene, settings, false);
    scene_clear(&scene);
    timeline_free(timeline);
}
