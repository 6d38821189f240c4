#include "cli/fleet_prometheus.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/clock.h"
#include "sources/prometheus/frames.h"
#include "sources/prometheus/queries.h"
#include "sources/remote/link.h"

#include <math.h>
#include <stdlib.h>

enum {
    STEP_S = 30, /* dcgm-exporter's own pace */
    FLEET_FRAMES = 11,
    NODE_FRAMES = 121,
    FEW_NODES = 100,       /* so many are read whole at once */
    HEAVY_AT_ONCE = 4,     /* leaves Prometheus room for others, and one reply is read while the next is made */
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
    http_ask_in_turn(requests, queries->count, round->nodes > FEW_NODES ? HEAVY_AT_ONCE : queries->count, hear_reply,
                     round);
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

enum interest { INTEREST_NONE, INTEREST_ASIDE, INTEREST_TROUBLE };

/* Only the detail tells a GPU that spins from one whose work needs little memory. */
static bool may_spin(const struct snapshot *snapshot)
{
    enum { FULL_PCT = 90, LITTLE_PCT = 5 };

    for (const struct gpu *gpu = snapshot->gpus; gpu < snapshot->gpus + snapshot->gpu_count; gpu++)
        if (gpu->value[GPU_UTIL] >= FULL_PCT && gpu->value[GPU_MEM_UTIL] < LITTLE_PCT)
            return true;
    return false;
}

/* Each node stands where its plot does. A plot that only the second round brings is a neighbour of no interest. */
static enum interest interest_in(const struct round *round, size_t position)
{
    const struct fleet_node *node = &round->fleet->nodes[position];
    const struct report *report = &node->own.report;

    if (!report->snapshot)
        return INTEREST_NONE;
    if (report->status != STATUS_OK || round->harvest->plots[position].suspect || may_spin(report->snapshot) ||
        isnan(fleet_node_load(node)))
        return INTEREST_TROUBLE;
    return report->hint_count > 0 ? INTEREST_ASIDE : INTEREST_NONE;
}

static size_t count_from(const struct round *round, enum interest least)
{
    size_t count = 0;

    for (size_t i = 0; i < round->fleet->node_count; i++)
        count += interest_in(round, i) >= least;
    return count;
}

/* In a large fleet hundreds of nodes are idle or lightly used, and reading them whole would treble the cost. */
static void add_detail(struct round *round)
{
    struct fleet *fleet = round->fleet;
    const enum interest least = count_from(round, INTEREST_ASIDE) > FEW_NODES ? INTEREST_TROUBLE : INTEREST_ASIDE;
    const size_t count = count_from(round, least);
    struct buffer pattern = { 0 };
    struct queries queries = { 0 };

    if (count == 0)
        return;
    for (size_t i = 0; count <= LONGEST_PATTERN && i < fleet->node_count; i++)
        if (interest_in(round, i) >= least)
            pattern_add(&pattern, fleet->nodes[i].address);
    queries_add_detail(&queries, &round->harvest->grid, pattern.bytes);
    buffer_free(&pattern);
    if (!ask(round, &queries))
        return;
    for (size_t i = 0; i < fleet->node_count; i++)
        if (interest_in(round, i) >= least)
            fleet_node_from_plot(&fleet->nodes[i], round->harvest, &round->harvest->plots[i], round->survey);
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
    else
        queries_add_suspects(&queries, &harvest->grid);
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
    fleet_drop_repeats(round->fleet, harvest);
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
