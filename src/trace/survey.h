/* The first look at a trace: which GPUs it has, and where on each the loop and its steps are. */
#pragma once

#include "trace/trace.h"

/* A gap up to this long is of the order of a few calls into the driver; a longer one means that the host did more. */
enum { SHORT_GAP_NS = 200 * 1000 };

/* One process's use of one GPU. */
struct seat {
    uint32_t owner;
    int device;
    int64_t start, end; /* of the process */
    int64_t loop_start, loop_end;
    int64_t midway;   /* in the loop: the later half of the kernels comes after this */
    int64_t rare_gap; /* only a few gaps come near this length */
    uint32_t mark;    /* the family of the ranges that mark its steps, or NO_KEY */
    struct step_figures steps;
};

struct survey {
    struct seat *seats; /* those of one owner stand together */
    size_t seat_count;
    uint32_t *seat_of_lane;        /* for streams */
    uint32_t *first_seat_of_owner; /* with one more at the end, so that the next owner's is where they end */
};

/* Lists the seats; the loops are then found by survey_find_loops. */
struct survey survey_take(const struct trace *trace);
void survey_free(struct survey *survey);
void survey_find_loops(struct survey *survey, const struct trace *trace);

static inline int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline double in_seconds(int64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}
