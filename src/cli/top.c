/* The live terminal UI: the monitor, as the UI's feed. */
#include "cli/commands.h"
#include "cli/monitor.h"
#include "tui/tui.h"

#include <stdio.h>

/* A shell reports a program that a signal ended as this plus the signal's number. */
enum { EXIT_BY_SIGNAL = 128 };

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
    };
    const struct tui_settings settings = {
        .interval = options->interval,
        .theme = options->theme,
        .color = options->color,
        .graphs = options->graphs,
        .read_only = options->read_only,
        .no_mouse = options->no_mouse,
        .warning = options->warning,
    };
    const int ending = tui_run(&feed, &settings);

    monitor_close(monitor);
    if (ending == TUI_NO_TERMINAL) {
        fputs("gpuwhy: this terminal cannot be taken over for a full screen. Try --plain.\n", stderr);
        return EXIT_USAGE;
    }
    return ending ? EXIT_BY_SIGNAL + ending : 0;
}
