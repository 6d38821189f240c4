#include "diagnose/fleet_judge.h"

#include "diagnose/fleet_compare.h"

#include <stdlib.h>
#include <string.h>

enum { CLOCKS_AGREE_S = 5 };

/* What is not known may be worse than what is fine. */
static const int urgency[STATUS_COUNT] = {
    [STATUS_CRITICAL] = 3,
    [STATUS_WARNING] = 2,
    [STATUS_UNKNOWN] = 1,
    [STATUS_OK] = 0,
};

static void say_stale(struct fleet_node *node)
{
    struct report *report = &node->judged.report;

    report->status = STATUS_UNKNOWN;
    report->hint_count = 0;
    if (isnan(node->age_s))
        TEXT_COPY(report->headline, "Its report has no time");
    else
        TEXT_FORMAT(report->headline, "Its latest readings are %s old. They said: %s", words_for_span(node->age_s).text,
                    node->own.report.headline);
    TEXT_COPY(report->advice, "Check that its agent or exporter is running and sampling, and that its clock is right.");
    for (size_t i = 0; i < report->snapshot->gpu_count; i++)
        node->judged.verdicts[i] = (struct gpu_verdict){ .status = STATUS_UNKNOWN, .why = "no fresh readings" };
}

static void begin_node(struct fleet_node *node, double now, double oldest_s)
{
    const struct snapshot *snapshot = node->own.report.snapshot;

    report_keep(&node->judged, snapshot ? &node->own.report : NULL);
    node->age_s = !snapshot || isnan(snapshot->ts) ? NAN : fmax(0, now - snapshot->ts);
    /* A report that was seen to change is new, however far behind its machine's clock is. */
    if (node->age_s > CLOCKS_AGREE_S && node->renewed > 0)
        node->age_s = fmin(node->age_s, fmax(0, now - node->renewed));
    node->fresh = node->age_s <= oldest_s;
    if (!snapshot) {
        node->judged.report.status = STATUS_UNKNOWN;
        TEXT_COPY(node->judged.report.headline, node->awaited ? "Waiting for its answer" : node->silence);
    } else if (!node->fresh) {
        say_stale(node);
    }
}

static int rank_of(const char *rule)
{
    const int position = rule ? rule_find(rule) : -1;

    return position < 0 ? MAX_RULES : position;
}

static int worst_node_first(const void *left, const void *right)
{
    const struct fleet_node *a = *(const struct fleet_node *const *)left, *b = *(const struct fleet_node *const *)right;
    const struct report *first = &a->judged.report, *second = &b->judged.report;
    int order = urgency[second->status] - urgency[first->status];

    if (order == 0)
        order = (second->hint_count > 0) - (first->hint_count > 0);
    if (order == 0 && first->hint_count > 0 && first->hints->name != second->hints->name)
        order = rank_of(first->hints->name) - rank_of(second->hints->name);
    if (order == 0)
        order = host_compare(a->host, b->host);
    return order ? order : host_compare(a->address, b->address);
}

static void add_to_cause(struct fleet *fleet, const struct fleet_node *node, const struct hint *hint)
{
    static const enum status statuses[SEVERITY_COUNT] = { STATUS_OK, STATUS_WARNING, STATUS_CRITICAL };
    const struct cause wanted = { hint ? hint->name : NULL, hint ? statuses[hint->severity] : STATUS_UNKNOWN, hint,
                                  NULL, 0 };
    size_t at = 0;

    while (at < fleet->cause_count &&
           (fleet->causes[at].status != wanted.status || (hint && !text_equal(fleet->causes[at].name, hint->name))))
        at++;
    if (at == fleet->cause_count)
        *APPEND(fleet->causes, fleet->cause_count) = wanted;

    struct cause *cause = &fleet->causes[at];

    if (cause->node_count == 0 || cause->nodes[cause->node_count - 1] != node)
        *APPEND(cause->nodes, cause->node_count) = node;
}

