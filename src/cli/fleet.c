/* gpuwhy fleet: many nodes, worst first. */
#include "cli/commands.h"
#include "cli/fleet_screen.h"
#include "diagnose/fleet_judge.h"
#include "diagnose/rules.h"
#include "formats/fleet_report.h"
#include "model/alloc.h"
#include "os/clock.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SECOND_LOOKS = 3 };

static void take_answer(void *fleet, size_t position, struct answer answer)
{
    fleet_node_take_answer(&((struct fleet *)fleet)->nodes[position], answer);
}

/* With --for they are asked again and again, which steadies the readings that are compared. */
static void ask_agents(const struct fleet_source *source, struct fleet *fleet, const struct options *options)
{
    const double end = os_monotonic() + options->duration;

    fleet_source_list_agents(source, fleet);
    for (bool again = true; again;) {
        fleet->ts = os_wall_time();
        fleet_source_ask_agents(source, NULL, take_answer, fleet);
        again = os_monotonic() < end;
        if (again)
            os_sleep(fmax(0, fmin(options->interval, end - os_monotonic())));
    }
}

/* Load swings from second to second, so one look is not enough to call a node slow by it. */
static bool blames_load_early(const struct fleet *fleet)
{
    for (const struct fleet_node *node = fleet->nodes; node < fleet->nodes + fleet->node_count; node++)
        for (size_t i = 0; node->look_count == 1 && i < node->judged.report.hint_count; i++)
            if (node->judged.hints[i].name == slow_node.name && node->judged.hints[i].evidence->column != GPU_CLOCK)
                return true;
    return false;
}

/* An agent whose sampling has stalled says so. Any other old report may only have a clock that is behind. */
static bool may_be_behind(const struct fleet_node *node)
{
    return node->own.report.snapshot && !node->fresh && node->own.report.status != STATUS_UNKNOWN;
}

/* Asks again those that a newer report could change the verdict on. Returns whether there were any. */
static bool look_again(const struct fleet_source *source, struct fleet *fleet)
{
    enum { AGENT_INTERVAL_S = 1 };
    const bool doubts_load = blames_load_early(fleet);
    bool *wanted = alloc_zeroed(fleet->node_count, sizeof *wanted), any = false;

    for (size_t i = 0; i < fleet->node_count; i++) {
        const struct fleet_node *node = &fleet->nodes[i];

        wanted[i] = may_be_behind(node) || (doubts_load && node->fresh && node->own.report.snapshot->job_count > 0);
        any |= wanted[i];
    }
    if (any) {
        os_sleep(AGENT_INTERVAL_S);
        fleet_source_ask_agents(source, wanted, take_answer, fleet);
        fleet_judge(fleet, &source->settings, source->oldest_s);
    }
    free(wanted);
    return any;
}

int command_fleet(const struct options *options)
{
    struct fleet_source source;
    struct fleet fleet = { 0 };
    struct buffer out = { 0 };

    if (!fleet_source_open(&source, options))
        return EXIT_USAGE;
    if (wants_screen(options))
        return show_fleet(&source, options);
    if (source.prometheus)
        fleet_source_ask_prometheus(&source, &fleet);
    else
        ask_agents(&source, &fleet, options);
    fleet_judge(&fleet, &source.settings, source.oldest_s);
    for (int left = source.prometheus ? 0 : MOST_SECOND_LOOKS; left > 0 && look_again(&source, &fleet);)
        left--;
    /* A script's log should show them too, whatever it does with the JSON. */
    for (size_t i = 0; options->json && i < fleet.warning_count; i++)
        tell_user("%s", fleet.warnings[i]);
    if (options->json && fleet.trouble[0])
        tell_user("%s", fleet.trouble);
    (options->json ? fleet_json : fleet_text)(&out, &fleet);

    const int code = print_and_return(&out, (int)fleet.status);

    fleet_free(&fleet);
    fleet_source_free(&source);
    return code;
}
