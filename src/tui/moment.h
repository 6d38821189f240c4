/* A report that stays still while sampling goes on: the present, frozen, or a past frame rebuilt from history. */
#pragma once

#include "model/report.h"
#include "tui/window.h"

struct moment {
    struct report report;
    bool rebuilt; /* from history, which keeps no processes and no evidence */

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
struct moment *moment_rebuild(const struct report *present, const struct timeline *timeline, const struct frame *frame);
/* Accepts NULL. */
void moment_free(struct moment *moment);
