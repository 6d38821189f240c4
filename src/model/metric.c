#include "model/metric.h"

#include "model/text.h"

#include <math.h>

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

const struct metric_table gpu_metrics = { gpu_rows, GPU_METRIC_COUNT };
const struct metric_table proc_metrics = { proc_rows, PROC_METRIC_COUNT };
const struct metric_table job_metrics = { job_rows, JOB_METRIC_COUNT };
const struct metric_table node_metrics = { node_rows, NODE_METRIC_COUNT };
const struct metric_table port_metrics = { port_rows, PORT_METRIC_COUNT };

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

void metric_set_unknown(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
}

void metric_round(const struct metric_table *table, double *values)
{
    static const double scales[] = { 1, 10, 100, 1000 };

    for (size_t i = 0; i < table->count; i++) {
        const double scale = scales[table->rows[i].decimals];

        values[i] = isfinite(values[i]) ? round(values[i] * scale) / scale : NAN;
    }
}

unsigned throttle_bits(double reading)
{
    return reading >= 0 && reading < 0x1p53 ? (unsigned)((unsigned long long)reading & 0xffffffffU) : 0;
}
