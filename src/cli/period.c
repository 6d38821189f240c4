#include "cli/period.h"

#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/when.h"
#include "formats/secrets.h"
#include "model/alloc.h"
#include "os/local_time.h"
#include "os/stream.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct period {
    struct importer *importer;
    struct review *review;
    struct progress progress;
    struct when from, to;
    struct span span;
    double start, end; /* of the files, as far as they have been read */
    double clock;
    bool has_begun;

    double session, previous_session, ts; /* of the latest snapshot that was used */
    size_t overlapping;
    char overlap_note[200];
    const char **notes;
};

static bool tell_refusal(const struct importer *importer)
{
    if (!importer_error(importer))
        return false;
    fail_with("%s", importer_error(importer));
    if (importer_error_is_format(importer))
        fputs(importer_formats, stderr);
    return true;
}

static bool parse_limit(struct when *when, const char *option, const char *text)
{
    if (!when_parse(when, text))
        fail_with("--%s: '%s' is not a time, such as '2026-03-01 02:00', 02:00, +10m or -1h", option, text);
    return !text || when->kind != WHEN_UNSET;
}

static bool can_read_twice(const struct options *options)
{
    struct os_file_info info;

    for (size_t i = 0; i < options->argument_count; i++)
        if (text_equal(options->arguments[i], "-") ||
            (os_describe_path(options->arguments[i], &info) && info.kind == OS_FILE_PIPE))
            return false;
    return true;
}

static bool find_end(struct period *period, const struct options *options)
{
    if (!can_read_twice(options)) {
        fail_with("the end of a pipe is not known beforehand; give --from and --to as dates, or as in +10m");
        return false;
    }

    struct importer *importer = importer_open(options->arguments, options->argument_count);
    struct progress progress = progress_start("looking for the end");

    for (struct snapshot *snapshot = NULL; (snapshot = importer_read(importer)); snapshot_release(snapshot)) {
        period->end = snapshot->ts;
        progress_update(&progress, importer);
    }
    progress_end(&progress);

    const bool refused = !importer_has_only_traces(importer) && tell_refusal(importer);

    importer_close(importer);
    return !refused;
}

struct period *period_open(const struct options *options)
{
    return period_open_unless_traces(options, NULL);
}

struct period *period_open_unless_traces(const struct options *options, struct importer **traces)
{
    struct period period = { .start = NAN, .end = NAN };

    if (options->argument_count == 0) {
        fail_with("which files? Name one or more, or - for standard input");
        fputs(importer_formats, stderr);
        return NULL;
    }
    if (!parse_limit(&period.from, "from", options->from) || !parse_limit(&period.to, "to", options->to) ||
        (when_needs_end(period.from, period.to) && !find_end(&period, options)))
        return NULL;
    period.importer = importer_open(options->arguments, options->argument_count);
    if (traces && importer_has_only_traces(period.importer)) {
        *traces = period.importer;
        return NULL;
    }
    if (tell_refusal(period.importer)) {
        importer_close(period.importer);
        return NULL;
    }
    period.review = review_new(&options->settings);
    period.progress = progress_start("reading");

    struct period *opened = alloc_zeroed(1, sizeof *opened);

    *opened = period;
    return opened;
}

void period_close(struct period *period)
{
    progress_end(&period->progress);
    review_free(period->review);
    importer_close(period->importer);
    free(period->notes);
    free(period);
}

void period_hush(struct period *period)
{
    progress_end(&period->progress);
}

/* A log's events count for the span that they fall in. A recording's count for as long as they did live. */
static void drop_markers_outside(struct marker_list *markers, struct span span)
{
    size_t kept = 0;

    for (size_t i = 0; i < markers->count; i++)
        if (!(markers->items[i].ts < span.from || markers->items[i].ts > span.to))
            markers->items[kept++] = markers->items[i];
    markers->count = kept;
}

