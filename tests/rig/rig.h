/*
 * Preloaded into the real program, this gives it a clock and files that tests/support/rig.py commands.
 *
 * One thread runs at a time, until it waits; a seed picks the next. The clock moves only when all of them wait, and
 * then straight to the earliest deadline. So a week takes minutes, and a seed's run is the same on a loaded machine.
 * Since nothing here runs in parallel, nothing here needs a lock.
 */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

/* The function that ours of that name hides. */
#define REAL(name)                           \
    __extension__({                          \
        static void *found;                  \
        if (!found)                          \
            found = dlsym(RTLD_NEXT, #name); \
        (__typeof__(name) *)found;           \
    })

struct clocks {
    double now;                /* CLOCK_MONOTONIC */
    double wall_ahead, asleep; /* what CLOCK_REALTIME and CLOCK_BOOTTIME add to it */
    double limit;              /* the test has its turn when now gets here */
};

extern struct clocks clocks;

/* turns.c */
struct thread;

void turns_begin(uint64_t seed);
uint64_t turns_random(void);
/* The caller's turn ends, until that object is woken or the deadline comes. Returns whether it was woken. */
bool turns_wait(const void *object, double deadline);
/* The same, until any other thread or the test has done something. */
void turns_wait_for_news(double deadline, bool has_worked);
void turns_wake(const void *object, bool everyone);
struct thread *turns_add_thread(void);
void turns_enter(struct thread *thread);
void turns_leave(void);
unsigned turns_thread_count(void);

/* control.c. Obeys the test until it lets the clock run. */
void control_obey(void);
void control_tell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* files.c. A path is without the root; a mode of "none" ends the fault. */
void files_begin(const char *folder);
void files_set_fault(const char *mode, const char *path);
unsigned files_hits(void);
