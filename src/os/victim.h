/* Signalling a process. It is pinned first, so that a signal can never reach another that took over its pid. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct os_signal {
    const char *name, *effect;
    int number;
};

#ifdef _WIN32
enum { OS_SIGNAL_COUNT = 3 };
#else
enum { OS_SIGNAL_COUNT = 6 };
#endif
/* The gentlest way to end a process is first. */
extern const struct os_signal os_signals[OS_SIGNAL_COUNT];

struct os_victim {
    int pid; /* these two, where the system cannot pin */
    uint64_t start;
    int fd;
};

/* start is in clock ticks since boot. Both return NULL, or why not, in static words such as "it has ended". */
const char *os_victim_pin(struct os_victim *victim, int pid, uint64_t start);
const char *os_victim_signal(const struct os_victim *victim, const struct os_signal *signal);
/* Only after a pin that succeeded. */
void os_victim_release(struct os_victim *victim);
