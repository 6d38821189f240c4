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

/* The same steps as the GPU sees them: each begins with the first work that was launched in it. Start from { 0 }. */
struct echoes {
    struct beats beats;
    uint32_t *launches; /* the correlation of each step's first */
    size_t launch_count;
    bool step_is_new;
};

void beats_add(struct beats *beats, int64_t time);
/* There must be at least one. */
struct rhythm beats_rhythm(const struct beats *beats);
/* With too few beats for the above to see warm-up: drops the first if its step, unlike the rest up to end, is slow. */
void beats_drop_slow_first(struct beats *beats, int64_t end);
void beats_free(struct beats *beats);

void echoes_see_launch(struct echoes *echoes, uint32_t correlation);
void echoes_see_work(struct echoes *echoes, uint32_t correlation, int64_t start);
void echoes_free(struct echoes *echoes);
