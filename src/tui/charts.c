#include "tui/charts.h"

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

/* A metric with no title of its own goes by its public name. */
static struct chart plain_chart(const struct ui *ui, const struct metric_table *table, const struct track *track,
                                int column, const char *title, enum ink ink)
{
    const struct metric *row = &table->rows[column];

    return (struct chart){
        .title = title ? title : row->name,
        .metric = row,
        .track = track,
        .column = column,
        .ink = title ? ink : INK_ACCENT,
        .now = window_value(&ui->window, track, column, 0),
        .top = text_equal(row->unit, "%") || text_equal(row->unit, "C") ? 100 : NAN,
        .line = NAN,
        .line_label = "",
        .line_ink = INK_DIM,
    };
}

struct chart gpu_chart(const struct ui *ui, const struct gpu *gpu, enum gpu_metric metric)
{
    const struct recipe *recipe = recipe_for(metric);
    struct chart chart = plain_chart(ui, &gpu_metrics, timeline_gpu(ui->timeline, gpu), (int)metric,
                                     recipe ? recipe->title : NULL, recipe ? recipe->ink : INK_ACCENT);

    chart.now = gpu->value[metric];
    if (recipe && recipe->bound != NONE) {
        chart.line = gpu->value[recipe->bound];
        chart.line_label = recipe->bound_label;
        chart.top = isnan(chart.top) ? chart.line : chart.top;
    }
    return chart;
}

struct label {
    const char *title;
    enum ink ink;
};

struct chart job_chart(const struct ui *ui, const char *job_id, enum job_metric metric)
{
    static const struct label labels[JOB_METRIC_COUNT] = {
        [JOB_CPU] = { "CPU", INK_POWER },
        [JOB_WORKER_CPU] = { "Workers' CPU", INK_POWER },
        [JOB_BUSIEST_THREAD] = { "Busiest thread", INK_POWER },
        [JOB_BUSY_THREADS] = { "Busy threads", INK_POWER },
        [JOB_BUSY_WORKERS] = { "Busy workers", INK_POWER },
        [JOB_CPU_QUOTA] = { "CPU quota", INK_CLOCK },
        [JOB_CPUS_ALLOWED] = { "CPUs allowed", INK_CLOCK },
        [JOB_CPU_WAIT] = { "CPU wait", INK_HEAT },
        [JOB_THROTTLED] = { "Throttled", INK_HEAT },
        [JOB_IO_WAIT] = { "Storage wait", INK_HEAT },
        [JOB_MEM_PRESSURE] = { "Memory stalls", INK_HEAT },
        [JOB_MAJOR_FAULTS] = { "Major faults", INK_HEAT },
        [JOB_VRAM] = { "GPU memory", INK_MEMORY },
        [JOB_RSS] = { "Host memory", INK_MEMORY },
        [JOB_SHM_USED] = { "/dev/shm", INK_MEMORY },
        [JOB_READ] = { "Reads", INK_CLOCK },
        [JOB_WRITE] = { "Writes", INK_CLOCK },
        [JOB_NET] = { "Network", INK_CLOCK },
    };

    return plain_chart(ui, &job_metrics, timeline_job(ui->timeline, job_id), (int)metric, labels[metric].title,
                       labels[metric].ink);
}

struct chart node_chart(const struct ui *ui, enum node_metric metric)
{
    static const struct label labels[NODE_METRIC_COUNT] = {
        [NODE_CPU_USER] = { "Host CPU", INK_POWER },
        [NODE_CPU_IOWAIT] = { "Host I/O wait", INK_HEAT },
        [NODE_MEM_AVAILABLE] = { "Host memory free", INK_MEMORY },
    };

    return plain_chart(ui, &node_metrics, timeline_node(ui->timeline), (int)metric, labels[metric].title,
                       labels[metric].ink);
}

unsigned clock_reasons_seen(const struct ui *ui, const struct gpu *gpu)
{
    const struct track *track = timeline_gpu(ui->timeline, gpu);
    unsigned seen = throttle_bits(gpu->value[GPU_THROTTLE]);

    for (size_t back = 0; back < ui->window.count; back++)
        seen |= throttle_bits(window_value(&ui->window, track, GPU_THROTTLE, back));
    return seen;
}

/* Of a GPU that was slowed, the clock tells more than the memory. */
static enum gpu_metric in_order_of_interest(enum gpu_metric metric, bool slowed)
{
    if (slowed && (metric == GPU_VRAM_USED || metric == GPU_CLOCK))
        return metric == GPU_CLOCK ? GPU_VRAM_USED : GPU_CLOCK;
    return metric;
}

int charts_of_gpu(const struct ui *ui, const struct gpu *gpu, struct chart *out, int limit)
{
    const bool slowed = clock_reasons_seen(ui, gpu) & GRAVE_CLOCK_REASONS;
    int count = 0;

    /* Those with a recipe once they have any reading; then any other that has changed. */
    for (size_t i = 0; i < COUNT_OF(recipes) + GPU_METRIC_COUNT && count < limit; i++) {
        const bool usual = i < COUNT_OF(recipes);
        const enum gpu_metric metric =
            usual ? in_order_of_interest(recipes[i].metric, slowed) : (enum gpu_metric)(i - COUNT_OF(recipes));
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

struct words charts_length(const struct ui *ui)
{
    /* While history fills, the span is rounded so that it does not tick. */
    enum { ROUND_TO_S = 10 };
    const double seconds = ui->window.span;

    return seconds < ROUND_TO_S ? (struct words){ "<10s" } : words_for_span(ROUND_TO_S * floor(seconds / ROUND_TO_S));
}

struct words charts_span(const struct ui *ui)
{
    struct words words;

    if (ui->paused || ui->feed->playback)
        TEXT_FORMAT(words.text, "%s to %s", charts_length(ui).text, figure_time(ui->report->snapshot->ts).text);
    else
        TEXT_FORMAT(words.text, "last %s", charts_length(ui).text);
    return words;
}
