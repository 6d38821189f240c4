/* Which processes make up each job. */
#pragma once

#include "sources/host/cgroups.h"
#include "sources/host/threads.h"

/* A job from tick to tick. */
struct tracked_job {
    char id[JOB_ID_SIZE];
    struct owner owner; /* its kind is JOB_PROCESS_TREE for one that shares gpuwhy's own container or Slurm job */
    char *owner_path;
    int root_pid; /* with root_start, what tells one process tree from another */
    uint64_t root_start;
    double listing_due, listed_forks;

    /* Filled in by names.h and allocations.h. */
    char owner_name[128], pod_namespace[72], pod_container[72], slurm_number[24];
    double naming_due;
    struct gpu_set allocated;

    /* Of the tick under way. A job without a lead is dropped. */
    struct process *lead; /* the one that speaks for it: its oldest GPU process, where it has any */
    struct process *top;
    bool burns_cpu; /* in a process that has GPU libraries loaded but no GPU */
    struct process **members;
    size_t member_count;
    struct cpu_set cpus; /* those that JOB_CPUS_ALLOWED counts */
    size_t position;     /* among the snapshot's jobs */
};

/* Starts zeroed. */
struct job_table {
    struct tracked_job **all;
    size_t count, last_found;
    struct owner own_owner;
    int own_line[32]; /* gpuwhy's pid, then those of its ancestors */
    size_t own_line_length;
    double thread_count;    /* in all jobs */
    bool children_unlisted; /* workers can be found only by looking at every process */
};

/* Finds gpuwhy's own place among the processes. Returns the text of its cgroup file, to be freed. */
char *jobs_find_self(struct job_table *jobs, struct reader *reader);
void jobs_begin_tick(struct job_table *jobs);
/* NULL when there is none. */
struct tracked_job *jobs_find(const struct job_table *jobs, const char *id);
/* Makes sure that the job of this process is followed in this tick. */
struct tracked_job *jobs_seed(struct job_table *jobs, struct process_table *table, struct reader *reader,
                              struct process *process);
/* The job that a followed process belongs to, or NULL. */
struct tracked_job *jobs_place(struct job_table *jobs, struct process_table *table, struct process *process);
/* Finds the members of every job that was seeded, and reads their threads. May be called again after more seeding. */
void jobs_gather(struct job_table *jobs, struct process_table *table, struct reader *reader,
                 const struct cgroups *cgroups);
/* Drops the jobs that were not seeded in this tick. */
void jobs_prune(struct job_table *jobs);
void jobs_free(struct job_table *jobs);
