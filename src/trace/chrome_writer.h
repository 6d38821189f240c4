/* Writes a trace in Chrome's format, for Perfetto and for `explain`. */
#pragma once

#include "model/report.h"
#include "trace/trace.h"

enum counter { COUNTER_POWER, COUNTER_CLOCK, COUNTER_UTIL, COUNTER_VRAM, COUNTER_TEMP, COUNTER_COUNT };

struct counter_reading {
    double ts; /* wall time */
    int gpu_index;
    float value[COUNTER_COUNT];
};

struct counter_reading counter_reading_of(const struct gpu *gpu, double ts);

/* What is drawn beside the events. */
struct trace_company {
    double start, end; /* the job's wall time */
    const struct counter_reading *readings;
    const struct episode *episodes;
    size_t reading_count, episode_count;
    const struct tallies *host_functions;
    char *const *notes;
    size_t note_count;
};

/* The trace's times must count from 1970. Returns 0, or the errno of the failure. */
int chrome_write(int fd, bool compressed, const struct trace *trace, const struct trace_company *company);
