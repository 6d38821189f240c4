/* Every process of the host, and which of them make up each job. Only those of jobs are read in any detail. */
#pragma once

#include "os/host_calls.h"
#include "sources/command.h"
#include "sources/rate.h"

/* A thread or worker that runs this much of the time is busy. */
enum { RELATIVE_BUSY_PCT = 70 };

struct strand {
    uint64_t id;
    struct rate cpu;
};

/* What is remembered of a process from tick to tick. */
struct biography {
    uint64_t start;
    char *command;
    char program[64], name[64], user[64];
    enum role role;
    bool leads_terminal;
    double identified_at;
    struct rate cpu, fetched, stored, major_faults;
    struct strand *threads;
    size_t thread_count;
};

struct relative {
    struct os_process listed;
    struct biography life;

    /* Of the tick under way. */
    bool looked_at, holds_gpu, above_gpu, starts_us;
    struct os_process_use use;
    struct relative *top; /* the topmost process of its job, or NULL */
};

struct family {
    const struct os_host_calls *calls;
    struct relative *all; /* by pid */
    size_t count;
    double now;
};

/* Begins a tick. False when the processes cannot be listed. */
bool family_list(struct family *family, double now);
/* Gives a GPU process its job, and returns it; NULL when it cannot be seen. */
struct relative *family_seed(struct family *family, int pid);
/* After the seeds: gives their descendants their jobs. */
void family_gather(struct family *family);
struct relative *family_find(const struct family *family, int pid);
/* NULL when it has ended, even if another process has its pid. */
struct relative *family_parent(struct family *family, struct relative *child);
void family_free(struct family *family);
