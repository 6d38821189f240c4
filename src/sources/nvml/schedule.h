/*
 * Which driver calls a read makes. Each query has a period. It is brought forward when something cheaper gives a
 * reason, as far as the budget of calls allows.
 *
 * Periods are in steps: a step is a second, or one read where reads come faster than that.
 */
#pragma once

#include "model/metric.h"
#include "sources/nvml/abi.h"

struct card;

enum query_trait {
    VITAL = 1 << 0,     /* a GPU on which all of these fail is failing */
    OF_LOAD = 1 << 1,   /* it changes with the load, or with the reasons for lowered clocks */
    OF_MEMORY = 1 << 2, /* it changes with the memory in use */
    WATCHED = 1 << 3,   /* rules look for a change in it: it is read again soon after the start, and after a change */
    SLEEPS = 1 << 4,    /* the call takes time by design, so the first read does without it */
    SWEEP = 1 << 5,     /* so many calls that it would use up the budget: it counts only when it is brought forward */
};

struct query {
    /* Writes its readings to the card, as NaN if it fails. */
    nv_result (*read)(struct card *card, const struct query *query);
    enum gpu_metric metric; /* its main reading, or NO_METRIC */
    unsigned argument;
    unsigned traits;
    double period;
    double quick; /* the period while there is a reason; a step, when 0 */
    /* Whether the value that we hold is one that the card has at rest. That is never shown beside a risen load. */
    bool (*resting)(const struct card *card);
    /* A reason of its own to be read sooner. */
    bool (*wanted)(const struct card *card);
};

#define NO_METRIC GPU_METRIC_COUNT
enum { MAX_QUERIES = 56 };

/* In the order that they run. */
extern const struct query queries[];
extern const size_t query_count;

/* How a query last went, and the state of the GPU at the time. */
struct query_log {
    bool asked, has_worked, changed;
    bool is_blank; /* it left its metric unknown */
    nv_result result;
    unsigned calls;
    double step, age;
    double load, reasons, vram;
};

struct schedule {
    double step;
    double started, previous; /* the first and the latest read */
    double credit;            /* calls left in the budget */
    size_t resume;            /* the first query that the previous read had no time for, or 0 */
    struct query_log log[MAX_QUERIES];
};

/* Runs the queries that are due. Returns NV_SUCCESS, or the code with which the vital ones all fail. */
nv_result schedule_run(struct card *card);
/* Whether the card has been watched for so short a time that a `check` may still be running. */
bool schedule_is_young(const struct card *card);
/* Forgets what was unsupported, and makes every query due. */
void schedule_restart(struct schedule *schedule);
