#include "model/story.h"

#include <math.h>

const struct chart_info gpu_charts[CHART_COUNT] = {
    [CHART_BUSY] = { "Busy", "%" },           [CHART_BUSY_LOW] = { "Least busy", "%" },
    [CHART_BUSY_HIGH] = { "Most busy", "%" }, [CHART_SM_ACTIVE] = { "SMs active", "%" },
    [CHART_VRAM] = { "Memory", "MiB" },       [CHART_POWER] = { "Power", "W" },
    [CHART_TEMP] = { "Temperature", "C" },    [CHART_CLOCK] = { "Clock", "MHz" },
};

const struct chart_info host_charts[HOST_CHART_COUNT] = {
    [CHART_HOST_CPU] = { "CPU", "%" },
    [CHART_HOST_IOWAIT] = { "I/O wait", "%" },
    [CHART_HOST_MEMORY] = { "Memory", "%" },
};

void usage_add(struct usage *usage, const struct usage *more, double share)
{
    usage->busy_s += share * more->busy_s;
    usage->idle_s += share * more->idle_s;
    usage->unknown_s += share * more->unknown_s;
    if (more->energy_j >= 0)
        usage->energy_j = fmax(0, usage->energy_j) + share * more->energy_j;
}

double usage_seconds(const struct usage *usage)
{
    return usage->busy_s + usage->idle_s + usage->unknown_s;
}

double story_episode_end(const struct story *story, const struct episode *episode)
{
    return isnan(episode->until) ? fmax(episode->since, story->last_ts) : episode->until;
}
