/* The page has no script: it only has tables and bars, in the style of the other pages. */
#include "formats/html.h"
#include "formats/trace_report.h"

#include <inttypes.h>
#include <string.h>

static void write_element(struct buffer *out, const char *tag, const char *class_name, const char *text)
{
    buffer_printf(out, *class_name ? "<%s class=\"%s\">" : "<%s%s>", tag, class_name);
    html_escaped(out, text);
    buffer_printf(out, "</%s>", tag);
}

/* A sentence in which `this` is code. */
static void write_prose(struct buffer *out, const char *text)
{
    char part[sizeof((struct hint *)0)->advice];

    for (bool is_code = false; *text; is_code = !is_code) {
        const size_t length = strcspn(text, "`");

        text_clean(part, sizeof part, text, length);
        write_element(out, is_code ? "code" : "span", "", part);
        text += length + (text[length] != '\0');
    }
}

static void write_badge(struct buffer *out, const char *level)
{
    buffer_printf(out, "<span class=\"badge %s\">%s</span>", level, level);
}

static void write_verdict(struct buffer *out, const struct report *report)
{
    buffer_printf(out, "<div class=\"card verdict %s\">", status_names[report->status]);
    write_badge(out, status_names[report->status]);
    write_element(out, "h1", "", report->headline);
    buffer_text(out, "<p>");
    write_prose(out, report->advice);
    buffer_text(out, "</p></div>\n");
}

static void write_hints(struct buffer *out, const struct report *report)
{
    buffer_text(out, "<section><h2>Findings, root cause first</h2>\n");
    for (const struct hint *hint = report->hints; hint < report->hints + report->hint_count; hint++) {
        buffer_text(out, "<article class=\"card\"><div>");
        write_badge(out, severity_names[hint->severity]);
        buffer_printf(out, "<span class=\"muted\"> %s · confidence %.0f%%</span></div>", hint->name,
                      100 * hint->confidence);
        write_element(out, "h3", "", hint->summary);
        buffer_text(out, "<ul>");
        for (size_t i = 0; i < hint->evidence_count; i++)
            write_element(out, "li", "", hint->evidence[i].msg);
        buffer_text(out, "</ul><p><strong>Try: </strong>");
        write_prose(out, hint->advice);
        buffer_text(out, "</p></article>\n");
    }
    buffer_text(out, "</section>\n");
}

static void write_loop(struct buffer *out, const struct gpu_figures *total)
{
    struct time_row rows[MOST_TIME_ROWS];
    const size_t count = trace_loop_rows(total, rows);

    buffer_text(out, "<section><h2>Where the loop's GPU time went</h2><div class=\"card rows\">\n");
    for (const struct time_row *row = rows; row < rows + count; row++) {
        const double pct = 100 * row->seconds / total->loop_s;

        buffer_printf(out,
                      "<div class=\"row\"><span class=\"label\">%s</span><span class=\"track\"><span class=\"bar %s\" "
                      "style=\"width:%.1f%%\"></span></span><span class=\"muted\">%s · %.1f%%%s%s</span></div>\n",
                      row->label,
                      row == rows ? "busy"
                      : row->gaps ? "warning"
                                  : "unknown",
                      pct, words_for_duration(row->seconds).text, pct, row->gaps ? " · " : "",
                      row->gaps ? words_for_count((double)row->gaps, "gap").text : "");
    }
    buffer_printf(out, "<div class=\"muted\">Outside it: %s of start-up and %s of wind-down.</div></div></section>\n",
                  words_for_duration(total->start_up_s).text, words_for_duration(total->wind_down_s).text);
}

static void open_table(struct buffer *out, const char *title, const char *headings)
{
    buffer_printf(out, "<section><h2>%s</h2><div class=\"card scrolls\"><table><thead><tr>%s</tr></thead><tbody>\n",
                  title, headings);
}

