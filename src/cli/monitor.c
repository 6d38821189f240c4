#include "cli/monitor.h"

#include "cli/commands.h"
#include "cli/remote.h"
#include "diagnose/diagnoser.h"
#include "formats/recorder.h"
#include "model/alloc.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/system.h"
#include "sources/demo/demo.h"
#include "sources/sampler.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DRIVER_PATIENCE_S = 10, LATE_GPU_PATIENCE_S = 2, FEWEST_TICKS = 4 };

struct monitor {
    struct feed *feed;
    struct diagnoser *diagnoser;
    struct remote *remote; /* with --agent, in place of those two */
    const struct report *report;
    double interval;
    struct recorder *recorder; /* NULL without --log */
    const char *log;
    const char *host_name; /* NULL for the machine's own */
    char notice[200];
};

/* Accepts NULL, and returns whether there was a report. */
static bool take_report(struct monitor *monitor, const struct report *report)
{
    if (!report)
        return false;
    monitor->report = report;
    if (monitor->recorder)
        recorder_add(monitor->recorder, report);
    return true;
}

static void diagnose(struct monitor *monitor, struct snapshot *snapshot)
{
    if (monitor->host_name)
        TEXT_COPY(snapshot->host, monitor->host_name);
    take_report(monitor, diagnoser_add(monitor->diagnoser, snapshot));
    snapshot_release(snapshot);
}

static bool open_recorder(struct monitor *monitor, const struct options *options)
{
    const struct rotation rotation = { options->rotate_bytes, options->rotate_s, options->most_bytes };
    char error[OS_PATH_SIZE];

    if (!options->log)
        return true;
    monitor->log = options->log;
    monitor->recorder = recorder_open(options->log, rotation, error, sizeof error);
    if (!monitor->recorder)
        fail_with("%s", error);
    return monitor->recorder != NULL;
}

static bool open_demo(struct monitor *monitor, const struct options *options, struct producer *producer)
{
    struct demo *demo = demo_open(options->demo);

    if (!demo) {
        fail_with("there is no scenario '%s'; `gpuwhy --demo=list` names them", options->demo);
        return false;
    }
    *producer = demo_producer(demo);
    if (!open_recorder(monitor, options)) {
        producer->close(producer->self);
        return false;
    }
    /* The hints depend on the past, so a recording has it too. */
    for (struct snapshot *past = NULL; (past = demo_next_past(demo));) {
        diagnose(monitor, past);
        if (monitor->recorder)
            recorder_catch_up(monitor->recorder);
    }
    monitor->report = NULL;
    return true;
}

static bool open_sampler(struct monitor *monitor, const struct options *options, struct producer *producer)
{
    const char *root = options->sysroot && !text_equal(options->sysroot, "/") ? options->sysroot : "";

    if ((root[0] || options->kernel_log) && !os_is(OS_LINUX)) {
        fail_with("%s works only on Linux", root[0] ? "--sysroot" : "--kernel-log");
        return false;
    }
    if (!os_exists(root, "/.")) {
        fail_with("--sysroot: cannot read %s: %s", root, strerror(errno));
        return false;
    }
    if (options->kernel_log && !os_exists("", "%s", options->kernel_log)) {
        fail_with("--kernel-log: cannot read %s: %s", options->kernel_log, strerror(errno));
        return false;
    }
    if (!open_recorder(monitor, options))
        return false;
    *producer = sampler_open((struct source_config){ .root = root, .kernel_log = options->kernel_log });
    return true;
}

static bool open_feed(struct monitor *monitor, const struct options *options)
{
    struct producer producer;

    monitor->diagnoser = diagnoser_new(&options->settings);
    if (!(options->demo ? open_demo(monitor, options, &producer) : open_sampler(monitor, options, &producer)))
        return false;
    monitor->feed = feed_start(producer, options->interval);
    if (!monitor->feed)
        fail_with(NO_THREAD);
    return monitor->feed != NULL;
}

static bool open_remote(struct monitor *monitor, const struct options *options)
{
    monitor->remote = remote_open(options);
    return monitor->remote && open_recorder(monitor, options);
}

struct monitor *monitor_open(const struct options *options)
{
    struct monitor *monitor = alloc_zeroed(1, sizeof *monitor);

    monitor->interval = options->interval;
    monitor->host_name = options->host_name;
    if (options->agent ? open_remote(monitor, options) : open_feed(monitor, options))
        return monitor;
    monitor_close(monitor);
    return NULL;
}

