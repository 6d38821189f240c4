/* The processes that are followed from tick to tick: the jobs' members, their parents, and a few busy outsiders. */
#pragma once

#include "sources/host/identity.h"

enum { NOTABLE_BYTES_PER_S = 64 * 1024 };

/* Filled in by threads.h. */
struct thread_list {
    struct thread *threads; /* by tid */
    size_t count;
    size_t next_active, next; /* where the rounds of the active threads and of all the others go on */
    unsigned readings;
    double listing_due, sweep_due, fork_check_due, fork_traces;
    bool has_ended_thread, just_faulted, may_have_forked;
    bool children_unlisted; /* the kernel does not list its children, so they have to be searched for */
    struct kept_file children_file;
};

struct thread_pass;

struct process {
    int pid;
    struct task_stat stat;
    struct identity identity;
    bool ran; /* since the previous tick; true when that cannot be told */
    unsigned ran_tick, io_tick;
    bool gone;
    bool newborn; /* it started since the previous tick, so all its time is of this one */
    bool suspect; /* it was found busy, and is followed until it rests */
    struct rate cpu_seconds, major_faults;
    /* CPU seconds of its children that ended: all that it has reaped, and the part that was already counted. */
    double reaped_seconds, counted_seconds;
    double unseen_children_pct;              /* what those that came and went between two ticks used */
    struct rate fetched, stored, read_calls; /* bytes from storage, to storage, and through read calls of any kind */
    bool io_denied;
    struct thread_list threads;
    struct kept_file stat_file, io_file;
    double stat_due, details_due;

    /* Worked out anew in each tick. */
    struct tracked_job *job;
    bool holds_gpu, above_gpu, descends_from_job, enrolled, wanted;
    bool launches; /* its children are not of its job */

    /* Costly findings, and when to look again. */
    bool opened_gpu, unused_gpu_libraries, orphan, reads_terminal, terminal_checked;
    double opened_gpu_due, libraries_due, busy_at, burning_at, terminal_checked_rest;
    int orphan_checked_ppid;
};

/* Starts zeroed. */
struct process_table {
    struct process **all; /* by pid. Adding one moves the pointers, but no process */
    size_t count;
};

/* Reads each process again, and drops those that have ended. */
void processes_refresh(struct process_table *table, struct reader *reader);
/* NULL unless it is followed already. */
struct process *processes_find(const struct process_table *table, int pid);
/* Follows it for at least this tick. NULL when it cannot be seen. */
struct process *processes_follow(struct process_table *table, struct reader *reader, int pid);
/* Follows its parent. NULL when that cannot be seen, or is a younger process that was given the same pid. */
struct process *processes_parent(struct process_table *table, struct reader *reader, const struct process *child);
/* Drops the processes that nothing wanted in this tick. */
void processes_prune(struct process_table *table, struct reader *reader);
void processes_free(struct process_table *table, struct reader *reader);

/* Reads the I/O and the threads of a job's member. */
void process_read_details(struct process *process, struct reader *reader, struct thread_pass *pass);
/* Whether its memory can be read (cmdline, environ, maps) without the risk of waiting for a lock that it holds. */
bool process_memory_is_safe(const struct process *process);
/* Reads its environment into the reader's scratch, and returns the length. */
size_t process_read_environment(const struct process *process, struct reader *reader);

double process_age(const struct process *process, const struct reader *reader);
double process_cpu_pct(const struct process *process);
/* To and from storage, in bytes a second. */
double process_storage_traffic(const struct process *process);
double process_rss_mb(const struct process *process, const struct reader *reader);
