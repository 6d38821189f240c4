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

static bool blames_load(const struct fleet *fleet)
{
    for (const struct fleet_node *node = fleet->nodes; node < fleet->nodes + fleet->node_count; node++)
        for (size_t i = 0; node->look_count == 1 && i < node->judged.report.hint_count; i++)
            if (node->judged.hints[i].name == slow_node.name && node->judged.hints[i].evidence->column != GPU_CLOCK)
                return true;
    return false;
}

/* Load swings from second to second, so one look is not enough to call a node slow by it. */
static void look_again(const struct fleet_source *source, struct fleet *fleet)
{
    enum { AGENT_INTERVAL_S = 1 };
    bool *wanted = alloc_zeroed(fleet->node_count, sizeof *wanted);

    for (size_t i = 0; i < fleet->node_count; i++)
        wanted[i] = fleet->nodes[i].fresh && fleet->nodes[i].own.report.snapshot->job_count > 0;
    os_sleep(fmin(AGENT_INTERVAL_S, fmax(0, fleet->ts + AGENT_INTERVAL_S - os_wall_time())));
    fleet_source_ask_agents(source, wanted, take_answer, fleet);
    fleet_judge(fleet, &source->settings, source->oldest_s);
    free(wanted);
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
    if (!source.prometheus && blames_load(&fleet))
        look_again(&source, &fleet);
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
