/* The machine as a whole: its name, CPUs, memory and NUMA nodes. */
#pragma once

#include "model/snapshot.h"
#include "sources/host/cpu_set.h"
#include "sources/host/reader.h"

/* The columns of a CPU's line in /proc/stat. */
enum cpu_time {
    TIME_USER,
    TIME_NICE,
    TIME_SYSTEM,
    TIME_IDLE,
    TIME_IOWAIT,
    TIME_IRQ,
    TIME_SOFTIRQ,
    TIME_STEAL,
    TIME_COUNT
};

/* Starts zeroed. */
struct node {
    struct cpu_set online;
    double busy_cpus; /* time in programs and the kernel, where 1 is one CPU */
    bool readable;

    char name[72];
    double name_due;
    struct kept_file stat_file, load_file, memory_file, pressure_file;
    double ticks[TIME_COUNT];
    struct rate memory_stalls;
    struct cpu_use *cpus; /* by number */
    size_t cpu_count;
    struct numa_node *numa_nodes;
    size_t numa_node_count;
    bool numa_read;
};

/* Fills the snapshot's host name and node metrics, and the reader's uptime, newest pid and forks. */
void node_read(struct node *node, struct reader *reader, struct snapshot *snapshot);
void node_free(struct node *node, struct reader *reader);

/* Idle time on those CPUs since the previous tick, where 1 is one CPU. */
double node_idle_cpus(const struct node *node, const struct cpu_set *cpus);
/* The one NUMA node that those CPUs, or else those memory nodes, confine a process to; NaN unless there are several. */
double node_confining_numa(struct node *node, const struct reader *reader, const struct cpu_set *cpus, int memory_node);
