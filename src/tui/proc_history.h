/* The processes of each frame of the timeline, which itself keeps none. It is bounded in bytes as well as in time. */
#pragma once

#include "model/snapshot.h"

enum { PROC_HISTORY_BYTES = 2 << 20 };

/* All zeros is empty. */
struct proc_history {
    struct roll *rolls; /* oldest first */
    size_t count, bytes;
};

/* A snapshot that was already added is ignored. */
void proc_history_add(struct proc_history *history, const struct snapshot *snapshot);
/* Adds to past the processes at its clock, and their jobs without readings. False when they were not kept. */
bool proc_history_recall(const struct proc_history *history, struct snapshot *past);
void proc_history_free(struct proc_history *history);

/* Appends a job of another snapshot: who it is, with its readings unknown. */
struct job *copy_job_identity(struct snapshot *snapshot, const struct job *job);
