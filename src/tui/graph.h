/* Meters, sparklines and charts. What was not read is marked ×, so that it never looks like zero. */
#pragma once

#include "tui/draw.h"
#include "tui/window.h"

/* share is from 0 to 1. Unknown draws nothing. */
void graph_meter(struct screen *screen, struct rect place, double share, unsigned style);
/* The bar, one cell high, for a share. */
uint32_t graph_level(double share);
/* A percentage over the window, one row high. */
void graph_sparkline(struct screen *screen, struct rect place, const struct window *window, const struct track *track,
                     int column, unsigned style);

struct chart {
    const char *title;
    const struct metric *metric;
    const struct track *track;
    int column;
    enum ink ink;
    double now;
    double top;             /* the least that the scale reaches; NaN leaves it to the readings */
    double line;            /* a limit or threshold to draw across it, or NaN */
    const char *line_label; /* "limit" */
    enum ink line_ink;
};

/* A title row, and under it the graph with its scale. */
void graph_chart(struct screen *screen, struct rect place, const struct window *window, const struct chart *chart);
/* Marks where the window's frames had a bit of GPU_THROTTLE set. */
void graph_lane(struct screen *screen, struct rect place, const double *reasons, unsigned bit, unsigned style);

/* The most values that a graph takes: two to a cell. */
enum { MAX_GRAPH_POINTS = 2 * MAX_COLUMNS };
