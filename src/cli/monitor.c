#include "cli/monitor.h"

#include "cli/commands.h"
#include "diagnose/diagnoser.h"
#include "model/alloc.h"
#include "os/clock.h"
#include "os/file.h"
#include "sources/demo/demo.h"
#include "sources/sampler.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DRIVER_PATIENCE_S = 10, FEWEST_TICKS = 4 };

struct monitor {
    struct feed *feed;
    struct diagnoser *diagnoser;
    const struct report *report;
    double interval;
};

static void diagnose(struct monitor *monitor, struct snapshot *snapshot)
{
    monitor->report = diagnoser_add(monitor->diagnoser, snapshot);
    snapshot_release(snapshot);
}

static bool open_demo(struct monitor *monitor, const char *scenario, struct producer *producer)
{
    struct demo *demo = demo_open(scenario);

    if (!demo) {
        fail_with("there is no scenario '%s'; `gpuwhy --demo=list` names them", scenario);
        return false;
    }
    for (struct snapshot *past = NULL; (past = demo_next_past(demo));)
        diagnose(monitor, past);
    monitor->report = NULL;
    *producer = demo_producer(demo);
    return true;
}

static bool open_sampler(const struct options *options, struct producer *producer)
{
    const char *root = options->sysroot && !text_equal(options->sysroot, "/") ? options->sysroot : "";

    if (!os_exists(root, "/.")) {
        fail_with("--sysroot: cannot read %s: %s", root, strerror(errno));
        return false;
    }
    if (options->kernel_log && !os_exists("", "%s", options->kernel_log)) {
        fail_with("--kernel-log: cannot read %s: %s", options->kernel_log, strerror(errno));
        return false;
    }
    *producer = sampler_open((struct source_config){ .root = root, .kernel_log = options->kernel_log });
    return true;
}

struct monitor *monitor_open(const struct options *options)
{
    struct monitor *monitor = alloc_zeroed(1, sizeof *monitor);
    struct producer producer;

    monitor->diagnoser = diagnoser_new(&options->settings);
    monitor->interval = options->interval;
    if (options->demo ? open_demo(monitor, options->demo, &producer) : open_sampler(options, &producer)) {
        monitor->feed = feed_start(producer, options->interval);
        if (monitor->feed)
            return monitor;
        fail_with("cannot start a thread: this user or container is at its limit of processes or open files");
    }
    monitor_close(monitor);
    return NULL;
}

void monitor_close(struct monitor *monitor)
{
    if (monitor->feed)
        feed_stop(monitor->feed);
    diagnoser_free(monitor->diagnoser);
    free(monitor);
}

bool monitor_update(struct monitor *monitor)
{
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

static void wait_until_settled(struct monitor *monitor)
{
    const double deadline = os_monotonic() + DRIVER_PATIENCE_S;

    while (!monitor->report || (!snapshot_is_settled(monitor->report->snapshot) && os_monotonic() < deadline))
        wait_for_update(monitor);
}

const struct report *monitor_watch(struct monitor *monitor, double seconds)
{
    const double interval = fmax(0.05, seconds / fmax(FEWEST_TICKS, ceil(seconds / monitor->interval - 0.01)));

    if (seconds > 0)
        monitor_set_interval(monitor, interval);
    wait_until_settled(monitor);
    if (seconds > 0 && snapshot_is_settled(monitor->report->snapshot)) {
        const double end = monitor->report->snapshot->clock + seconds - interval / 3;

        while (monitor->report->snapshot->clock < end)
            wait_for_update(monitor);
        wait_until_settled(monitor);
    }
    return monitor->report = diagnoser_conclude(monitor->diagnoser);
}

const struct os_bell *monitor_bell(const struct monitor *monitor)
{
    return feed_bell(monitor->feed);
}

const struct report *monitor_report(const struct monitor *monitor)
{
    return monitor->report;
}

const struct timeline *monitor_timeline(const struct monitor *monitor)
{
    return diagnoser_timeline(monitor->diagnoser);
}

const struct diagnoser *monitor_diagnoser(const struct monitor *monitor)
{
    return monitor->diagnoser;
}

void monitor_set_interval(struct monitor *monitor, double seconds)
{
    monitor->interval = seconds;
    feed_set_interval(monitor->feed, seconds);
}
