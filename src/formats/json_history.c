#include "formats/json_history.h"

#include "formats/json_report.h"
#include "formats/json_writer.h"

#include <math.h>
#include <string.h>

/* The frames to write: the newest `fine` fine ones, after `coarse` coarse ones from the age `first_coarse` back. */
struct frames {
    const struct timeline *timeline;
    size_t fine, coarse, first_coarse;
};

struct place {
    enum tier tier;
    size_t age;
};

static struct frames choose_frames(const struct timeline *timeline, double since)
{
    const size_t fine = timeline_frames(timeline, TIER_FINE), coarse = timeline_frames(timeline, TIER_COARSE);
    struct frames frames = { .timeline = timeline };

    /* A client names a frame by its time as printed, to the millisecond. */
    since += 0.001;
    while (frames.fine < fine && timeline_time(timeline, TIER_FINE, frames.fine).ts > since)
        frames.fine++;
    if (frames.fine < fine || fine == 0)
        return frames;

    const double oldest_fine = timeline_time(timeline, TIER_FINE, fine - 1).clock;

    while (frames.first_coarse < coarse &&
           timeline_time(timeline, TIER_COARSE, frames.first_coarse).clock >= oldest_fine)
        frames.first_coarse++;
    for (size_t age = frames.first_coarse; age < coarse && timeline_time(timeline, TIER_COARSE, age).ts > since; age++)
        frames.coarse++;
    return frames;
}

static size_t frame_count(const struct frames *frames)
{
    return frames->coarse + frames->fine;
}

static struct place place_of(const struct frames *frames, size_t position)
{
    if (position < frames->coarse)
        return (struct place){ TIER_COARSE, frames->first_coarse + frames->coarse - 1 - position };
    return (struct place){ TIER_FINE, frame_count(frames) - 1 - position };
}

static void put_times(struct buffer *out, const char *key, const struct frames *frames, bool wall)
{
    put_open(out, key, '[');
    for (size_t i = 0; i < frame_count(frames); i++) {
        const struct place place = place_of(frames, i);
        const struct frame_time time = timeline_time(frames->timeline, place.tier, place.age);

        put_number(out, NULL, wall ? time.ts : time.clock, 3);
    }
    put_close(out, ']');
}

static bool is_listed(const char *name, const char *list)
{
    for (size_t length = 0; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(name) && memcmp(list, name, length) == 0)
            return true;
    }
    return false;
}

static double value_at(const struct frames *frames, const struct track *track, size_t column, size_t position)
{
    const struct place place = place_of(frames, position);

    return track_value(track, place.tier, (int)column, place.age);
}

static bool is_ever_known(const struct frames *frames, const struct track *track, size_t column)
{
    for (size_t i = frame_count(frames); i-- > 0;)
        if (!isnan(value_at(frames, track, column, i)))
            return true;
    return false;
}

/* Also closes the subject's object. */
static void put_series(struct buffer *out, const struct frames *frames, const struct track *track,
                       const struct metric_table *table, const char *wanted)
{
    put_open(out, "series", '{');
    for (size_t column = 0; column < table->count; column++) {
        const struct metric *metric = &table->rows[column];

        if ((wanted && !is_listed(metric->name, wanted)) || !is_ever_known(frames, track, column))
            continue;
        put_open(out, metric->name, '[');
        for (size_t i = 0; i < frame_count(frames); i++)
            put_number(out, NULL, value_at(frames, track, column, i), metric->decimals);
        put_close(out, ']');
    }
    put_close(out, '}');
    put_close(out, '}');
}

static void put_episode(struct buffer *out, const struct episode *episode)
{
    put_open(out, NULL, '{');
    put_text(out, "name", episode->name);
    put_text(out, "severity", severity_names[episode->severity]);
    put_time(out, "since", episode->since);
    put_time(out, "until", episode->until);
    put_time(out, "last_seen", episode->last_seen);
    put_gpu_set(out, "gpus", &episode->gpus);
    put_text(out, "why", episode->why);
    put_text(out, "summary", episode->summary);
    put_close(out, '}');
}

static void put_tracks(struct buffer *out, const struct snapshot *snapshot, const struct frames *frames,
                       const char *wanted)
{
    put_open(out, "gpus", '[');
    for (const struct gpu *gpu = snapshot->gpus; gpu < snapshot->gpus + snapshot->gpu_count; gpu++) {
        put_open(out, NULL, '{');
        put_number(out, "index", gpu->index, 0);
        put_text(out, "uuid", gpu->uuid);
        put_text(out, "pci", gpu->pci);
        put_series(out, frames, timeline_gpu(frames->timeline, gpu), &gpu_metrics, wanted);
    }
    put_close(out, ']');
    put_open(out, "jobs", '[');
    for (const struct job *job = snapshot->jobs; job < snapshot->jobs + snapshot->job_count; job++) {
        put_open(out, NULL, '{');
        put_text(out, "id", job->id);
        put_series(out, frames, timeline_job(frames->timeline, job->id), &job_metrics, wanted);
    }
    put_close(out, ']');
    put_open(out, "node", '{');
    put_series(out, frames, timeline_node(frames->timeline), &node_metrics, wanted);
}

void json_history(struct buffer *out, const struct report *report, const struct timeline *timeline,
                  struct history_query query)
{
    const struct frames frames = choose_frames(timeline, query.since);

    put_open(out, NULL, '{');
    put_number(out, "schema", REPORT_SCHEMA, 0);
    put_text(out, "host", report->snapshot->host);
    put_times(out, "ts", &frames, true);
    put_times(out, "clock_s", &frames, false);
    put_tracks(out, report->snapshot, &frames, query.metrics);
    put_open(out, "episodes", '[');
    for (size_t i = 0; i < report->episode_count; i++)
        put_episode(out, &report->episodes[i]);
    put_close(out, ']');
    put_close(out, '}');
    buffer_text(out, "\n");
}
