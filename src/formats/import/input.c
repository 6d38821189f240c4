#include "formats/input.h"

#include "formats/import/combine.h"
#include "formats/import/stream.h"
#include "os/clock.h"

#include <stdlib.h>

/* Beyond so many files, a long one is open only while it has the floor. */
enum { MOST_OPEN_FILES = 8, MOST_SOURCES = 32 };

/* Times are kept to the millisecond. */
static const double TICK_S = 0.001;

const char input_formats[] = "  recordings and JSON reports of gpuwhy, gputui and gpur\n"
                             "  nvidia-smi: its table, -q, dmon, --query-gpu CSV with a header, and its errors\n"
                             "  a scrape of dcgm-exporter\n"
                             "  kernel logs from dmesg, journalctl and syslog\n"
                             "  nvidia-bug-report.log.gz\n"
                             "  any of these compressed with gzip or zstd\n";

struct input {
    struct stream *streams;
    size_t stream_count;
    struct events events;
    double origin_ts; /* where files without dates are placed */
    bool dated, has_readings;

    /* The latest snapshot */
    size_t yielded;
    double ts, clock, step;
    double session, own_clock; /* as recorded */

    struct note_list notes;
    size_t lasting_notes; /* on files that are closed */
    char error[480];
    bool error_is_format;
};

static double time_of(const struct input *input, const struct snapshot *snapshot)
{
    return isnan(snapshot->ts) ? input->origin_ts + snapshot->clock : snapshot->ts;
}

static double next_time_of(const struct input *input, const struct stream *stream)
{
    return stream->head ? time_of(input, stream->head) : stream->starts_at;
}

static void close_stream(struct input *input, struct stream *stream)
{
    input->notes.count = input->lasting_notes;
    if (stream_refusal(stream))
        notes_add(&input->notes, true, stream->name, "passed over, as %s", stream_refusal(stream));
    else
        notes_on_document(&input->notes, stream->name, stream->document, &stream->document->coverage);
    input->lasting_notes = input->notes.count;
    stream_set_aside(stream);
}

static void fail(struct input *input, const struct stream *stream)
{
    if (input->error[0])
        return;
    TEXT_FORMAT(input->error, "%s: %s", stream->name, stream_refusal(stream));
    input->error_is_format = stream->document && stream->document->is_unknown;
}

/* Returns whether the stream can be read. */
static bool open_stream(struct input *input, struct stream *stream, bool is_last_hope)
{
    stream_open(stream, &input->events);
    if (!stream_refusal(stream))
        return true;
    if (!stream->in_directory || is_last_hope)
        fail(input, stream);
    close_stream(input, stream);
    return false;
}

static void survey(struct input *input)
{
    double first_reading = NAN, first_log = NAN, written = NAN;
    bool any = false;

    for (size_t i = 0; i < input->stream_count && !input->error[0]; i++) {
        struct stream *stream = &input->streams[i];

        if (!open_stream(input, stream, !any && i + 1 == input->stream_count))
            continue;
        any = true;
        input->has_readings |= stream->head != NULL;
        first_reading = fmin(first_reading, stream->head ? stream->head->ts : NAN);
        first_log = fmin(first_log, stream->document->log.first_ts);
        written = fmax(written, stream->written);
        if (input->stream_count > MOST_OPEN_FILES && stream->head && !isnan(stream->head->ts + stream->written) &&
            stream->document->lines && !stream->document->log.recognized && !text_equal(stream->path, "-"))
            stream_set_aside(stream);
    }

    const double logged = fmax(events_last_time(&input->events), first_log);

    input->dated = !isnan(first_reading) || (!input->has_readings && !isnan(logged));
    input->origin_ts = !isnan(first_reading) ? first_reading : !isnan(logged) ? logged : written;
    if (isnan(input->origin_ts))
        input->origin_ts = floor(os_wall_time());
}

struct input *input_open(const char *const *paths, size_t count)
{
    struct input *input = alloc_zeroed(1, sizeof *input);

    input->step = 1;
    for (size_t i = 0; i < count; i++)
        streams_add(&input->streams, &input->stream_count, paths[i]);
    survey(input);
    return input;
}

void input_close(struct input *input)
{
    for (size_t i = 0; i < input->stream_count; i++)
        stream_free(&input->streams[i]);
    events_free(&input->events);
    free(input->streams);
    free(input->notes.items);
    free(input);
}

/* The stream whose next instant is the earliest, or NULL. Of two at one moment, a recording of ours knows more. */
static struct stream *earliest(struct input *input)
{
    struct stream *best = NULL;
    double best_ts = INFINITY;

    for (struct stream *stream = input->streams; stream < input->streams + input->stream_count; stream++) {
        const double ts = next_time_of(input, stream);

        if (ts < best_ts || (ts == best_ts && stream->document && stream->document->is_recording)) {
            best = stream;
            best_ts = ts;
        }
    }
    return best;
}

/* Moves every file past this moment, and closes the recordings that have ended. */
static void advance(struct input *input, const struct stream *speaker, double ts)
{
    for (struct stream *stream = input->streams; stream < input->streams + input->stream_count; stream++) {
        if (stream->head && (stream == speaker || time_of(input, stream->head) < ts + TICK_S / 2))
            stream_advance(stream);
        else if (stream->document && stream->document->is_recording && !stream->head)
            close_stream(input, stream);
        if (stream->document && stream_refusal(stream))
            fail(input, stream);
    }
}

