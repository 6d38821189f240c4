/* Reads a report back from its JSON, with the verdict and the hints that its maker gave. */
#pragma once

#include "model/report.h"

/* A report that owns all that it points to. */
struct held_report {
    struct report report;
    struct snapshot *snapshot;
    struct gpu_verdict *verdicts;
    struct hint *hints;
    struct episode *episodes;
    struct marker_list markers;
    const char **pending;
};

/* The text is untrusted. On failure it says why in error, and returns NULL. */
struct held_report *report_read(const char *text, size_t length, char *error, size_t size);
/* Accepts NULL. */
void held_report_free(struct held_report *held);