static int worst_cause_first(const void *left, const void *right)
{
    const struct cause *a = left, *b = right;
    const int order = urgency[b->status] - urgency[a->status];

    return order ? order : rank_of(a->name) - rank_of(b->name);
}

static int by_host(const void *a, const void *b)
{
    return strcmp((*(const struct fleet_node *const *)a)->host, (*(const struct fleet_node *const *)b)->host);
}

static void give_names(struct fleet *fleet)
{
    const struct fleet_node **sorted = fleet->ranked;

    qsort(sorted, fleet->node_count, sizeof *sorted, by_host);
    for (size_t i = 0; i < fleet->node_count; i++) {
        struct fleet_node *node = &fleet->nodes[sorted[i] - fleet->nodes];
        const bool has_twin = (i > 0 && by_host(&sorted[i], &sorted[i - 1]) == 0) ||
                              (i + 1 < fleet->node_count && by_host(&sorted[i], &sorted[i + 1]) == 0);

        TEXT_FORMAT(node->name, has_twin ? "%s (%s)" : "%s", node->host, node->address);
    }
}

static void rank_and_group(struct fleet *fleet)
{
    fleet->ranked = alloc_zeroed(fleet->node_count, sizeof *fleet->ranked);
    for (size_t i = 0; i < fleet->node_count; i++)
        fleet->ranked[i] = &fleet->nodes[i];
    give_names(fleet);
    qsort(fleet->ranked, fleet->node_count, sizeof *fleet->ranked, worst_node_first);
    for (size_t i = 0; i < fleet->node_count; i++) {
        const struct report *report = &fleet->ranked[i]->judged.report;

        fleet->tally[report->status]++;
        fleet->gpu_count += report->snapshot ? report->snapshot->gpu_count : 0;
        if (report->status == STATUS_UNKNOWN)
            add_to_cause(fleet, fleet->ranked[i], NULL);
        for (size_t h = 0; h < report->hint_count; h++)
            add_to_cause(fleet, fleet->ranked[i], &report->hints[h]);
    }
    if (fleet->cause_count > 0)
        qsort(fleet->causes, fleet->cause_count, sizeof *fleet->causes, worst_cause_first);
}

static void give_verdict(struct fleet *fleet)
{
    const struct fleet_node *worst = fleet->node_count ? fleet->ranked[0] : NULL;
    const size_t troubled = fleet->tally[STATUS_CRITICAL] + fleet->tally[STATUS_WARNING];
    const size_t unknown = fleet->tally[STATUS_UNKNOWN];
    const struct words nodes = words_for_count((double)fleet->node_count, "node");

    fleet->status = worst && !fleet->trouble[0] ? worst->judged.report.status : STATUS_UNKNOWN;
    if (fleet->trouble[0] || !worst)
        TEXT_COPY(fleet->headline, fleet->trouble[0] ? fleet->trouble : "No node was found");
    else if (troubled > 0)
        TEXT_FORMAT(fleet->headline, "%zu of %s need%s attention. %s: %s", troubled, nodes.text,
                    troubled == 1 ? "s" : "", worst->name, worst->judged.report.headline);
    else if (unknown > 0)
        TEXT_FORMAT(fleet->headline, "The state of %zu of %s is unknown%s", unknown, nodes.text,
                    unknown < fleet->node_count ? "; no fault was found on the rest" : "");
    else
        TEXT_FORMAT(fleet->headline, "No fault found on %s", nodes.text);
}

void fleet_judge(struct fleet *fleet, const struct settings *settings, double oldest_s)
{
    fleet_forget_judgement(fleet);
    for (size_t i = 0; i < fleet->node_count; i++)
        begin_node(&fleet->nodes[i], fleet->ts, oldest_s);
    compare_heat(fleet, settings);
    compare_jobs(fleet, settings);
    compare_clocks(fleet, settings);
    compare_drivers(fleet, settings);
    rank_and_group(fleet);
    give_verdict(fleet);
}
