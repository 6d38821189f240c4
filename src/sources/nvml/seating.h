/*
 * Who is who. NVML numbers the GPUs that it lists, but cannot name one that is lost, hung or asleep, and says nothing
 * of one that it has dropped. The seating plan names those from the PCI bus and from what it has seen before.
 */
#pragma once

#include "sources/nvml/bus.h"
#include "sources/nvml/card.h"

#include <math.h>

/* One of NVML's indexes. Those from seating.listed on are the seats of GPUs that it does not list. */
struct seat {
    struct card card; /* its reader's alone; the rest is under the source's lock */
    int index;
    int member;           /* who the driver said it is, or -1 */
    bool tried;           /* attaching has returned at least once */
    bool denied;          /* this user may not open it */
    bool worked;          /* one has given readings since NVML was started */
    double failing_since; /* NaN unless its latest read gave nothing */
    double idle_since;    /* NaN unless it is idle */
};

struct seating {
    struct seat **seats; /* each keeps its address until seating_free */
    size_t seat_count;
    size_t listed;
    struct gpu *members; /* every GPU that the driver has named, with its latest state and no readings */
    size_t member_count;
};

static inline bool seat_is_failing(const struct seat *seat)
{
    return !isnan(seat->failing_since);
}

/* Makes the seats up to that index as needed. */
struct seat *seating_seat(struct seating *seating, size_t index, const char *root);
/* NVML now lists this many. If that is a change, nobody is known to be where they were. No read may be under way. */
void seating_set_listed(struct seating *seating, size_t count, const char *root);
/* Keeps the identity and state of the seat's GPU, if the driver has named it. */
void seating_remember(struct seating *seating, struct seat *seat, const struct gpu *gpu);
/* Drops the members that have gone to another driver, such as one for a virtual machine. */
void seating_drop_taken(struct seating *seating, const char *root);

/* How many GPUs the driver should list, but does not. */
size_t seating_missing(const struct seating *seating, const struct bus *bus);
/* Whether every listed seat has had its chance to be named. */
bool seating_is_settled(const struct seating *seating);
/* Who is in that seat, in its last known state. Where that cannot be told, only the index and vendor are set. */
void seating_identify(const struct seating *seating, const struct bus *bus, size_t index, struct gpu *out);
void seating_free(struct seating *seating);
