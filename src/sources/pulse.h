/* How a slow task shows that it is not stuck: it beats each time that a call which could have blocked returns. */
#pragma once

#include "os/clock.h"

struct pulse {
    _Atomic double last_beat; /* on os_monotonic */
    /* How long the call that starts a device took: 0 before it, and INFINITY while it is under way. */
    _Atomic double start_s;
};

static inline void pulse_beat(struct pulse *pulse)
{
    pulse->last_beat = os_monotonic();
}
