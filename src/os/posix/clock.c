#include "os/clock.h"

#include <errno.h>
#include <time.h>

/* The CLOCK_MONOTONIC of macOS runs on through a suspend. */
#ifdef __APPLE__
static const clockid_t awake_clock = CLOCK_UPTIME_RAW, boot_clock = CLOCK_MONOTONIC_RAW;
#else
static const clockid_t awake_clock = CLOCK_MONOTONIC, boot_clock = CLOCK_BOOTTIME;
#endif

static double seconds_on(clockid_t clock)
{
    struct timespec now = { 0 };

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double os_wall_time(void)
{
    return seconds_on(CLOCK_REALTIME);
}

double os_monotonic(void)
{
    return seconds_on(awake_clock);
}

double os_uptime(void)
{
    return seconds_on(boot_clock);
}

void os_sleep(double seconds)
{
    if (!(seconds > 0))
        return;

    struct timespec left = { .tv_sec = (time_t)seconds };

    left.tv_nsec = (long)((seconds - (double)left.tv_sec) * 1e9);
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}