/* Two recorders ran at once, perhaps on two machines. The rules follow one at a time. */
static bool overlaps(struct period *period, const struct snapshot *snapshot)
{
    enum { SILENCE_S = 15 };
    const double since = snapshot->ts - period->ts;

    if (snapshot->session != period->session) {
        if (snapshot->session > 0 && period->session > 0 && since >= 0 && since < SILENCE_S &&
            (snapshot->session < period->ts || snapshot->session == period->previous_session))
            return true;
        period->previous_session = period->session;
        period->session = snapshot->session;
    }
    period->ts = snapshot->ts;
    return false;
}

/* NULL for a snapshot that is passed over. */
static const struct report *diagnose(struct period *period, struct snapshot *snapshot)
{
    if (overlaps(period, snapshot)) {
        period->overlapping++;
        return NULL;
    }
    period->clock = snapshot->clock;
    if (snapshot->session == 0) {
        secrets_scrub(snapshot);
        drop_markers_outside(&snapshot->markers, period->span);
    }
    if (!period->has_begun && snapshot->ts < period->span.from - REVIEW_LEAD_S) {
        review_skip(period->review, snapshot);
        return NULL;
    }
    if (!period->has_begun && snapshot->ts >= period->span.from) {
        review_begin_period(period->review);
        period->has_begun = true;
    }
    return review_add(period->review, snapshot);
}

const struct report *period_next(struct period *period)
{
    const struct report *report = NULL;

    for (bool is_past = false; !report && !is_past;) {
        struct snapshot *snapshot = importer_read(period->importer);

        if (!snapshot)
            break;
        if (isnan(period->start)) {
            period->start = snapshot->ts;
            period->span = when_span(period->from, period->to, period->start, period->end);
        }
        period->end = fmax(period->end, snapshot->ts);
        is_past = snapshot->ts > period->span.to;
        report = is_past ? NULL : diagnose(period, snapshot);
        snapshot_release(snapshot);
        progress_update(&period->progress, period->importer);
    }
    if (!report)
        progress_end(&period->progress);
    return report;
}

bool period_tell_failure(const struct period *period)
{
    const bool is_after_end = period->span.from > period->end && period->span.to >= period->span.from;
    char edge[64] = "";

    if (tell_refusal(period->importer) || period->has_begun)
        return importer_error(period->importer) != NULL;
    os_local_time(edge, sizeof edge, "%F %T %Z", is_after_end ? period->end : period->start);
    if (!importer_is_dated(period->importer))
        fail_with("the files do not say when they were taken, so --from and --to cannot choose by date");
    else if (period->span.to < period->span.from)
        fail_with("--to is before --from");
    else
        fail_with("no reading falls between --from and --to; the files %s at %s", is_after_end ? "end" : "begin", edge);
    return true;
}

const char *const *period_notes(struct period *period, size_t *count, size_t *losses)
{
    size_t input_count = 0;
    const struct importer_note *notes = importer_notes(period->importer, &input_count);

    *count = 0;
    period->notes = alloc_resized(period->notes, input_count + 1, sizeof *period->notes);
    TEXT_FORMAT(period->overlap_note, "Left out: %s of recordings that overlap in time. Explain each by itself.",
                words_for_count((double)period->overlapping, "sample").text);
    if (period->overlapping > 0)
        period->notes[(*count)++] = period->overlap_note;
    for (size_t i = 0; i < input_count; i++)
        if (notes[i].damage)
            period->notes[(*count)++] = notes[i].text;
    *losses = *count;
    for (size_t i = 0; i < input_count; i++)
        if (!notes[i].damage)
            period->notes[(*count)++] = notes[i].text;
    return period->notes;
}

bool period_has_begun(const struct period *period)
{
    return period->has_begun;
}

double period_clock(const struct period *period)
{
    return period->clock;
}

struct importer *period_importer(const struct period *period)
{
    return period->importer;
}

struct review *period_review(const struct period *period)
{
    return period->review;
}
