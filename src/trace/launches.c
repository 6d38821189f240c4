#include "trace/launches.h"

#include "model/alloc.h"

#include <stdlib.h>

/* A driver queues about a thousand launches, so the host is never further ahead than this for long. */
enum { SLOT_COUNT = 256 * 1024, MOST_COUNTED = 1024, OWNER_STRIDE = 40503 };

struct launches {
    struct launch slots[SLOT_COUNT];
};

struct launches *launches_new(void)
{
    return alloc_zeroed(1, sizeof(struct launches));
}

void launches_free(struct launches *launches)
{
    free(launches);
}

static struct launch *slot_of(struct launches *launches, uint32_t owner, uint32_t correlation)
{
    return &launches->slots[(correlation + owner * OWNER_STRIDE) % SLOT_COUNT];
}

static struct launch *find(struct launches *launches, uint32_t owner, uint32_t correlation)
{
    struct launch *slot = slot_of(launches, owner, correlation);

    return correlation != 0 && slot->correlation == correlation && slot->owner == owner ? slot : NULL;
}

bool launches_add(struct launches *launches, uint32_t owner, const struct record *call)
{
    const struct launch *known = find(launches, owner, call->correlation);

    /* The driver's call within the runtime's has the same correlation. After an exec the numbers start again. */
    if (call->correlation == 0 || (known && known->end >= call->start))
        return false;
    *slot_of(launches, owner, call->correlation) = (struct launch){
        .end = call->end, .correlation = call->correlation, .owner = (uint16_t)owner, .awaited = gives_work(call->role)
    };
    return gives_work(call->role);
}

bool launches_awaits(struct launches *launches, uint32_t owner, const struct record *work)
{
    const struct launch *launch = find(launches, owner, work->correlation);

    return launch && launch->awaited;
}

const struct launch *launches_claim(struct launches *launches, uint32_t owner, const struct record *work)
{
    struct launch *launch = find(launches, owner, work->correlation);

    if (launch)
        launch->awaited = false;
    return launch;
}

struct missing launches_missing(struct launches *launches, uint32_t owner, uint32_t after, uint32_t before)
{
    struct missing missing = { 0 };

    for (uint32_t at = after; at < before && before - at > 1 && at - after < MOST_COUNTED; at++) {
        const struct launch *launch = find(launches, owner, at + 1);

        missing.calls += !launch;
        missing.work += launch && launch->awaited;
    }
    return missing;
}
