#include "cli/fleet_prometheus.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/clock.h"
#include "sources/prometheus/frames.h"
#include "sources/prometheus/queries.h"
#include "sources/remote/link.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    STEP_S = 30, /* dcgm-exporter's own pace */
    FLEET_FRAMES = 11,
    NODE_FRAMES = 121,
    FEW_NODES = 100,       /* so many are read whole at once */
    LONGEST_PATTERN = 300, /* in nodes; for more, it is cheaper to ask about all */
};

enum { SUCCEEDED = 200, MOVED = 300, BAD_REQUEST = 400, UNAUTHORIZED = 401, FORBIDDEN = 403, NOT_FOUND = 404 };

struct round {
    struct fleet *fleet;
    const struct prometheus_survey *survey;
    struct harvest *harvest; /* NULL while probing */
    double time, nodes, span;
};

static void hear_series(void *context, const struct prometheus_sample *series, const struct point *points, size_t count)
{
    struct round *round = context;
    const char *probe = round->harvest ? "" : prometheus_label(series, "probe");

    if (round->harvest)
        harvest_add(round->harvest, series, points, count);
    else if (text_equal(probe, "time"))
        round->time = points->value;
    else if (text_equal(probe, "nodes"))
        round->nodes = points->value;
    else if (text_equal(probe, "span"))
        round->span = points->value;
}

static void hear_warning(void *context, const char *text)
{
    char line[sizeof *((struct fleet *)NULL)->warnings];

    TEXT_FORMAT(line, "Prometheus warns: %s", text);
    fleet_warn(((struct round *)context)->fleet, line);
}

/* Replies from before the API, a proxy's for one, need not be JSON. */
static void explain_foreign(char *out, size_t size, const struct http_reply *reply)
{
    if (reply->status == 0)
        text_copy(out, size, reply->error);
    else if (reply->status == UNAUTHORIZED || reply->status == FORBIDDEN)
        text_format(out, size, "it refuses us (HTTP %d); give --token-file, or user:password@ in the URL",
                    reply->status);
    else if (reply->status == NOT_FOUND || (reply->status >= MOVED && reply->status < BAD_REQUEST))
        text_format(out, size, "its query API is not there (HTTP %d); check the URL's scheme and path", reply->status);
    else if (reply->status != SUCCEEDED)
        text_format(out, size, "it answers with HTTP status %d: %.120s", reply->status, reply->body);
    else
        text_copy(out, size, "its reply is not a Prometheus's, or is cut short");
}

static void hear_reply(void *context, size_t position, const struct http_reply *reply)
{
    struct round *round = context;
    const struct reply_listener listener = { round, hear_series, hear_warning };
    char error[400], server[ADDRESS_SIZE];

    (void)position;
    if (round->fleet->trouble[0])
        return;

    const enum reply_kind kind = prometheus_read_reply(reply->body, reply->length, &listener, error, sizeof error);

    if (kind == REPLY_SUCCESS && reply->status == SUCCEEDED)
        return;
    if (kind != REPLY_ERROR || !error[0] || reply->status == UNAUTHORIZED)
        explain_foreign(error, sizeof error, reply);
    agent_name(server, sizeof server, round->survey->request.server);
    TEXT_FORMAT(round->fleet->trouble, "Cannot read Prometheus at %s: %s", server, error);
}

/* Frees the queries. Half a picture could pass for a healthy fleet, so one failure fails them all. */
static bool ask(struct round *round, struct queries *queries)
{
    struct http_request *requests = alloc_zeroed(queries->count, sizeof *requests);

    for (size_t i = 0; i < queries->count; i++) {
        requests[i] = round->survey->request;
        requests[i].path = queries->items[i].is_range ? "/api/v1/query_range" : "/api/v1/query";
        requests[i].form = queries->items[i].form.bytes;
    }
    http_ask(requests, queries->count, hear_reply, round);
    free(requests);
    queries_free(queries);
    return !round->fleet->trouble[0];
}

/* A Prometheus that started a moment ago is read in smaller steps, so that rules still see a few readings. */
static struct grid lay_grid(const struct round *round)
{
    const struct prometheus_survey *survey = round->survey;
    const double end = !isnan(survey->at) ? survey->at : !isnan(round->time) ? round->time : os_wall_time();
    const double step = round->nodes > 0 ? ceil(fmax(1, round->span) / (FLEET_FRAMES - 1)) : STEP_S;

    return (
        struct grid){ .end = end, .step = fmin(step, STEP_S), .frames = survey->instance ? NODE_FRAMES : FLEET_FRAMES };
}

static bool deserves_detail(const struct fleet_node *node)
{
    const struct report *report = &node->own.report;

    return report->snapshot && (report->status != STATUS_OK || report->hint_count > 0 || isnan(fleet_node_load(node)));
}

/* Each node stands where its plot does. A plot that only the second round brings is a neighbour of no interest. */
static void add_detail(struct round *round)
{
    struct fleet *fleet = round->fleet;
    struct buffer pattern = { 0 };
    struct queries queries = { 0 };
    size_t count = 0;

    for (size_t i = 0; i < fleet->node_count; i++)
        if (deserves_detail(&fleet->nodes[i]) && count++ < LONGEST_PATTERN)
            pattern_add(&pattern, fleet->nodes[i].address);
    if (count > 0)
        queries_add_detail(&queries, &round->harvest->grid, count > LONGEST_PATTERN ? NULL : pattern.bytes);
    buffer_free(&pattern);
    if (count == 0 || !ask(round, &queries))
        return;
    for (size_t i = 0; i < fleet->node_count; i++)
        if (deserves_detail(&fleet->nodes[i]))
            fleet_node_from_plot(&fleet->nodes[i], round->harvest, &round->harvest->plots[i], round->survey);
}

