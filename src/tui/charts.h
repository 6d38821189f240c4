/* Which metrics are worth a chart, and how each is scaled. */
#pragma once

#include "tui/graph.h"
#include "tui/ui.h"

enum { GRAVE_CLOCK_REASONS = THROTTLE_HW_SLOWDOWN | THROTTLE_SW_THERMAL | THROTTLE_HW_THERMAL | THROTTLE_POWER_BRAKE };

/* The bits of GPU_THROTTLE that were set at any time in the window. */
unsigned clock_reasons_seen(const struct ui *ui, const struct gpu *gpu);
/* Fills out, most telling first, with up to limit charts of what this GPU has readings for. Returns their count. */
int charts_of_gpu(const struct ui *ui, const struct gpu *gpu, struct chart *out, int limit);
/* The chart of any one metric. */
struct chart gpu_chart(const struct ui *ui, const struct gpu *gpu, enum gpu_metric metric);
struct chart job_chart(const struct ui *ui, const char *job_id, enum job_metric metric);
struct chart node_chart(const struct ui *ui, enum node_metric metric);

/* Lays count charts out in rows of across, and fills place with them. */
void charts_draw(struct ui *ui, struct rect place, const struct chart *charts, int count, int across);
/* How far back graphs reach: "2m". */
struct words charts_length(const struct ui *ui);
/* "last 2m", or when paused "2m to 12:04:31". */
struct words charts_span(const struct ui *ui);
