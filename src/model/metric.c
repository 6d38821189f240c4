#include "model/metric.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define METRIC(id, name_, unit_, help_, ...) [id] = { .name = (name_), .unit = (unit_), .help = (help_), __VA_ARGS__ },
static const struct metric gpu_rows[] = {
#include "model/metrics_gpu.def"
};
static const struct metric proc_rows[] = {
#include "model/metrics_proc.def"
};
static const struct metric job_rows[] = {
#include "model/metrics_job.def"
};
static const struct metric node_rows[] = {
#include "model/metrics_node.def"
};
static const struct metric port_rows[] = {
#include "model/metrics_port.def"
};

const struct metric_table gpu_metrics = { gpu_rows, GPU_METRIC_COUNT, "gpu" };
const struct metric_table proc_metrics = { proc_rows, PROC_METRIC_COUNT, "proc" };
const struct metric_table job_metrics = { job_rows, JOB_METRIC_COUNT, "job" };
const struct metric_table node_metrics = { node_rows, NODE_METRIC_COUNT, "node" };
const struct metric_table port_metrics = { port_rows, PORT_METRIC_COUNT, "rdma_port" };

const char *const throttle_reason_names[THROTTLE_REASON_COUNT] = {
    "idle", "clock setting", "power cap",   "hardware slowdown", "sync boost",
    "heat", "overheating",   "power brake", "display clock",
};

int metric_find(const struct metric_table *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++)
        if (text_equal(table->rows[i].name, name))
            return (int)i;
    return -1;
}

static const struct base_unit {
    const char *unit, *ending, *base_ending;
    double scale;
} base_units[] = {
    { "%", "_pct", "_ratio", 0.01 },
    { "MiB", "_mb", "_bytes", MIB },
    { "B", "_bytes", "_bytes", 1 },
    { "B/s", "_bytes_per_s", "_bytes_per_second", 1 },
    { "Gb/s", "_gbps", "_bytes_per_second", 1e9 / 8 },
    { "/s", "_per_s", "_per_second", 1 },
    { "C", "_c", "_celsius", 1 },
    { "W", "_w", "_watts", 1 },
    { "J", "_j", "_joules", 1 },
    { "mV", "_mv", "_volts", 1e-3 },
    { "MHz", "_mhz", "_hertz", 1e6 },
    { "s", "_s", "_seconds", 1 },
    { "ns", "_ns", "_seconds", 1e-9 },
};

static struct base_unit base_unit_of(const struct metric *row)
{
    for (size_t i = 0; i < COUNT_OF(base_units); i++)
        if (text_equal(base_units[i].unit, row->unit))
            return base_units[i];
    return (struct base_unit){ row->unit, "", "", 1 };
}

struct metric_series metric_series(const struct metric_table *table, size_t id)
{
    const struct metric *row = &table->rows[id];
    const struct base_unit unit = base_unit_of(row);
    const char *stem = row->series ? row->series : row->name;
    const size_t length = strlen(stem), ending = strlen(unit.ending);
    const bool has_ending = length > ending && text_equal(stem + length - ending, unit.ending);
    /* An age or an uptime only grows, but nobody wants its rate. */
    struct metric_series series = { .scale = unit.scale,
                                    .is_counter = row->kind == COUNTER && !text_equal(row->unit, "s") };

    snprintf(series.name, sizeof series.name, "gpuwhy_%s_%.*s%s%s", table->subject,
             (int)(has_ending ? length - ending : length), stem, unit.base_ending, series.is_counter ? "_total" : "");
    return series;
}

void metric_series_help(const struct metric *row, char *out, size_t size)
{
    static const char in_percent[] = "where 100 is";
    const char *at = strstr(row->help, in_percent);

    if (at)
        snprintf(out, size, "%.*swhere 1 is%s", (int)(at - row->help), row->help, at + strlen(in_percent));
    else
        snprintf(out, size, "%s", row->help);
}

void metric_set_unknown(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
}

void metric_round(const struct metric_table *table, double *values)
{
    static const double scales[] = { 1, 10, 100, 1000 };

    for (size_t i = 0; i < table->count; i++) {
        /* Most are unknown or whole already. */
        if (isnan(values[i]) || (fabs(values[i]) < 0x1p40 && values[i] == (double)(long long)values[i]))
            continue;

        const double scale = scales[table->rows[i].decimals];

        values[i] = isfinite(values[i]) ? round(values[i] * scale) / scale : NAN;
    }
}

unsigned throttle_bits(double reading)
{
    return reading >= 0 && reading < 0x1p53 ? (unsigned)((unsigned long long)reading & 0xffffffffU) : 0;
}
