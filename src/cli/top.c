/* The live terminal UI: the monitor, as the UI's feed. */
#include "cli/commands.h"
#include "cli/monitor.h"
#include "cli/screen.h"
#include "sources/remote/link.h"

static bool update(void *monitor)
{
    return monitor_update(monitor);
}

static const struct report *report(void *monitor)
{
    return monitor_report(monitor);
}

static const struct timeline *timeline(void *monitor)
{
    return monitor_timeline(monitor);
}

static void set_interval(void *monitor, double seconds)
{
    monitor_set_interval(monitor, seconds);
}

static const char *notice(void *monitor)
{
    return monitor_notice(monitor);
}

static struct tui_link link_of(void *monitor)
{
    const struct link_state *state = monitor_link(monitor);

    return (struct tui_link){ state->phase == LINK_LIVE, state->made_at, state->current_at };
}

int command_top(const struct options *options)
{
    struct monitor *monitor = monitor_open(options);

    if (!monitor)
        return EXIT_USAGE;

    const struct tui_feed feed = {
        .context = monitor,
        .bell = monitor_bell(monitor),
        .update = update,
        .report = report,
        .timeline = timeline,
        .set_interval = set_interval,
        .notice = notice,
        .link = options->agent ? link_of : NULL,
    };
    const int code = show_screen(&feed, options);

    monitor_close(monitor);
    return code;
}
