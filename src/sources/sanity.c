#include "sources/sanity.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>

/* Far above any hardware, and far below a number with every bit set. A job's % is of one CPU. */
static const struct {
    const char *unit;
    float most;
} units[] = {
    { "%", 1e7F },   { "C", 200 },     { "W", 1e4F },      { "mV", 1e4F },   { "MHz", 1e5F },
    { "rpm", 1e5F }, { "Gb/s", 1e5F }, { "MiB", 0x1p30F }, { "B/s", 1e13F }, { "/s", 1e10F },
    { "s", 1e10F },  { "J", 1e13F },   { "ns", 0x1p62F },  { "B", 0x1p62F },
};
static const float most_count = 0x1p62F, most_other = 2e9F, coldest_c = -200;

static void set_limits(float *most, const struct metric_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        const struct metric *row = &table->rows[i];

        most[i] = row->kind == FLAG ? 1 : row->kind == COUNTER ? most_count : most_other;
        for (size_t at = 0; at < COUNT_OF(units); at++)
            if (text_equal(row->unit, units[at].unit))
                most[i] = units[at].most;
    }
}

void sanity_init(struct sanity *sanity)
{
    set_limits(sanity->gpu, &gpu_metrics);
    set_limits(sanity->proc, &proc_metrics);
    set_limits(sanity->job, &job_metrics);
    set_limits(sanity->node, &node_metrics);
    set_limits(sanity->port, &port_metrics);
}

static void bound(double *values, const float *most, const struct metric_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        if (values[i] > most[i] || (values[i] < 0 && !(values[i] > coldest_c && text_equal(table->rows[i].unit, "C"))))
            values[i] = NAN;
}

void sanity_enforce(const struct sanity *sanity, struct snapshot *snapshot)
{
    bound(snapshot->node, sanity->node, &node_metrics);
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        bound(snapshot->gpus[i].value, sanity->gpu, &gpu_metrics);
    for (size_t i = 0; i < snapshot->proc_count; i++)
        bound(snapshot->procs[i].value, sanity->proc, &proc_metrics);
    for (size_t i = 0; i < snapshot->job_count; i++)
        bound(snapshot->jobs[i].value, sanity->job, &job_metrics);
    for (size_t i = 0; i < snapshot->port_count; i++)
        bound(snapshot->ports[i].value, sanity->port, &port_metrics);
}
