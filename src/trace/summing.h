/* What the analysis adds up by name and by stream, and how it all becomes figures in the end. */
#pragma once

#include "trace/survey.h"

/* The lists that a name can be in. */
enum sum_kind { SUM_KERNEL, SUM_COPY, BLAME_SYNC, BLAME_ALLOCATION, BLAME_RANGE, BLAME_OPERATION, SUM_KIND_COUNT };

struct sums {
    const struct trace *trace;
    struct name_sum *names[SUM_KIND_COUNT];
    struct lane_sum *lanes;
};

struct sums sums_start(const struct trace *trace);
/* Work comes in order of time. */
void sums_add_work(struct sums *sums, const struct seat *seat, struct gpu_figures *gpu, const struct record *work);
void sums_blame(struct sums *sums, enum sum_kind kind, uint32_t name, int64_t idle);
/* Completes the figures, whose GPUs stand in the order of the seats until now, and frees the sums. */
void sums_finish(struct sums *sums, const struct survey *survey, struct trace_figures *figures);
