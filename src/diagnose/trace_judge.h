/* The trace rules' hints and verdict. */
#pragma once

#include "diagnose/rules.h"
#include "model/trace_figures.h"

struct trace_finding {
    struct hint hint;
    double weight; /* the share of a loop that it costs */
};

struct trace_inquiry {
    const struct trace_figures *figures;
    const struct settings *settings;
    const struct rule *rule;
};

struct trace_verdict {
    enum status status;
    char headline[400], advice[480];
    struct hint *hints; /* the most costly first; the caller frees them */
    size_t hint_count;
};

struct trace_verdict trace_judge(const struct trace_figures *figures, const struct settings *settings);
/* Enters the verdict in the report of a run that was watched as well. The caller frees the report's new hints. */
struct hint *trace_verdict_join(const struct trace_verdict *verdict, bool has_work, struct report *report);

/*
 * For the rules: finds the GPUs whose loop loses the threshold's share to the cause, starts the hint with the
 * evidence of that, and returns the GPU that loses the most; or NULL.
 */
const struct gpu_figures *trace_find(const struct trace_inquiry *q, enum gap_cause cause,
                                     struct trace_finding *finding);
/* "GPU 0 waits" or "8 GPUs wait", for the start of a summary. */
struct words trace_subject(const struct trace_inquiry *q, const struct hint *hint, const struct gpu_figures *worst);
