#include "formats/importer.h"

#include "formats/import/combine.h"
#include "formats/import/stream.h"
#include "os/clock.h"

#include <stdlib.h>

/* Beyond so many files, a long one is open only while it has the floor. */
enum { MOST_OPEN_FILES = 8, MOST_SOURCES = 32 };

/* Times are kept to the millisecond. */
static const double TICK_S = 0.001;

const char importer_formats[] = "  recordings and JSON reports of gpuwhy, gputui and gpur\n"
                                "  nvidia-smi: its table, -q, dmon, --query-gpu CSV with a header, and its errors\n"
                                "  a scrape of dcgm-exporter\n"
                                "  kernel logs from dmesg, journalctl and syslog\n"
                                "  nvidia-bug-report.log.gz\n"
                                "  traces of gpuwhy and of PyTorch's profiler\n"
                                "  any of these compressed with gzip or zstd\n";

struct importer {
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

    size_t traces_passed; /* streams that importer_next_trace is done with */
    bool only_traces;
};

static double time_of(const struct importer *importer, const struct snapshot *snapshot)
{
    return isnan(snapshot->ts) ? importer->origin_ts + snapshot->clock : snapshot->ts;
}

static double next_time_of(const struct importer *importer, const struct stream *stream)
{
    return stream->head ? time_of(importer, stream->head) : stream->starts_at;
}

static void close_stream(struct importer *importer, struct stream *stream)
{
    importer->notes.count = importer->lasting_notes;
    if (stream_refusal(stream))
        notes_add(&importer->notes, true, stream->name, "passed over, as %s", stream_refusal(stream));
    else
        notes_on_document(&importer->notes, stream->name, stream->document, &stream->document->coverage);
    importer->lasting_notes = importer->notes.count;
    stream_set_aside(stream);
}

static void fail(struct importer *importer, const struct stream *stream)
{
    if (importer->error[0])
        return;
    TEXT_FORMAT(importer->error, "%s: %s", stream->name, stream_refusal(stream));
    importer->error_is_format = stream->document && stream->document->is_unknown;
}

/* Returns whether the stream can be read. */
static bool open_stream(struct importer *importer, struct stream *stream, bool is_last_hope)
{
    stream_open(stream, &importer->events);
    if (!stream_refusal(stream))
        return true;
    if (!stream->in_directory || is_last_hope)
        fail(importer, stream);
    close_stream(importer, stream);
    return false;
}

/* Many ranks may have a file each, so only those stay open that cannot be opened again. */
static void keep_trace(struct stream *stream)
{
    stream->is_trace = true;
    if (!isnan(stream->written) && !text_equal(stream->path, "-"))
        stream_set_aside(stream);
}

static void refuse_traces(struct importer *importer, const struct stream *trace, bool among_others)
{
    if (!trace || importer->error[0])
        return;
    TEXT_FORMAT(importer->error, "%s: it is a trace, which %s", trace->name,
                among_others ? "cannot be read together with other kinds of files"
                             : "only a plain `gpuwhy explain FILE` reads");
    importer->only_traces = !among_others;
}

static void survey(struct importer *importer)
{
    double first_reading = NAN, first_log = NAN, written = NAN;
    const struct stream *trace = NULL;
    bool any = false;

    for (size_t i = 0; i < importer->stream_count && !importer->error[0]; i++) {
        struct stream *stream = &importer->streams[i];

        if (!open_stream(importer, stream, !any && !trace && i + 1 == importer->stream_count))
            continue;
        if (stream->document->is_trace) {
            keep_trace(stream);
            trace = trace && !trace->in_directory ? trace : stream;
            continue;
        }
        any = true;
        importer->has_readings |= stream->head != NULL;
        first_reading = fmin(first_reading, stream->head ? stream->head->ts : NAN);
        first_log = fmin(first_log, stream->document->log.first_ts);
        written = fmax(written, stream->written);
        if (importer->stream_count > MOST_OPEN_FILES && stream->head && !isnan(stream->head->ts + stream->written) &&
            stream->document->lines && !stream->document->log.recognized && !text_equal(stream->path, "-"))
            stream_set_aside(stream);
    }
    /* A folder of recordings may hold a trace as well. */
    if (!any || (trace && !trace->in_directory))
        refuse_traces(importer, trace, any);
    else if (trace)
        notes_add(&importer->notes, true, trace->name, "passed over, as it is a trace: explain it by itself");
    importer->lasting_notes = importer->notes.count;

    const double logged = fmax(events_last_time(&importer->events), first_log);

    importer->dated = !isnan(first_reading) || (!importer->has_readings && !isnan(logged));
    importer->origin_ts = !isnan(first_reading) ? first_reading : !isnan(logged) ? logged : written;
    if (isnan(importer->origin_ts))
        importer->origin_ts = floor(os_wall_time());
}

