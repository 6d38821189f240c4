/* The story's charts. When they are full, each two points become one, and later points take twice the samples. */
#pragma once

#include "model/story.h"

struct mean {
    double sum;
    size_t count;
};

/* The samples of the last point. */
struct chart_run {
    size_t samples, wanted;
    struct mean host[HOST_CHART_COUNT];
    struct mean gpus[MAX_CHARTED_GPUS][CHART_COUNT];
};

/* Starts a sample, which the other call then fills for each of the story's GPUs by position. */
void charts_add_sample(struct story *story, struct chart_run *run, const struct snapshot *snapshot, bool after_gap);
void charts_add_gpu(struct story *story, struct chart_run *run, size_t position, const struct gpu *gpu);
void charts_free(struct story *story);