struct write_tally monitor_end_recording(struct monitor *monitor)
{
    const struct write_tally tally = recorder_close(monitor->recorder);

    monitor->recorder = NULL;
    if (tally.lost > 0)
        tell_user("%s lacks %s%s%s", monitor->log, words_for_count((double)tally.lost, "snapshot").text,
                  tally.error ? ": " : " that could not be written",
                  tally.error ? recorder_error_words(tally.error) : "");
    return tally;
}

struct write_tally monitor_recorded(const struct monitor *monitor)
{
    return recorder_tally(monitor->recorder);
}

const char *monitor_notice(struct monitor *monitor)
{
    if (monitor->remote && remote_notice(monitor->remote)[0])
        return remote_notice(monitor->remote);
    if (!monitor->recorder)
        return "";

    const struct write_tally tally = monitor_recorded(monitor);

    if (tally.error)
        TEXT_FORMAT(monitor->notice, "Not recording: %s. It resumes by itself.", recorder_error_words(tally.error));
    return tally.error ? monitor->notice : "";
}

void monitor_close(struct monitor *monitor)
{
    if (monitor->recorder)
        monitor_end_recording(monitor);
    if (monitor->feed)
        feed_stop(monitor->feed);
    if (monitor->diagnoser)
        diagnoser_free(monitor->diagnoser);
    if (monitor->remote)
        remote_close(monitor->remote);
    free(monitor);
}

bool monitor_update(struct monitor *monitor)
{
    if (monitor->remote)
        return take_report(monitor, remote_update(monitor->remote));

    struct snapshot *snapshot = feed_take(monitor->feed);

    if (snapshot)
        diagnose(monitor, snapshot);
    return snapshot != NULL;
}

static void wait_for_update(struct monitor *monitor)
{
    while (!monitor_update(monitor))
        os_bell_wait(feed_bell(monitor->feed), INFINITY);
}

static void wait_until_settled(struct monitor *monitor, double patience)
{
    const double deadline = os_monotonic() + patience;

    while (!monitor->report || (!snapshot_is_settled(monitor->report->snapshot) && os_monotonic() < deadline))
        wait_for_update(monitor);
}

static const struct report *watch_remote(struct monitor *monitor, double seconds)
{
    for (const double began = os_monotonic(); !remote_has_watched(monitor->remote, began, seconds);) {
        os_bell_wait(monitor_bell(monitor), INFINITY);
        monitor_update(monitor);
    }
    return monitor->report = remote_conclude(monitor->remote);
}

const struct report *monitor_watch(struct monitor *monitor, double seconds)
{
    const double interval = fmax(0.05, seconds / fmax(FEWEST_TICKS, ceil(seconds / monitor->interval - 0.01)));

    if (seconds > 0)
        monitor_set_interval(monitor, interval);
    if (monitor->remote)
        return watch_remote(monitor, seconds);
    wait_until_settled(monitor, DRIVER_PATIENCE_S);
    if (seconds > 0 && snapshot_is_settled(monitor->report->snapshot)) {
        const double end = monitor->report->snapshot->clock + seconds - interval / 3;

        while (monitor->report->snapshot->clock < end)
            wait_for_update(monitor);
        wait_until_settled(monitor, LATE_GPU_PATIENCE_S);
    }
    return monitor_conclude(monitor);
}

const struct report *monitor_conclude(struct monitor *monitor)
{
    return monitor->report = diagnoser_conclude(monitor->diagnoser);
}

const struct os_bell *monitor_bell(const struct monitor *monitor)
{
    return monitor->remote ? link_bell(remote_link(monitor->remote)) : feed_bell(monitor->feed);
}

const struct report *monitor_report(const struct monitor *monitor)
{
    return monitor->report;
}

const struct timeline *monitor_timeline(const struct monitor *monitor)
{
    return monitor->remote ? link_timeline(remote_link(monitor->remote)) : diagnoser_timeline(monitor->diagnoser);
}

const struct diagnoser *monitor_diagnoser(const struct monitor *monitor)
{
    return monitor->diagnoser;
}

void monitor_set_interval(struct monitor *monitor, double seconds)
{
    monitor->interval = seconds;
    if (monitor->remote)
        link_set_interval(remote_link(monitor->remote), seconds);
    else
        feed_set_interval(monitor->feed, seconds);
}

const struct link_state *monitor_link(const struct monitor *monitor)
{
    return monitor->remote ? link_state(remote_link(monitor->remote)) : NULL;
}
