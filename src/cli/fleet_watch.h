/* Keeps a fleet up to date from threads of its own. No call waits for the network. */
#pragma once

#include "cli/fleet_source.h"

struct fleet_watch;

/* The source becomes the watch's, and may still be read until it stops. NULL for want of a thread. */
struct fleet_watch *fleet_watch_start(const struct fleet_source *source, double interval);
void fleet_watch_stop(struct fleet_watch *watch);

/* Rings when there is news. */
const struct os_bell *fleet_watch_bell(const struct fleet_watch *watch);
/* Takes in the news and judges anew, since readings age too. Returns whether there was news. */
bool fleet_watch_update(struct fleet_watch *watch);
/* It holds until the next update. NULL until Prometheus first answers. */
const struct fleet *fleet_watch_fleet(const struct fleet_watch *watch);
/* Asks again without waiting out the interval. */
void fleet_watch_hurry(struct fleet_watch *watch);
