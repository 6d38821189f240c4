/* The demo's stage: a healthy node that a scenario then spoils. */
#pragma once

#include "model/snapshot.h"

struct stage {
    struct snapshot *snapshot;
    double t;    /* seconds since the scenario's trouble began; negative before */
    double step; /* seconds since the previous snapshot */
};

/* The readings of GPU i, and of the first job, for a function that is given `struct stage *s`. */
#define GPU(i) (s->snapshot->gpus[i].value)
#define JOB (s->snapshot->jobs[0].value)

struct scenario {
    const char *name;
    void (*build)(struct stage *stage); /* the healthy node; NULL for the usual one */
    void (*spoil)(struct stage *stage); /* once t is 0 or more; may be NULL */
    double lead_s;                      /* how long the trouble has lasted when the demo opens, if it needs long */
    bool toured;
};

extern const struct scenario scenarios[];
extern const size_t scenario_count;

/* NULL when there is none of that name. */
const struct scenario *scenario_find(const char *name);
/* Fills the stage's snapshot, whose times are already set. */
void scenario_play(const struct scenario *scenario, struct stage *stage);

/* A smooth wobble between -1 and 1, the same for the same time and seed. */
double stage_noise(const struct stage *stage, int seed);

/* Healthy nodes. */
void build_training_node(struct stage *stage); /* eight H100s in one job */
void build_shared_node(struct stage *stage);   /* eight H100s in five jobs */
void build_large_node(struct stage *stage);
void build_workstation(struct stage *stage);
void build_laptop(struct stage *stage);
void build_mig_node(struct stage *stage);

/* Sets how busy a GPU is, and all that follows from that, its processes' use included. */
void stage_load(struct stage *stage, int index, double util);
void stage_load_all(struct stage *stage, double util);
/* Takes a GPU's processes and memory away. */
void stage_vacate(struct stage *stage, int index);
struct job *stage_add_job(struct stage *stage, const char *name, const char *user, int pid);
struct proc *stage_add_rank(struct stage *stage, struct job *job, int pid, int index, double vram_mb, const char *cmd);
/* Logs the marker as the trouble begins, and again every few minutes. */
void stage_log(struct stage *stage, struct marker marker);
