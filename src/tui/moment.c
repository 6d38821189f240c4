#include "tui/moment.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void *duplicate(const void *items, size_t count, size_t size)
{
    void *copy = alloc_zeroed(count, size);

    return count ? memcpy(copy, items, count * size) : copy;
}

static struct moment *with_events_of(const struct report *report)
{
    struct moment *moment = alloc_zeroed(1, sizeof *moment);

    moment->episodes = duplicate(report->episodes, report->episode_count, sizeof *report->episodes);
    if (report->markers)
        marker_list_extend(&moment->markers, report->markers);
    moment->report.episode_count = report->episode_count;
    return moment;
}

static struct moment *linked(struct moment *moment)
{
    moment->report.snapshot = moment->snapshot;
    moment->report.verdicts = moment->verdicts;
    moment->report.hints = moment->hints;
    moment->report.episodes = moment->episodes;
    moment->report.markers = &moment->markers;
    moment->report.pending = moment->pending;
    return moment;
}

struct moment *moment_freeze(const struct report *report)
{
    struct moment *moment = with_events_of(report);

    moment->report = *report;
    /* Only its count of references changes. */
    moment->snapshot = snapshot_retain((struct snapshot *)report->snapshot);
    moment->hints = duplicate(report->hints, report->hint_count, sizeof *report->hints);
    moment->pending = duplicate(report->pending, report->pending_count, sizeof *report->pending);
    moment->verdicts = duplicate(report->verdicts, report->snapshot->gpu_count, sizeof *report->verdicts);
    for (size_t i = 0; i < report->snapshot->gpu_count; i++) {
        moment->verdicts[i].hint = NULL;
        for (size_t at = 0; at < report->hint_count; at++)
            if (report->verdicts[i].hint == &report->hints[at])
                moment->verdicts[i].hint = &moment->hints[at];
    }
    return linked(moment);
}

static void recall(double *values, size_t count, const struct track *track, const struct frame *frame)
{
    for (size_t i = 0; i < count; i++)
        values[i] = track_value(track, frame->tier, (int)i, frame->age);
}

static struct snapshot *rebuild_snapshot(const struct snapshot *present, const struct timeline *timeline,
                                         const struct frame *frame)
{
    struct snapshot *past = snapshot_new();

    past->ts = frame->ts;
    past->clock = frame->clock;
    past->origin = present->origin;
    TEXT_COPY(past->host, present->host);
    recall(past->node, NODE_METRIC_COUNT, timeline_node(timeline), frame);
    for (size_t i = 0; i < present->gpu_count; i++) {
        struct gpu *gpu = snapshot_add_gpu(past);

        *gpu = present->gpus[i];
        gpu->state = GPU_OK;
        gpu->fault = FAULT_NONE;
        gpu->detail[0] = '\0';
        recall(gpu->value, GPU_METRIC_COUNT, timeline_gpu(timeline, gpu), frame);
    }
    return past;
}

/* The jobs of the present that already ran at that frame. */
static void add_lasting_jobs(struct snapshot *past, const struct snapshot *present, const struct timeline *timeline,
                             const struct frame *frame)
{
    for (size_t i = 0; i < present->job_count; i++)
        if (frame->age < track_frames(timeline_job(timeline, present->jobs[i].id), frame->tier))
            copy_job_identity(past, &present->jobs[i]);
}

static enum status status_for(enum severity severity)
{
    return severity == SEVERITY_CRITICAL ? STATUS_CRITICAL : severity == SEVERITY_WARNING ? STATUS_WARNING : STATUS_OK;
}

static void rebuild_hints(struct moment *moment, double ts)
{
    for (int severity = SEVERITY_CRITICAL; severity >= SEVERITY_INFO; severity--) {
        for (size_t i = 0; i < moment->report.episode_count; i++) {
            const struct episode *episode = &moment->episodes[i];

            if ((int)episode->severity != severity || episode->since > ts || episode->until <= ts)
                continue;

            struct hint *hint = APPEND(moment->hints, moment->report.hint_count);

            *hint = (struct hint){ .name = episode->name,
                                   .category = "",
                                   .severity = episode->severity,
                                   .confidence = NAN,
                                   .since = episode->since,
                                   .last_seen = ts,
                                   .gpus = episode->gpus };
            TEXT_COPY(hint->why, episode->why);
            TEXT_COPY(hint->summary, episode->summary);
        }
    }
}

static struct gpu_verdict rebuild_verdict(const struct moment *moment, const struct gpu *gpu)
{
    for (size_t i = 0; i < moment->report.hint_count; i++) {
        const struct hint *hint = &moment->hints[i];

        if (gpu_set_has(&hint->gpus, gpu->index)) {
            struct gpu_verdict verdict = { .status = status_for(hint->severity), .hint = hint };

            TEXT_COPY(verdict.why, hint->why);
            return verdict;
        }
    }
    if (isnan(gpu_load(gpu)))
        return (struct gpu_verdict){ .status = STATUS_UNKNOWN, .why = "no reading then" };
    return (struct gpu_verdict){ .status = STATUS_OK, .why = "no hint then" };
}

struct moment *moment_rebuild(const struct report *present, const struct timeline *timeline,
                              const struct proc_history *procs, const struct frame *frame)
{
    struct moment *moment = with_events_of(present);
    struct report *report = &moment->report;

    moment->snapshot = rebuild_snapshot(present->snapshot, timeline, frame);
    moment->lacks_procs = !proc_history_recall(procs, moment->snapshot);
    if (moment->lacks_procs)
        add_lasting_jobs(moment->snapshot, present->snapshot, timeline, frame);
    for (size_t i = 0; i < moment->snapshot->job_count; i++) {
        struct job *job = &moment->snapshot->jobs[i];

        recall(job->value, JOB_METRIC_COUNT, timeline_job(timeline, job->id), frame);
    }
    rebuild_hints(moment, frame->ts);
    moment->verdicts = alloc_zeroed(moment->snapshot->gpu_count, sizeof *moment->verdicts);
    report->status = STATUS_UNKNOWN;
    for (size_t i = 0; i < moment->snapshot->gpu_count; i++) {
        moment->verdicts[i] = rebuild_verdict(moment, &moment->snapshot->gpus[i]);
        report->status = moment->verdicts[i].status == STATUS_OK ? STATUS_OK : report->status;
    }
    if (report->hint_count)
        report->status = status_for(moment->hints[0].severity);
    TEXT_COPY(report->headline, report->hint_count ? moment->hints[0].summary : "No hint was raised at that time");
    return linked(moment);
}

void moment_free(struct moment *moment)
{
    if (!moment)
        return;
    snapshot_release(moment->snapshot);
    marker_list_free(&moment->markers);
    free(moment->verdicts);
    free(moment->hints);
    free(moment->episodes);
    free(moment->pending);
    free(moment);
}
