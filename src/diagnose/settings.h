/* What the user may change about the diagnosis. */
#pragma once

#include "model/gpu.h"

#define THRESHOLD(id, ...) id,
enum threshold {
    T_NONE, /* ends a list */
#include "diagnose/thresholds.def"
    THRESHOLD_COUNT
};
#undef THRESHOLD

struct threshold_info {
    const char *name, *help;
    double value, slack;
};

extern const struct threshold_info thresholds[THRESHOLD_COUNT];

enum { MAX_RULES = 64 };

struct settings {
    double threshold[THRESHOLD_COUNT];
    bool ignored[MAX_RULES]; /* by position in the rule table */
    struct gpu_set ignored_on[MAX_RULES];
    bool only_hardware;
    bool no_hysteresis; /* for measuring what hysteresis is worth */
};

void settings_init(struct settings *settings);
/* "RULE" or "RULE:GPU". On failure these two say why in error. */
bool settings_ignore(struct settings *settings, const char *text, char *error, size_t size);
/* "NAME=VALUE". */
bool settings_set_threshold(struct settings *settings, const char *text, char *error, size_t size);
