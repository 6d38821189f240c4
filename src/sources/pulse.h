/* How a slow task shows that it is not stuck: it beats each time that a call which could have blocked returns. */
#pragma once

#include "os/clock.h"

struct pulse {
    _Atomic double last_beat; /* on os_monotonic */
};

static inline void pulse_beat(struct pulse *pulse)
{
    pulse->last_beat = os_monotonic();
}
