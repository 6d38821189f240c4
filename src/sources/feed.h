/* Makes snapshots at an interval on a thread of its own, and holds the newest for whoever shows it. */
#pragma once

#include "model/snapshot.h"
#include "os/thread.h"

struct producer {
    void *self;
    /* Makes a snapshot. It may lower *next, a time on os_monotonic, to be called again sooner. */
    struct snapshot *(*produce)(void *self, double *next);
    void (*close)(void *self);
};

struct feed;

/* The feed owns the producer from here on, also when it returns NULL for want of a thread. */
struct feed *feed_start(struct producer producer, double interval);
/* Waits a moment at most: a producer that is stuck is left behind. */
void feed_stop(struct feed *feed);

void feed_set_interval(struct feed *feed, double interval);
const struct os_bell *feed_bell(const struct feed *feed);
/* The snapshot made since the last call, or NULL. It carries the markers of any that were never taken. */
struct snapshot *feed_take(struct feed *feed);
