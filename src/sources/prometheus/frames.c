#include "sources/prometheus/frames.h"

#include "model/text.h"

#include <math.h>

const char *plot_name(const struct plot *plot)
{
    return plot->host[0] ? plot->host : plot->instance[0] ? plot->instance : "unnamed";
}

void frames_add(struct frames *frames, struct snapshot *snapshot, const struct harvest *harvest,
                const struct plot *plot, size_t frame)
{
    struct source_status *source = snapshot_add_source(snapshot, "prometheus");

    frames->current = frame + 1 == harvest->grid.frames;
    snapshot->clock = harvest->grid.step * (double)frame;
    /* Prometheus repeats a sample for five minutes, which must not pass for a new one. */
    snapshot->ts = fmin(grid_time(&harvest->grid, frame), plot->ts);
    snapshot->origin = ORIGIN_REMOTE;
    if (frames->current || frames->count == 0)
        TEXT_FORMAT(source->detail, "%s's series, from %s", plot->kind == PLOT_AGENT ? "an agent" : "dcgm-exporter",
                    plot->instance);
    TEXT_COPY(snapshot->host, plot_name(plot));
    snapshot_round(snapshot);
    frames->snapshots[frames->count++] = snapshot;
}

void frames_free(struct frames *frames)
{
    for (size_t i = 0; i < frames->count; i++)
        snapshot_release(frames->snapshots[i]);
    frames->count = 0;
}
