/* Other tools' named values to one GPU's readings. The names are the metric table's aliases. */
#pragma once

#include "formats/import/spelling.h"
#include "model/gpu.h"

/* What a file may say of a GPU besides a metric. They are numbered after the metrics. */
enum {
    FIELD_FREE_MEMORY = GPU_METRIC_COUNT,
    FIELD_MARGIN, /* degrees left; the three below are the margins at which each limit applies */
    FIELD_LIMIT_MARGIN,
    FIELD_SLOWDOWN_MARGIN,
    FIELD_SHUTDOWN_MARGIN,
    FIELD_RESET_REQUIRED,
    FIELD_THROTTLE_FLAG, /* one for each bit */
    NUMBER_FIELD_COUNT = FIELD_THROTTLE_FLAG + THROTTLE_REASON_COUNT,
    FIELD_INDEX = NUMBER_FIELD_COUNT,
    FIELD_UUID,
    FIELD_PCI,
    FIELD_NAME,
    FIELD_DRIVER_VERSION,
    FIELD_TIME,
    FIELD_HOST,
    FIELD_COUNT
};

struct field {
    struct key key;
    int id;        /* a metric, or one of the above */
    double factor; /* to our unit */
    int rank;      /* where a file has several names for one thing, the lowest wins and equal parts add up */
    bool is_part;
};

/* NULL when the name means nothing to us. */
const struct field *field_find(const struct key *key);

/* A GPU while it is being read. */
struct reading {
    struct gpu gpu; /* its index is -1 until the file gives one */
    double numbers[NUMBER_FIELD_COUNT];
    int ranks[NUMBER_FIELD_COUNT];
    unsigned errors;      /* values that the tool failed to get */
    bool groups_by_point; /* its file writes 1.980 for 1980 */
};

/* An NVIDIA card of which nothing is known. */
void reading_init(struct reading *reading);
/* Each returns false when the value is nonsense. One that says "N/A" is not. Both accept a NULL field. */
bool reading_set(struct reading *reading, const struct field *field, const char *text);
bool reading_set_number(struct reading *reading, const struct field *field, double number);
/* reading_set for a name that is spelled in the code. */
bool reading_set_named(struct reading *reading, const char *name, const char *text);
/* Works out what follows from the fields together, and gives the GPU. */
const struct gpu *reading_finish(struct reading *reading);

/* Whether text is one of the ways to say that there is no value. */
bool is_no_value(const char *text);
void gpu_set_lost(struct gpu *gpu, enum gpu_fault fault, const char *detail);
