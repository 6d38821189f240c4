#include "sources/nvml/seating.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void vacate(struct seat *seat, size_t index, const char *root)
{
    card_init(&seat->card, (int)index, root);
    seat->member = -1;
    seat->tried = seat->denied = seat->worked = false;
    seat->failing_since = seat->idle_since = NAN;
}

struct seat *seating_seat(struct seating *seating, size_t index, const char *root)
{
    while (seating->seat_count <= index) {
        struct seat *seat = alloc_zeroed(1, sizeof *seat);

        seat->index = (int)seating->seat_count;
        vacate(seat, seating->seat_count, root);
        *APPEND(seating->seats, seating->seat_count) = seat;
    }
    return seating->seats[index];
}

void seating_set_listed(struct seating *seating, size_t count, const char *root)
{
    if (count == seating->listed)
        return;
    for (size_t i = 0; i < seating->seat_count; i++)
        vacate(seating->seats[i], i, root);
    if (count > 0)
        seating_seat(seating, count - 1, root);
    seating->listed = count;
}

static int find_member(const struct seating *seating, const char *pci, const char *uuid)
{
    for (size_t i = 0; i < seating->member_count; i++) {
        const struct gpu *member = &seating->members[i];

        if (pci[0] && member->pci[0] ? text_equal(member->pci, pci) : uuid[0] && text_equal(member->uuid, uuid))
            return (int)i;
    }
    return -1;
}

void seating_remember(struct seating *seating, struct seat *seat, const struct gpu *gpu)
{
    if (!gpu->pci[0] && !gpu->uuid[0])
        return;
    seat->member = find_member(seating, gpu->pci, gpu->uuid);
    if (seat->member < 0) {
        seat->member = (int)seating->member_count;
        (void)APPEND(seating->members, seating->member_count);
    }
    seating->members[seat->member] = *gpu;
    metric_set_unknown(seating->members[seat->member].value, GPU_METRIC_COUNT);
}

static bool is_seated(const struct seating *seating, int member)
{
    for (size_t i = 0; i < seating->listed; i++)
        if (seating->seats[i]->member == member)
            return true;
    return false;
}

void seating_drop_taken(struct seating *seating, const char *root)
{
    for (int member = (int)seating->member_count - 1; member >= 0; member--) {
        if (is_seated(seating, member) || !bus_card_is_taken(root, seating->members[member].pci))
            continue;

        const int last = (int)--seating->member_count;

        seating->members[member] = seating->members[last];
        for (size_t i = 0; i < seating->listed; i++)
            if (seating->seats[i]->member == last)
                seating->seats[i]->member = member;
    }
}

size_t seating_missing(const struct seating *seating, const struct bus *bus)
{
    const size_t on_bus = bus->confined ? 0 : bus->count;
    const size_t expected = on_bus > seating->member_count ? on_bus : seating->member_count;

    return expected > seating->listed ? expected - seating->listed : 0;
}

bool seating_is_settled(const struct seating *seating)
{
    for (size_t i = 0; i < seating->listed; i++)
        if (!seating->seats[i]->tried)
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
static size_t list_strays(const struct seating *seating, const struct bus *bus, size_t wanted, struct stray *out)
{
    size_t count = 0;

    for (size_t i = 0; i < seating->member_count; i++)
        if (!is_seated(seating, (int)i))
            out[count++] = (struct stray){ seating->members[i].pci, (int)i };
    for (size_t i = 0, members = count; i < bus->count && members < wanted; i++)
        if (find_member(seating, bus->cards[i].pci, "") < 0)
            out[count++] = (struct stray){ bus->cards[i].pci, -1 };
    qsort(out, count, sizeof *out, by_address);
    return count;
}

/* The stray in an unnamed seat, when the two lists pair up in only one way. */
static bool match_stray(const struct seating *seating, const struct bus *bus, size_t index, struct stray *out)
{
    const size_t missing = seating_missing(seating, bus);
    size_t unnamed = 0, rank = index < seating->listed ? 0 : index - seating->listed;

    for (size_t i = 0; i < seating->listed; i++) {
        unnamed += seating->seats[i]->member < 0;
        rank += seating->seats[i]->member < 0 && i < index;
    }
    if (unnamed > 0 && missing > 0)
        return false;

    struct stray *strays = alloc_zeroed(seating->member_count + bus->count + 1, sizeof *strays);
    const size_t count = list_strays(seating, bus, unnamed + missing, strays);
    const bool matched = count == unnamed + missing && rank < count;

    if (matched)
        *out = strays[rank];
    free(strays);
    return matched;
}

void seating_identify(const struct seating *seating, const struct bus *bus, size_t index, struct gpu *out)
{
    struct stray who = { .pci = "", .member = index < seating->listed ? seating->seats[index]->member : -1 };

    if (who.member < 0)
        match_stray(seating, bus, index, &who);
    if (who.member >= 0) {
        *out = seating->members[who.member];
    } else {
        card_blank_gpu(out);
        TEXT_COPY(out->pci, who.pci);
    }
    out->index = (int)index;
}

void seating_free(struct seating *seating)
{
    for (size_t i = 0; i < seating->seat_count; i++)
        free(seating->seats[i]);
    free(seating->seats);
    free(seating->members);
    *seating = (struct seating){ 0 };
}
