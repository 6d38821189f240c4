/* The series that Prometheus gave, sorted by node and laid on one grid of moments. */
#pragma once

#include "formats/import/fields.h"
#include "formats/prometheus_reply.h"
#include "model/fleet.h"

#define SUSPECT "suspect"

enum { MOST_FRAMES = 128 };

struct grid {
    double end, step;
    size_t frames; /* the last is at end */
};

/* One metric of a GPU, or of the node. */
struct row {
    const struct field *field; /* an exporter's */
    int column;                /* an agent's: the metric's id */
    int gpu, mig;              /* -1 for none */
    size_t born;               /* an exporter's: its first frame */
    double *values;            /* one for each frame; an agent's are in our units */
};

/* A set of labels, with the frames that any of its series has a value in. */
struct tag {
    char *packed; /* the metric's name, then each label's name and value, each ended by a NUL */
    size_t label_count;
    uint64_t hash;
    double value; /* the latest */
    bool present[MOST_FRAMES];
};

enum plot_kind {
    PLOT_TARGET, /* only its `up` */
    PLOT_EXPORTER,
    PLOT_AGENT,
};

/* What one scrape target says of one node. */
struct plot {
    enum plot_kind kind;
    char instance[ADDRESS_SIZE];
    char host[HOST_SIZE];
    uint64_t hash;
    double ts;        /* of its latest sample, or NaN */
    bool suspect;     /* a query found that one of its error counters has moved */
    struct row *rows; /* the youngest first */
    struct tag *tags;
    size_t row_count, tag_count;
};

struct harvest {
    struct grid grid;
    struct plot *plots;
    size_t plot_count;
    bool overflowed; /* there were more nodes, or more series of one, than are kept */

    uint32_t *slots; /* finds a plot by its hash */
    struct metric_series gpu_series[GPU_METRIC_COUNT], node_series[NODE_METRIC_COUNT];
};

struct harvest *harvest_new(struct grid grid);
void harvest_free(struct harvest *harvest);
/* A series without a name gives the time of an exporter's latest sample. One named SUSPECT marks its plot. */
void harvest_add(struct harvest *harvest, const struct prometheus_sample *series, const struct point *points,
                 size_t count);

/* The `up` series of the plot's target, or NULL. */
const struct tag *harvest_target(const struct harvest *harvest, const struct plot *plot);
/* The sample points into the tag. */
void tag_unpack(const struct tag *tag, struct prometheus_sample *sample);
double grid_time(const struct grid *grid, size_t frame);
