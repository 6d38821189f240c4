/* One node's series to its report. An exporter's readings are diagnosed here; an agent has judged its own. */
#include "cli/fleet_prometheus.h"

#include "diagnose/diagnoser.h"
#include "diagnose/revision.h"
#include "diagnose/rules.h"
#include "model/alloc.h"
#include "model/text.h"
#include "sources/prometheus/frames.h"

#include <math.h>
#include <stdlib.h>

/* The report is of the last moment: what came and went before it is no finding. */
static const struct report *diagnose(struct diagnoser *diagnoser, const struct frames *frames)
{
    for (size_t i = 0; i < frames->count; i++) {
        if (i + 1 == frames->count)
            diagnoser_forget_past(diagnoser);
        diagnoser_add(diagnoser, frames->snapshots[i]);
    }
    return diagnoser_conclude(diagnoser);
}

/* What an agent's series say that it found. */
struct findings {
    enum status status;
    struct hint *hints;
    size_t count;
};

static void take_hint(struct findings *found, const struct prometheus_sample *sample, struct snapshot *snapshot)
{
    const int rule = rule_find(prometheus_label(sample, "rule")), gpu = spelled_count(prometheus_label(sample, "gpu"));
    const int severity = text_index(prometheus_label(sample, "severity"), severity_names, SEVERITY_COUNT);
    struct hint hint = {
        .name = rule < 0 ? snapshot_text(snapshot, prometheus_label(sample, "rule")) : rules[rule]->name,
        .category = snapshot_text(snapshot, prometheus_label(sample, "category")),
        .severity = severity < 0 ? SEVERITY_WARNING : (enum severity)severity,
        .hardware = text_equal(prometheus_label(sample, "hardware"), "true"),
        .confidence = rule < 0 ? NAN : rules[rule]->confidence,
        .since = NAN,
        .raised = NAN,
        .last_seen = snapshot->ts,
    };
    size_t at = 0;

    TEXT_COPY(hint.job_id, prometheus_label(sample, "job_id"));
    while (at < found->count &&
           !(text_equal(found->hints[at].name, hint.name) && found->hints[at].severity == hint.severity &&
             text_equal(found->hints[at].job_id, hint.job_id)))
        at++;
    if (at == found->count)
        *APPEND(found->hints, found->count) = hint;
    if (snapshot_gpu(snapshot, gpu))
        gpu_set_add(&found->hints[at].gpus, gpu);
}

static int cause_first(const void *left, const void *right)
{
    const struct hint *a = left, *b = right;

    return a->severity != b->severity ? (int)b->severity - (int)a->severity : rule_find(a->name) - rule_find(b->name);
}

static struct findings read_findings(const struct plot *plot, struct snapshot *snapshot)
{
    struct findings found = { .status = STATUS_UNKNOWN };
    struct prometheus_sample sample;

    for (size_t i = 0; i < plot->tag_count; i++) {
        tag_unpack(&plot->tags[i], &sample);

        const int status = text_index(prometheus_label(&sample, "status"), status_names, STATUS_COUNT);

        if (text_equal(sample.name, "gpuwhy_verdict") && status >= 0)
            found.status = (enum status)status;
        else if (text_equal(sample.name, "gpuwhy_hint"))
            take_hint(&found, &sample, snapshot);
    }
    if (found.count > 0)
        qsort(found.hints, found.count, sizeof *found.hints, cause_first);
    return found;
}

