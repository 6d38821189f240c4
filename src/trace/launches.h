/* The latest calls by their correlation: when a piece of work was asked for, and whether any seems to be missing. */
#pragma once

#include "trace/record.h"

struct launch {
    int64_t end; /* of the call */
    uint32_t correlation;
    uint16_t owner;
    bool awaited; /* it gives the GPU work that has not been seen yet */
};

struct launches;

struct launches *launches_new(void);
void launches_free(struct launches *launches);
/* Returns whether it makes work awaited. */
bool launches_add(struct launches *launches, uint32_t owner, const struct record *call);
bool launches_awaits(struct launches *launches, uint32_t owner, const struct record *work);
/* The call behind that work, which is then no longer awaited; NULL when it is not known. */
const struct launch *launches_claim(struct launches *launches, uint32_t owner, const struct record *work);

struct missing {
    uint32_t calls, work;
};

/* Among the correlations strictly between the two: those with no call, and those whose work has not come. */
struct missing launches_missing(struct launches *launches, uint32_t owner, uint32_t after, uint32_t before);
