/* Rings a bell at a time that can be changed. */
#pragma once

#include "os/thread.h"

struct os_alarm;

/* NULL for want of a thread. The bell outlives it. */
struct os_alarm *os_alarm_new(const struct os_bell *bell);
void os_alarm_free(struct os_alarm *alarm);
/* The time is on os_monotonic, and may be INFINITY. */
void os_alarm_set(struct os_alarm *alarm, double time);
