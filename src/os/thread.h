/* Threads, and the ways that they wait for each other. Deadlines are on os_monotonic, and may be INFINITY. */
#pragma once

#include <stdbool.h>

/* Runs run(argument) on a new, detached thread that takes no asynchronous signal. */
bool os_thread_start(void (*run)(void *), void *argument);

/* Ends the program. While a thread may be stuck in a driver, it skips the exit handlers, which could wait for it. */
_Noreturn void os_exit(int code);

struct os_mutex;
struct os_mutex *os_mutex_new(void);
void os_mutex_free(struct os_mutex *mutex);
void os_lock(struct os_mutex *mutex);
void os_unlock(struct os_mutex *mutex);

struct os_condition;
struct os_condition *os_condition_new(void);
void os_condition_free(struct os_condition *condition);
/* It may return early. */
void os_condition_wait(struct os_condition *condition, struct os_mutex *mutex, double deadline);
void os_condition_signal(struct os_condition *condition);
void os_condition_broadcast(struct os_condition *condition);

/* A bell wakes a thread that also waits for descriptors. It may be rung from any thread or signal handler. */
struct os_bell {
    int listen_fd, ring_fd;
};

bool os_bell_open(struct os_bell *bell);
void os_bell_close(struct os_bell *bell);
void os_bell_ring(const struct os_bell *bell);
/* Silences it, and returns whether it had rung. */
bool os_bell_clear(const struct os_bell *bell);
/* Returns true, with the bell silenced, once it rings; false at the deadline or after a signal. */
bool os_bell_wait(const struct os_bell *bell, double deadline);
