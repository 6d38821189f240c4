/*
 * The metric tables. Every reading is a double, and NaN when unknown. A new metric is one row in a .def file, plus
 * the source line that fills it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define KIB 1024.0
#define MIB (1024.0 * 1024.0)
#define GIB (1024.0 * 1024.0 * 1024.0)

enum metric_kind {
    GAUGE,
    COUNTER, /* only grows, until its owner resets */
    FLAG,    /* 0 or 1; false or true in JSON */
    CODE,    /* a number that names a state, or a set of bits: never averaged */
};

struct metric {
    const char *name; /* public. "a.b" is the key b of the JSON object a */
    const char *unit;
    const char *help;
    enum metric_kind kind;
    int decimals;
    bool health; /* listed under health_signals[] rather than gpus[] */
    /*
     * What other tools call it, parted by spaces, the best first; or NULL. Only letters and digits are compared, so
     * "Heading/Name" is a line of nvidia-smi -q. "name*1000" converts to our unit, and names after a + are summed.
     */
    const char *aliases;
    const char *series; /* the stem of its Prometheus name, where its public name will not do; see metric_series */
};

struct metric_table {
    const struct metric *rows;
    size_t count;
    const char *subject; /* "gpu": what follows gpuwhy_ in its Prometheus names */
};

/* How a metric is served to Prometheus. */
struct metric_series {
    char name[80]; /* "gpuwhy_gpu_vram_used_bytes" */
    double scale;  /* from the metric's unit to the series' base unit */
    bool is_counter;
};

#define METRIC(id, ...) id,
enum gpu_metric {
#include "model/metrics_gpu.def"
    GPU_METRIC_COUNT
};
enum proc_metric {
#include "model/metrics_proc.def"
    PROC_METRIC_COUNT
};
enum job_metric {
#include "model/metrics_job.def"
    JOB_METRIC_COUNT
};
enum node_metric {
#include "model/metrics_node.def"
    NODE_METRIC_COUNT
};
enum port_metric {
#include "model/metrics_port.def"
    PORT_METRIC_COUNT
};
#undef METRIC

extern const struct metric_table gpu_metrics, proc_metrics, job_metrics, node_metrics, port_metrics;

/* The row with that public name, or -1. */
int metric_find(const struct metric_table *table, const char *name);
/* The name is the row's without its unit, and then the base unit. */
struct metric_series metric_series(const struct metric_table *table, size_t id);
/* The row's help, true of the series: a ratio's "where 100 is" becomes "where 1 is". */
void metric_series_help(const struct metric *row, char *out, size_t size);
void metric_set_unknown(double *values, size_t count);
/* Rounds each value to its row's decimals, so that rules judge exactly what is printed and recorded. */
void metric_round(const struct metric_table *table, double *values);

/* The bits of GPU_THROTTLE. They are NVML's; other vendors' reasons are mapped onto them. */
enum throttle_reason {
    THROTTLE_IDLE = 0x1,
    THROTTLE_APPLICATION_CLOCKS = 0x2,
    THROTTLE_POWER_CAP = 0x4,
    THROTTLE_HW_SLOWDOWN = 0x8,
    THROTTLE_SYNC_BOOST = 0x10,
    THROTTLE_SW_THERMAL = 0x20,
    THROTTLE_HW_THERMAL = 0x40,
    THROTTLE_POWER_BRAKE = 0x80,
    THROTTLE_DISPLAY_CLOCK = 0x100,
};
enum { THROTTLE_REASON_COUNT = 9 };

/* By bit position. */
extern const char *const throttle_reason_names[THROTTLE_REASON_COUNT];

/* The bits of a GPU_THROTTLE reading; none when it is unknown. */
unsigned throttle_bits(double reading);
