/* The commands that watch, print one report and exit. */
#include "cli/commands.h"
#include "cli/monitor.h"
#include "formats/json_report.h"
#include "formats/plain.h"

#include <math.h>

enum { CHECK_S = 4 };

static int print_report(const struct options *options, bool is_check)
{
    struct monitor *monitor = monitor_open(options);
    struct buffer out = { 0 };

    if (!monitor)
        return EXIT_USAGE;

    const double usual = is_check ? CHECK_S : 0;
    const struct report *report = monitor_watch(monitor, isnan(options->duration) ? usual : options->duration);
    const bool has_readings = report->snapshot->gpu_count > 0;

    if (options->json)
        json_report(&out, report);
    else if (is_check)
        plain_check(&out, report);
    else
        plain_report(&out, report);

    const int code = print_and_return(&out, is_check ? (int)report->status : has_readings ? 0 : STATUS_UNKNOWN);

    monitor_close(monitor);
    return code;
}

int command_report(const struct options *options)
{
    return print_report(options, false);
}

int command_check(const struct options *options)
{
    return print_report(options, true);
}
