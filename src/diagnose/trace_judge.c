#include "diagnose/trace_judge.h"

#include "diagnose/inquiry.h"

#include <ctype.h>
#include <stdlib.h>

/* A loop that loses less than this in all is too short to judge. */
static const double LEAST_LOSS_S = 0.001;

static double judged_s(const struct gpu_figures *gpu)
{
    return gpu->loop_s - gpu->unknown_s;
}

/* A process may touch a GPU in passing, as every rank does GPU 0. */
static bool is_at_work(const struct trace_figures *figures, const struct gpu_figures *gpu)
{
    for (size_t i = 0; i < figures->gpu_count; i++)
        if (gpu->active_s < figures->gpus[i].active_s / 20 && gpu->kernels < figures->gpus[i].kernels / 4 + 1)
            return false;
    return judged_s(gpu) > gpu->loop_s / 2;
}

/* Tuning, compiling and filling the allocator's cache are over by the later half of the work. */
static bool is_warm_up(const struct gpu_figures *gpu, const struct charge *charge, double limit_pct)
{
    return 100 * charge->late_s < limit_pct / 4 * gpu->late_s;
}

/* A handful of kernels with no rhythm is no loop. */
static bool is_a_loop(const struct gpu_figures *gpu, const struct charge *charge)
{
    enum { MANY_KERNELS = 20, MANY_GAPS = 8 };

    return gpu->steps.count > 0 || gpu->kernels >= MANY_KERNELS || charge->gaps >= MANY_GAPS;
}

/* One long pause, such as a checkpoint, is not how the loop runs. Nor are two, among many steps. */
static bool is_steady(const struct gpu_figures *gpu, const struct charge *charge, double limit_pct)
{
    enum { MANY_STEPS = 20 };
    const double pauses = charge->longest_s + (gpu->steps.count >= MANY_STEPS ? charge->next_longest_s : 0);
    const double rest = charge->seconds - pauses, rest_of_loop = judged_s(gpu) - pauses;

    return charge->gaps >= (gpu->steps.mark[0] ? 2U : 3U) && 100 * rest >= 0.6 * limit_pct * rest_of_loop &&
           is_a_loop(gpu, charge) && !is_warm_up(gpu, charge, limit_pct);
}

static void cite_loss(const struct trace_inquiry *q, const struct gpu_figures *gpu, enum gap_cause cause,
                      struct hint *hint)
{
    const struct charge *charge = &gpu->idle[cause];

    cite_fact(hint, "loop_idle_pct", 100 * charge->seconds / judged_s(gpu),
              "On %s, %s of the loop's %s went to %s: %s, the longest %s", trace_gpu_label(q->figures, gpu).text,
              words_for_duration(charge->seconds).text, words_for_duration(judged_s(gpu)).text, gap_causes[cause].words,
              words_for_count((double)charge->gaps, "gap").text, words_for_duration(charge->longest_s).text);
    hint->evidence[0].unit = "%";
    hint->evidence[0].threshold = q->settings->threshold[q->rule->thresholds[0]];
    if (is_warm_up(gpu, charge, hint->evidence[0].threshold))
        cite_fact(hint, "late_idle_s", charge->late_s,
                  "Little of it is in the later half of the work: it may be warm-up");
    else if (gpu->steps.count > 1 && charge->gaps + 1 >= gpu->steps.count)
        cite_fact(hint, "step_ms", 1000 * gpu->steps.median_s, "That is %s of a step of %s",
                  words_for_duration(gpu->steps.median_s * charge->seconds / judged_s(gpu)).text,
                  words_for_duration(gpu->steps.median_s).text);
}

const struct gpu_figures *trace_find(const struct trace_inquiry *q, enum gap_cause cause, struct trace_finding *finding)
{
    const struct trace_figures *figures = q->figures;
    const struct gpu_set *ignored = &q->settings->ignored_on[rule_position(q->rule)];
    const double limit_pct = q->settings->threshold[q->rule->thresholds[0]];
    const struct gpu_figures *worst = NULL;
    struct hint *hint = &finding->hint;

    for (const struct gpu_figures *gpu = figures->gpus; gpu < figures->gpus + figures->gpu_count; gpu++) {
        const struct charge *charge = &gpu->idle[cause];
        const double share = charge->seconds / judged_s(gpu);

        if (charge->seconds < LEAST_LOSS_S || 100 * share < limit_pct || gpu_set_has(ignored, gpu->index) ||
            !is_at_work(figures, gpu))
            continue;
        gpu_set_add(&hint->gpus, gpu->index);
        hint_add_pid(hint, gpu->pid);
        if (is_steady(gpu, charge, limit_pct))
            hint->severity = SEVERITY_WARNING;
        if (share > finding->weight) {
            finding->weight = share;
            worst = gpu;
        }
    }
    if (!worst)
        return NULL;
    hint->since = worst->start + worst->start_up_s;
    hint->raised = hint->last_seen = hint->since + worst->loop_s;
    cite_loss(q, worst, cause, hint);
    return worst;
}

struct words trace_subject(const struct trace_inquiry *q, const struct hint *hint, const struct gpu_figures *worst)
{
    struct words words = trace_gpu_label(q->figures, worst);

    if (gpu_set_count(&hint->gpus) > 1)
        TEXT_FORMAT(words.text, "%zu GPUs wait up to", gpu_set_count(&hint->gpus));
    else
        TEXT_APPEND(words.text, " waits");
    words.text[0] = (char)toupper((unsigned char)words.text[0]);
    return words;
}

