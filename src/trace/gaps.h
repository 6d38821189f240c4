/* Follows one seat through time, and charges each moment in which it does not compute to a cause. */
#pragma once

#include "trace/launches.h"
#include "trace/survey.h"

/* What can be going on at once, the most telling first: a moment belongs to the first that covers it. */
enum layer {
    LAYER_COMPUTE,
    LAYER_COLLECTIVE,
    LAYER_PAGEABLE,
    LAYER_COPY,
    LAYER_READBACK,   /* a result of a few bytes: the host wants to look at it, so it is really a wait */
    LAYER_ALLOCATION, /* from here on the GPU is empty: in a hole, whose cause is known only when it ends */
    LAYER_COPY_CALL,
    LAYER_ELSEWHERE, /* its process works on another GPU, or another process on this one */
    LAYER_NOTHING,
    LAYER_COUNT
};

/* A call in which the host may have waited for the GPU. */
struct gap_wait {
    int64_t start, end;
    uint32_t name;
    bool certain; /* a copy's call waits only for some copies */
};

/* Start from gaps_start. */
struct gaps {
    const struct seat *seat;
    struct gpu_figures *figures;
    int64_t now, until[LAYER_COUNT];
    int64_t in_hole[LAYER_COUNT];    /* the loop's time in the hole so far */
    int64_t in_gap[GAP_CAUSE_COUNT]; /* since the last kernel computed */
    int64_t empty_since;
    enum layer last_layer; /* of the work that ended last */
    int64_t last_length;
    struct gap_wait waits[2]; /* the latest first */
    uint32_t allocation_name; /* of the latest */
};

/* What became of a hole. */
struct hole {
    int64_t start, end; /* within the loop */
    int64_t host, sync, allocation;
    uint32_t sync_name, allocation_name;
};

struct gaps gaps_start(const struct seat *seat, struct gpu_figures *figures);
/* The calls come in order of time. */
void gaps_see_host(struct gaps *gaps, const struct record *record);
void gaps_see_elsewhere(struct gaps *gaps, const struct record *work);
/* Whether the host spent most of the hole that ends then in waiting for the GPU. */
bool gaps_host_waited(const struct gaps *gaps, int64_t end);
/* launch may be NULL. A hole before the work that is in doubt is charged to nothing. */
struct hole gaps_see_work(struct gaps *gaps, const struct record *work, const struct launch *launch, bool in_doubt);
struct hole gaps_finish(struct gaps *gaps, bool in_doubt);
