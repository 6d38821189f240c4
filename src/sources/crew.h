/*
 * Runs tasks that may block for ever. One worker takes them in turn, and more join only while the queue is held up, so
 * there are never more workers than tasks. One thread gives it work, in shifts.
 */
#pragma once

#include "sources/pulse.h"

#include <stdbool.h>
#include <stddef.h>

enum task_state { TASK_IDLE, TASK_BUSY, TASK_DONE };

struct task {
    void (*run)(struct task *task);
    struct pulse pulse;
    /* The crew's own. */
    _Atomic enum task_state state;
    unsigned batch;
    struct task *next;
};

struct crew;

struct crew *crew_new(void);
/* Returns false, and frees nothing, while a task is still busy. */
bool crew_free(struct crew *crew);

/*
 * plan submits tasks, and does not block. The next shift is planned when they are done, by the worker that finished
 * last, which spares two threads a wake-up; or after patience, and those that take longer go on by themselves.
 */
struct shift {
    void (*plan)(void *context);
    double patience;
};

/* Returns when the last shift is over. No two plans overlap, and none runs after that. */
void crew_run(struct crew *crew, const struct shift *shifts, size_t count, void *context);
/* For a plan. The task must be idle. */
void crew_submit(struct crew *crew, struct task *task);

/* Returns true once for each finished run, and makes the task idle. */
bool task_collect(struct task *task);