/* A node, under one of the things by which it may turn out to be another. */
struct alias {
    const char *text;
    const struct fleet_node *node;
    enum plot_kind kind;
};

static bool is_live(const struct alias *alias)
{
    return alias->node->own.report.snapshot != NULL;
}

/* The best account of a machine comes first: a live one, an agent's, a fresh one. */
static int by_text_then_worth(const void *left, const void *right)
{
    const struct alias *a = left, *b = right;
    int order = strcmp(a->text, b->text);

    order = order ? order : is_live(b) - is_live(a);
    order = order ? order : (int)b->kind - (int)a->kind;
    if (order || !is_live(a))
        return order;

    const double newer = b->node->own.report.snapshot->ts - a->node->own.report.snapshot->ts;

    return (newer > 0) - (newer < 0);
}

enum likeness { SAME_TARGET, SAME_NAME, SAME_GPU, LIKENESS_COUNT };

static const char *text_of(const struct fleet_node *node, enum likeness likeness)
{
    const struct snapshot *snapshot = node->own.report.snapshot;

    if (likeness == SAME_GPU)
        return snapshot && snapshot->gpu_count > 0 ? snapshot->gpus->uuid : "";
    return likeness == SAME_TARGET ? node->address : node->host;
}

static bool repeats(const struct alias *alias, const struct alias *best, enum likeness likeness)
{
    /* A target is known by its series; an agent may serve the exporter's names too; or both run on one machine. */
    if (likeness == SAME_TARGET)
        return alias->kind < best->kind;
    if (likeness == SAME_GPU)
        return alias->kind < best->kind ||
               (alias->kind == PLOT_EXPORTER && text_equal(alias->node->host, best->node->host));
    /* A pod that was replaced leaves its series behind, under its old address. */
    return !is_live(alias) && is_live(best);
}

static void mark_repeats(const struct round *round, enum likeness likeness, bool *repeated)
{
    const struct fleet *fleet = round->fleet;
    struct alias *aliases = alloc_zeroed(fleet->node_count, sizeof *aliases);

    for (size_t i = 0; i < fleet->node_count; i++)
        aliases[i] =
            (struct alias){ text_of(&fleet->nodes[i], likeness), &fleet->nodes[i], round->harvest->plots[i].kind };
    qsort(aliases, fleet->node_count, sizeof *aliases, by_text_then_worth);
    for (size_t i = 1, best = 0; i < fleet->node_count; i++) {
        if (!text_equal(aliases[i].text, aliases[best].text))
            best = i;
        else if (aliases[i].text[0] && repeats(&aliases[i], &aliases[best], likeness))
            repeated[aliases[i].node - fleet->nodes] = true;
    }
    free(aliases);
}

static void drop_repeats(const struct round *round)
{
    struct fleet *fleet = round->fleet;
    bool *repeated = alloc_zeroed(fleet->node_count, sizeof *repeated);
    size_t kept = 0;

    for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++)
        mark_repeats(round, likeness, repeated);
    for (size_t i = 0; i < fleet->node_count; i++) {
        if (repeated[i])
            fleet_node_free(&fleet->nodes[i]);
        else
            fleet->nodes[kept++] = fleet->nodes[i];
    }
    fleet->node_count = kept;
    free(repeated);
}

static void survey_nodes(struct round *round)
{
    const struct harvest *harvest = round->harvest;
    const bool is_whole = round->survey->instance || !(round->nodes > FEW_NODES);
    struct buffer pattern = { 0 };
    struct queries queries = { 0 };

    if (round->survey->instance)
        pattern_add(&pattern, round->survey->instance);
    queries_add_survey(&queries, &harvest->grid, pattern.bytes);
    if (is_whole)
        queries_add_detail(&queries, &harvest->grid, pattern.bytes);
    buffer_free(&pattern);
    if (!ask(round, &queries))
        return;
    for (size_t i = 0; i < harvest->plot_count; i++) {
        const struct plot *plot = &harvest->plots[i];

        fleet_node_from_plot(fleet_add_node(round->fleet, plot_name(plot), plot->instance), harvest, plot,
                             round->survey);
    }
    if (!is_whole)
        add_detail(round);
    drop_repeats(round);
}

void fleet_from_prometheus(struct fleet *fleet, const struct prometheus_survey *survey)
{
    struct round round = { .fleet = fleet, .survey = survey, .time = NAN, .nodes = NAN, .span = NAN };
    struct queries probe = { 0 };

    fleet->ts = isnan(survey->at) ? os_wall_time() : survey->at;
    queries_add_probe(&probe, survey->at);
    if (!ask(&round, &probe))
        return;
    round.harvest = harvest_new(lay_grid(&round));
    fleet->ts = round.harvest->grid.end;
    survey_nodes(&round);
    if (round.harvest->overflowed)
        fleet_warn(fleet, "There are more series than gpuwhy keeps, so some were left out");
    harvest_free(round.harvest);
    if (fleet->trouble[0])
        while (fleet->node_count > 0)
            fleet_node_free(&fleet->nodes[--fleet->node_count]);
    else if (fleet->node_count == 0)
        TEXT_FORMAT(fleet->trouble, "Prometheus has no series from a gpuwhy agent or from dcgm-exporter%s",
                    isnan(survey->at) ? "" : " at that time");
}
