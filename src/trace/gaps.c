#include "trace/gaps.h"

#include <math.h>
#include <string.h>

enum {
    READBACK_BYTES = 16 * 1024,
    DISPATCH_NS = 2 * 1000,        /* what a GPU needs between two kernels that are both queued */
    LAUNCH_LATENCY_NS = 50 * 1000, /* work that starts later than this after its call was held up by something */
    LONGEST_SYNC_GAP_NS = 2 * 1000 * 1000,
    CLOCK_SKEW_NS = 2 * 1000,
};

static const enum gap_cause cause_of_layer[LAYER_COUNT] = {
    [LAYER_COLLECTIVE] = GAP_COLLECTIVE,
    [LAYER_PAGEABLE] = GAP_PAGEABLE,
    [LAYER_COPY] = GAP_COPY,
    [LAYER_READBACK] = GAP_SYNC,
};

static enum layer layer_of_work(const struct record *work)
{
    if (work->role != ROLE_COPY)
        return work->role == ROLE_COLLECTIVE ? LAYER_COLLECTIVE : LAYER_COMPUTE;
    if (work->way == COPY_ON_DEVICE)
        return LAYER_COMPUTE;
    if (work->way == COPY_TO_HOST && work->bytes <= READBACK_BYTES && work->end - work->start < LAUNCH_LATENCY_NS)
        return LAYER_READBACK;
    return work->pageable ? LAYER_PAGEABLE : LAYER_COPY;
}

struct gaps gaps_start(const struct seat *seat, struct gpu_figures *figures)
{
    struct gaps gaps = {
        .seat = seat, .figures = figures, .now = seat->start, .empty_since = seat->start, .last_length = INT64_MAX
    };

    for (size_t layer = 0; layer < LAYER_NOTHING; layer++)
        gaps.until[layer] = seat->start;
    gaps.until[LAYER_NOTHING] = INT64_MAX;
    gaps.waits[0].end = gaps.waits[1].end = TRACE_EARLIEST - CLOCK_SKEW_NS - 1;
    return gaps;
}

static void spend(struct gaps *gaps, enum layer layer, int64_t to)
{
    const int64_t from = gaps->now, before = later(earlier(to, gaps->seat->loop_start) - from, 0);
    const int64_t after = later(to - later(from, gaps->seat->loop_end), 0), within = to - from - before - after;

    gaps->now = to;
    if (layer < LAYER_ALLOCATION)
        gaps->figures->active_s += in_seconds(to - from);
    if (layer == LAYER_COMPUTE) {
        gaps->figures->busy_s += in_seconds(to - from);
        gaps->figures->loop_busy_s += in_seconds(within);
        return;
    }
    gaps->in_gap[GAP_START_UP] += before;
    gaps->in_gap[GAP_WIND_DOWN] += after;
    if (layer < LAYER_ALLOCATION)
        gaps->in_gap[cause_of_layer[layer]] += within;
    else
        gaps->in_hole[layer] += within;
}

/* All that covers the present began before it, so each layer in turn takes what is left. */
static void advance(struct gaps *gaps, int64_t to)
{
    for (enum layer layer = 0; gaps->now < to; layer++)
        if (gaps->until[layer] > gaps->now)
            spend(gaps, layer, earlier(to, gaps->until[layer]));
}

static void cover(struct gaps *gaps, enum layer layer, const struct record *record)
{
    advance(gaps, record->start);
    gaps->until[layer] = later(gaps->until[layer], record->end);
}

