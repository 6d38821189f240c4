/* The power and clock of an Apple silicon GPU, from IOReport's counters. */
#pragma once

#include "model/gpu.h"
#include "sources/apple/frameworks.h"

enum { MOST_CLOCK_STEPS = 64 };

/* A subscription to one channel. */
struct gauge {
    const char *name;
    cf_object subscription, channels, sample;
    double sampled_at;
};

struct chip {
    struct gauge energy, states;
    double step_mhz[MOST_CLOCK_STEPS]; /* of each active state, in order */
    size_t step_count;
};

/* chip starts zeroed, and may be read and closed without this. */
void chip_open(struct chip *chip, const struct frameworks *api);
/* Power and clock are means since the previous call. Where the GPU's use is unknown, that is filled in too. */
void chip_read(struct chip *chip, const struct frameworks *api, double value[GPU_METRIC_COUNT]);
void chip_close(struct chip *chip, const struct frameworks *api);
