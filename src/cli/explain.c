/* Tells the story of files: as text or JSON, and as a page or a table besides. */
#include "cli/commands.h"
#include "cli/explain_runs.h"
#include "cli/explain_trace.h"
#include "cli/export.h"
#include "cli/period.h"
#include "diagnose/story_teller.h"
#include "formats/csv_report.h"
#include "formats/html.h"
#include "formats/story_text.h"

#include <math.h>

struct explanation {
    const struct options *options;
    struct period *period;
    struct story_teller *teller;
    struct export html, csv;
};

static bool is_stdout(const char *path)
{
    return path && text_equal(path, "-");
}

static bool prints_text(const struct options *options)
{
    return !options->json && !is_stdout(options->html) && !is_stdout(options->csv);
}

static bool read_all(struct explanation *e)
{
    if (e->csv.path)
        csv_heading(&e->csv.pending);
    for (const struct report *report = NULL; (report = period_next(e->period));) {
        if (!period_has_begun(e->period))
            continue;
        story_teller_add(e->teller, report);
        if (e->csv.path)
            csv_rows(&e->csv.pending, report, importer_is_dated(period_importer(e->period)));
        if (!export_drain(&e->csv))
            break;
    }
    period_hush(e->period);
    return !period_tell_failure(e->period) && export_finish(&e->csv);
}

/* With nothing wrong, the usual headline says how the GPUs were at the last moment, which may be unlike the rest. */
static void speak_of_the_period(struct report *report, const struct story *story)
{
    enum { LONG_S = 30 };
    const double known_s = story->total.busy_s + story->total.idle_s;

    if (report->status == STATUS_OK && !report->advice[0] && story->covered_s >= LONG_S && known_s > 0)
        TEXT_FORMAT(report->headline, "No fault found in %s: the %s %.0f%% busy on average",
                    words_for_span(story->covered_s).text, story->gpu_count == 1 ? "GPU was" : "GPUs were",
                    100 * story->total.busy_s / known_s);
}

static int write_all(struct explanation *e, const struct report *report, const struct story *story)
{
    struct buffer out = { 0 };

    if (e->html.path)
        html_report(&e->html.pending, report, story, "");
    if (!export_finish(&e->html))
        return EXIT_USAGE;
    if (e->options->json)
        story_json(&out, report, story);
    else if (prints_text(e->options))
        story_text(&out, report, story);
    return print_and_return(&out, (int)report->status);
}

static int conclude(struct explanation *e)
{
    struct report report = review_conclude(period_review(e->period));
    struct story story = story_teller_finish(e->teller, &report);
    size_t losses = 0;

    story.notes = period_notes(e->period, &story.note_count, &losses);
    for (size_t i = 0; i < losses && !prints_text(e->options); i++)
        tell_user("%s", story.notes[i]);
    if (!importer_is_dated(period_importer(e->period)))
        story.start = story.end = NAN;
    speak_of_the_period(&report, &story);
    return write_all(e, &report, &story);
}

static int explain(const struct options *options)
{
    struct explanation e = { .options = options };
    struct importer *traces = NULL;

    if (options->json + is_stdout(options->html) + is_stdout(options->csv) > 1)
        return fail_with("only one of --json, --html and --csv can go to standard output; give the others a file");
    if (options->html && options->csv && text_equal(options->html, options->csv))
        return fail_with("--html and --csv name the same file");
    if (!export_prepare(&e.html, options->html, "<", options) ||
        !export_prepare(&e.csv, options->csv, CSV_START, options))
        return EXIT_USAGE;
    e.period = period_open_unless_traces(options, &traces);
    if (traces) {
        struct buffer out = { 0 };

        return print_and_return(&out, explain_traces(traces, options, &e.html, &out));
    }
    if (!e.period)
        return EXIT_USAGE;
    e.teller = story_teller_new();

    int code = EXIT_USAGE;

    if (!explain_summary(e.period, options, &e.html, &code) && read_all(&e))
        code = conclude(&e);
    export_close(&e.html);
    export_close(&e.csv);
    story_teller_free(e.teller);
    period_close(e.period);
    return code;
}

int command_explain(const struct options *options)
{
    struct options meant = *options;

    if (options->compare)
        return explain_comparison(options);
    /* In `explain --csv FILE`, the only file that is named can only be the one to read. */
    if (options->argument_count == 0 && options->csv && !is_stdout(options->csv)) {
        meant.arguments = (const char **)&options->csv;
        meant.argument_count = 1;
        meant.csv = "-";
    }
    return explain(&meant);
}