void gaps_see_host(struct gaps *gaps, const struct record *record)
{
    const bool certain = record->role == ROLE_SYNC_CALL || record->role == ROLE_WAIT;

    if (record->role == ROLE_ALLOCATION) {
        gaps->allocation_name = record->end > gaps->until[LAYER_ALLOCATION] ? record->name : gaps->allocation_name;
        cover(gaps, LAYER_ALLOCATION, record);
        return;
    }
    if (record->role == ROLE_COPY_CALL)
        cover(gaps, LAYER_COPY_CALL, record);
    else if (!certain)
        return;
    if (record->end <= gaps->waits[0].end) {
        gaps->waits[0].certain |= certain;
        return;
    }
    /* The wait that drained the GPU must outlast the short ones that follow it in the same hole. */
    const bool both_in_hole = gaps->waits[1].certain && gaps->waits[1].end >= gaps->empty_since - CLOCK_SKEW_NS;

    if (!both_in_hole || (gaps->waits[0].certain &&
                          gaps->waits[0].end - gaps->waits[0].start > gaps->waits[1].end - gaps->waits[1].start))
        gaps->waits[1] = gaps->waits[0];
    gaps->waits[0] = (struct gap_wait){ record->start, record->end, record->name, certain };
}

void gaps_see_elsewhere(struct gaps *gaps, const struct record *work)
{
    cover(gaps, LAYER_ELSEWHERE, work);
}

/* The longest wait that ended in the hole, or NULL. */
static const struct gap_wait *wait_before(const struct gaps *gaps)
{
    const struct gap_wait *found = NULL;

    for (const struct gap_wait *wait = gaps->waits; wait < gaps->waits + 2; wait++)
        if ((wait->certain || gaps->last_layer == LAYER_READBACK) && wait->end >= gaps->empty_since - CLOCK_SKEW_NS &&
            wait->end <= gaps->now && (!found || wait->end - wait->start > found->end - found->start))
            found = wait;
    return found;
}

bool gaps_host_waited(const struct gaps *gaps, int64_t end)
{
    for (const struct gap_wait *wait = gaps->waits; wait < gaps->waits + 2; wait++)
        if (earlier(wait->end, end) - later(wait->start, gaps->empty_since) > (end - gaps->empty_since) / 2)
            return true;
    return false;
}

static bool is_transfer(enum layer layer)
{
    return layer == LAYER_PAGEABLE || layer == LAYER_COPY;
}

/* The cause of the copy on either side of the hole, or GAP_CAUSE_COUNT. */
static enum gap_cause adjoining_copy(const struct gaps *gaps, const struct record *work)
{
    const enum layer next = work ? layer_of_work(work) : LAYER_NOTHING;

    return is_transfer(next)               ? cause_of_layer[next]
           : is_transfer(gaps->last_layer) ? cause_of_layer[gaps->last_layer]
                                           : GAP_CAUSE_COUNT;
}

/* For the time in a hole that no call accounts for. */
static enum gap_cause cause_of_rest(const struct gaps *gaps, const struct record *work, int64_t rest)
{
    const struct gap_wait *wait = wait_before(gaps);
    const bool drained = wait || gaps->last_layer == LAYER_READBACK;

    /* Without the wait the host would have done this much while the GPU worked. Much more is the host's own cost. */
    if (rest > SHORT_GAP_NS)
        return wait && rest <= LONGEST_SYNC_GAP_NS && rest - rest / 5 <= wait->end - wait->start ? GAP_SYNC : GAP_HOST;
    if (gaps->in_hole[LAYER_ALLOCATION] >= rest)
        return GAP_ALLOCATION;
    if (adjoining_copy(gaps, work) != GAP_CAUSE_COUNT)
        return adjoining_copy(gaps, work);
    if (drained || (work && layer_of_work(work) == LAYER_READBACK))
        return GAP_SYNC;
    return earlier(gaps->last_length, work ? work->end - work->start : INT64_MAX) <= SHORT_GAP_NS ? GAP_LAUNCH
                                                                                                  : GAP_HOST;
}

