#include "cli/explain_runs.h"

#include "cli/commands.h"
#include "cli/explain_trace.h"
#include "cli/period.h"
#include "diagnose/rules.h"
#include "diagnose/story_teller.h"
#include "formats/json_writer.h"
#include "formats/run_changes.h"
#include "formats/saved_run.h"
#include "formats/story_text.h"

#include <math.h>

/* NULL for any other file. */
static json_t *load_summary(const struct period *period)
{
    const char *text = importer_summary(period_importer(period));

    return text ? saved_run_parse(text) : NULL;
}

bool explain_summary(const struct period *period, const struct options *options, struct export *html, int *code)
{
    json_t *summary = options->csv || options->from || options->to ? NULL : load_summary(period);
    struct buffer out = { 0 };

    if (!summary)
        return false;
    if (html->path)
        saved_run_html(&html->pending, summary);
    if (options->json)
        saved_run_json(&out, summary);
    else if (!html->path || !text_equal(html->path, "-"))
        saved_run_text(&out, summary);
    *code = export_finish(html) ? print_and_return(&out, (int)saved_status(summary)) : EXIT_USAGE;
    buffer_free(&out);
    json_decref(summary);
    return true;
}

static double vram_held_mb(const struct snapshot *snapshot)
{
    double held = NAN;

    for (size_t i = 0; i < snapshot->proc_count; i++)
        if (!isnan(snapshot->procs[i].value[PROC_VRAM]))
            held = fmax(0, held) + snapshot->procs[i].value[PROC_VRAM];
    return held;
}

static json_t *tell_period(struct period *period, struct story_teller *teller)
{
    struct buffer text = { 0 };
    double peak_vram_mb = NAN;
    size_t note_count = 0, losses = 0;

    for (const struct report *report = NULL; (report = period_next(period));) {
        if (period_has_begun(period)) {
            story_teller_add(teller, report);
            peak_vram_mb = fmax(peak_vram_mb, vram_held_mb(report->snapshot));
        }
    }
    period_hush(period);
    if (period_tell_failure(period))
        return NULL;

    const struct report report = review_conclude(period_review(period));
    const struct story story = story_teller_finish(teller, &report);
    const char *const *notes = period_notes(period, &note_count, &losses);

    for (size_t i = 0; i < losses; i++)
        tell_user("%s", notes[i]);
    put_open(&text, NULL, '{');
    story_json_members(&text, &report, &story);
    put_number(&text, "peak_vram_mb", peak_vram_mb, 0);
    put_close(&text, '}');

    json_t *told = json_loads(text.bytes, JSON_DECODE_INT_AS_REAL, NULL);

    buffer_free(&text);
    return told;
}

static json_t *tell_trace(struct importer *importer, struct options options)
{
    struct buffer text = { 0 };

    options.json = true;
    explain_traces(importer, &options, &(struct export){ .fd = -1 }, &text);

    json_t *told = text.bytes ? json_loads(text.bytes, JSON_DECODE_INT_AS_REAL, NULL) : NULL;

    buffer_free(&text);
    return told;
}

/* A summary, or else the report on any file that `explain` reads. On failure it says why on stderr. */
static json_t *load_side(struct options options, size_t position)
{
    options.arguments += position;
    options.argument_count = 1;

    struct importer *traces = NULL;
    struct period *period = period_open_unless_traces(&options, &traces);

    if (!period)
        return traces ? tell_trace(traces, options) : NULL;

    struct story_teller *teller = story_teller_new();
    json_t *side = load_summary(period);

    if (!side)
        side = tell_period(period, teller);
    story_teller_free(teller);
    period_close(period);
    return side;
}

int explain_comparison(const struct options *options)
{
    if (options->argument_count != 2)
        return fail_with("--compare needs two files, as in `gpuwhy explain --compare before.json after.json`");
    if (options->html || options->csv)
        return fail_with("--compare prints text, or JSON with --json; it does not go with --html or --csv");

    json_t *a = load_side(*options, 0), *b = a ? load_side(*options, 1) : NULL;
    const struct compared sides[2] = { { options->arguments[0], a, rule_needs_trace },
                                       { options->arguments[1], b, rule_needs_trace } };
    struct buffer out = { 0 };

    if (b)
        (options->json ? run_changes_json : run_changes_text)(&out, sides);

    const int code = b ? print_and_return(&out, (int)saved_status(b)) : EXIT_USAGE;

    json_decref(a);
    json_decref(b);
    return code;
}
