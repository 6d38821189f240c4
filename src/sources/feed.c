#include "sources/feed.h"

#include "model/alloc.h"
#include "os/clock.h"

#include <math.h>
#include <stdlib.h>

static const double stop_patience_s = 0.05;

struct feed {
    struct producer producer;
    struct os_bell bell;
    struct os_mutex *mutex;
    struct os_condition *changed;
    double interval;
    struct snapshot *newest;
    bool stopping, stopped;
};

static void post(struct feed *feed, struct snapshot *snapshot)
{
    struct snapshot *skipped = feed->newest;

    if (skipped) {
        const struct marker_list later = snapshot->markers;

        marker_list_extend(&skipped->markers, &later);
        snapshot->markers = skipped->markers;
        skipped->markers = later;
        snapshot_release(skipped);
    }
    feed->newest = snapshot;
}

/* Waits for the next tick, or for sooner, and returns the time of the latest tick that is due. */
static double rest(struct feed *feed, double tick, double sooner)
{
    while (!feed->stopping && os_monotonic() < fmin(tick + feed->interval, sooner))
        os_condition_wait(feed->changed, feed->mutex, fmin(tick + feed->interval, sooner));

    const double now = os_monotonic(), due = tick + feed->interval;

    /* After an early or a late tick, count afresh: two ticks close together would give noisy rates. */
    return now >= due && now < due + feed->interval / 2 ? due : now;
}

static void run(void *argument)
{
    struct feed *feed = argument;

    for (double tick = os_monotonic(); !isnan(tick);) {
        double sooner = INFINITY;
        struct snapshot *snapshot = feed->producer.produce(feed->producer.self, &sooner);

        os_lock(feed->mutex);
        post(feed, snapshot);
        os_unlock(feed->mutex);
        os_bell_ring(&feed->bell);

        os_lock(feed->mutex);
        tick = rest(feed, tick, sooner);
        tick = feed->stopping ? NAN : tick;
        os_unlock(feed->mutex);
    }
    feed->producer.close(feed->producer.self);

    os_lock(feed->mutex);
    feed->stopped = true;
    os_condition_broadcast(feed->changed);
    os_unlock(feed->mutex);
}

static void free_feed(struct feed *feed)
{
    snapshot_release(feed->newest);
    os_bell_close(&feed->bell);
    os_condition_free(feed->changed);
    os_mutex_free(feed->mutex);
    free(feed);
}

struct feed *feed_start(struct producer producer, double interval)
{
    struct feed *feed = alloc_zeroed(1, sizeof *feed);

    *feed = (struct feed){
        .producer = producer,
        .bell = { -1, -1 },
        .mutex = os_mutex_new(),
        .changed = os_condition_new(),
        .interval = interval,
    };
    if (os_bell_open(&feed->bell) && os_thread_start(run, feed))
        return feed;
    producer.close(producer.self);
    free_feed(feed);
    return NULL;
}

void feed_stop(struct feed *feed)
{
    const double deadline = os_monotonic() + stop_patience_s;

    os_lock(feed->mutex);
    feed->stopping = true;
    os_condition_broadcast(feed->changed);
    while (!feed->stopped && os_monotonic() < deadline)
        os_condition_wait(feed->changed, feed->mutex, deadline);

    const bool stopped = feed->stopped;

    os_unlock(feed->mutex);
    if (stopped)
        free_feed(feed);
}

void feed_set_interval(struct feed *feed, double interval)
{
    os_lock(feed->mutex);
    feed->interval = interval;
    os_condition_broadcast(feed->changed);
    os_unlock(feed->mutex);
}

const struct os_bell *feed_bell(const struct feed *feed)
{
    return &feed->bell;
}

struct snapshot *feed_take(struct feed *feed)
{
    os_lock(feed->mutex);

    struct snapshot *snapshot = feed->newest;

    feed->newest = NULL;
    os_unlock(feed->mutex);
    return snapshot;
}
