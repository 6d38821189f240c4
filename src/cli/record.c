/* Records without a screen. What it has to say goes to stderr, since the recording may be on stdout. */
#include "cli/commands.h"
#include "cli/monitor.h"
#include "os/clock.h"
#include "os/interrupt.h"
#include "os/stream.h"
#include "sources/remote/link.h"

#include <errno.h>
#include <math.h>

/* What the user was last told. */
struct told {
    int error;
    enum status status;
    bool is_cut_off;
};

static void tell_changes(struct told *told, const struct report *report, struct write_tally tally, const char *path)
{
    if (tally.error && tally.error != told->error)
        tell_user("cannot write to %s: %s. Monitoring goes on, and recording resumes when it can", path,
                  recorder_error_words(tally.error));
    else if (!tally.error && told->error)
        tell_user("recording to %s has resumed", path);
    told->error = tally.error;

    if (report && snapshot_is_settled(report->snapshot) && report->status != told->status &&
        (report->status != STATUS_UNKNOWN || report->snapshot->gpu_count == 0)) {
        tell_user("%s: %s", status_names[report->status], report->headline);
        told->status = report->status;
    }
}

/* From the agent, where there is one. */
static bool is_cut_off(const struct monitor *monitor)
{
    const struct link_state *link = monitor_link(monitor);

    return link && (link->phase == LINK_BROKEN || link->phase == LINK_STALLED);
}

static void tell_of_link(struct told *told, struct monitor *monitor)
{
    if (is_cut_off(monitor) != told->is_cut_off)
        tell_user("%s", told->is_cut_off ? "the agent answers again" : monitor_notice(monitor));
    told->is_cut_off = is_cut_off(monitor);
}

static bool is_complete(const struct options *options, const struct monitor *monitor, double began)
{
    enum { DRIVER_PATIENCE_S = 10 };
    const struct report *report = monitor_report(monitor);
    const double elapsed = os_monotonic() - began;
    const double wanted = options->once ? 0 : options->duration;

    if (!(elapsed >= wanted))
        return false;
    if (!report)
        return is_cut_off(monitor) || (monitor_link(monitor) && elapsed >= DRIVER_PATIENCE_S);
    return snapshot_is_settled(report->snapshot) || elapsed >= DRIVER_PATIENCE_S;
}

static void record(struct monitor *monitor, const struct options *options)
{
    /* The last tick is waited for, where it is about to come. */
    static const double grace_s = 0.25;
    const double began = os_monotonic(), end = began + options->duration + grace_s;
    struct told told = { .status = STATUS_OK };

    while (!os_was_interrupted() && !is_complete(options, monitor, began)) {
        os_bell_wait(monitor_bell(monitor), end > os_monotonic() ? end : INFINITY);
        monitor_update(monitor);

        const struct write_tally tally = monitor_recorded(monitor);

        if (tally.error == EPIPE)
            return;
        tell_changes(&told, monitor_report(monitor), tally, options->log);
        tell_of_link(&told, monitor);
    }
}

int command_record(const struct options *options)
{
    struct options logging = *options;

    if (options->argument_count == 0)
        return fail_with("record needs a file or a directory, as in `gpuwhy record night.jsonl.zst`");
    logging.log = options->arguments[0];

    struct monitor *monitor = monitor_open(&logging);

    if (!monitor)
        return EXIT_USAGE;
    os_interrupts_ring(monitor_bell(monitor));
    if (os_is_terminal(OS_STDERR))
        tell_user("recording to %s; Ctrl-C stops", logging.log);
    record(monitor, &logging);

    const bool never_heard = options->agent && !monitor_report(monitor);
    const struct write_tally tally = monitor_end_recording(monitor);

    os_interrupts_ring(NULL);
    monitor_close(monitor);
    if (never_heard)
        return fail_with("nothing was recorded, as the agent gave no report");
    if (tally.written > 0 && !text_equal(logging.log, "-"))
        tell_user("recorded %s. `gpuwhy explain %s` tells their story",
                  words_for_count((double)tally.written, "snapshot").text, logging.log);
    return tally.error && tally.error != EPIPE ? EXIT_USAGE : 0;
}
