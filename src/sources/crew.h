/*
 * Runs tasks that may block for ever. One worker takes them in turn, and more join only while the queue is held up, so
 * there are never more workers than tasks. One thread submits, waits and collects.
 */
#pragma once

#include "sources/pulse.h"

#include <stdbool.h>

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

/* The task must be idle. It starts in the next crew_wait. */
void crew_submit(struct crew *crew, struct task *task);
/* Waits for the tasks submitted since the last wait. Those that take longer than patience go on by themselves. */
void crew_wait(struct crew *crew, double patience);

/* Returns true once for each finished run, and makes the task idle. */
bool task_collect(struct task *task);
