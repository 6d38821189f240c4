/* The rows of the process table: one a process however many GPUs it uses, filtered, grouped and sorted. */
#pragma once

#include "model/report.h"

/* The table's columns, in order. */
enum field {
    FIELD_PID,
    FIELD_USER,
    FIELD_JOB,
    FIELD_GPU,
    FIELD_BUSY,
    FIELD_VRAM,
    FIELD_CPU,
    FIELD_RSS,
    FIELD_COMMAND,
    FIELD_COUNT
};
enum grouping { GROUP_NONE, GROUP_JOB, GROUP_USER, GROUPING_COUNT };

extern const char *const field_names[FIELD_COUNT], *const grouping_names[GROUPING_COUNT];

struct proc_order {
    enum field sort;
    bool reversed;
    enum grouping grouping;
};

/* It points into the snapshot that it was made from. */
struct proc_row {
    const struct proc *proc; /* NULL in a group's heading */
    const struct job *job;   /* may be NULL */
    const char *user;
    const char *group; /* the id of its job or the name of its user, when grouped by that */
    int processes;
    struct gpu_set gpus;
    double busy_sum, busy; /* over its GPUs: in all, and on average */
    double vram_mb, cpu_pct, rss_mb;
};

struct proc_list {
    struct proc_row *rows;
    size_t count;
    size_t processes, matches;
};

void proc_list_build(struct proc_list *list, const struct snapshot *snapshot, struct proc_order order,
                     const char *filter);
void proc_list_free(struct proc_list *list);
/* Whether the order runs from high to low. Amounts do, unless reversed. */
bool proc_order_descends(struct proc_order order);
