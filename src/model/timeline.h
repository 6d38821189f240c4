/*
 * Every metric of the node, its GPUs and its jobs over the last hour, in bounded memory. A frame is one moment of all
 * of them. Frames are addressed by age: 0 is the newest.
 */
#pragma once

#include "model/snapshot.h"

enum tier {
    TIER_FINE,   /* a frame for each snapshot */
    TIER_COARSE, /* a frame for each COARSE_FRAME_S: a gauge's mean, else the latest value; throttle bits are joined */
    TIER_COUNT
};
enum { FINE_FRAMES = 600, COARSE_FRAMES = 360, COARSE_FRAME_S = 10 };

struct frame_time {
    double ts, clock;
};

struct timeline;
struct track; /* the metrics of one GPU, job or RDMA port, or of the node */

struct timeline *timeline_new(void);
void timeline_free(struct timeline *timeline);
void timeline_add(struct timeline *timeline, const struct snapshot *snapshot);

size_t timeline_frames(const struct timeline *timeline, enum tier tier);
/* age must be below timeline_frames. A coarse frame's time is that of its latest snapshot. */
struct frame_time timeline_time(const struct timeline *timeline, enum tier tier, size_t age);

/* A track holds until the next timeline_add. A GPU's outlives its absence; a job's ends soon after the job. */
const struct track *timeline_node(const struct timeline *timeline);
const struct track *timeline_gpu(const struct timeline *timeline, const struct gpu *gpu);
const struct track *timeline_job(const struct timeline *timeline, const char *job_id);
const struct track *timeline_port(const struct timeline *timeline, const char *name);

/* The frames since it began, whether or not they are all still kept; 0 for NULL. */
size_t track_frames(const struct track *track, enum tier tier);
/* column is the metric's id. NaN when it was unknown, age is out of range or track is NULL. Single precision. */
double track_value(const struct track *track, enum tier tier, int column, size_t age);
