#include "serve/routes.h"

#include "model/alloc.h"
#include "os/clock.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HTTP_UNAUTHORIZED_CODE = 401, HTTP_FORBIDDEN_CODE = 403, HTTP_TOO_MANY_CODE = 429 };

static const char json_type[] = "application/json";

static void add_header(struct evhttp_request *request, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
}

static void on_body_sent(const void *bytes, size_t length, void *body)
{
    (void)bytes;
    (void)length;
    body_release(body);
}

/* evhttp would send a body even in answer to HEAD. */
static void send_body(struct evhttp_request *request, int status, const char *type, struct body *body)
{
    char length[24];

    snprintf(length, sizeof length, "%zu", body->text.length);
    add_header(request, "Content-Type", type);
    add_header(request, "Content-Length", length);
    add_header(request, "Cache-Control", "no-store");
    add_header(request, "X-Content-Type-Options", "nosniff");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD &&
        evbuffer_add_reference(evhttp_request_get_output_buffer(request), body->text.bytes, body->text.length,
                               on_body_sent, body) == 0)
        body_retain(body);
    evhttp_send_reply(request, status, status == HTTP_TOO_MANY_CODE ? "Too Many Requests" : NULL, NULL);
}

/* The words are ours, and need no escaping. */
static void send_words(struct evhttp_request *request, int status, const char *key, const char *words)
{
    struct body *body = body_new();

    buffer_printf(&body->text, "{\"%s\":\"%s\"}\n", key, words);
    send_body(request, status, json_type, body);
    body_release(body);
}

static void answer_health(struct evhttp_request *request, struct content *content, double now)
{
    const bool is_stalled = content_is_stalled(content, now);

    send_words(request, is_stalled ? HTTP_SERVUNAVAIL : HTTP_OK, "status", is_stalled ? "stalled" : "ok");
}

/* For probes, under dcgm-exporter's path. No restart cures a hung driver, so it fails only by not answering. */
static void answer_probe(struct evhttp_request *request, struct content *content, double now)
{
    (void)content;
    (void)now;
    send_words(request, HTTP_OK, "status", "up");
}

static void answer_page(struct evhttp_request *request, struct content *content, double now)
{
    (void)now;
    add_header(request, "Content-Security-Policy",
               "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
               "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    add_header(request, "X-Frame-Options", "DENY");
    add_header(request, "Referrer-Policy", "no-referrer");
    send_body(request, HTTP_OK, "text/html; charset=utf-8", content_page(content));
}

static void answer_snapshot(struct evhttp_request *request, struct content *content, double now)
{
    char age[24];

    /* A client cannot work it out, as its clock may differ from ours. */
    snprintf(age, sizeof age, "%.0f", floor(content_age(content, now)));
    add_header(request, "Age", age);
    send_body(request, HTTP_OK, json_type, content_snapshot(content, now));
}

static void answer_metrics(struct evhttp_request *request, struct content *content, double now)
{
    send_body(request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", content_metrics(content, now));
}

/* The query points into fields. */
static bool read_query(struct evhttp_request *request, struct evkeyvalq *fields, struct history_query *query)
{
    const char *text = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    char *end = NULL;

    if (evhttp_parse_query_str(text ? text : "", fields) != 0)
        return false;

    const char *since = evhttp_find_header(fields, "since");

    query->metrics = evhttp_find_header(fields, "metrics");
    query->since = since ? strtod(since, &end) : -INFINITY;
    return !since || (end != since && !*end && isfinite(query->since));
}

static void answer_history(struct evhttp_request *request, struct content *content, double now)
{
    struct evkeyvalq fields;
    struct history_query query;
    const bool is_understood = read_query(request, &fields, &query);
    struct body *body = is_understood ? content_history(content, query, now) : NULL;

    evhttp_clear_headers(&fields);
    if (body) {
        send_body(request, HTTP_OK, json_type, body);
    } else if (is_understood) {
        add_header(request, "Retry-After", "1");
        send_words(request, HTTP_TOO_MANY_CODE, "error", "too many histories are being asked for");
    } else {
        send_words(request, HTTP_BADREQUEST, "error", "the query is since=UNIX_SECONDS&metrics=NAME,NAME");
    }
}

static const struct route {
    const char *path;
    void (*answer)(struct evhttp_request *request, struct content *content, double now);
    bool has_readings; /* and so needs the token, and a report */
} routes[] = {
    { .path = "/", .answer = answer_page },
    { .path = "/health", .answer = answer_probe },
    { .path = "/healthz", .answer = answer_health },
    { .path = "/metrics", .answer = answer_metrics, .has_readings = true },
    { .path = "/v1/snapshot", .answer = answer_snapshot, .has_readings = true },
    { .path = "/v1/history", .answer = answer_history, .has_readings = true },
};

static const struct route *find_route(const char *path)
{
    for (size_t i = 0; path && i < COUNT_OF(routes); i++)
        if (text_equal(routes[i].path, path))
            return &routes[i];
    return NULL;
}

void routes_answer(struct evhttp_request *request, void *site)
{
    const struct guard *guard = &((const struct site *)site)->guard;
    struct content *content = ((struct site *)site)->content;
    const struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
    const struct route *route = find_route(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)));
    const enum evhttp_cmd_type method = evhttp_request_get_command(request);

    if (!guard_accepts_host(guard, evhttp_find_header(headers, "Host"))) {
        send_words(request, HTTP_FORBIDDEN_CODE, "error", "without a token, the Host header must name loopback");
    } else if (!route) {
        send_words(request, HTTP_NOTFOUND, "error", "not found");
    } else if (method != EVHTTP_REQ_GET && method != EVHTTP_REQ_HEAD) {
        add_header(request, "Allow", "GET, HEAD");
        send_words(request, HTTP_BADMETHOD, "error", "method not allowed");
    } else if (route->has_readings &&
               !guard_accepts_authorization(guard, evhttp_find_header(headers, "Authorization"))) {
        add_header(request, "WWW-Authenticate", "Bearer realm=\"gpuwhy\"");
        send_words(request, HTTP_UNAUTHORIZED_CODE, "error", "the bearer token is missing or wrong");
    } else if (route->has_readings && !content_is_ready(content)) {
        send_words(request, HTTP_SERVUNAVAIL, "error", "snapshot not ready");
    } else {
        route->answer(request, content, os_monotonic());
    }
}
