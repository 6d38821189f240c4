#include "serve/content.h"

#include "formats/html.h"
#include "formats/json_report.h"
#include "formats/prometheus_report.h"
#include "formats/secrets.h"
#include "model/alloc.h"
#include "os/clock.h"

#include <math.h>
#include <stdlib.h>

enum { STALL_INTERVALS = 3, LEAST_STALL_S = 5, START_PATIENCE_S = 15 };
enum { MOST_HISTORIES_IN_FLIGHT = 64, MOST_HISTORY_BYTES = 8 * 1024 * 1024 };

/* Histories differ by query, so no cache bounds their cost. They get this share of the time, after a first burst. */
static const double history_share = 0.25, history_burst_s = 1;

struct content {
    struct content_config config;
    const struct report *report;
    const struct timeline *timeline;
    double published;
    bool bodies_are_blank;
    struct body *snapshot, *metrics, *page;

    struct body **histories; /* the latest is last; the others are still being sent */
    size_t history_count;
    bool history_is_current;
    double history_since, history_debt_ends;
    char *history_metrics;
};

struct body *body_new(void)
{
    return body_retain(alloc_zeroed(1, sizeof(struct body)));
}

struct body *body_retain(struct body *body)
{
    body->references++;
    return body;
}

void body_release(struct body *body)
{
    if (body && --body->references == 0) {
        buffer_free(&body->text);
        free(body);
    }
}

struct content *content_new(struct content_config config)
{
    struct content *content = alloc_zeroed(1, sizeof *content);

    *content = (struct content){ .config = config, .published = os_monotonic(), .history_debt_ends = -INFINITY };
    return content;
}

static void forget_bodies(struct content *content)
{
    body_release(content->snapshot);
    body_release(content->metrics);
    content->snapshot = content->metrics = NULL;
}

/* Returns the size of those that are still being sent. */
static size_t forget_histories(struct content *content)
{
    size_t kept = 0, bytes = 0;

    for (size_t i = 0; i < content->history_count; i++) {
        struct body *body = content->histories[i];

        if (body->references > 1) {
            content->histories[kept++] = body;
            bytes += body->text.length;
        } else {
            body_release(body);
        }
    }
    content->history_count = kept;
    content->history_is_current = false;
    return bytes;
}

void content_free(struct content *content)
{
    forget_bodies(content);
    for (size_t i = 0; i < content->history_count; i++)
        body_release(content->histories[i]);
    body_release(content->page);
    free(content->histories);
    free(content->history_metrics);
    free(content);
}

void content_publish(struct content *content, const struct report *report, const struct timeline *timeline, double now)
{
    content->report = report;
    content->timeline = timeline;
    content->published = now;
    forget_bodies(content);
    forget_histories(content);
}

bool content_is_ready(const struct content *content)
{
    return content->report != NULL;
}

double content_age(const struct content *content, double now)
{
    return now - content->published;
}

static bool is_overdue(const struct content *content, double now)
{
    const double least = content->report ? LEAST_STALL_S : START_PATIENCE_S;

    return content_age(content, now) > fmax(least, STALL_INTERVALS * content->config.interval);
}

static bool drivers_hang(const struct snapshot *snapshot)
{
    bool hangs = false;

    for (size_t i = 0; i < snapshot->source_count; i++)
        hangs |= snapshot->sources[i].state == SOURCE_HUNG;
    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        if (snapshot->gpus[i].state == GPU_OK || snapshot->gpus[i].state == GPU_ASLEEP)
            return false;
        hangs |= snapshot->gpus[i].fault == FAULT_HUNG;
    }
    return hangs;
}

bool content_is_stalled(const struct content *content, double now)
{
    return is_overdue(content, now) || (content->report && drivers_hang(content->report->snapshot));
}

typedef void renderer(struct buffer *out, const struct content *content, const struct report *report);

/* What is still true of an old report: which GPUs there are, and what has happened. */
static void render_blank(struct buffer *out, const struct content *content, renderer *render)
{
    const struct snapshot *last = content->report->snapshot;
    struct snapshot *snapshot = snapshot_new();
    struct gpu_verdict *verdicts = alloc_zeroed(last->gpu_count, sizeof *verdicts);
    const struct report report = {
        .snapshot = snapshot,
        .status = STATUS_UNKNOWN,
        .headline = "Nothing is known: the agent's sampling has stalled",
        .verdicts = verdicts,
        .markers = content->report->markers,
    };

    snapshot->ts = last->ts;
    snapshot->clock = last->clock;
    snapshot->origin = last->origin;
    TEXT_COPY(snapshot->host, last->host);
    for (size_t i = 0; i < last->gpu_count; i++) {
        struct gpu *gpu = snapshot_add_gpu(snapshot);

        *gpu = last->gpus[i];
        gpu->state = gpu->state == GPU_LOST ? GPU_LOST : GPU_STALE;
        metric_set_unknown(gpu->value, GPU_METRIC_COUNT);
        verdicts[i] = (struct gpu_verdict){ .status = STATUS_UNKNOWN, .why = "sampling has stalled" };
    }
    render(out, content, &report);
    free(verdicts);
    snapshot_release(snapshot);
}

static struct body *rendered(struct content *content, struct body **slot, renderer *render, double now)
{
    const bool is_blank = is_overdue(content, now);
    struct masked_report masked;

    if (is_blank != content->bodies_are_blank)
        forget_bodies(content);
    content->bodies_are_blank = is_blank;
    if (*slot)
        return *slot;
    *slot = body_new();
    if (is_blank) {
        render_blank(&(*slot)->text, content, render);
    } else {
        render(&(*slot)->text, content, secrets_hide(&masked, content->report));
        secrets_release(&masked);
    }
    return *slot;
}

static void render_snapshot(struct buffer *out, const struct content *content, const struct report *report)
{
    (void)content;
    json_report(out, report);
}

static void render_metrics(struct buffer *out, const struct content *content, const struct report *report)
{
    prometheus_report(out, report);
    if (content->config.dcgm_names)
        prometheus_dcgm_report(out, report, content->config.xid_meaning);
}

struct body *content_snapshot(struct content *content, double now)
{
    return rendered(content, &content->snapshot, render_snapshot, now);
}

struct body *content_metrics(struct content *content, double now)
{
    return rendered(content, &content->metrics, render_metrics, now);
}

static bool is_latest_query(const struct content *content, struct history_query query)
{
    const char *before = content->history_metrics;

    return content->history_is_current && query.since == content->history_since &&
           (query.metrics && before ? text_equal(query.metrics, before) : query.metrics == before);
}

struct body *content_history(struct content *content, struct history_query query, double now)
{
    if (is_latest_query(content, query))
        return content->histories[content->history_count - 1];
    if (content->history_debt_ends - now > history_burst_s / history_share ||
        forget_histories(content) > MOST_HISTORY_BYTES || content->history_count >= MOST_HISTORIES_IN_FLIGHT)
        return NULL;

    const double began = os_monotonic();
    struct body *body = body_new();

    json_history(&body->text, content->report, content->timeline, query);
    content->history_debt_ends = fmax(now, content->history_debt_ends) + (os_monotonic() - began) / history_share;
    free(content->history_metrics);
    content->history_metrics = query.metrics ? alloc_string(query.metrics) : NULL;
    content->history_since = query.since;
    content->history_is_current = true;
    return *APPEND(content->histories, content->history_count) = body;
}

struct body *content_page(struct content *content)
{
    if (!content->page) {
        content->page = body_new();
        html_agent_page(&content->page->text);
    }
    return content->page;
}
