#include "sources/prometheus/harvest.h"

#include "formats/buffer.h"
#include "formats/xxh64.h"
#include "model/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A node may have a target, an exporter and an agent. */
enum { MOST_PLOTS = 3 * MAX_NODES, SLOTS = 1 << 17, MOST_ROWS = 1 << 16, MOST_TAGS = 4096 };

_Static_assert(MOST_PLOTS < SLOTS / 2, "the table of slots must stay sparse");

double grid_time(const struct grid *grid, size_t frame)
{
    return grid->end - grid->step * (double)(grid->frames - 1 - frame);
}

struct harvest *harvest_new(struct grid grid)
{
    struct harvest *harvest = alloc_zeroed(1, sizeof *harvest);

    harvest->grid = grid;
    harvest->slots = alloc_zeroed(SLOTS, sizeof *harvest->slots);
    for (size_t i = 0; i < GPU_METRIC_COUNT; i++)
        harvest->gpu_series[i] = metric_series(&gpu_metrics, i);
    for (size_t i = 0; i < NODE_METRIC_COUNT; i++)
        harvest->node_series[i] = metric_series(&node_metrics, i);
    return harvest;
}

void harvest_free(struct harvest *harvest)
{
    for (size_t p = 0; p < harvest->plot_count; p++) {
        const struct plot *plot = &harvest->plots[p];

        for (size_t i = 0; i < plot->row_count; i++)
            free(plot->rows[i].values);
        for (size_t i = 0; i < plot->tag_count; i++)
            free(plot->tags[i].packed);
        free(plot->rows);
        free(plot->tags);
    }
    free(harvest->plots);
    free(harvest->slots);
    free(harvest);
}

static void hash_text(struct xxh64 *hasher, const char *text)
{
    xxh64_add(hasher, text, strlen(text) + 1);
}

static uint64_t hash_plot(enum plot_kind kind, const char *instance, const char *host)
{
    struct xxh64 hasher = xxh64_start();

    xxh64_add(&hasher, &kind, sizeof kind);
    hash_text(&hasher, instance);
    hash_text(&hasher, host);
    return xxh64_value(&hasher);
}

/* It holds the plot's position plus one, or 0. */
static uint32_t *slot_of(const struct harvest *harvest, uint64_t hash)
{
    size_t at = hash % SLOTS;

    while (harvest->slots[at] && harvest->plots[harvest->slots[at] - 1].hash != hash)
        at = (at + 1) % SLOTS;
    return &harvest->slots[at];
}

const struct tag *harvest_target(const struct harvest *harvest, const struct plot *plot)
{
    const uint32_t slot = *slot_of(harvest, hash_plot(PLOT_TARGET, plot->instance, ""));
    const struct plot *target = slot ? &harvest->plots[slot - 1] : NULL;
    const struct tag *best = NULL;

    /* Of two jobs that scrape it, one that succeeds is enough. */
    for (size_t i = 0; target && i < target->tag_count; i++)
        best = !best || target->tags[i].value > best->value ? &target->tags[i] : best;
    return best;
}

/* In Kubernetes an exporter may give its pod's name as the host's. */
static const char *name_host(const struct prometheus_sample *series)
{
    static const char *const labels[] = { "hostname", "node", "kubernetes_node", "nodename" };

    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        const char *name = prometheus_label(series, labels[i]);

        if (name[0] && !strstr(name, "dcgm-exporter") && !text_equal(name, "localhost"))
            return name;
    }
    return "";
}

/* A relay, such as a Pushgateway, is one target for many hosts. */
static struct plot *plot_for(struct harvest *harvest, enum plot_kind kind, const struct prometheus_sample *series)
{
    const char *instance = prometheus_label(series, "instance");
    const uint64_t hash = hash_plot(kind, instance, kind == PLOT_EXPORTER ? prometheus_label(series, "hostname") : "");
    uint32_t *slot = slot_of(harvest, hash);

    if (!*slot && harvest->plot_count < MOST_PLOTS) {
        struct plot *plot = APPEND(harvest->plots, harvest->plot_count);

        *plot = (struct plot){ .kind = kind, .hash = hash, .ts = NAN };
        TEXT_COPY(plot->instance, instance);
        *slot = (uint32_t)harvest->plot_count;
    }
    harvest->overflowed |= !*slot;

    struct plot *plot = *slot ? &harvest->plots[*slot - 1] : NULL;

    if (plot && !plot->host[0] && kind != PLOT_AGENT)
        TEXT_COPY(plot->host, name_host(series));
    return plot;
}

/* The frame at that time; past the last when there is none. */
static size_t frame_at(const struct grid *grid, double ts)
{
    const double back = round((grid->end - ts) / grid->step);

    return back >= 0 && back < (double)grid->frames ? grid->frames - 1 - (size_t)back : grid->frames;
}

static char *pack(const struct prometheus_sample *series)
{
    struct buffer packed = { 0 };

    buffer_add(&packed, series->name, strlen(series->name) + 1);
    for (size_t i = 0; i < series->label_count; i++) {
        buffer_add(&packed, series->labels[i].name, strlen(series->labels[i].name) + 1);
        buffer_add(&packed, series->labels[i].value, strlen(series->labels[i].value) + 1);
    }
    return alloc_resized(packed.bytes, packed.length, 1);
}

