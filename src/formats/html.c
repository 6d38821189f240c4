#include "formats/html.h"

#include "formats/json_writer.h"
#include "formats/story_text.h"
#include "formats/web.h"
#include "model/alloc.h"

#include <math.h>
#include <string.h>

void html_escaped(struct buffer *out, const char *text)
{
    for (size_t plain = 0; *text; text += plain + (text[plain] != '\0')) {
        plain = strcspn(text, "<&");
        buffer_add(out, text, plain);
        if (text[plain])
            buffer_text(out, text[plain] == '<' ? "&lt;" : "&amp;");
    }
}

/* No text can close the element, since JSON has a "<" only in a string, where it may be escaped. */
static void write_data(struct buffer *out, const char *id, const char *json)
{
    buffer_printf(out, "<script type=\"application/json\" id=\"%s\">", id);
    for (const char *angle = NULL; (angle = strchr(json, '<')); json = angle + 1) {
        buffer_add(out, json, (size_t)(angle - json));
        buffer_text(out, "\\u003c");
    }
    buffer_text(out, json);
    buffer_text(out, "</script>\n");
}

/* A line with no value is left out. A gap in the recording is one more point, with none. */
static void put_line(struct buffer *out, const struct story *story, const char *label, int gpu_index,
                     const float *values, const float *lows)
{
    bool known = false;

    for (size_t i = 0; values && i < story->point_count; i++)
        known |= !isnan(values[i]);
    if (!known)
        return;
    put_open(out, NULL, '{');
    put_text(out, "label", label);
    put_number(out, "gpu", gpu_index >= 0 ? (double)gpu_index : NAN, 0);

    const struct {
        const char *key;
        const float *values;
    } arrays[] = { { "values", values }, { "lows", lows } };

    for (size_t a = 0; a < COUNT_OF(arrays) && arrays[a].values; a++) {
        put_open(out, arrays[a].key, '[');
        for (size_t i = 0; i < story->point_count; i++) {
            if (i > 0 && story->points[i].after_gap)
                put_number(out, NULL, NAN, 0);
            put_number(out, NULL, arrays[a].values[i], arrays[a].values[i] < 10 ? 1 : 0);
        }
        put_close(out, ']');
    }
    put_close(out, '}');
}

static void open_chart(struct buffer *out, const char *title, const char *unit)
{
    put_open(out, NULL, '{');
    put_text(out, "title", title);
    put_text(out, "unit", unit);
    put_open(out, "lines", '[');
}

static void close_chart(struct buffer *out)
{
    put_close(out, ']');
    put_close(out, '}');
}

static void put_gpu_chart(struct buffer *out, const struct story *story, enum chart chart)
{
    const bool averaged = chart == CHART_BUSY && story->samples > story->point_count;
    char label[16];

    open_chart(out, gpu_charts[chart].title, gpu_charts[chart].unit);
    for (size_t i = 0; i < story->gpu_count; i++) {
        const struct story_gpu *known = &story->gpus[i];

        TEXT_FORMAT(label, "GPU %d", known->gpu.index);
        put_line(out, story, label, known->gpu.index, known->chart[chart],
                 averaged ? known->chart[CHART_BUSY_LOW] : NULL);
    }
    close_chart(out);
}

static void charts_json(struct buffer *out, const struct story *story)
{
    put_open(out, NULL, '{');
    put_open(out, "times", '[');
    for (size_t i = 0; i < story->point_count; i++) {
        if (i > 0 && story->points[i].after_gap)
            put_number(out, NULL, (story->points[i - 1].ts + story->points[i].ts) / 2, 3);
        put_number(out, NULL, story->points[i].ts, 3);
    }
    put_close(out, ']');
    put_open(out, "episode_times", '[');
    for (size_t i = 0; i < story->episode_count; i++)
        put_number(out, NULL, story->episodes[i].since, 3);
    put_close(out, ']');
    put_open(out, "charts", '[');
    for (enum chart chart = 0; chart < CHART_COUNT; chart++)
        if (chart != CHART_BUSY_LOW && chart != CHART_BUSY_HIGH)
            put_gpu_chart(out, story, chart);
    open_chart(out, "Host", "%");
    for (size_t i = 0; i < HOST_CHART_COUNT; i++)
        put_line(out, story, host_charts[i].title, -1, story->host_chart[i], NULL);
    close_chart(out);
    put_close(out, ']');
    put_close(out, '}');
}

/* may_fetch is a source list of the Content Security Policy. */
static void write_head(struct buffer *out, const char *title, const char *may_fetch, const char *own_style)
{
    buffer_printf(out,
                  "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; connect-src %s; "
                  "form-action 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n<title>gpuwhy: ",
                  may_fetch);
    html_escaped(out, title);
    buffer_text(out, "</title>\n<style>\n");
    buffer_text(out, (const char *)web_style);
    buffer_text(out, own_style);
    buffer_text(out, "</style>\n</head>\n");
}

void html_head(struct buffer *out, const char *title)
{
    write_head(out, title, "'none'", "");
}

static void write_tail(struct buffer *out, const char *own_script, const char *start)
{
    buffer_text(out, "<script>\n");
    buffer_text(out, (const char *)web_script);
    buffer_text(out, own_script);
    buffer_printf(out, "%s();\n</script>\n</body>\n</html>\n", start);
}

void html_text_section(struct buffer *out, const char *title, const char *text)
{
    buffer_printf(out, "<section><h2>%s</h2><pre class=\"card scrolls\">", title);
    html_escaped(out, text);
    buffer_text(out, "</pre></section>\n");
}

struct report_page {
    const char *title, *text, *sections, *report_json, *series_json;
};

static void write_report_page(struct buffer *out, const struct report_page *page)
{
    html_head(out, page->title);

    /* Ticket systems and mail previews often run no scripts. They show the story as text. */
    buffer_text(out, "<body>\n<main id=\"page\"><pre>");
    html_escaped(out, page->text);
    buffer_printf(out, "</pre>%s</main>\n", page->sections);
    write_data(out, "report", page->report_json);
    write_data(out, "series", page->series_json);
    write_tail(out, (const char *)web_report_script, "showEmbeddedReport");
}

void html_report(struct buffer *out, const struct report *report, const struct story *story, const char *sections)
{
    struct buffer text = { 0 }, json = { 0 }, series = { 0 };

    story_text(&text, report, story);
    story_json(&json, report, story);
    charts_json(&series, story);
    write_report_page(out, &(struct report_page){ report->headline, text.bytes, sections, json.bytes, series.bytes });
    buffer_free(&text);
    buffer_free(&json);
    buffer_free(&series);
}

void html_saved_report(struct buffer *out, const char *title, const char *json, const char *sections)
{
    static const char no_series[] = "{\"times\":[],\"episode_times\":[],\"charts\":[]}";

    write_report_page(out, &(struct report_page){ title, "", sections, json, no_series });
}

void html_agent_page(struct buffer *out)
{
    write_head(out, "agent", "'self'", (const char *)web_agent_style);
    buffer_text(out, "<body>\n<main id=\"page\">This page needs JavaScript. The same report is at "
                     "<a href=\"v1/snapshot\">v1/snapshot</a>.</main>\n");
    write_tail(out, (const char *)web_agent_script, "showAgent");
}
