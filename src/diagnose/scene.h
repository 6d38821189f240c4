/* What rules look at: the newest snapshot, with each GPU's and job's recent past worked out once. */
#pragma once

#include "diagnose/series.h"

enum {
    RECENT_S = 10,   /* the window that readings are averaged over */
    TOO_EARLY_S = 3, /* a shorter watch cannot tell where a job's time goes */
    IDLE_PCT = 5,    /* less than this is a desktop's flicker, not work */
    FLAT_OUT_PCT = 90,
    SMALL_CLIENT_MB = 200, /* less than a CUDA context */
};

struct work;

struct card {
    const struct gpu *gpu;
    const double *now;
    struct series recent;
    double load, peak_load, clock, power; /* over the recent window; all but the peak are means */
    size_t proc_count;
    double claimed; /* its processes' shares of it at this moment, added up */
    bool computes;  /* a process other than a desktop's client holds it, or unseen processes hold its memory */
    bool in_use;    /* anything at all suggests a job: a card without one can read 100% while the driver starts */
    bool loading;   /* its memory is filling fast */
    const struct work *work; /* the job that holds most of it, or NULL */
};

struct work {
    const struct job *job;
    const double *now;
    struct series recent;      /* no older than the job */
    const struct card **cards; /* those of its GPUs that answer, less those on which it only keeps a context */
    size_t card_count;
    size_t ranks; /* its processes that hold a GPU */
    double load;  /* its GPUs' mean, over its recent window */
    bool computes;
    bool loading;
    bool looks_on;     /* what its GPUs do at this moment is all other jobs' work */
    bool sliced;       /* it has MIG instances, so its GPUs' load is also its neighbours' */
    double slice_busy; /* the SM activity of its least busy instance */
    bool takes_turns;  /* one process whose GPUs add up to one busy GPU: a model split by layers */
};

struct scene {
    const struct snapshot *snapshot;
    const struct timeline *timeline;
    const struct marker_list *markers;
    double watched_s;
    bool concluding;    /* the watch ends here, so what lasted for all of it counts as long */
    struct card *cards; /* one for each of the snapshot's GPUs */
    struct work *works; /* one for each of its jobs */
    size_t card_count, work_count;
};

/* Fills in cards and works from the other members. The snapshot is the timeline's newest frame. */
void scene_build(struct scene *scene);
void scene_clear(struct scene *scene);

/* In the first seconds of a watch slow readings are still missing, so a warning may yet turn out to be info. */
bool scene_is_settling(const struct scene *scene);

const struct card *scene_card(const struct scene *scene, int index);
const struct card *scene_card_at(const struct scene *scene, const char *pci);

/* Another GPU of the same model that answers. */
bool card_is_peer(const struct card *card, const struct card *other);
struct series card_last(const struct card *card, enum tier tier, double seconds);
/* The power drawn, in percent of the limit. */
double card_power_pct(const struct card *card);
/* How long it has done no work, looking back at most seconds. */
double card_idle_for(const struct card *card, double seconds);
/* It was idle, and has been that busy without a stop since: only its mean load has yet to catch up. */
bool card_just_got_busy(const struct card *card, double least_pct);
/* The mean load of a job's GPUs in one fine frame. */
double work_load_at(const struct work *work, size_t age);