static bool outranks(const struct trace_finding *a, const struct trace_finding *b)
{
    if (a->hint.severity != b->hint.severity)
        return a->hint.severity > b->hint.severity;
    /* What holds the slowest rank back explains the others' wait. */
    if (a->hint.name == slow_rank.name && gpu_set_meets(&a->hint.gpus, &b->hint.gpus))
        return b->hint.name == collective_wait.name;
    return a->weight > b->weight;
}

static void gather_hints(const struct trace_figures *figures, const struct settings *settings,
                         struct trace_verdict *verdict)
{
    struct trace_finding *findings = alloc_zeroed(all_rule_count, sizeof *findings);
    size_t count = 0;

    for (size_t i = 0; i < all_rule_count && !settings->only_hardware; i++) {
        const struct trace_inquiry q = { figures, settings, rules[i] };
        struct trace_finding found = {
            .hint = { .name = rules[i]->name, .category = rules[i]->category, .confidence = rules[i]->confidence }
        };

        if (!rules[i]->check_trace || settings->ignored[i] || !rules[i]->check_trace(&q, &found))
            continue;

        size_t at = count++;

        for (; at > 0 && outranks(&found, &findings[at - 1]); at--)
            findings[at] = findings[at - 1];
        findings[at] = found;
    }
    for (size_t i = 0; i < count; i++)
        *APPEND(verdict->hints, verdict->hint_count) = findings[i].hint;
    free(findings);
}

static void name_largest_loss(const struct gpu_figures *total, struct trace_verdict *verdict)
{
    enum gap_cause largest = 0;

    for (enum gap_cause cause = 0; cause < GAP_START_UP; cause++)
        largest = total->idle[cause].seconds > total->idle[largest].seconds ? cause : largest;
    if (total->idle[largest].seconds > judged_s(total) / 10)
        TEXT_APPEND(verdict->headline, "; the largest loss is %.0f%% (%s)",
                    100 * total->idle[largest].seconds / judged_s(total), gap_causes[largest].words);
}

static void say_no_fault(const struct trace_figures *figures, struct trace_verdict *verdict)
{
    const struct gpu_figures total = trace_figures_total(figures);

    if (figures->gpu_count == 0 || total.active_s == 0) {
        verdict->status = STATUS_UNKNOWN;
        TEXT_COPY(verdict->headline, "The trace has no work on a GPU");
        TEXT_COPY(verdict->advice, "Check that the job uses the GPU. PyTorch's profiler records kernels only with "
                                   "`ProfilerActivity.CUDA` among its activities.");
    } else if (total.unknown_s > total.loop_s / 4) {
        verdict->status = STATUS_UNKNOWN;
        TEXT_FORMAT(verdict->headline, "Too much of the trace is missing to judge it: %.0f%% of the loop is unknown",
                    100 * total.unknown_s / total.loop_s);
        TEXT_COPY(verdict->advice, "Trace fewer steps, and let the job end by itself.");
    } else {
        TEXT_FORMAT(verdict->headline, "No fault found: the %s %.0f%% of the loop",
                    figures->gpu_count == 1 ? "GPU computes for" : "GPUs compute for",
                    total.loop_s > 0 ? 100 * total.loop_busy_s / (total.loop_s - total.unknown_s) : 0);
        name_largest_loss(&total, verdict);
        if (total.loop_s < total.span_s / 2)
            TEXT_APPEND(verdict->headline, "; but %.0f%% of the trace is start-up and wind-down",
                        100 - 100 * total.loop_s / total.span_s);
    }
}

struct trace_verdict trace_judge(const struct trace_figures *figures, const struct settings *settings)
{
    struct trace_verdict verdict = { .status = STATUS_OK };

    gather_hints(figures, settings, &verdict);
    say_no_fault(figures, &verdict);
    if (verdict.hint_count > 0 && (verdict.status == STATUS_OK || verdict.hints[0].severity > SEVERITY_INFO)) {
        verdict.status = verdict.hints[0].severity > SEVERITY_INFO ? STATUS_WARNING : STATUS_OK;
        TEXT_COPY(verdict.headline, verdict.hints[0].summary);
        TEXT_COPY(verdict.advice, verdict.hints[0].advice);
    }
    return verdict;
}

/* A fault of the node, or a limit on the job, explains what a trace shows; which in turn explains a mere symptom. */
static bool comes_before_trace(const struct hint *watched, const struct hint *traced)
{
    if (watched->severity != traced->severity)
        return watched->severity > traced->severity;
    return watched->severity > SEVERITY_INFO && rule_find(watched->name) < rule_position(&single_thread_bound);
}

struct hint *trace_verdict_join(const struct trace_verdict *verdict, bool has_work, struct report *report)
{
    const struct hint *watched = report->hints, *const watched_end = watched + report->hint_count;
    struct hint *hints = NULL;
    size_t count = 0;

    for (size_t i = 0; i <= verdict->hint_count; i++) {
        for (; watched < watched_end && (i == verdict->hint_count || comes_before_trace(watched, &verdict->hints[i]));
             watched++)
            if (watched->name != unexplained_underuse.name || verdict->hint_count == 0)
                *APPEND(hints, count) = *watched;
        if (i < verdict->hint_count)
            *APPEND(hints, count) = verdict->hints[i];
    }

    const bool is_first = verdict->hint_count > 0 && hints[0].name == verdict->hints[0].name;
    const bool has_nothing_to_say =
        report->status == STATUS_UNKNOWN || (report->status == STATUS_OK && !report->advice[0]);

    if (is_first || (has_work && has_nothing_to_say)) {
        report->status = verdict->status;
        TEXT_COPY(report->headline, verdict->headline);
        TEXT_COPY(report->advice, verdict->advice);
    }
    report->hints = hints;
    report->hint_count = count;
    return hints;
}
