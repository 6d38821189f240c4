/* A node's series as snapshots. */
#pragma once

#include "sources/prometheus/harvest.h"

struct frames {
    struct snapshot *snapshots[MOST_FRAMES]; /* oldest first; a moment without readings has none */
    size_t count;
    bool current; /* the last is of the grid's end */
};

void frames_of_exporter(struct frames *frames, const struct harvest *harvest, const struct plot *plot);
void frames_of_agent(struct frames *frames, const struct harvest *harvest, const struct plot *plot);
void frames_free(struct frames *frames);

/* For those two: takes the snapshot, which gets its time, its origin and its host's name. */
void frames_add(struct frames *frames, struct snapshot *snapshot, const struct harvest *harvest,
                const struct plot *plot, size_t frame);
/* What a node is called: its host's name, else its target's address. */
const char *plot_name(const struct plot *plot);