/* Series carry no sentences. Where the readings lead to the same hint, it lends its words; else the manual does. */
static void find_words(struct hint *hint, const struct report *ours)
{
    const int rule = rule_find(hint->name);
    const struct job *job = snapshot_job(ours->snapshot, hint->job_id);
    const size_t gpus = gpu_set_count(&hint->gpus);
    char indexes[64];

    /* How a GPU was lost is not among the series. */
    for (size_t i = 0; i < ours->hint_count && hint->name != gpu_lost.name; i++) {
        struct hint same = ours->hints[i];

        if (same.name == hint->name && same.severity == hint->severity && gpu_set_count(&same.gpus) == gpus &&
            gpu_set_meets(&same.gpus, &hint->gpus)) {
            same.since = same.raised = NAN;
            same.hardware = hint->hardware;
            *hint = same;
            return;
        }
    }
    gpu_set_format(&hint->gpus, indexes, sizeof indexes);
    TEXT_COPY(hint->why, hint->name);
    TEXT_COPY(hint->summary, hint->name);
    if (gpus > 0)
        TEXT_APPEND(hint->summary, " on GPU%s %s", gpus > 1 ? "s" : "", indexes);
    if (job)
        TEXT_APPEND(hint->summary, " (%s)", job->name);
    if (rule >= 0)
        TEXT_APPEND(hint->summary, ". %s", rules[rule]->fires_on);
    TEXT_FORMAT(hint->advice, "%s%sThe node's agent has the evidence: see `gpuwhy --agent`.",
                rule < 0 ? "" : rules[rule]->remedy, rule < 0 ? "" : " ");
}

static void take_agents_word(struct fleet_node *node, const struct plot *plot, const struct frames *frames,
                             const struct settings *settings)
{
    struct snapshot *snapshot = frames->snapshots[frames->count - 1];
    const struct findings found = read_findings(plot, snapshot);
    struct gpu_verdict *verdicts = alloc_zeroed(snapshot->gpu_count, sizeof *verdicts);
    struct report report = { .snapshot = snapshot,
                             .verdicts = verdicts,
                             .hints = found.hints,
                             .hint_count = found.count,
                             .markers = &snapshot->markers,
                             .watched_s = NAN };

    if (found.count > 0) {
        struct diagnoser *diagnoser = diagnoser_new(settings);
        const struct report *ours = diagnose(diagnoser, frames);

        for (size_t i = 0; i < found.count; i++)
            find_words(&found.hints[i], ours);
        diagnoser_free(diagnoser);
    }
    report_rejudge(&report, verdicts, settings);
    if (report.status == STATUS_OK && found.status != STATUS_OK)
        TEXT_FORMAT(report.headline, "Its agent's verdict is %s", status_names[found.status]);
    report.status = report.status == STATUS_OK ? found.status : report.status;
    report_revise(&report, found.hints, verdicts, settings);
    fleet_node_take_report(node, &report);
    free(verdicts);
    free(found.hints);
}

static void take_frames(struct fleet_node *node, const struct plot *plot, const struct frames *frames,
                        const struct settings *settings)
{
    fleet_node_fall_silent(node, ""); /* forgets an earlier round */
    for (size_t i = frames->count > MOST_LOOKS ? frames->count - MOST_LOOKS : 0; i + 1 < frames->count; i++)
        fleet_node_look(node, frames->snapshots[i]);
    if (plot->kind == PLOT_AGENT) {
        take_agents_word(node, plot, frames, settings);
    } else {
        struct diagnoser *diagnoser = diagnoser_new(settings);

        fleet_node_take_report(node, diagnose(diagnoser, frames));
        diagnoser_free(diagnoser);
    }
}

void fleet_node_from_plot(struct fleet_node *node, const struct harvest *harvest, const struct plot *plot,
                          const struct prometheus_survey *survey)
{
    const struct tag *target = harvest_target(harvest, plot);
    struct frames frames = { 0 };
    char silence[sizeof node->silence] = "Prometheus scrapes it, but gets no GPU readings";

    if (plot->kind != PLOT_TARGET)
        (plot->kind == PLOT_AGENT ? frames_of_agent : frames_of_exporter)(&frames, harvest, plot);
    if (target && target->value == 0)
        TEXT_FORMAT(silence, "Prometheus cannot scrape it: the target %s is down", plot->instance);
    else if (frames.count > 0)
        TEXT_COPY(silence, "Its series have stopped: Prometheus has no current readings from it");

    if (frames.current && !(target && target->value == 0))
        take_frames(node, plot, &frames, survey->settings);
    else
        fleet_node_fall_silent(node, silence);
    if (survey->instance && !node->timeline) {
        node->timeline = timeline_new();
        for (size_t i = 0; i < frames.count; i++)
            timeline_add(node->timeline, frames.snapshots[i]);
    }
    frames_free(&frames);
}
