#include "cli/fleet_screen.h"

#include "cli/commands.h"
#include "cli/fleet_watch.h"
#include "cli/screen.h"
#include "diagnose/fleet_compare.h"
#include "formats/timestamp.h"
#include "model/alloc.h"
#include "tui/fleet_view.h"

#include <math.h>
#include <stdlib.h>

/* A node that Prometheus knows, as the ordinary screen's feed. */
struct visit {
    struct fleet_watch *watch;
    char host[HOST_SIZE];
    bool is_past;
    struct kept_report shown;
    struct hint *comparisons; /* what the fleet said of it, which it cannot show by itself */
    size_t comparison_count;
    struct timeline *no_timeline;
    char notice[700];
};

static const struct fleet_node *visited_node(const struct visit *visit)
{
    const struct fleet *fleet = fleet_watch_fleet(visit->watch);

    for (size_t i = 0; fleet && i < fleet->node_count; i++)
        if (text_equal(fleet->nodes[i].host, visit->host))
            return &fleet->nodes[i];
    return NULL;
}

static bool update_visit(void *context)
{
    struct visit *visit = context;
    const bool has_news = fleet_watch_update(visit->watch);
    const struct fleet *fleet = fleet_watch_fleet(visit->watch);
    const struct fleet_node *node = visited_node(visit);

    if (!has_news)
        return false;
    if (fleet->trouble[0] || !node || !node->own.report.snapshot) {
        TEXT_COPY(visit->notice, fleet->trouble[0] ? fleet->trouble
                                 : node            ? node->silence
                                                   : "Prometheus has no series from this node");
        return false;
    }

    struct fleet_node shown = { .fresh = node->fresh };

    /* Judged alone, its cards were compared with each other, which would say the same again. */
    report_keep(&shown.judged, node->fresh ? &node->own.report : &node->judged.report);
    for (size_t i = 0; node->fresh && i < visit->comparison_count; i++)
        comparison_enter(&shown, &visit->comparisons[i]);
    report_keep(&visit->shown, NULL);
    visit->shown = shown.judged;
    visit->notice[0] = '\0';
    if (visit->is_past)
        TEXT_FORMAT(visit->notice, "This is the past: %s", timestamp_format(fleet->ts).text);
    return true;
}

static const struct report *visit_report(void *context)
{
    const struct visit *visit = context;

    return visit->shown.report.snapshot ? &visit->shown.report : NULL;
}

static const struct timeline *visit_timeline(void *context)
{
    const struct visit *visit = context;
    const struct fleet_node *node = visited_node(visit);

    return node && node->timeline ? node->timeline : visit->no_timeline;
}

static const char *visit_notice(void *visit)
{
    return ((const struct visit *)visit)->notice;
}

static bool is_comparison(const struct hint *hint)
{
    const int rule = rule_find(hint->name);

    return rule >= 0 && rules[rule]->command;
}

static void keep_comparisons(struct visit *visit, const struct report *report)
{
    for (size_t i = 0; i < report->hint_count; i++)
        if (is_comparison(&report->hints[i]))
            *APPEND(visit->comparisons, visit->comparison_count) = report->hints[i];
}

static int open_from_prometheus(const struct fleet_node *node, const struct fleet_source *whole,
                                const struct options *options)
{
    enum { INTERVAL_S = 15 };
    struct options own = *options;
    struct fleet_source source;
    struct visit visit = { .is_past = !isnan(whole->at), .notice = "Asking Prometheus" };

    own.interval = fmax(options->interval, INTERVAL_S);
    fleet_source_narrow(&source, whole, node->address);
    if (!(visit.watch = fleet_watch_start(&source, own.interval)))
        return fail_with(NO_THREAD);
    TEXT_COPY(visit.host, node->host);
    keep_comparisons(&visit, &node->judged.report);
    visit.no_timeline = timeline_new();

    const struct tui_feed feed = { .context = &visit,
                                   .bell = fleet_watch_bell(visit.watch),
                                   .update = update_visit,
                                   .report = visit_report,
                                   .timeline = visit_timeline,
                                   .notice = visit_notice };
    const int code = show_screen(&feed, &own);

    report_keep(&visit.shown, NULL);
    timeline_free(visit.no_timeline);
    free(visit.comparisons);
    fleet_watch_stop(visit.watch);
    return code;
}

static int open_node(const struct fleet *fleet, const struct fleet_node *node, const struct fleet_source *source,
                     const struct options *options)
{
    const struct report *report = &node->judged.report;
    struct options own = *options;

    own.warning[0] = '\0';
    if (source->prometheus)
        return open_from_prometheus(node, source, &own);
    /* The agent knows nothing of the other nodes. */
    for (size_t i = 0; i < report->hint_count && !own.warning[0]; i++)
        if (is_comparison(&report->hints[i]))
            TEXT_FORMAT(own.warning, "In the fleet: %s", report->hints[i].summary);
    own.agent = source->hosts.servers[node - fleet->nodes];
    return command_top(&own);
}

static const struct fleet *update_fleet(void *watch)
{
    fleet_watch_update(watch);
    return fleet_watch_fleet(watch);
}

static void hurry(void *watch)
{
    fleet_watch_hurry(watch);
}

int show_fleet(const struct fleet_source *source, const struct options *options)
{
    struct fleet_watch *watch = fleet_watch_start(source, options->interval);

    if (!watch)
        return fail_with(NO_THREAD);

    const struct tui_settings settings = screen_settings(options);
    const struct fleet_feed feed = { watch, fleet_watch_bell(watch), update_fleet, hurry };
    struct fleet_view view = { .is_past = !isnan(source->at) };
    int code = 0;

    if (source->prometheus)
        agent_name(view.origin, sizeof view.origin, source->prometheus);
    while (code == 0 && (code = screen_exit_code(fleet_view_run(&view, &feed, &settings))) == 0 && view.opened)
        code = open_node(fleet_watch_fleet(watch), view.opened, source, options);
    fleet_view_free(&view);
    fleet_watch_stop(watch);
    return code;
}