static void borrow(const struct input *input, struct snapshot *snapshot, const struct stream *speaker,
                   const struct stream *other)
{
    const double since = other->current ? snapshot->ts - time_of(input, other->current) : INFINITY;
    const double until = other->head ? time_of(input, other->head) - snapshot->ts : INFINITY;
    const struct snapshot *nearest = since <= until ? other->current : other->head;

    if (!nearest || other == speaker || other->document->is_recording)
        return;

    const struct format *format = speaker->document->sheet.latest_format;
    /* A series that has ended or has yet to begin has no say in the next one of its kind. */
    const bool in_turn = other->document->sheet.latest_format == format && (!other->head || !other->current) &&
                         fmin(since, until) > format->interval_s / 2;

    combine(snapshot, nearest, in_turn ? INFINITY : fmin(since, until));
}

static void name_source(struct snapshot *snapshot, const char *name, const char *title, const struct stream *stream)
{
    if (snapshot->source_count < MOST_SOURCES)
        text_format(snapshot_add_source(snapshot, name)->detail, sizeof snapshot->sources->detail, "%s in %s", title,
                    stream->name);
}

static void name_sources(const struct input *input, struct snapshot *snapshot, bool logs_only)
{
    for (const struct stream *stream = input->streams; stream < input->streams + input->stream_count; stream++) {
        const struct format *format = stream->document ? stream->document->sheet.latest_format : NULL;

        if (format && format != &smi_error_format && !logs_only)
            name_source(snapshot, format->source, format->title, stream);
        if (stream->document && stream->document->log.recognized)
            name_source(snapshot, SOURCE_NAME_KERNEL_LOG, "a kernel log", stream);
    }
}

static struct snapshot *next_reading(struct input *input)
{
    struct stream *speaker = earliest(input);

    while (speaker && !speaker->document) {
        open_stream(input, speaker, false);
        speaker = earliest(input);
    }
    if (!speaker)
        return NULL;

    const double ts = time_of(input, speaker->head);
    const bool is_recording = speaker->document->is_recording;

    advance(input, speaker, ts);

    struct snapshot *snapshot = is_recording ? snapshot_retain(speaker->current) : combine_copy(speaker->current);

    snapshot->ts = ts;
    for (size_t i = 0; i < input->stream_count && !is_recording; i++)
        borrow(input, snapshot, speaker, &input->streams[i]);
    name_sources(input, snapshot, is_recording);
    /* Events after the last reading join it, so that they are told of cards that are known. */
    events_deliver(&input->events, input->events.count > 0 && !earliest(input) ? INFINITY : ts, &snapshot->markers);
    if (!is_recording || snapshot->session != input->session)
        input->own_clock = NAN;
    input->session = snapshot->session;
    if (!is_recording)
        snapshot->clock = NAN;
    return snapshot;
}

/* Logs alone give a snapshot at each event, so that each was recent once. A clean log gives one. */
static struct snapshot *next_logged(struct input *input)
{
    const double next = events_next_time(&input->events);

    if (next == INFINITY && input->yielded > 0)
        return NULL;

    struct snapshot *snapshot = snapshot_new();

    events_deliver(&input->events, -INFINITY, &snapshot->markers);
    snapshot->ts = isfinite(events_next_time(&input->events)) ? events_next_time(&input->events) : input->origin_ts;
    snapshot->clock = NAN;
    events_deliver(&input->events, snapshot->ts, &snapshot->markers);
    name_sources(input, snapshot, true);
    return snapshot;
}

/* A recording's own clock is followed while it runs on. Else wall time is, and where that goes back, the latest pace.
 */
static void set_clock(struct input *input, struct snapshot *snapshot)
{
    const double own = snapshot->clock, own_step = own - input->own_clock, wall_step = snapshot->ts - input->ts;

    if (input->yielded == 0) {
        input->clock = isnan(own) ? 0 : own;
    } else {
        input->step = own_step >= 0 ? own_step : wall_step >= 0 ? fmax(wall_step, TICK_S) : fmin(input->step, 1);
        input->clock = round((input->clock + input->step) * 1000) / 1000;
    }
    input->own_clock = own;
    input->ts = snapshot->ts;
    snapshot->clock = input->clock;
}

struct snapshot *input_read(struct input *input)
{
    struct snapshot *snapshot = input->error[0] ? NULL : input->has_readings ? next_reading(input) : next_logged(input);

    if (!snapshot)
        return NULL;
    set_clock(input, snapshot);
    snapshot->origin = ORIGIN_FILE;
    snapshot_round(snapshot);
    input->yielded++;
    return snapshot;
}

const char *input_error(const struct input *input)
{
    return input->error[0] ? input->error : NULL;
}

bool input_error_is_format(const struct input *input)
{
    return input->error_is_format;
}

double input_progress(const struct input *input)
{
    double read = 0, total = 0;

    for (const struct stream *stream = input->streams; stream < input->streams + input->stream_count; stream++) {
        if (stream->document && isnan(stream->written))
            return NAN;
        total += (double)stream->size;
        read += (double)(stream->document           ? stream->document->status.consumed
                         : isnan(stream->starts_at) ? stream->size
                                                    : 0);
    }
    return fmin(1, read / total);
}

bool input_is_dated(const struct input *input)
{
    return input->dated;
}

const struct input_note *input_notes(struct input *input, size_t *count)
{
    struct coverage all = { 0 };

    for (size_t i = 0; i < input->stream_count; i++)
        if (input->streams[i].document)
            coverage_add(&all, &input->streams[i].document->coverage);
    input->notes.count = input->lasting_notes;
    for (size_t i = 0; i < input->stream_count; i++)
        if (input->streams[i].document)
            notes_on_document(&input->notes, input->streams[i].name, input->streams[i].document, &all);
    *count = input->notes.count;
    return input->notes.items;
}
