/* Statistics over the newest frames of one track. Unknown readings are left out; with none known, the result is NaN. */
#pragma once

#include "model/timeline.h"

struct series {
    const struct timeline *timeline;
    const struct track *track;
    enum tier tier;
    size_t frames;
};

/* The frames of the last seconds, and at least three where they are minutes apart at most. */
struct series series_last(const struct timeline *timeline, const struct track *track, enum tier tier, double seconds);

double series_at(struct series series, int column, size_t age);
/* Seconds from that frame to the newest. */
double series_age(struct series series, size_t age);
double series_mean(struct series series, int column);
double series_max(struct series series, int column);
double series_min(struct series series, int column);

/* What a counter gained, ignoring resets, and over how long. The amount is NaN with fewer than two readings. */
struct growth {
    double amount, seconds;
};
struct growth series_growth(struct series series, int column);

/* gpu_load, for one frame of a GPU's series. */
double series_load(struct series series, size_t age);
