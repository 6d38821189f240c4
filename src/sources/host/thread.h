/* One thread: how long it ran, waited for a CPU and waited for storage. Shares are in percent of its time. */
#pragma once

#include "sources/host/threads.h"

enum { ACTIVE_PCT = 5 };

struct thread {
    int tid;
    char state;
    char name[16];
    bool ran;             /* between its last two readings */
    bool settled;         /* it was seen asleep, and has not run since */
    bool may_have_forked; /* it has run since its children were listed */
    unsigned read_tick;
    struct rate running, waiting, io_delay; /* in seconds */
    double sleeps_seen, storage_sleeps_seen;
    const char *storage;   /* the kind that it was last seen waiting for */
    double children_forks; /* the reader's count when its children were listed */
    struct cpu_set *cpus;  /* only once it has been active */
    struct kept_file schedule_file, stat_file;
};

/* What reading one process's threads needs at every step. */
struct visit {
    struct process *process;
    struct reader *reader;
    struct thread_pass *pass;
};

/* Its times, and as far as those call for it its state, affinity and children. */
void thread_read(struct thread *thread, const struct visit *visit);
void thread_read_times(struct thread *thread, const struct visit *visit);
void thread_free(struct thread *thread, struct reader *reader);

/* NaN until its second reading. */
double thread_running_pct(const struct thread *thread);
double thread_io_wait_pct(const struct thread *thread);
/* Running or ready to; 0 until known. */
double thread_awake_pct(const struct thread *thread);
bool thread_is_active(const struct thread *thread);
