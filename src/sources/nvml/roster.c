#include "sources/nvml/roster.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void vacate(struct seat *seat, size_t index, const char *root)
{
    card_init(&seat->card, (int)index, root);
    seat->member = -1;
    seat->tried = seat->denied = seat->failing = seat->worked = false;
    seat->idle_since = NAN;
}

struct seat *roster_seat(struct roster *roster, size_t index, const char *root)
{
    while (roster->seat_count <= index) {
        struct seat *seat = alloc_zeroed(1, sizeof *seat);

        seat->index = (int)roster->seat_count;
        vacate(seat, roster->seat_count, root);
        *APPEND(roster->seats, roster->seat_count) = seat;
    }
    return roster->seats[index];
}

void roster_set_listed(struct roster *roster, size_t count, const char *root)
{
    if (count == roster->listed)
        return;
    for (size_t i = 0; i < roster->seat_count; i++)
        vacate(roster->seats[i], i, root);
    if (count > 0)
        roster_seat(roster, count - 1, root);
    roster->listed = count;
}

static int find_member(const struct roster *roster, const char *pci, const char *uuid)
{
    for (size_t i = 0; i < roster->member_count; i++) {
        const struct gpu *member = &roster->members[i];

        if (pci[0] && member->pci[0] ? text_equal(member->pci, pci) : uuid[0] && text_equal(member->uuid, uuid))
            return (int)i;
    }
    return -1;
}

void roster_remember(struct roster *roster, struct seat *seat, const struct gpu *gpu)
{
    if (!gpu->pci[0] && !gpu->uuid[0])
        return;
    seat->member = find_member(roster, gpu->pci, gpu->uuid);
    if (seat->member < 0) {
        seat->member = (int)roster->member_count;
        (void)APPEND(roster->members, roster->member_count);
    }
    roster->members[seat->member] = *gpu;
    metric_set_unknown(roster->members[seat->member].value, GPU_METRIC_COUNT);
}

static bool is_seated(const struct roster *roster, int member)
{
    for (size_t i = 0; i < roster->listed; i++)
        if (roster->seats[i]->member == member)
            return true;
    return false;
}

void roster_drop_taken(struct roster *roster, const char *root)
{
    for (int member = (int)roster->member_count - 1; member >= 0; member--) {
        if (is_seated(roster, member) || !bus_card_is_taken(root, roster->members[member].pci))
            continue;

        const int last = (int)--roster->member_count;

        roster->members[member] = roster->members[last];
        for (size_t i = 0; i < roster->listed; i++)
            if (roster->seats[i]->member == last)
                roster->seats[i]->member = member;
    }
}

size_t roster_missing(const struct roster *roster, const struct bus *bus)
{
    const size_t on_bus = bus->confined ? 0 : bus->count;
    const size_t expected = on_bus > roster->member_count ? on_bus : roster->member_count;

    return expected > roster->listed ? expected - roster->listed : 0;
}

bool roster_is_settled(const struct roster *roster)
{
    for (size_t i = 0; i < roster->listed; i++)
        if (!roster->seats[i]->tried)
            return false;
    return true;
}

/* A GPU that is known of, but is in no seat. */
struct stray {
    const char *pci;
    int member; /* -1 when only the bus knows of it */
};

static int by_address(const void *a, const void *b)
{
    return strcmp(((const struct stray *)a)->pci, ((const struct stray *)b)->pci);
}

/* By address, which is NVML's order too. The bus adds its cards only when the members do not fill the seats. */
static size_t list_strays(const struct roster *roster, const struct bus *bus, size_t wanted, struct stray *out)
{
    size_t count = 0;

    for (size_t i = 0; i < roster->member_count; i++)
        if (!is_seated(roster, (int)i))
            out[count++] = (struct stray){ roster->members[i].pci, (int)i };
    for (size_t i = 0, members = count; i < bus->count && members < wanted; i++)
        if (find_member(roster, bus->cards[i].pci, "") < 0)
            out[count++] = (struct stray){ bus->cards[i].pci, -1 };
    qsort(out, count, sizeof *out, by_address);
    return count;
}

/* The stray in an unnamed seat, when the two lists pair up in only one way. */
static bool match_stray(const struct roster *roster, const struct bus *bus, size_t index, struct stray *out)
{
    const size_t missing = roster_missing(roster, bus);
    size_t unnamed = 0, rank = index < roster->listed ? 0 : index - roster->listed;

    for (size_t i = 0; i < roster->listed; i++) {
        unnamed += roster->seats[i]->member < 0;
        rank += roster->seats[i]->member < 0 && i < index;
    }
    if (unnamed > 0 && missing > 0)
        return false;

    struct stray *strays = alloc_zeroed(roster->member_count + bus->count + 1, sizeof *strays);
    const size_t count = list_strays(roster, bus, unnamed + missing, strays);
    const bool matched = count == unnamed + missing && rank < count;

    if (matched)
        *out = strays[rank];
    free(strays);
    return matched;
}

void roster_identify(const struct roster *roster, const struct bus *bus, size_t index, struct gpu *out)
{
    struct stray who = { .pci = "", .member = index < roster->listed ? roster->seats[index]->member : -1 };

    if (who.member < 0)
        match_stray(roster, bus, index, &who);
    if (who.member >= 0) {
        *out = roster->members[who.member];
    } else {
        card_blank_gpu(out);
        TEXT_COPY(out->pci, who.pci);
    }
    out->index = (int)index;
}

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster->seat_count; i++)
        free(roster->seats[i]);
    free(roster->seats);
    free(roster->members);
    *roster = (struct roster){ 0 };
}
