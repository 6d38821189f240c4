/* Which of a node's processes, jobs and hints are those of the job that `run` started. */
#pragma once

#include "model/report.h"

enum kinship { KIN_UNSEEN, KIN_OURS, KIN_OTHER };

typedef enum kinship kinship_test(void *context, int pid);

/* Starts zeroed, but for the test. */
struct kin {
    kinship_test *test;
    void *context;
    struct relative *relatives; /* the GPU processes of the latest snapshots */
    char (*job_ids)[JOB_ID_SIZE];
    size_t relative_count, job_count;
    bool listed;   /* a GPU's processes have been read */
    bool verified; /* one of them was surely ours */
};

/* Who has one GPU at one instant. */
struct claim {
    bool ours;         /* a process of the job holds it */
    bool presumed;     /* or so it seems */
    bool others;       /* another job computes on it */
    bool unclaimed;    /* no process at all is listed */
    double share;      /* the job's part of its work, from 0 to 1; NaN when that cannot be told */
    double vram_mb;    /* the job's */
    const char *other; /* the name of one other job; it lives as long as the snapshot */
};

void kin_free(struct kin *kin);
/* Call it with each snapshot, before kin_claim. */
void kin_update(struct kin *kin, const struct snapshot *snapshot);
struct claim kin_claim(const struct kin *kin, const struct snapshot *snapshot, const struct gpu *gpu);
bool kin_has_job(const struct kin *kin, const char *job_id);
bool kin_has_pid(const struct kin *kin, int pid);
