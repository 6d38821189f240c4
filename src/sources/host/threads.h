/* Where the time of a process's threads goes: running, waiting for a CPU, or waiting for storage. */
#pragma once

#include "sources/host/process.h"

/* A thread or process that runs or waits for a CPU for this share of the time is busy. */
enum { BUSY_PCT = 70 };

/* Sums over threads. Shares are in percent of one thread, and NaN until known. */
struct time_split {
    double cpu_wait, io_wait, busy_threads;
    double busiest;
    const char *busiest_name;
    const char *waits_on;       /* the kind of storage that is waited for most, or "" */
    double longest_io_wait;     /* of the thread that waits_on comes from */
    struct cpu_set active_cpus; /* where the threads that do any work may run */
};

/* One tick's reading of all threads. */
struct thread_pass {
    long reads_left; /* files that the process at hand may still read */
    int pauses_left; /* short sleeps that may still be taken to catch a thread asleep */
    int *children;   /* the processes that those threads were seen to have started; grown with APPEND */
    size_t child_count;
};

/* Read the process's I/O first. */
void threads_read(struct process *process, struct reader *reader, struct thread_pass *pass);
/* Whether none of them was active at its last reading, and none seems to have been started since. */
bool threads_are_calm(const struct process *process);
/* While the main thread stays in one sleep, a number that stays the same; NaN when it has just run. */
double threads_main_rest(const struct process *process);
void threads_free(struct thread_list *list, struct reader *reader);

struct time_split time_split_unknown(void);
/* Adds the process's threads to split. Returns the share of time that they ran or waited for a CPU. */
double threads_add_time(const struct process *process, struct time_split *split);
