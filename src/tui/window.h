/* The stretch of history that graphs show, and its values resampled to a graph's width. */
#pragma once

#include "model/timeline.h"

struct frame {
    double clock, ts;
    double from; /* the clock from which its readings hold */
    enum tier tier;
    unsigned age;
};

struct window {
    double end, span; /* on the snapshots' clock. While history is shorter than was asked for, so is span */
    bool full;
    size_t count;
    struct frame frames[FINE_FRAMES + COARSE_FRAMES]; /* newest first; fine ones for as far as they reach */
};

void window_open(struct window *window, const struct timeline *timeline, double end, double span);
/* The reading of the frame that is back frames from the window's end. */
double window_value(const struct window *window, const struct track *track, int column, size_t back);

enum blend {
    BLEND_MEAN,
    BLEND_LATEST,
    BLEND_BITS, /* all that were set */
};

/* Fills out with count values, oldest first, evenly spread over the span. NaN where nothing was read. */
void window_sample(const struct window *window, const struct track *track, int column, enum blend blend, double *out,
                   int count);
/* The lowest and highest reading; NaN when there is none. */
void window_range(const struct window *window, const struct track *track, int column, double *low, double *high);
