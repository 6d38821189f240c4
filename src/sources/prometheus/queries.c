#include "sources/prometheus/queries.h"

#include "model/alloc.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define REPORT_TIME "gpuwhy_snapshot_timestamp_seconds"

/* A series or two for each node. */
#define NODES "(DCGM_FI_DEV_GPU_TEMP{gpu='0'} or DCGM_FI_DEV_GPU_UTIL{gpu='0'} or gpuwhy_info)"

/*
 * dcgm-exporter's defaults have a query each, which Prometheus runs side by side; other metrics are seldom there. The
 * survey takes the values that pass a filter, or none. The detail takes all of those that it had not taken whole.
 */
static const struct {
    const char *name, *filter;
} exporter_defaults[] = {
    { "DCGM_FI_DEV_GPU_UTIL", "" },
    { "DCGM_FI_DEV_MEM_COPY_UTIL", "" },
    { "DCGM_FI_DEV_SM_CLOCK", "" },
    { "DCGM_FI_DEV_GPU_TEMP", "" },
    { "DCGM_FI_DEV_POWER_USAGE", "" },
    { "DCGM_FI_DEV_FB_USED", "" },
    { "DCGM_FI_DEV_PCIE_REPLAY_COUNTER", NULL },
    { "DCGM_FI_DEV_XID_ERRORS", " > 0" },
    { "DCGM_FI_DEV_ROW_REMAP_FAILURE", NULL },
    { "DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", NULL },
    { "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", NULL },
    { "DCGM_FI_DEV_MEM_CLOCK", NULL },
    { "DCGM_FI_DEV_MEMORY_TEMP", NULL },
    { "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", NULL },
    { "DCGM_FI_DEV_FB_FREE", NULL },
    { "DCGM_FI_DEV_FB_RESERVED", NULL },
    { "DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS", NULL },
    { "DCGM_FI_DEV_ENC_UTIL", NULL },
    { "DCGM_FI_DEV_DEC_UTIL", NULL },
    { "DCGM_FI_PROF_DRAM_ACTIVE", NULL },
    { "DCGM_FI_PROF_GR_ENGINE_ACTIVE", NULL },
    { "DCGM_FI_PROF_PCIE_TX_BYTES", NULL },
    { "DCGM_FI_PROF_PCIE_RX_BYTES", NULL },
};

/* An agent has judged its node already, so these are only for comparing. */
static const bool agent_survey[GPU_METRIC_COUNT] = {
    [GPU_UTIL] = true, [GPU_POWER] = true, [GPU_TEMP] = true, [GPU_CLOCK] = true, [GPU_VRAM_USED] = true,
};

enum { NAMES_PER_QUERY = 16 };

static void add_encoded(struct buffer *form, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (isalnum(*at) || strchr("_.-", *at))
            buffer_add(form, at, 1);
        else
            buffer_printf(form, "%%%02X", *at);
    }
}

/* Each $ in the expression stands for the matcher of instances. */
static struct query *add_query(struct queries *queries, const char *expression, const char *instances)
{
    struct query *query = APPEND(queries->items, queries->count);

    buffer_text(&query->form, "query=");
    for (const char *at = expression; *at; at++) {
        if (*at != '$') {
            add_encoded(&query->form, (const char[]){ *at, '\0' });
        } else if (instances) {
            add_encoded(&query->form, "instance=~\"");
            add_encoded(&query->form, instances);
            add_encoded(&query->form, "\",");
        }
    }
    return query;
}

static void add_instant(struct queries *queries, const char *expression, double at, const char *instances)
{
    struct query *query = add_query(queries, expression, instances);

    if (!isnan(at))
        buffer_printf(&query->form, "&time=%.3f", at);
}

/* Aggregating would shorten the reply, but costs Prometheus more than it saves. */
static void add_range(struct queries *queries, const char *names, const char *filter, const struct grid *grid,
                      const char *instances)
{
    struct buffer expression = { 0 };

    buffer_printf(&expression, "{$__name__=%s\"%s\"}%s", strchr(names, '|') ? "~" : "", names, filter);

    struct query *query = add_query(queries, expression.bytes, instances);

    query->is_range = true;
    buffer_printf(&query->form, "&start=%.3f&end=%.3f&step=%.0f", grid_time(grid, 0), grid->end, grid->step);
    buffer_free(&expression);
}

/* Gathers names into range queries. */
struct batch {
    struct queries *queries;
    const struct grid *grid;
    const char *instances;
    struct buffer names;
    size_t count;
};

static void batch_flush(struct batch *batch)
{
    if (batch->count > 0)
        add_range(batch->queries, batch->names.bytes, "", batch->grid, batch->instances);
    buffer_free(&batch->names);
    batch->names = (struct buffer){ 0 };
    batch->count = 0;
}

static void batch_add(struct batch *batch, const char *name)
{
    buffer_printf(&batch->names, "%s%s", batch->count ? "|" : "", name);
    if (++batch->count == NAMES_PER_QUERY)
        batch_flush(batch);
}

static bool is_default(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(exporter_defaults); i++)
        if (text_equal(exporter_defaults[i].name, name))
            return true;
    return false;
}

static void add_other_exporter_metrics(struct batch *batch)
{
    for (size_t i = 0; i < GPU_METRIC_COUNT; i++) {
        const char *at = gpu_metrics.rows[i].aliases;

        for (size_t length = 0; at && (at = strstr(at, "DCGM_FI_")); at += length) {
            char name[96];

            text_clean(name, sizeof name, at, length = strcspn(at, " *"));
            if (!is_default(name))
                batch_add(batch, name);
        }
    }
    batch_flush(batch);
}

