#include "sources/remote/link.h"

#include "formats/buffer.h"
#include "formats/json_history.h"
#include "model/alloc.h"
#include "os/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PATIENCE_S = 5, HISTORY_PATIENCE_S = 15, LARGEST_REPORT = 8 << 20, LARGEST_HISTORY = 64 << 20 };
enum { HTTP_OK = 200, HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403, HTTP_NOT_FOUND = 404 };
enum { HTTP_BAD_GATEWAY = 502, HTTP_UNAVAILABLE = 503, HTTP_GATEWAY_TIMEOUT = 504 };
static const double retry_s = 1, starting_retry_s = 0.2, longest_mend_pause_s = 60;

/* What one attempt brought. */
struct delivery {
    struct link_state state;
    struct held_report *held; /* NULL unless it is new */
    double age;               /* of the report, by the agent's clock */
    struct buffer history;
    bool starts_afresh; /* its history takes the place of what came before */
    bool is_stalled;
};

struct link {
    char *server, *authorization, *ca_file;
    bool wants_history;
    struct os_bell bell;

    /* Under the mutex. The thread waits for each delivery to be taken, so no history is skipped. */
    struct os_mutex *mutex;
    struct os_condition *changed;
    struct delivery delivery;
    bool is_delivered, is_closed;
    double interval;

    /* The thread's. */
    struct link_state latest;
    double ts, clock;
    char host[72];
    double mend_at, mend_pause; /* when to ask for the whole history, as a piece of it was missed; or never */

    /* The owner's. */
    struct link_state state;
    struct timeline *timeline;
};

struct http_request agent_request(const char *server, const char *authorization, const char *ca_file)
{
    return (struct http_request){ .server = server,
                                  .usual_port = AGENT_PORT,
                                  .authorization = authorization,
                                  .ca_file = ca_file,
                                  .patience = PATIENCE_S,
                                  .most_bytes = LARGEST_REPORT };
}

void agent_name(char *out, size_t size, const char *server)
{
    const char *scheme_end = strstr(server, "://"), *start = scheme_end ? scheme_end + 3 : server;
    const char *host = start + strcspn(start, "/");

    while (host > start && host[-1] != '@')
        host--;
    text_format(out, size, "%.*s%s", (int)(start - server), server, host);
}

const char *agent_refusal(const struct http_reply *reply, char *out, size_t size)
{
    if (reply->status == 0)
        text_copy(out, size, reply->error);
    else if (reply->status == HTTP_UNAUTHORIZED)
        text_copy(out, size, "it wants its token; give the right one with --token-file");
    else if (reply->status == HTTP_FORBIDDEN)
        text_copy(out, size, "it refuses to be called by that name; use localhost, or give it a --token-file");
    else if (reply->status == HTTP_NOT_FOUND)
        text_copy(out, size, "it answers with HTTP status 404; give an agent's address, without /metrics or the like");
    else if (reply->status == HTTP_UNAVAILABLE)
        text_copy(out, size, "it has no report to give");
    else if (reply->status == HTTP_BAD_GATEWAY || reply->status == HTTP_GATEWAY_TIMEOUT)
        text_format(out, size, "a proxy on the way cannot reach it (HTTP status %d)", reply->status);
    else
        text_format(out, size, "it answers with HTTP status %d, as no gpuwhy agent does", reply->status);
    return reply->status == HTTP_OK ? NULL : out;
}

enum question { REPORT, HEALTH, QUESTION_COUNT };

static void hear_answer(void *context, size_t question, const struct http_reply *reply)
{
    struct delivery *delivery = context;
    struct link_state *state = &delivery->state;

    if (question == HEALTH) {
        delivery->is_stalled = reply->status == HTTP_UNAVAILABLE;
        return;
    }
    delivery->age = reply->age;
    if (reply->status != HTTP_OK)
        agent_refusal(reply, state->problem, sizeof state->problem);
    else
        delivery->held = report_read(reply->body, reply->length, state->problem, sizeof state->problem);
    state->phase = delivery->held ? LINK_LIVE : reply->status == HTTP_UNAVAILABLE ? LINK_STARTING : LINK_BROKEN;
}

static void hear_history(void *context, size_t position, const struct http_reply *reply)
{
    (void)position;
    if (reply->status == HTTP_OK)
        buffer_add(context, reply->body, reply->length);
}

static void ask_for_history(struct link *link, struct delivery *delivery)
{
    struct http_request request = agent_request(link->server, link->authorization, link->ca_file);
    const bool wants_all = delivery->starts_afresh || os_monotonic() >= link->mend_at;
    char path[64] = "/v1/history";

    if (!wants_all && link->ts < delivery->held->snapshot->ts)
        TEXT_APPEND(path, "?since=%.3f", link->ts);
    request.path = path;
    request.patience = HISTORY_PATIENCE_S;
    request.most_bytes = LARGEST_HISTORY;
    http_ask(&request, 1, hear_history, &delivery->history);

    const bool has_come = delivery->history.length > 0;

    if (has_come && wants_all) {
        delivery->starts_afresh = true;
        link->mend_at = INFINITY;
        link->mend_pause = 0;
    } else if (!has_come && (wants_all || link->mend_at == INFINITY)) {
        link->mend_pause = fmin(longest_mend_pause_s, fmax(retry_s, 2 * link->mend_pause));
        link->mend_at = os_monotonic() + link->mend_pause;
    }
}

