/* What happened over a period, summed up in memory that does not grow with its length. */
#pragma once

#include "model/report.h"

/* GPU-seconds: a GPU that is 30% busy for 10 s has 3 busy and 7 idle. */
struct usage {
    double busy_s, idle_s;
    double unknown_s; /* it did not answer, or does not say how busy it is */
    double energy_j;  /* NaN when no power was ever read */
};

#define USAGE_NONE      \
    {                   \
        .energy_j = NAN \
    }

/* Adds a share, from 0 to 1, of more. */
void usage_add(struct usage *usage, const struct usage *more, double share);
/* Busy, idle and unknown together. */
double usage_seconds(const struct usage *usage);

/* The causes that are no rule's. */
#define CAUSE_NO_FAULT "no-fault"
#define CAUSE_NO_JOB "no-job"
/* Where the smallest jobs are summed once there are too many. */
#define STORY_OTHER_JOBS "(other jobs)"

/* The time that GPUs spent with this as the answer to "why?". */
struct story_cause {
    const char *name; /* static text */
    enum severity severity;
    struct usage usage;
};

struct story_job {
    char id[JOB_ID_SIZE], name[64], user[40];
    struct gpu_set gpus;
    struct usage usage;
};

/* The charts share their points. A point is the mean of a run of samples, and the runs lengthen with the period. */
enum { MAX_POINTS = 2048, MAX_CHARTED_GPUS = 64 };
enum chart {
    CHART_BUSY,
    CHART_BUSY_LOW, /* the least and the most of each run, so that a short stall still shows */
    CHART_BUSY_HIGH,
    CHART_SM_ACTIVE,
    CHART_VRAM,
    CHART_POWER,
    CHART_TEMP,
    CHART_CLOCK,
    CHART_COUNT
};
enum host_chart { CHART_HOST_CPU, CHART_HOST_IOWAIT, CHART_HOST_MEMORY, HOST_CHART_COUNT };

struct chart_info {
    const char *title, *unit;
};

extern const struct chart_info gpu_charts[CHART_COUNT], host_charts[HOST_CHART_COUNT];

struct story_point {
    double ts;      /* of its first sample; it always grows */
    bool after_gap; /* nothing was recorded for a while before it */
};

struct story_gpu {
    struct gpu gpu; /* as last seen */
    struct usage usage;
    float *chart[CHART_COUNT]; /* point_count values each, NaN where unknown; NULL past MAX_CHARTED_GPUS */
};

struct story {
    double start, end; /* wall time; NaN when the files do not say */
    double last_ts;    /* the last sample's ts, on which episodes end also when the files have no dates */
    double covered_s;  /* the time between samples, without the gaps */
    size_t samples, gaps;
    struct usage total;

    /* The timeline of causes, oldest first. until is NaN for one that lasted to the end. */
    struct episode *episodes;
    struct story_cause *causes; /* the most idle time first */
    struct story_job *jobs;     /* the most GPU time first */
    struct story_gpu *gpus;     /* by index */
    struct story_point *points;
    size_t episode_count, cause_count, job_count, gpu_count, point_count;
    float *host_chart[HOST_CHART_COUNT];

    /* Sentences on what the files could not tell, and on what was skipped. */
    const char *const *notes;
    size_t note_count;
};

/* When an episode ended, or else when the story does. */
double story_episode_end(const struct story *story, const struct episode *episode);
