/* Samples the states of a job's threads in /proc, and where in the kernel they wait. */
#pragma once

#include "trace/stack_store.h"

/* Starts zeroed, but for the first four. */
struct state_watch {
    struct stack_store *store;
    int pid, reaper;
    bool has_stacks; /* of running threads, from elsewhere; those leave out only the time in the kernel */
    struct watched_thread *threads;
    size_t thread_count;
    double listed_at, listing_due, look_due;
};

/* Looks at whatever is due. However often it is called, it takes about half a percent of a CPU at most. */
void states_sample(struct state_watch *watch);
void states_free(struct state_watch *watch);
