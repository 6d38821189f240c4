/* Follows what each thread of a job is called and what code it has mapped, to turn addresses into frames. */
#pragma once

#include "os/profiler.h"
#include "trace/stack_store.h"

/* Starts zeroed, but for the first two. */
struct task_table {
    struct stack_store *store;
    double period; /* the time that a sample stands for */
    struct task *tasks;
    size_t task_count, lost;
};

/* An os_profile_listener, whose context is the table. */
void tasks_take_event(void *context, const struct os_profile_event *event);
void tasks_free(struct task_table *table);