struct importer *importer_open(const char *const *paths, size_t count)
{
    struct importer *importer = alloc_zeroed(1, sizeof *importer);

    importer->step = 1;
    for (size_t i = 0; i < count; i++)
        streams_add(&importer->streams, &importer->stream_count, paths[i]);
    survey(importer);
    return importer;
}

void importer_close(struct importer *importer)
{
    for (size_t i = 0; i < importer->stream_count; i++)
        stream_free(&importer->streams[i]);
    events_free(&importer->events);
    free(importer->streams);
    free(importer->notes.items);
    free(importer);
}

/* The stream whose next instant is the earliest, or NULL. Of two at one moment, a recording of ours knows more. */
static struct stream *earliest(struct importer *importer)
{
    struct stream *best = NULL;
    double best_ts = INFINITY;

    for (struct stream *stream = importer->streams; stream < importer->streams + importer->stream_count; stream++) {
        const double ts = next_time_of(importer, stream);

        if (ts < best_ts || (ts == best_ts && stream->document && stream->document->is_recording)) {
            best = stream;
            best_ts = ts;
        }
    }
    return best;
}

/* Moves every file past this moment, and closes the recordings that have ended. */
static void advance(struct importer *importer, const struct stream *speaker, double ts)
{
    for (struct stream *stream = importer->streams; stream < importer->streams + importer->stream_count; stream++) {
        if (stream->head && (stream == speaker || time_of(importer, stream->head) < ts + TICK_S / 2))
            stream_advance(stream);
        else if (stream->document && stream->document->is_recording && !stream->head)
            close_stream(importer, stream);
        if (stream->document && stream_refusal(stream))
            fail(importer, stream);
    }
}

