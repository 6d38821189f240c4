/* What `replay` plays: a period, which a thread reads ahead into a spool while it notes where hints begin. */
#pragma once

#include "cli/period.h"
#include "formats/spool.h"
#include "os/thread.h"

/* A snapshot's place. Positions are seconds, and only grow; wall time may jump. */
struct mark {
    double position, ts;
};

struct reel_state {
    struct mark first, last; /* of the span, as far as it can be played; NaN while nothing can */
    bool is_whole;
    double read; /* the share of the files, or NaN */
    char problem[400];
};

struct reel;

/* It has the use of the period until it stops, and rings the bell as it grows. On failure it says why on stderr. */
struct reel *reel_start(struct period *period, const struct os_bell *bell);
/* False when the thread is stuck in a file. The period and the bell must then be left as they are. */
bool reel_stop(struct reel *reel);

struct reel_state reel_state(struct reel *reel);
struct spool *reel_spool(const struct reel *reel);
/* Where the nearest hint after (1) or before (-1) that position begins; NaN when there is none. */
double reel_hint(struct reel *reel, double position, int direction);