static void charge_hole(struct gaps *gaps, const struct record *work, const struct launch *launch, struct hole *hole)
{
    const int64_t length = hole->end - hole->start, *part = gaps->in_hole;
    const enum gap_cause copy = adjoining_copy(gaps, work);

    if (launch && launch->end <= gaps->empty_since) {
        const bool is_launch_cost = length > DISPATCH_NS && length <= LAUNCH_LATENCY_NS && !work->graph &&
                                    work->end - work->start <= SHORT_GAP_NS;

        gaps->in_gap[is_launch_cost ? GAP_LAUNCH : GAP_QUEUED] += length;
        return;
    }

    const int64_t staging = copy == GAP_CAUSE_COUNT ? 0 : part[LAYER_COPY_CALL];
    const int64_t unclaimed = length - part[LAYER_ALLOCATION] - staging;
    const int64_t held_up = launch ? later(hole->end - launch->end - LAUNCH_LATENCY_NS, 0) : 0;
    const int64_t queued = earlier(later(held_up, unclaimed > SHORT_GAP_NS ? part[LAYER_ELSEWHERE] : 0), unclaimed);
    const int64_t rest = unclaimed - queued;
    const enum gap_cause cause = cause_of_rest(gaps, work, rest);
    const struct gap_wait *wait = wait_before(gaps);

    if (staging > 0)
        gaps->in_gap[copy] += staging;
    gaps->in_gap[GAP_ALLOCATION] += part[LAYER_ALLOCATION];
    gaps->in_gap[GAP_QUEUED] += queued;
    gaps->in_gap[cause] += rest;
    hole->host = cause == GAP_HOST ? rest : 0;
    hole->allocation = part[LAYER_ALLOCATION];
    hole->allocation_name = gaps->allocation_name;
    if (wait) {
        hole->sync = cause == GAP_SYNC ? rest : 0;
        hole->sync_name = wait->name;
        gaps->figures->host_after_sync_s += in_seconds(earlier(hole->host, wait->end - wait->start));
    }
}

static struct hole close_hole(struct gaps *gaps, const struct record *work, const struct launch *launch, bool in_doubt)
{
    struct hole hole = { .start = later(gaps->empty_since, gaps->seat->loop_start),
                         .end = earlier(gaps->now, gaps->seat->loop_end) };

    if (hole.end <= hole.start)
        return (struct hole){ 0 };
    if (in_doubt)
        gaps->figures->unknown_s += in_seconds(hole.end - hole.start);
    else
        charge_hole(gaps, work, launch, &hole);
    memset(gaps->in_hole, 0, sizeof gaps->in_hole);
    return hole;
}

static void close_gap(struct gaps *gaps)
{
    for (size_t cause = 0; cause < GAP_CAUSE_COUNT; cause++) {
        struct charge *charge = &gaps->figures->idle[cause];

        if (gaps->in_gap[cause] == 0)
            continue;

        const double length_s = in_seconds(gaps->in_gap[cause]);

        charge->seconds += length_s;
        if (length_s > charge->next_longest_s) {
            charge->next_longest_s = fmin(charge->longest_s, length_s);
            charge->longest_s = fmax(charge->longest_s, length_s);
        }
        charge->late_s += gaps->now > gaps->seat->midway ? length_s : 0;
        charge->gaps++;
        gaps->in_gap[cause] = 0;
    }
}

struct hole gaps_see_work(struct gaps *gaps, const struct record *work, const struct launch *launch, bool in_doubt)
{
    const enum layer layer = layer_of_work(work);

    cover(gaps, layer, work);

    const struct hole hole = close_hole(gaps, work, launch, in_doubt);

    if (layer == LAYER_COMPUTE)
        close_gap(gaps);
    if (work->end >= gaps->empty_since) {
        gaps->empty_since = work->end;
        gaps->last_layer = layer;
        gaps->last_length = work->end - work->start;
    }
    return hole;
}

struct hole gaps_finish(struct gaps *gaps, bool in_doubt)
{
    advance(gaps, gaps->seat->end);

    const struct hole hole = close_hole(gaps, NULL, NULL, in_doubt);

    close_gap(gaps);
    return hole;
}
