/* One GPU's time, as the job that `run` started had it. */
#pragma once

#include "diagnose/run_kin.h"
#include "model/run.h"

enum { RECENT_STEPS = 128 };

struct account_step {
    double ts, seconds;
    struct usage usage;
    struct story_cause cause; /* its usage is not used */
    double others_s;          /* the part of its idle time in which other jobs had the GPU busy */
};

struct account {
    struct gpu gpu;       /* as last seen */
    double until;         /* seconds into the run */
    bool held, holds;     /* by the job, or by nobody known */
    bool named, verified; /* the driver listed a process that is presumably the job's, or surely */
    bool shared, blended; /* with another job; and their work could not be told apart */
    char other[64];
    double worked_at; /* wall time at which start-up ended; NaN until then */
    double busy_s;
    struct story_cause *causes;
    size_t cause_count;
    /* A hint comes a while after its cause began, so the latest steps are not yet booked. */
    struct account_step recent[RECENT_STEPS];
    size_t recent_count;
};

struct account_entry {
    const struct gpu *gpu;
    struct claim claim;
    const struct hint *hint; /* the job's that explains this GPU, or NULL */
    double ts;
    double at;      /* seconds into the run */
    double longest; /* that one reading may stand for */
    bool suspended;
};

void account_open(struct account *account);
void account_add(struct account *account, const struct account_entry *entry);
/* Lets the last reading stand until the end, and books everything in causes. */
void account_close(struct account *account, double end, double longest);
void account_free(struct account *account);
