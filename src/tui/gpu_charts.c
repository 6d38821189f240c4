#include "tui/gpu_charts.h"

#include "model/alloc.h"
#include "tui/figures.h"

#include <math.h>

enum { NONE = GPU_METRIC_COUNT };

static const struct recipe {
    enum gpu_metric metric;
    enum ink ink;
    const char *title;
    int bound; /* the metric that it is measured against, or NONE */
    const char *bound_label;
} recipes[] = {
    { GPU_UTIL, INK_WORK, "Busy", NONE, "" },
    { GPU_VRAM_USED, INK_MEMORY, "Memory", GPU_VRAM_TOTAL, "of" },
    { GPU_POWER, INK_POWER, "Power", GPU_POWER_LIMIT, "limit" },
    { GPU_TEMP, INK_HEAT, "Temperature", GPU_TEMP_LIMIT, "limit" },
    { GPU_CLOCK, INK_CLOCK, "Clock", GPU_CLOCK_MAX, "max" },
    { GPU_SM_ACTIVE, INK_WORK, "SMs active", NONE, "" },
    { GPU_TENSOR_ACTIVE, INK_WORK, "Tensor cores", NONE, "" },
    { GPU_DRAM_ACTIVE, INK_MEMORY, "Memory bandwidth", NONE, "" },
    { GPU_MEM_UTIL, INK_MEMORY, "Memory busy", NONE, "" },
    { GPU_PCIE_RX, INK_POWER, "PCIe in", NONE, "" },
    { GPU_PCIE_TX, INK_POWER, "PCIe out", NONE, "" },
    { GPU_FAN, INK_CLOCK, "Fan", NONE, "" },
    { GPU_SM_OCCUPANCY, INK_WORK, "SM occupancy", NONE, "" },
    { GPU_NVLINK_RX, INK_POWER, "NVLink in", NONE, "" },
    { GPU_NVLINK_TX, INK_POWER, "NVLink out", NONE, "" },
    { GPU_SHARED_USED, INK_MEMORY, "Shared memory", GPU_SHARED_TOTAL, "of" },
    { GPU_MEM_CLOCK, INK_CLOCK, "Memory clock", GPU_MEM_CLOCK_MAX, "max" },
    { GPU_TEMP_JUNCTION, INK_HEAT, "Hottest spot", GPU_TEMP_JUNCTION_LIMIT, "limit" },
    { GPU_TEMP_MEM, INK_HEAT, "Memory temperature", GPU_TEMP_MEM_LIMIT, "limit" },
    { GPU_ENCODER, INK_WORK, "Video encoder", NONE, "" },
    { GPU_DECODER, INK_WORK, "Video decoder", NONE, "" },
    { GPU_FP64_ACTIVE, INK_WORK, "FP64", NONE, "" },
    { GPU_FAN_RPM, INK_CLOCK, "Fan speed", NONE, "" },
    { GPU_VOLTAGE, INK_POWER, "Voltage", NONE, "" },
};

static const struct recipe *recipe_for(enum gpu_metric metric)
{
    for (size_t i = 0; i < COUNT_OF(recipes); i++)
        if (recipes[i].metric == metric)
            return &recipes[i];
    return NULL;
}

struct chart gpu_chart(const struct ui *ui, const struct gpu *gpu, enum gpu_metric metric)
{
    const struct recipe *recipe = recipe_for(metric);
    const struct metric *row = &gpu_metrics.rows[metric];
    const double bound = recipe && recipe->bound != NONE ? gpu->value[recipe->bound] : NAN;
    const bool out_of_100 = text_equal(row->unit, "%") || text_equal(row->unit, "C");

    return (struct chart){
        .title = recipe ? recipe->title : row->name,
        .metric = row,
        .track = ui->timeline ? timeline_gpu(ui->timeline, gpu) : NULL,
        .column = (int)metric,
        .ink = recipe ? recipe->ink : INK_ACCENT,
        .now = gpu->value[metric],
        .top = out_of_100 ? 100 : bound,
        .line = bound,
        .line_label = recipe ? recipe->bound_label : "",
    };
}

int gpu_charts(const struct ui *ui, const struct gpu *gpu, struct chart *out, int limit)
{
    int count = 0;

    /* Those with a recipe once they have any reading; then any other that has changed. */
    for (size_t i = 0; i < COUNT_OF(recipes) + GPU_METRIC_COUNT && count < limit; i++) {
        const bool usual = i < COUNT_OF(recipes);
        const enum gpu_metric metric = usual ? recipes[i].metric : (enum gpu_metric)(i - COUNT_OF(recipes));
        double low = NAN, high = NAN;

        if (!usual && (recipe_for(metric) || metric == GPU_THROTTLE))
            continue;
        out[count] = gpu_chart(ui, gpu, metric);
        if (!usual || isnan(out[count].now))
            window_range(&ui->window, out[count].track, (int)metric, &low, &high);
        count += usual ? !isnan(out[count].now) || !isnan(high) : high > low;
    }
    return count;
}

void charts_draw(struct ui *ui, struct rect place, const struct chart *charts, int count, int across)
{
    enum { GAP = 2, SHORTEST_SPACED = 7 };
    const int down = (count + across - 1) / across;

    for (int row = 0; row < down; row++) {
        struct rect band = cut_top(&place, (place.h + 1) / (down - row));

        cut_bottom(&band, row + 1 < down && band.h >= SHORTEST_SPACED);
        for (int i = 0; i < across && row * across + i < count; i++) {
            const struct rect cell = cut_left(&band, (band.w + GAP) / (across - i) - GAP);

            cut_left(&band, GAP);
            graph_chart(&ui->screen, cell, &ui->window, &charts[row * across + i]);
        }
    }
}

struct words charts_span(const struct ui *ui)
{
    struct words words;

    if (ui->paused || ui->feed->playback)
        TEXT_FORMAT(words.text, "%s to %s", words_for_span(ui->window.span).text,
                    figure_time(ui->report->snapshot->ts).text);
    else
        TEXT_FORMAT(words.text, "last %s", words_for_span(ui->window.span).text);
    return words;
}
