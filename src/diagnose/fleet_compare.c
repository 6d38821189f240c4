#include "diagnose/fleet_compare.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct hint comparison_hint(const struct rule *rule, const struct fleet_node *node, enum severity severity)
{
    const double ts = node->own.report.snapshot->ts;

    return (struct hint){ .name = rule->name,
                          .category = rule->category,
                          .severity = severity,
                          .hardware = rule->hardware,
                          .confidence = rule->confidence,
                          .since = ts,
                          .raised = ts,
                          .last_seen = ts };
}

void comparison_cite(struct hint *hint, int gpu_index, enum gpu_metric metric, double value, double threshold,
                     const char *format, ...)
{
    struct evidence evidence = { .metric = gpu_metrics.rows[metric].name,
                                 .unit = gpu_metrics.rows[metric].unit,
                                 .value = value,
                                 .threshold = threshold,
                                 .scope = SCOPE_GPU,
                                 .column = (int)metric,
                                 .gpu_index = gpu_index };
    char text[sizeof evidence.msg + 8];
    va_list arguments;

    if (isnan(value) || hint->evidence_count == MAX_EVIDENCE)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    TEXT_COPY(evidence.msg, text);
    hint->evidence[hint->evidence_count++] = evidence;
}

void comparison_blame_clock(struct hint *hint, const struct gpu *gpu)
{
    TEXT_COPY(hint->advice, "Find what holds the clock down: heat, a power brake, a lowered cap or a locked clock");
    if (text_equal(gpu->vendor, "nvidia"))
        TEXT_APPEND(hint->advice, ". `nvidia-smi -q -d PERFORMANCE,POWER,CLOCK -i %d` there tells which", gpu->index);
    TEXT_APPEND(hint->advice, ". Until it is mended, keep jobs that span nodes off this one.");
}

static bool is_left_out(const struct rule *rule, const struct hint *hint, const struct settings *settings)
{
    const int position = rule_position(rule);
    struct gpu_set left = hint->gpus;

    gpu_set_remove(&left, &settings->ignored_on[position]);
    return settings->ignored[position] || (settings->only_hardware && !hint->hardware) ||
           (gpu_set_count(&left) == 0 && gpu_set_count(&hint->gpus) > 0);
}

static const struct hint *insert(struct kept_report *kept, const struct hint *hint)
{
    const size_t count = kept->report.hint_count;
    struct hint *before = kept->hints, *after = alloc_zeroed(count + 1, sizeof *after);
    size_t at = 0;

    while (at < count && before[at].severity >= hint->severity)
        at++;
    for (size_t i = 0; i < count; i++)
        after[i + (i >= at)] = before[i];
    after[at] = *hint;
    for (size_t i = 0; i < kept->report.snapshot->gpu_count; i++) {
        const struct hint **own = &kept->verdicts[i].hint;

        if (*own)
            *own = after + (*own - before) + (*own >= before + at);
    }
    free(before);
    kept->report.hints = kept->hints = after;
    kept->report.hint_count++;
    return &after[at];
}

void comparison_raise(struct fleet_node *node, const struct rule *rule, const struct hint *hint,
                      const struct settings *settings)
{
    if (!is_left_out(rule, hint, settings))
        comparison_enter(node, hint);
}

void comparison_enter(struct fleet_node *node, const struct hint *hint)
{
    comparison_restate(node, insert(&node->judged, hint));
}

void comparison_restate(struct fleet_node *node, const struct hint *hint)
{
    struct report *report = &node->judged.report;

    if (hint->severity == SEVERITY_INFO)
        return;
    for (size_t i = 0; i < report->snapshot->gpu_count; i++) {
        struct gpu_verdict *verdict = &node->judged.verdicts[i];

        if (verdict->status == STATUS_OK && gpu_set_has(&hint->gpus, report->snapshot->gpus[i].index)) {
            *verdict = (struct gpu_verdict){ .status = STATUS_WARNING, .hint = hint };
            TEXT_COPY(verdict->why, hint->why);
        }
    }
    if (hint == report->hints) {
        report->status = STATUS_WARNING;
        TEXT_COPY(report->headline, hint->summary);
        TEXT_COPY(report->advice, hint->advice);
    }
}
