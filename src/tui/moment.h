/* A report that stays still while sampling goes on: the present, frozen, or a past frame rebuilt from history. */
#pragma once

#include "model/report.h"
#include "tui/proc_history.h"
#include "tui/window.h"

struct moment {
    struct report report;
    bool lacks_procs; /* history has none for that time, and only the jobs that still run */

    /* What report points into. */
    struct snapshot *snapshot;
    struct gpu_verdict *verdicts;
    struct hint *hints;
    struct episode *episodes;
    struct marker_list markers;
    const char **pending;
};

struct moment *moment_freeze(const struct report *report);
/* The node as it was at a frame of the timeline, with the hints whose episodes in present cover that time. */
struct moment *moment_rebuild(const struct report *present, const struct timeline *timeline,
                              const struct proc_history *procs, const struct frame *frame);
/* Accepts NULL. */
void moment_free(struct moment *moment);
