#include "os/thread.h"

#include "os/clock.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Vendors' libraries run on these stacks too. Only the pages that are touched cost memory. */
enum { STACK_BYTES = 2 * 1024 * 1024 };

struct os_mutex {
    pthread_mutex_t handle;
};

struct os_condition {
    pthread_cond_t handle;
};

struct start {
    void (*run)(void *);
    void *argument;
};

static _Atomic int threads_running;

static void *allocate(size_t size)
{
    void *memory = malloc(size);

    if (!memory)
        abort();
    return memory;
}

static void *enter(void *argument)
{
    const struct start start = *(struct start *)argument;

    free(argument);
    start.run(start.argument);
    threads_running--;
    return NULL;
}

bool os_thread_start(void (*run)(void *), void *argument)
{
    static const int crashes[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS };
    struct start *start = allocate(sizeof *start);
    sigset_t blocked, before;
    pthread_attr_t attributes;
    pthread_t thread;

    *start = (struct start){ run, argument };
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        sigdelset(&blocked, crashes[i]);
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);

    threads_running++;
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const bool started = pthread_create(&thread, &attributes, enter, start) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    pthread_attr_destroy(&attributes);
    if (!started) {
        threads_running--;
        free(start);
    }
    return started;
}

void os_exit(int code)
{
    fflush(NULL);
    if (threads_running > 0)
        _exit(code);
    exit(code);
}

struct os_mutex *os_mutex_new(void)
{
    struct os_mutex *mutex = allocate(sizeof *mutex);

    pthread_mutex_init(&mutex->handle, NULL);
    return mutex;
}

void os_mutex_free(struct os_mutex *mutex)
{
    pthread_mutex_destroy(&mutex->handle);
    free(mutex);
}

void os_lock(struct os_mutex *mutex)
{
    pthread_mutex_lock(&mutex->handle);
}

void os_unlock(struct os_mutex *mutex)
{
    pthread_mutex_unlock(&mutex->handle);
}

struct os_condition *os_condition_new(void)
{
    struct os_condition *condition = allocate(sizeof *condition);
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
#ifndef __APPLE__
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    pthread_cond_init(&condition->handle, &attributes);
    pthread_condattr_destroy(&attributes);
    return condition;
}

void os_condition_free(struct os_condition *condition)
{
    pthread_cond_destroy(&condition->handle);
    free(condition);
}

static struct timespec timespec_of(double seconds)
{
    return (struct timespec){ .tv_sec = (time_t)seconds, .tv_nsec = (long)((seconds - floor(seconds)) * 1e9) };
}

void os_condition_wait(struct os_condition *condition, struct os_mutex *mutex, double deadline)
{
    if (isinf(deadline)) {
        pthread_cond_wait(&condition->handle, &mutex->handle);
        return;
    }

#ifdef __APPLE__
    /* Its deadlines can only be on the wall clock, which jumps. */
    const struct timespec span = timespec_of(fmax(0, deadline - os_monotonic()));

    pthread_cond_timedwait_relative_np(&condition->handle, &mutex->handle, &span);
#else
    const struct timespec until = timespec_of(deadline);

    pthread_cond_timedwait(&condition->handle, &mutex->handle, &until);
#endif
}

void os_condition_signal(struct os_condition *condition)
{
    pthread_cond_signal(&condition->handle);
}

void os_condition_broadcast(struct os_condition *condition)
{
    pthread_cond_broadcast(&condition->handle);
}

bool os_bell_open(struct os_bell *bell)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    *bell = (struct os_bell){ .listen_fd = ends[0], .ring_fd = ends[1] };
    return true;
}

void os_bell_close(struct os_bell *bell)
{
    close(bell->listen_fd);
    close(bell->ring_fd);
    *bell = (struct os_bell){ -1, -1 };
}

void os_bell_ring(const struct os_bell *bell)
{
    /* A full pipe is already ringing. */
    const ssize_t ignored = write(bell->ring_fd, "", 1);

    (void)ignored;
}

bool os_bell_clear(const struct os_bell *bell)
{
    char rings[256];

    return read(bell->listen_fd, rings, sizeof rings) > 0;
}

bool os_bell_wait(const struct os_bell *bell, double deadline)
{
    struct pollfd listener = { .fd = bell->listen_fd, .events = POLLIN };
    const double milliseconds = fmin(fmax(0, ceil((deadline - os_monotonic()) * 1000)), 1e9);

    return poll(&listener, 1, (int)milliseconds) > 0 && os_bell_clear(bell);
}