void tag_unpack(const struct tag *tag, struct prometheus_sample *sample)
{
    const char *at = sample->name = tag->packed;

    sample->label_count = tag->label_count;
    sample->value = sample->ts = NAN;
    for (size_t i = 0; i < tag->label_count; i++) {
        sample->labels[i].name = at += strlen(at) + 1;
        sample->labels[i].value = at += strlen(at) + 1;
    }
}

/* An exporter repeats a GPU's labels on each of its metrics, so they are kept once. */
static uint64_t hash_labels(const struct plot *plot, const struct prometheus_sample *series)
{
    struct xxh64 hasher = xxh64_start();

    for (size_t i = 0; i < series->label_count; i++) {
        const char *name = series->labels[i].name;

        if (plot->kind != PLOT_EXPORTER || !(name[0] == '_' || (name[0] == 'e' && text_after(name, "err_"))))
            hash_text(&hasher, series->labels[i].value);
    }
    return xxh64_value(&hasher);
}

static void add_tag(struct harvest *harvest, struct plot *plot, const struct prometheus_sample *series,
                    const struct point *points, size_t count)
{
    const uint64_t hash = hash_labels(plot, series);
    size_t at = 0;

    while (at < plot->tag_count && plot->tags[at].hash != hash)
        at++;
    harvest->overflowed |= at == MOST_TAGS;
    if (at == MOST_TAGS)
        return;
    if (at == plot->tag_count)
        *APPEND(plot->tags, plot->tag_count) =
            (struct tag){ .packed = pack(series), .label_count = series->label_count, .hash = hash };
    plot->tags[at].value = points[count - 1].value;
    for (size_t i = 0; i < count; i++)
        if (frame_at(&harvest->grid, points[i].ts) < harvest->grid.frames)
            plot->tags[at].present[frame_at(&harvest->grid, points[i].ts)] = true;
}

static void add_row(struct harvest *harvest, struct plot *plot, struct row row, double scale,
                    const struct point *points, size_t count)
{
    const struct grid *grid = &harvest->grid;

    harvest->overflowed |= plot->row_count == MOST_ROWS;
    if (plot->row_count == MOST_ROWS)
        return;
    row.values = alloc_resized(NULL, grid->frames + 1, sizeof *row.values);
    metric_set_unknown(row.values, grid->frames);
    for (size_t i = 0; i < count; i++)
        row.values[frame_at(grid, points[i].ts)] = points[i].value / scale;

    /* When a label changes, the old series may linger for five minutes, and the first row with a value counts. */
    struct row *place = APPEND(plot->rows, plot->row_count);

    for (; place > plot->rows && place[-1].born < row.born; place--)
        *place = place[-1];
    *place = row;
}

static int find_series(const struct metric_series *series, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (text_equal(series[i].name, name))
            return i;
    return -1;
}

static void add_agents(struct harvest *harvest, struct plot *plot, const struct prometheus_sample *series,
                       const struct point *points, size_t count)
{
    const int gpu = spelled_count(prometheus_label(series, "gpu"));
    const struct metric_series *table = gpu < 0 ? harvest->node_series : harvest->gpu_series;
    const int column = find_series(table, gpu < 0 ? NODE_METRIC_COUNT : GPU_METRIC_COUNT, series->name);

    if (column >= 0)
        add_row(harvest, plot, (struct row){ .column = column, .gpu = gpu, .mig = -1 }, table[column].scale, points,
                count);
    else if (text_equal(series->name, "gpuwhy_snapshot_timestamp_seconds"))
        plot->ts = points[count - 1].value;
    else if (text_equal(series->name, "gpuwhy_info"))
        TEXT_COPY(plot->host, prometheus_label(series, "host"));
    else
        add_tag(harvest, plot, series, points, count);
}

static void add_exporters(struct harvest *harvest, struct plot *plot, const struct prometheus_sample *series,
                          const struct point *points, size_t count)
{
    const struct key key = key_of(series->name);
    const struct row row = { .field = field_find(&key),
                             .gpu = spelled_count(prometheus_label(series, "gpu")),
                             .mig = spelled_count(prometheus_label(series, "GPU_I_ID")),
                             .born = frame_at(&harvest->grid, points->ts) };

    if (!series->name[0]) {
        plot->ts = fmax(plot->ts, points[count - 1].value);
    } else if (text_equal(series->name, SUSPECT)) {
        plot->suspect = true;
    } else if (row.field && row.gpu >= 0 && row.gpu < MAX_GPUS) {
        add_row(harvest, plot, row, 1, points, count);
        add_tag(harvest, plot, series, points, count);
    }
}

void harvest_add(struct harvest *harvest, const struct prometheus_sample *series, const struct point *points,
                 size_t count)
{
    const enum plot_kind kind = text_equal(series->name, "up")        ? PLOT_TARGET
                                : text_after(series->name, "gpuwhy_") ? PLOT_AGENT
                                                                      : PLOT_EXPORTER;
    struct plot *plot = plot_for(harvest, kind, series);

    if (plot)
        (kind == PLOT_TARGET  ? add_tag
         : kind == PLOT_AGENT ? add_agents
                              : add_exporters)(harvest, plot, series, points, count);
}
