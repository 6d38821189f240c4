/* The moments at which steps begin, and what they say of the loop. Start from { 0 }. */
#pragma once

#include "model/trace_figures.h"

struct beats {
    int64_t *times; /* the first few thousand */
    size_t kept;
    uint64_t count;
    int64_t last;
};

struct rhythm {
    int64_t first, last;       /* the beats that are left without warm-up and after-thoughts */
    bool regular, ends_early;  /* the latter: beats at the end were left out */
    struct step_figures steps; /* its lengths are NaN with fewer than two beats */
};

void beats_add(struct beats *beats, int64_t time);
/* There must be at least one. */
struct rhythm beats_rhythm(const struct beats *beats);
void beats_free(struct beats *beats);