static void borrow(const struct importer *importer, struct snapshot *snapshot, const struct stream *speaker,
                   const struct stream *other)
{
    const double since = other->current ? snapshot->ts - time_of(importer, other->current) : INFINITY;
    const double until = other->head ? time_of(importer, other->head) - snapshot->ts : INFINITY;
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

static void name_sources(const struct importer *importer, struct snapshot *snapshot, bool logs_only)
{
    for (const struct stream *stream = importer->streams; stream < importer->streams + importer->stream_count;
         stream++) {
        const struct format *format = stream->document ? stream->document->sheet.latest_format : NULL;

        if (format && format != &smi_error_format && !logs_only)
            name_source(snapshot, format->source, format->title, stream);
        if (stream->document && stream->document->log.recognized)
            name_source(snapshot, SOURCE_NAME_KERNEL_LOG, "a kernel log", stream);
    }
}

static struct snapshot *next_reading(struct importer *importer)
{
    struct stream *speaker = earliest(importer);

    while (speaker && !speaker->document) {
        open_stream(importer, speaker, false);
        speaker = earliest(importer);
    }
    if (!speaker)
        return NULL;

    const double ts = time_of(importer, speaker->head);
    const bool is_recording = speaker->document->is_recording;

    advance(importer, speaker, ts);

    struct snapshot *snapshot = is_recording ? snapshot_retain(speaker->current) : combine_copy(speaker->current);

    snapshot->ts = ts;
    for (size_t i = 0; i < importer->stream_count && !is_recording; i++)
        borrow(importer, snapshot, speaker, &importer->streams[i]);
    name_sources(importer, snapshot, is_recording);
    /* Events after the last reading join it, so that they are told of cards that are known. */
    events_deliver(&importer->events, importer->events.count > 0 && !earliest(importer) ? INFINITY : ts,
                   &snapshot->markers);
    if (!is_recording || snapshot->session != importer->session)
        importer->own_clock = NAN;
    importer->session = snapshot->session;
    if (!is_recording)
        snapshot->clock = NAN;
    return snapshot;
}

/* Logs alone give a snapshot at each event, so that each was recent once. A clean log gives one. */
static struct snapshot *next_logged(struct importer *importer)
{
    const double next = events_next_time(&importer->events);

    if (next == INFINITY && importer->yielded > 0)
        return NULL;

    struct snapshot *snapshot = snapshot_new();

    events_deliver(&importer->events, -INFINITY, &snapshot->markers);
    snapshot->ts =
        isfinite(events_next_time(&importer->events)) ? events_next_time(&importer->events) : importer->origin_ts;
    snapshot->clock = NAN;
    events_deliver(&importer->events, snapshot->ts, &snapshot->markers);
    name_sources(importer, snapshot, true);
    return snapshot;
}

/* A recording's own clock is followed while it runs on. Else wall time is, and where that goes back, the latest pace.
 */
static void set_clock(struct importer *importer, struct snapshot *snapshot)
{
    const double own = snapshot->clock, own_step = own - importer->own_clock, wall_step = snapshot->ts - importer->ts;

    if (importer->yielded == 0) {
        importer->clock = isnan(own) ? 0 : own;
    } else {
        importer->step = own_step >= 0 ? own_step : wall_step >= 0 ? fmax(wall_step, TICK_S) : fmin(importer->step, 1);
        importer->clock = round((importer->clock + importer->step) * 1000) / 1000;
    }
    importer->own_clock = own;
    importer->ts = snapshot->ts;
    snapshot->clock = importer->clock;
}

struct snapshot *importer_read(struct importer *importer)
{
    struct snapshot *snapshot = importer->error[0]       ? NULL
                                : importer->has_readings ? next_reading(importer)
                                                         : next_logged(importer);

    if (!snapshot)
        return NULL;
    set_clock(importer, snapshot);
    snapshot->origin = snapshot->origin == ORIGIN_DEMO ? ORIGIN_DEMO : ORIGIN_FILE;
    snapshot_round(snapshot);
    importer->yielded++;
    return snapshot;
}

const char *importer_error(const struct importer *importer)
{
    return importer->error[0] ? importer->error : NULL;
}

bool importer_error_is_format(const struct importer *importer)
{
    return importer->error_is_format;
}

bool importer_has_only_traces(const struct importer *importer)
{
    return importer->only_traces;
}

bool importer_next_trace(struct importer *importer, struct trace_file *file)
{
    if (importer->traces_passed > 0)
        stream_set_aside(&importer->streams[importer->traces_passed - 1]);
    while (importer->traces_passed < importer->stream_count) {
        struct stream *stream = &importer->streams[importer->traces_passed++];

        if (!stream->is_trace)
            continue;
        if (!stream->document)
            stream_open(stream, &importer->events);
        *file = (struct trace_file){ .name = stream->name };
        if (stream->document && stream->document->is_trace) {
            file->lines = stream->document->lines;
            file->status = &stream->document->status;
        }
        return true;
    }
    return false;
}

const char *importer_summary(const struct importer *importer)
{
    return importer->stream_count == 1 && importer->streams->document ? importer->streams->document->summary : NULL;
}

double importer_progress(const struct importer *importer)
{
    double read = 0, total = 0;

    for (const struct stream *stream = importer->streams; stream < importer->streams + importer->stream_count;
         stream++) {
        if (stream->document && isnan(stream->written))
            return NAN;
        total += (double)stream->size;
        read += (double)(stream->document           ? stream->document->status.consumed
                         : isnan(stream->starts_at) ? stream->size
                                                    : 0);
    }
    return fmin(1, read / total);
}

bool importer_is_dated(const struct importer *importer)
{
    return importer->dated;
}

const struct importer_note *importer_notes(struct importer *importer, size_t *count)
{
    struct coverage all = { 0 };

    for (size_t i = 0; i < importer->stream_count; i++)
        if (importer->streams[i].document)
            coverage_add(&all, &importer->streams[i].document->coverage);
    importer->notes.count = importer->lasting_notes;
    for (size_t i = 0; i < importer->stream_count; i++)
        if (importer->streams[i].document)
            notes_on_document(&importer->notes, importer->streams[i].name, importer->streams[i].document, &all);
    *count = importer->notes.count;
    return importer->notes.items;
}
