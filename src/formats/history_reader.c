/* A history lists each series whole, and a timeline takes a frame at a time. So each series gets a reader of its own.
 */
#include "formats/json_history.h"
#include "formats/pull_values.h"
#include "formats/recording.h"
#include "model/alloc.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_FRAMES = FINE_FRAMES + COARSE_FRAMES, MOST_SERIES = 64 * 1024, MOST_EPISODES = 512 };

struct cursor {
    struct json_reader reader;
    double *value; /* in the frame */
    bool has_ended;
};

struct history {
    struct json_reader reader;
    struct held_report *held;
    struct snapshot *frame; /* the report's GPUs and jobs, with one frame's readings */
    struct cursor *cursors;
    size_t cursor_count;
};

static struct snapshot *blank_frame(const struct snapshot *like)
{
    struct snapshot *frame = snapshot_new();

    frame->ts = frame->clock = NAN;
    for (size_t i = 0; i < like->gpu_count; i++) {
        struct gpu *gpu = snapshot_add_gpu(frame);

        *gpu = like->gpus[i];
        metric_set_unknown(gpu->value, GPU_METRIC_COUNT);
    }
    for (size_t i = 0; i < like->job_count; i++)
        snapshot_add_job(frame, like->jobs[i].id);
    return frame;
}

static void follow(struct history *h, double *value)
{
    struct cursor cursor = { .reader = h->reader, .value = value };

    if (value && h->cursor_count < MOST_SERIES && pull_enter(&cursor.reader, '['))
        *APPEND(h->cursors, h->cursor_count) = cursor;
    pull_skip(&h->reader);
}

/* values is NULL for a subject that the report does not have. */
static void follow_series(struct history *h, const struct metric_table *table, double *values)
{
    struct json_key key;
    char name[96];

    EACH_MEMBER (&h->reader, &key) {
        text_clean(name, sizeof name, key.bytes, key.length);

        const int column = metric_find(table, name);

        follow(h, values && column >= 0 ? &values[column] : NULL);
    }
}

static double *values_of(struct snapshot *frame, const struct metric_table *table, const struct gpu *gpu,
                         const char *job)
{
    for (size_t i = 0; table == &gpu_metrics && i < frame->gpu_count; i++)
        if (gpu_same(&frame->gpus[i], gpu))
            return frame->gpus[i].value;
    for (size_t i = 0; table == &job_metrics && i < frame->job_count; i++)
        if (text_equal(frame->jobs[i].id, job))
            return frame->jobs[i].value;
    return table == &node_metrics ? frame->node : NULL;
}

static void read_subject(struct history *h, const struct metric_table *table)
{
    struct json_reader *reader = &h->reader;
    struct gpu gpu = { .index = -1 };
    char job[JOB_ID_SIZE] = "";
    struct json_key key;

    EACH_MEMBER (reader, &key) {
        if (key_equals(key, "index"))
            pull_integer(reader, &gpu.index);
        else if (key_equals(key, "uuid"))
            PULL_CLEAN(reader, gpu.uuid);
        else if (key_equals(key, "pci"))
            PULL_CLEAN(reader, gpu.pci);
        else if (key_equals(key, "id"))
            PULL_CLEAN(reader, job);
        else if (key_equals(key, "series"))
            follow_series(h, table, values_of(h->frame, table, &gpu, job));
        else
            pull_skip(reader);
    }
}

static void read_episode(struct json_reader *reader, struct held_report *held)
{
    struct episode episode = { .name = "", .since = NAN, .until = NAN, .last_seen = NAN };
    struct json_key key;

    EACH_MEMBER (reader, &key) {
        if (key_equals(key, "name"))
            episode.name = pull_lasting(reader);
        else if (key_equals(key, "severity"))
            episode.severity = pull_choice(reader, severity_names, SEVERITY_COUNT, SEVERITY_INFO);
        else if (key_equals(key, "since"))
            episode.since = pull_time(reader);
        else if (key_equals(key, "until"))
            episode.until = pull_time(reader);
        else if (key_equals(key, "last_seen"))
            episode.last_seen = pull_time(reader);
        else if (key_equals(key, "gpus"))
            pull_gpu_set(reader, &episode.gpus);
        else if (key_equals(key, "why"))
            PULL_CLEAN(reader, episode.why);
        else if (key_equals(key, "summary"))
            PULL_CLEAN(reader, episode.summary);
        else
            pull_skip(reader);
    }
    if (!isnan(episode.since) && held->report.episode_count < MOST_EPISODES)
        *APPEND(held->episodes, held->report.episode_count) = episode;
    held->report.episodes = held->episodes;
}

static void read_member(struct history *h, struct json_key key)
{
    if (key_equals(key, "ts") || key_equals(key, "clock_s")) {
        follow(h, key_equals(key, "ts") ? &h->frame->ts : &h->frame->clock);
    } else if (key_equals(key, "gpus") || key_equals(key, "jobs")) {
        EACH_ITEM (&h->reader)
            read_subject(h, key_equals(key, "gpus") ? &gpu_metrics : &job_metrics);
    } else if (key_equals(key, "node")) {
        read_subject(h, &node_metrics);
    } else if (key_equals(key, "episodes")) {
        EACH_ITEM (&h->reader)
            read_episode(&h->reader, h->held);
    } else {
        pull_skip(&h->reader);
    }
}

static bool next_frame(struct history *h)
{
    for (struct cursor *cursor = h->cursors; cursor < h->cursors + h->cursor_count; cursor++) {
        cursor->has_ended = cursor->has_ended || !pull_item(&cursor->reader);
        *cursor->value = cursor->has_ended ? NAN : pull_reading(&cursor->reader);
    }
    return h->frame->ts > 0 && h->frame->ts < LONGEST_CLOCK_S && h->frame->clock >= 0 &&
           h->frame->clock < LONGEST_CLOCK_S;
}

static bool is_new(const struct timeline *timeline, const struct snapshot *frame)
{
    return timeline_frames(timeline, TIER_FINE) == 0 || frame->clock > timeline_time(timeline, TIER_FINE, 0).clock;
}

void history_read(struct timeline *timeline, struct held_report *held, const char *text, size_t length)
{
    struct history h = { .reader = pull_start(text, length), .held = held, .frame = blank_frame(held->snapshot) };
    struct json_key key;

    EACH_MEMBER (&h.reader, &key)
        read_member(&h, key);

    const bool is_sound = pull_finish(&h.reader);

    for (size_t i = 0; is_sound && i < MOST_FRAMES && next_frame(&h) && h.frame->clock < held->snapshot->clock; i++)
        if (is_new(timeline, h.frame))
            timeline_add(timeline, h.frame);
    if (is_new(timeline, held->snapshot))
        timeline_add(timeline, held->snapshot);
    snapshot_release(h.frame);
    free(h.cursors);
}
