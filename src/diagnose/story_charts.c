#include "diagnose/story_charts.h"

#include "model/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static float *new_series(void)
{
    float *series = alloc_resized(NULL, MAX_POINTS, sizeof *series);

    for (size_t i = 0; i < MAX_POINTS; i++)
        series[i] = NAN;
    return series;
}

static float mean_of_two(float a, float b)
{
    return isnan(a) ? b : isnan(b) ? a : (a + b) / 2;
}

static void halve(float *series, float (*join)(float, float))
{
    for (size_t i = 0; series && i < MAX_POINTS; i++)
        series[i] = i < MAX_POINTS / 2 ? join(series[2 * i], series[2 * i + 1]) : NAN;
}

static void halve_all(struct story *story)
{
    /* A gap inside a pair shows after it, where the time is seen to jump. */
    for (size_t i = 1; i < MAX_POINTS / 2; i++) {
        const struct story_point *first = &story->points[2 * i];

        story->points[i] = (struct story_point){ first->ts, first->after_gap || first[-1].after_gap };
    }
    story->point_count = MAX_POINTS / 2;
    for (size_t chart = 0; chart < HOST_CHART_COUNT; chart++)
        halve(story->host_chart[chart], mean_of_two);
    for (size_t i = 0; i < story->gpu_count; i++)
        for (size_t chart = 0; chart < CHART_COUNT; chart++)
            halve(story->gpus[i].chart[chart], chart == CHART_BUSY_LOW    ? fminf
                                               : chart == CHART_BUSY_HIGH ? fmaxf
                                                                          : mean_of_two);
}

static void begin_point(struct story *story, struct chart_run *run, double ts, bool after_gap)
{
    static const double least_step_s = 0.001;
    size_t wanted = run->wanted;

    if (!story->points) {
        story->points = alloc_zeroed(MAX_POINTS, sizeof *story->points);
        for (size_t chart = 0; chart < HOST_CHART_COUNT; chart++)
            story->host_chart[chart] = new_series();
        wanted = 1;
    } else if (story->point_count == MAX_POINTS) {
        halve_all(story);
        wanted *= wanted < SIZE_MAX / 2 ? 2 : 1;
    }
    if (story->point_count > 0)
        ts = fmax(ts, story->points[story->point_count - 1].ts + least_step_s);
    story->points[story->point_count++] = (struct story_point){ ts, after_gap };
    memset(run, 0, sizeof *run);
    run->wanted = wanted;
}

static void add_to_mean(float *point, struct mean *mean, double value)
{
    if (!isfinite(value))
        return;
    mean->sum += value;
    mean->count++;
    *point = (float)(mean->sum / (double)mean->count);
}

void charts_add_sample(struct story *story, struct chart_run *run, const struct snapshot *snapshot, bool after_gap)
{
    const double *v = snapshot->node;
    const double values[HOST_CHART_COUNT] = {
        [CHART_HOST_CPU] = v[NODE_CPU_USER] + v[NODE_CPU_SYS],
        [CHART_HOST_IOWAIT] = v[NODE_CPU_IOWAIT],
        [CHART_HOST_MEMORY] = v[NODE_MEM_TOTAL] >= 1 ? 100 - 100 * v[NODE_MEM_AVAILABLE] / v[NODE_MEM_TOTAL] : NAN,
    };

    if (run->samples >= run->wanted || after_gap)
        begin_point(story, run, snapshot->ts, after_gap);
    run->samples++;
    for (size_t chart = 0; chart < HOST_CHART_COUNT; chart++)
        add_to_mean(&story->host_chart[chart][story->point_count - 1], &run->host[chart], values[chart]);
}

void charts_add_gpu(struct story *story, struct chart_run *run, size_t position, const struct gpu *gpu)
{
    static const struct {
        enum chart chart;
        enum gpu_metric metric;
    } plain[] = {
        { CHART_SM_ACTIVE, GPU_SM_ACTIVE }, { CHART_VRAM, GPU_VRAM_USED }, { CHART_POWER, GPU_POWER },
        { CHART_TEMP, GPU_TEMP },           { CHART_CLOCK, GPU_CLOCK },
    };
    const size_t at = story->point_count - 1;
    const double load = gpu_load(gpu);
    float **series = story->gpus[position].chart;

    if (position >= MAX_CHARTED_GPUS)
        return;
    for (size_t chart = 0; chart < CHART_COUNT; chart++)
        series[chart] = series[chart] ? series[chart] : new_series();
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        add_to_mean(&series[plain[i].chart][at], &run->gpus[position][plain[i].chart], gpu->value[plain[i].metric]);
    add_to_mean(&series[CHART_BUSY][at], &run->gpus[position][CHART_BUSY], load);
    series[CHART_BUSY_LOW][at] = fminf(series[CHART_BUSY_LOW][at], (float)load);
    series[CHART_BUSY_HIGH][at] = fmaxf(series[CHART_BUSY_HIGH][at], (float)load);
}

void charts_free(struct story *story)
{
    for (size_t chart = 0; chart < HOST_CHART_COUNT; chart++)
        free(story->host_chart[chart]);
    for (size_t i = 0; i < story->gpu_count; i++)
        for (size_t chart = 0; chart < CHART_COUNT; chart++)
            free(story->gpus[i].chart[chart]);
    free(story->points);
}