void queries_add_probe(struct queries *queries, double at)
{
    static const char probe[] =
        "label_replace(vector(time()), 'probe', 'time', '', '') or "
        "label_replace(count(DCGM_FI_DEV_GPU_TEMP{gpu='0'} or gpuwhy_info), 'probe', 'nodes', '', '') or "
        "label_replace(time() - min_over_time(timestamp(count(DCGM_FI_DEV_GPU_TEMP{gpu='0'}) or count(gpuwhy_info))"
        "[5m:5s]), 'probe', 'span', '', '')";

    add_instant(queries, probe, at, NULL);
}

void queries_add_survey(struct queries *queries, const struct grid *grid, const char *instances)
{
    /* A target that is down has no series to be known by, so it counts by its name, its port or its job's others. */
    static const char targets[] =
        "up{$job=~'(?i).*(dcgm|gpuwhy).*'} or up{$instance=~'.*:(9400|9477)'} or (up{$} and on (instance) " NODES
        ") or (up{$} == 0 and on (job) (2 * count by (job) (up == 1 and on (job, instance) " NODES
        ") > count by (job) (up == 1)))";
    static const char latest_samples[] =
        "max by (instance, Hostname, hostname) (timestamp(DCGM_FI_DEV_GPU_TEMP{$gpu=~'0|1'}) or "
        "timestamp(DCGM_FI_DEV_GPU_UTIL{$gpu='0'}))";
    /* A report that keeps changing is as new as its scrape, however far behind its machine's clock is. */
    static const char latest_reports[] =
        "label_replace(timestamp(" REPORT_TIME "{$}) and abs(timestamp(" REPORT_TIME "{$}) - " REPORT_TIME "{$}) > 60 "
        "and changes(" REPORT_TIME "{$}[150s]) > 0 unless on (instance) gpuwhy_verdict{$status='unknown'} == 1, "
        "'__name__', '" REPORT_TIME "', '', '') or " REPORT_TIME "{$}";
    static const char *const facts[] = {
        targets,
        latest_samples,
        latest_reports,
        "gpuwhy_info{$}",
        "{$__name__=~'gpuwhy_verdict|gpuwhy_hint|gpuwhy_job_info'} == 1",
        "gpuwhy_gpu_info{$}",
        "gpuwhy_job_gpu{$}",
    };
    struct batch others = { .queries = queries, .grid = grid, .instances = instances };

    for (size_t i = 0; i < COUNT_OF(exporter_defaults); i++)
        if (exporter_defaults[i].filter)
            add_range(queries, exporter_defaults[i].name, exporter_defaults[i].filter, grid, instances);
    for (size_t i = 0; i < GPU_METRIC_COUNT; i++)
        if (agent_survey[i])
            add_range(queries, metric_series(&gpu_metrics, i).name, "", grid, instances);
    add_other_exporter_metrics(&others);
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        add_instant(queries, facts[i], grid->end, instances);
}

void queries_add_suspects(struct queries *queries, const struct grid *grid)
{
    static const char *const signs[] = {
        "changes(DCGM_FI_DEV_PCIE_REPLAY_COUNTER[5m])",
        "changes(DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS[5m])",
        "DCGM_FI_DEV_ROW_REMAP_FAILURE",
    };

    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        char expression[200];

        TEXT_FORMAT(expression, "label_replace(%s > 0, '__name__', '" SUSPECT "', '', '')", signs[i]);
        add_instant(queries, expression, grid->end, NULL);
    }
}

void queries_add_detail(struct queries *queries, const struct grid *grid, const char *instances)
{
    struct batch others = { .queries = queries, .grid = grid, .instances = instances };

    for (size_t i = 0; i < COUNT_OF(exporter_defaults); i++)
        if (!exporter_defaults[i].filter || exporter_defaults[i].filter[0])
            add_range(queries, exporter_defaults[i].name, "", grid, instances);
    for (size_t i = 0; i < GPU_METRIC_COUNT; i++)
        if (!agent_survey[i])
            batch_add(&others, metric_series(&gpu_metrics, i).name);
    for (size_t i = 0; i < NODE_METRIC_COUNT; i++)
        batch_add(&others, metric_series(&node_metrics, i).name);
    batch_flush(&others);
    add_instant(queries, "{$__name__=~'gpuwhy_gpu_state|gpuwhy_source_state',state!='ok'} == 1", grid->end, instances);
    add_instant(queries, "gpuwhy_events_total{$}", grid->end, instances);
}

void queries_free(struct queries *queries)
{
    for (size_t i = 0; i < queries->count; i++)
        buffer_free(&queries->items[i].form);
    free(queries->items);
    *queries = (struct queries){ 0 };
}

void pattern_add(struct buffer *pattern, const char *instance)
{
    buffer_text(pattern, pattern->length ? "|(" : "(");
    /* A wildcard for each character that is not plainly itself needs no escapes, in the pattern or in its string. */
    for (const unsigned char *at = (const unsigned char *)instance; *at; at++)
        if ((*at & 0xc0) != 0x80)
            buffer_add(pattern, *at < 0x80 && isalnum(*at) ? (const char *)at : ".", 1);
    buffer_text(pattern, ")");
}
