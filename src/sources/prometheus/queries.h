/* What is asked of Prometheus. Its cost is by the series, so a large fleet is read in two rounds. */
#pragma once

#include "formats/buffer.h"
#include "sources/prometheus/harvest.h"

struct query {
    struct buffer form; /* URL-encoded */
    bool is_range;
};

struct queries {
    struct query *items;
    size_t count;
};

/* Gives series labelled probe="time", "nodes" and "span": the moment, about how many nodes, and seconds of history. */
void queries_add_probe(struct queries *queries, double at);
/*
 * Enough to compare nodes, and to tell which may have something wrong; and then all the rest. instances is a pattern
 * from pattern_add, or NULL for every node.
 */
void queries_add_survey(struct queries *queries, const struct grid *grid, const char *instances);
void queries_add_detail(struct queries *queries, const struct grid *grid, const char *instances);
/* In place of the detail: names the nodes whose errors call for it. */
void queries_add_suspects(struct queries *queries, const struct grid *grid);
void queries_free(struct queries *queries);

/* Widens a pattern to match that instance, and perhaps a few like it. */
void pattern_add(struct buffer *pattern, const char *instance);
