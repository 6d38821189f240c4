#include "formats/recorder.h"

#include "formats/recording.h"
#include "model/alloc.h"
#include "os/clock.h"
#include "os/thread.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    DISK_PATIENCE_S = 3, /* a write that takes longer counts as hung */
    MOST_WAITING_BYTES = 4 * 1024 * 1024,
};

struct queue {
    struct recording_line *lines;
    size_t count, bytes;
};

struct recorder {
    /* The caller's. */
    double session;
    struct buffer text;
    struct marker_list missed;
    size_t added, dropped;

    struct recording_writer *writer; /* the thread's */

    /* Shared. */
    struct os_mutex *mutex;
    struct os_condition *changed;
    struct queue waiting;
    struct write_tally tally;
    double busy_since; /* INFINITY while the thread rests */
    bool stopping, stopped;
};

static void write_queue(struct recording_writer *writer, struct queue *queue)
{
    for (size_t i = 0; i < queue->count; i++) {
        struct recording_line *line = &queue->lines[i];

        recording_writer_add(writer, line);
        buffer_free(&line->text);
        marker_list_free(&line->markers);
        marker_list_free(&line->missed);
    }
    free(queue->lines);
}

/* Waits for lines, a flush or the end, and returns whether it is the end. */
static bool take_work(struct recorder *recorder, struct queue *queue, double flush_at)
{
    os_lock(recorder->mutex);
    recorder->tally = recording_writer_tally(recorder->writer);
    recorder->busy_since = INFINITY;
    os_condition_broadcast(recorder->changed);
    while (recorder->waiting.count == 0 && !recorder->stopping && os_monotonic() < flush_at)
        os_condition_wait(recorder->changed, recorder->mutex, flush_at);

    const bool is_last = recorder->stopping;

    *queue = recorder->waiting;
    recorder->waiting = (struct queue){ 0 };
    recorder->busy_since = os_monotonic();
    os_unlock(recorder->mutex);
    return is_last;
}

static void run(void *argument)
{
    struct recorder *recorder = argument;
    double flush_at = INFINITY;

    for (bool is_last = false; !is_last;) {
        struct queue queue;

        is_last = take_work(recorder, &queue, flush_at);
        flush_at = fmin(flush_at, os_monotonic() + RECORDER_FLUSH_S);
        write_queue(recorder->writer, &queue);
        if (is_last || os_monotonic() >= flush_at) {
            recording_writer_flush(recorder->writer);
            flush_at = INFINITY;
        }
    }

    const struct write_tally tally = recording_writer_tally(recorder->writer);

    recording_writer_close(recorder->writer);
    os_lock(recorder->mutex);
    recorder->tally = tally;
    recorder->busy_since = INFINITY;
    recorder->stopped = true;
    os_condition_broadcast(recorder->changed);
    os_unlock(recorder->mutex);
}

static void free_recorder(struct recorder *recorder)
{
    buffer_free(&recorder->text);
    marker_list_free(&recorder->missed);
    os_condition_free(recorder->changed);
    os_mutex_free(recorder->mutex);
    free(recorder);
}

struct recorder *recorder_open(const char *path, struct rotation rotation, char *error, size_t size)
{
    struct recording_writer *writer = recording_writer_open(path, rotation, error, size);

    if (!writer)
        return NULL;

    struct recorder *recorder = alloc_zeroed(1, sizeof *recorder);

    *recorder = (struct recorder){
        .session = os_wall_time(),
        .writer = writer,
        .mutex = os_mutex_new(),
        .changed = os_condition_new(),
        .busy_since = INFINITY,
    };
    if (os_thread_start(run, recorder))
        return recorder;
    text_copy(error, size, "cannot start a thread to record with");
    recording_writer_close(writer);
    free_recorder(recorder);
    return NULL;
}

struct write_tally recorder_close(struct recorder *recorder)
{
    const double deadline = os_monotonic() + DISK_PATIENCE_S;

    os_lock(recorder->mutex);
    recorder->stopping = true;
    os_condition_broadcast(recorder->changed);
    while (!recorder->stopped && os_monotonic() < deadline)
        os_condition_wait(recorder->changed, recorder->mutex, deadline);

    const bool stopped = recorder->stopped;
    struct write_tally tally = recorder->tally;

    os_unlock(recorder->mutex);
    tally.lost = recorder->added - tally.written;
    if (stopped)
        free_recorder(recorder);
    else
        tally.error = ETIMEDOUT;
    return tally;
}

void recorder_add(struct recorder *recorder, const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    struct buffer *text = &recorder->text;

    text->length = 0;
    recording_encode(text, report, recorder->session);
    recorder->added++;

    os_lock(recorder->mutex);
    if (recorder->waiting.bytes < MOST_WAITING_BYTES) {
        struct recording_line *line = APPEND(recorder->waiting.lines, recorder->waiting.count);

        *line = (struct recording_line){ .ts = snapshot->ts, .clock = snapshot->clock, .missed = recorder->missed };
        buffer_add(&line->text, text->bytes, text->length);
        marker_list_extend(&line->markers, &snapshot->markers);
        recorder->missed = (struct marker_list){ 0 };
        recorder->waiting.bytes += text->length;
        os_condition_broadcast(recorder->changed);
    } else {
        marker_list_extend(&recorder->missed, &snapshot->markers);
        recorder->dropped++;
    }
    os_unlock(recorder->mutex);
}

void recorder_catch_up(struct recorder *recorder)
{
    os_lock(recorder->mutex);
    while (recorder->waiting.bytes > MOST_WAITING_BYTES / 16 && os_monotonic() < recorder->busy_since + DISK_PATIENCE_S)
        os_condition_wait(recorder->changed, recorder->mutex, os_monotonic() + 1);
    os_unlock(recorder->mutex);
}

struct write_tally recorder_tally(struct recorder *recorder)
{
    os_lock(recorder->mutex);

    struct write_tally tally = recorder->tally;

    if (os_monotonic() >= recorder->busy_since + DISK_PATIENCE_S)
        tally.error = ETIMEDOUT;
    os_unlock(recorder->mutex);
    tally.lost += recorder->dropped;
    return tally;
}

const char *recorder_error_words(int error)
{
    switch (error) {
    case ENOSPC:
        return "the disk is full";
    case EDQUOT:
        return "the disk quota is full";
    case EFBIG:
        return "the file is too large for its size limit";
    case ESTALE:
        return "the file was changed by something else";
    case ETIMEDOUT:
        return "writing does not finish";
    default:
        return strerror(error);
    }
}