static void note_report(struct link *link, struct delivery *delivery)
{
    const struct snapshot *snapshot = delivery->held->snapshot;
    struct link_state *state = &delivery->state;
    const double now = os_monotonic();

    /* /healthz also fails while a driver hangs, but then the report is current, and says so. */
    delivery->is_stalled &= delivery->held->report.status == STATUS_UNKNOWN;
    if (snapshot->ts == link->ts && snapshot->clock == link->clock) {
        held_report_free(delivery->held);
        delivery->held = NULL;
    } else {
        state->made_at = now - delivery->age;
        delivery->starts_afresh = !(snapshot->clock > link->clock) || !text_equal(snapshot->host, link->host);
        if (link->wants_history)
            ask_for_history(link, delivery);
        link->ts = snapshot->ts;
        link->clock = snapshot->clock;
        TEXT_COPY(link->host, snapshot->host);
    }
    state->current_at = delivery->is_stalled ? state->made_at : now;
    state->phase = delivery->is_stalled ? LINK_STALLED : LINK_LIVE;
    TEXT_COPY(state->problem, delivery->is_stalled ? "it has stopped sampling" : "");
}

static struct delivery attempt(struct link *link)
{
    const struct http_request request = agent_request(link->server, link->authorization, link->ca_file);
    struct http_request requests[QUESTION_COUNT] = { request, request };
    struct delivery delivery = { .state = link->latest };

    requests[REPORT].path = "/v1/snapshot";
    requests[HEALTH].path = "/healthz";
    http_ask(requests, QUESTION_COUNT, hear_answer, &delivery);
    if (delivery.held)
        note_report(link, &delivery);
    link->latest = delivery.state;
    return delivery;
}

static double pause_after(const struct link *link)
{
    if (link->latest.phase == LINK_LIVE)
        return link->interval;
    return link->latest.phase == LINK_STARTING ? starting_retry_s : retry_s;
}

static void free_link(struct link *link)
{
    held_report_free(link->delivery.held);
    buffer_free(&link->delivery.history);
    os_bell_close(&link->bell);
    os_condition_free(link->changed);
    os_mutex_free(link->mutex);
    timeline_free(link->timeline);
    free(link->server);
    free(link->authorization);
    free(link->ca_file);
    free(link);
}

/* It frees the link, so that closing never waits for the network. */
static void follow(void *argument)
{
    struct link *link = argument;

    for (bool is_closed = false; !is_closed;) {
        const double began = os_monotonic();
        const struct delivery delivery = attempt(link);

        os_lock(link->mutex);
        link->delivery = delivery;
        link->is_delivered = true;
        os_bell_ring(&link->bell);
        while (!link->is_closed && (link->is_delivered || os_monotonic() < began + pause_after(link)))
            os_condition_wait(link->changed, link->mutex, link->is_delivered ? INFINITY : began + pause_after(link));
        is_closed = link->is_closed;
        os_unlock(link->mutex);
    }
    free_link(link);
}

static char *copy_of(const char *text)
{
    return text ? alloc_string(text) : NULL;
}

struct link *link_open(struct http_request request, double interval, bool wants_history)
{
    struct link *link = alloc_zeroed(1, sizeof *link);

    *link = (struct link){
        .server = copy_of(request.server),
        .authorization = copy_of(request.authorization),
        .ca_file = copy_of(request.ca_file),
        .wants_history = wants_history,
        .bell = { -1, -1 },
        .mutex = os_mutex_new(),
        .changed = os_condition_new(),
        .interval = interval,
        .latest = { .made_at = NAN, .current_at = os_monotonic() },
        .ts = NAN,
        .clock = NAN,
        .mend_at = INFINITY,
        .timeline = timeline_new(),
    };
    link->state = link->latest;
    if (os_bell_open(&link->bell) && os_thread_start(follow, link))
        return link;
    free_link(link);
    return NULL;
}

void link_close(struct link *link)
{
    os_lock(link->mutex);
    link->is_closed = true;
    os_condition_signal(link->changed);
    os_unlock(link->mutex);
}

void link_set_interval(struct link *link, double seconds)
{
    os_lock(link->mutex);
    link->interval = seconds;
    os_condition_signal(link->changed);
    os_unlock(link->mutex);
}

struct held_report *link_update(struct link *link)
{
    os_lock(link->mutex);

    struct delivery delivery = link->delivery;

    if (link->is_delivered)
        link->state = delivery.state;
    link->delivery = (struct delivery){ 0 };
    link->is_delivered = false;
    os_condition_signal(link->changed);
    os_unlock(link->mutex);

    if (delivery.starts_afresh) {
        timeline_free(link->timeline);
        link->timeline = timeline_new();
    }
    if (delivery.held)
        history_read(link->timeline, delivery.held, delivery.history.bytes ? delivery.history.bytes : "",
                     delivery.history.length);
    buffer_free(&delivery.history);
    return delivery.held;
}

const struct os_bell *link_bell(const struct link *link)
{
    return &link->bell;
}

const struct link_state *link_state(const struct link *link)
{
    return &link->state;
}

const struct timeline *link_timeline(const struct link *link)
{
    return link->timeline;
}
