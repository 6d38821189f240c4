#include "cli/explain_trace.h"

#include "cli/commands.h"
#include "diagnose/trace_judge.h"
#include "formats/json_report.h"
#include "formats/json_writer.h"
#include "formats/plain.h"
#include "formats/trace_report.h"
#include "trace/analysis.h"
#include "trace/chrome_reader.h"

#include <stdlib.h>

static bool analyse_files(struct importer *importer, struct trace_figures *figures)
{
    struct trace *trace = trace_new();
    const char *refusal = NULL;

    for (struct trace_file file; !refusal && importer_next_trace(importer, &file);)
        if ((refusal = chrome_read(&file, trace, figures)))
            fail_with("%s: %s", file.name, refusal);
    if (!refusal)
        trace_analyse(trace, figures, NULL, NULL);
    trace_free(trace);
    return !refusal;
}

static int write_all(const struct options *options, struct export *html, const struct report *report,
                     const struct trace_figures *figures, struct buffer *out)
{
    const bool prints_text = !options->json && !(html->path && text_equal(html->path, "-"));

    if (html->path)
        trace_html(&html->pending, report, figures);
    if (!export_finish(html))
        return EXIT_USAGE;
    for (size_t i = 0; i < figures->note_count && !prints_text; i++)
        tell_user("%s", figures->notes[i]);
    if (options->json) {
        put_open(out, NULL, '{');
        json_report_members(out, report, report->markers);
        trace_json(out, figures);
        put_close(out, '}');
        buffer_text(out, "\n");
    } else if (prints_text) {
        plain_check(out, report);
        trace_text(out, figures);
    }
    return (int)report->status;
}

static int conclude(const struct options *options, struct export *html, const struct trace_figures *figures,
                    struct buffer *out)
{
    const struct trace_verdict verdict = trace_judge(figures, &options->settings);
    /* A trace has no readings, so the report's snapshot is empty. */
    struct snapshot *snapshot = snapshot_new();
    struct report report = { .snapshot = snapshot,
                             .status = verdict.status,
                             .hints = verdict.hints,
                             .hint_count = verdict.hint_count,
                             .markers = &snapshot->markers };

    snapshot->origin = ORIGIN_FILE;
    snapshot->ts = figures->end;
    TEXT_COPY(report.headline, verdict.headline);
    TEXT_COPY(report.advice, verdict.advice);
    for (size_t i = 0; i < figures->gpu_count; i++)
        report.watched_s = figures->gpus[i].span_s > report.watched_s ? figures->gpus[i].span_s : report.watched_s;

    const int code = write_all(options, html, &report, figures, out);

    snapshot_release(snapshot);
    free(verdict.hints);
    return code;
}

int explain_traces(struct importer *importer, const struct options *options, struct export *html, struct buffer *out)
{
    struct trace_figures figures = { 0 };
    int code = EXIT_USAGE;

    if (options->csv || options->from || options->to)
        fail_with("--csv, --from and --to are for readings, and cannot be used on a trace");
    else if (analyse_files(importer, &figures))
        code = conclude(options, html, &figures, out);
    trace_figures_free(&figures);
    export_close(html);
    importer_close(importer);
    return code;
}
