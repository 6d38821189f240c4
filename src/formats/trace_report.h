/* A trace's figures for a person and for a program. */
#pragma once

#include "formats/buffer.h"
#include "model/report.h"
#include "model/trace_figures.h"

/* Where the time went, the steps, the streams, the top kernels and copies, and the notes. */
void trace_text(struct buffer *out, const struct trace_figures *figures);
/* The member "trace". docs/tracing.md describes its keys. */
void trace_json(struct buffer *out, const struct trace_figures *figures);
/* A page with the report's verdict and hints, and the figures. */
void trace_html(struct buffer *out, const struct report *report, const struct trace_figures *figures);
/* The figures alone, for another page. */
void trace_html_sections(struct buffer *out, const struct trace_figures *figures);

/* What the text and the page share. */

struct time_row {
    const char *label;
    double seconds;
    uint64_t gaps; /* 0 for time that is not idle */
};

enum { MOST_TIME_ROWS = GAP_CAUSE_COUNT + 2 };

/* The loop's time: computing, then each cause that has any, the costliest first. Returns the count. */
size_t trace_loop_rows(const struct gpu_figures *total, struct time_row rows[MOST_TIME_ROWS]);
/* "20 steps of 10.0 ms (9.80 ms to 11.2 ms), by periodicity". */
void trace_step_words(char *out, size_t size, const struct step_figures *steps);