static void close_table(struct buffer *out)
{
    buffer_text(out, "</tbody></table></div></section>\n");
}

static void write_gpus(struct buffer *out, const struct trace_figures *figures)
{
    char steps[TRACE_NAME_SIZE + 100];

    open_table(out, "GPUs",
               "<th>GPU<th class=\"figure\">Traced<th class=\"figure\">Computing<th>Steps<th>Streams' busy time");
    for (const struct gpu_figures *gpu = figures->gpus; gpu < figures->gpus + figures->gpu_count; gpu++) {
        trace_step_words(steps, sizeof steps, &gpu->steps);
        buffer_printf(out, "<tr><td>%s", trace_gpu_label(figures, gpu).text);
        write_element(out, "td", "figure", words_for_duration(gpu->span_s).text);
        write_element(out, "td", "figure", words_for_duration(gpu->busy_s).text);
        write_element(out, "td", "wraps", steps);
        buffer_text(out, "<td>");
        for (size_t i = 0; i < gpu->stream_count; i++)
            buffer_printf(out, "<div>stream %" PRIu32 ": %s</div>", gpu->streams[i].id,
                          words_for_duration(gpu->streams[i].busy_s).text);
        buffer_text(out, "</tr>\n");
    }
    close_table(out);
}

static void write_tallies(struct buffer *out, const char *title, const struct tallies *tallies)
{
    if (tallies->count == 0)
        return;
    open_table(out, title, "<th>Name<th class=\"figure\">Time<th class=\"figure\">Count");
    for (const struct tally *tally = tallies->items; tally < tallies->items + tallies->count; tally++) {
        char name[TRACE_NAME_SIZE + sizeof(struct words)];

        TEXT_FORMAT(name, tally->bytes > 0 ? "%s: %s" : "%s", tally->name, words_for_bytes(tally->bytes).text);
        buffer_text(out, "<tr>");
        write_element(out, "td", "wraps", name);
        write_element(out, "td", "figure", words_for_duration(tally->seconds).text);
        buffer_printf(out, tally->count ? "<td class=\"figure\">%" PRIu64 "</tr>\n" : "<td class=\"figure\">-</tr>\n",
                      tally->count);
    }
    close_table(out);
}

static void write_tables(struct buffer *out, const struct trace_figures *figures)
{
    if (figures->gpu_count > 0)
        write_gpus(out, figures);
    write_tallies(out, "Top kernels", &figures->kernels);
    write_tallies(out, "Top copies and memsets", &figures->copies);
    write_tallies(out, "Ranges in which the GPU waited for the host", &figures->host_ranges);
    write_tallies(out, "Operators in which the GPU waited for the host", &figures->host_operations);
    write_tallies(out, "What its threads ran while the GPU waited", &figures->host_functions);
    if (figures->note_count == 0)
        return;
    buffer_text(out, "<section><h2>Notes on the trace</h2>");
    for (size_t i = 0; i < figures->note_count; i++)
        write_element(out, "p", "muted", figures->notes[i]);
    buffer_text(out, "</section>\n");
}

void trace_html_sections(struct buffer *out, const struct trace_figures *figures)
{
    const struct gpu_figures total = trace_figures_total(figures);

    if (total.loop_s > 0)
        write_loop(out, &total);
    write_tables(out, figures);
}

void trace_html(struct buffer *out, const struct report *report, const struct trace_figures *figures)
{
    const struct gpu_figures total = trace_figures_total(figures);

    html_head(out, report->headline);
    buffer_printf(out,
                  "<body>\n<main><header><strong>gpuwhy</strong><span class=\"muted\">a trace of %s</span></header>\n",
                  words_for_count((double)figures->records, "record").text);
    write_verdict(out, report);
    if (total.loop_s > 0)
        write_loop(out, &total);
    if (report->hint_count > 0)
        write_hints(out, report);
    write_tables(out, figures);
    buffer_text(out, "</main>\n</body>\n</html>\n");
}
