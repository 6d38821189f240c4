/* The C library's clocks, and its calls that wait. */
#include "rig.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <time.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved. */

/* Reading the clock takes a moment, so that a loop which watches it ends. */
static const double glance_s = 1e-6;

static double seconds_of(const struct timespec *time)
{
    return (double)time->tv_sec + (double)time->tv_nsec / 1e9;
}

EXPORTED int clock_gettime(clockid_t clock, struct timespec *out)
{
    double seconds = clocks.now += glance_s;

    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
        seconds += clocks.wall_ahead + clocks.asleep;
    else if (clock == CLOCK_BOOTTIME)
        seconds += clocks.asleep;
    else if (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_COARSE)
        return REAL(clock_gettime)(clock, out);
    *out = (struct timespec){ .tv_sec = (time_t)seconds, .tv_nsec = (long)((seconds - floor(seconds)) * 1e9) };
    return 0;
}

EXPORTED int gettimeofday(struct timeval *out, void *zone)
{
    struct timespec now;

    (void)zone;
    clock_gettime(CLOCK_REALTIME, &now);
    *out = (struct timeval){ .tv_sec = now.tv_sec, .tv_usec = now.tv_nsec / 1000 };
    return 0;
}

EXPORTED int nanosleep(const struct timespec *span, struct timespec *left)
{
    (void)left;
    turns_wait(NULL, clocks.now + seconds_of(span));
    return 0;
}

struct start {
    void *(*run)(void *);
    void *argument;
    struct thread *thread;
};

static void *run_in_turn(void *argument)
{
    const struct start start = *(struct start *)argument;

    turns_enter(start.thread);
    free(argument);

    void *result = start.run(start.argument);

    turns_leave();
    return result;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument)
{
    struct start *start = malloc(sizeof *start);

    if (!start)
        abort();
    *start = (struct start){ run, argument, turns_add_thread() };
    if (REAL(pthread_create)(thread, attributes, run_in_turn, start) != 0)
        abort();
    return 0;
}

EXPORTED int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    while (pthread_mutex_trylock(mutex) != 0)
        turns_wait(mutex, INFINITY);
    return 0;
}

EXPORTED int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    turns_wake(mutex, true);
    return REAL(pthread_mutex_unlock)(mutex);
}

static int wait_on(pthread_cond_t *condition, pthread_mutex_t *mutex, double deadline)
{
    pthread_mutex_unlock(mutex);

    const bool was_woken = turns_wait(condition, deadline);

    pthread_mutex_lock(mutex);
    return was_woken ? 0 : ETIMEDOUT;
}

EXPORTED int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return wait_on(condition, mutex, INFINITY);
}

/* The program's conditions are all on the monotonic clock. */
EXPORTED int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *until)
{
    return wait_on(condition, mutex, seconds_of(until));
}

EXPORTED int pthread_cond_signal(pthread_cond_t *condition)
{
    turns_wake(condition, false);
    return 0;
}

EXPORTED int pthread_cond_broadcast(pthread_cond_t *condition)
{
    turns_wake(condition, true);
    return 0;
}

static double deadline_in(int milliseconds)
{
    return milliseconds < 0 ? INFINITY : clocks.now + milliseconds / 1000.0;
}

EXPORTED int poll(struct pollfd *fds, nfds_t count, int milliseconds)
{
    const double deadline = deadline_in(milliseconds);

    for (bool first = true;; first = false) {
        const int ready = REAL(poll)(fds, count, 0);

        if (ready != 0 || clocks.now >= deadline)
            return ready;
        turns_wait_for_news(deadline, first);
    }
}

EXPORTED int epoll_wait(int fd, struct epoll_event *events, int most, int milliseconds)
{
    const double deadline = deadline_in(milliseconds);

    for (bool first = true;; first = false) {
        const int ready = REAL(epoll_wait)(fd, events, most, 0);

        if (ready != 0 || clocks.now >= deadline)
            return ready;
        turns_wait_for_news(deadline, first);
    }
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
