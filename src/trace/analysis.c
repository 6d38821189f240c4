#include "trace/analysis.h"

#include "model/alloc.h"
#include "trace/gaps.h"
#include "trace/summing.h"

#include <stdlib.h>

enum { MOST_OPEN_RANGES = 64, DROPPED_TOGETHER = 64, LOST_TOGETHER = 8 };

/* A process's ranges that are long enough to explain a gap. */
struct open_ranges {
    struct record items[MOST_OPEN_RANGES];
    size_t count;
};

struct place {
    struct gaps gaps;
    uint32_t correlation;    /* the highest so far */
    uint32_t next_neighbour; /* a ring of the seats that share a GPU */
};

struct analysis {
    const struct trace *trace;
    struct survey survey;
    struct sums sums;
    struct place *places;        /* by seat */
    struct open_ranges **ranges; /* by owner */
    bool *is_fed;                /* by owner: one of its threads is known to give the GPU work */
    struct launches *launches;
    host_gap_listener *heard;
    void *context;
};

static void open_range(struct analysis *a, uint32_t owner, const struct record *range)
{
    if (!a->ranges[owner])
        a->ranges[owner] = alloc_zeroed(1, sizeof **a->ranges);

    struct open_ranges *open = a->ranges[owner];
    size_t at = open->count < MOST_OPEN_RANGES ? open->count++ : MOST_OPEN_RANGES;

    if (at == MOST_OPEN_RANGES) {
        at = 0;
        for (size_t i = 1; i < MOST_OPEN_RANGES; i++)
            at = open->items[i].end < open->items[at].end ? i : at;
    }
    open->items[at] = *range;
}

/* The innermost mark and the innermost operator that cover most of the hole say what the host did in it. */
static void blame_ranges(struct analysis *a, const struct seat *seat, const struct hole *hole)
{
    const struct open_ranges *open = a->ranges[seat->owner];

    for (enum role role = ROLE_RANGE; open && role <= ROLE_OPERATION; role++) {
        const struct record *best = NULL;
        int64_t covered = 0;

        for (const struct record *range = open->items; range < open->items + open->count; range++) {
            const int64_t overlap = earlier(range->end, hole->end) - later(range->start, hole->start);

            if (range->role == role && overlap >= (hole->end - hole->start) / 2 &&
                a->trace->names[range->name].family != seat->mark &&
                (!best || range->end - range->start < best->end - best->start)) {
                best = range;
                covered = overlap;
            }
        }
        if (best)
            sums_blame(&a->sums, role == ROLE_RANGE ? BLAME_RANGE : BLAME_OPERATION,
                       role == ROLE_RANGE ? a->trace->names[best->name].family : best->name,
                       earlier(covered, hole->host));
    }
}

static void blame(struct analysis *a, const struct seat *seat, const struct hole *hole)
{
    if (hole->sync > 0)
        sums_blame(&a->sums, BLAME_SYNC, hole->sync_name, hole->sync);
    if (hole->allocation > 0)
        sums_blame(&a->sums, BLAME_ALLOCATION, hole->allocation_name, hole->allocation);
    if (hole->host <= SHORT_GAP_NS)
        return;
    blame_ranges(a, seat, hole);
    if (a->heard)
        a->heard(a->context, &a->trace->owners[seat->owner], hole->start, hole->end);
}

/*
 * PyTorch's profiler drops kernels without a word, and may miss all of a graph's. Launches on the only GPU then come to
 * nothing: many in one gap, or one that the host or the next kernel has to wait for.
 */
static bool hides_silent_loss(struct analysis *a, const struct place *place, const struct record *work,
                              const struct launch *launch)
{
    const struct gaps *gaps = &place->gaps;
    const uint32_t owner = gaps->seat->owner, *first = &a->survey.first_seat_of_owner[owner];
    const int64_t end = work ? work->start : gaps->seat->loop_end;

    if (a->trace->owners[owner].declared || first[1] - first[0] > 1 || end - gaps->empty_since <= SHORT_GAP_NS)
        return false;

    const uint32_t before = work ? work->correlation : UINT32_MAX;
    const bool is_held_up =
        gaps_host_waited(gaps, end) || (launch && end - launch->end > (end - gaps->empty_since) / 2);

    return launches_missing(a->launches, owner, place->correlation, before).work >= (is_held_up ? 1 : LOST_TOGETHER);
}

/*
 * Nobody says which records were lost, but a loss leaves signs: a launch without its work, a jump in the correlations,
 * or a gap unlike any other. work is NULL for the last gap.
 */
static bool is_in_doubt(struct analysis *a, const struct place *place, const struct record *work,
                        const struct launch *launch)
{
    const struct seat *seat = place->gaps.seat;
    const struct trace_owner *owner = &a->trace->owners[seat->owner];
    const uint64_t dropped = owner->dropped + a->trace->refused;

    if (work && work->start <= place->gaps.empty_since)
        return false;
    if (dropped == 0 && !owner->cut_short)
        return hides_silent_loss(a, place, work, launch);
    if (!work)
        return true;

    const struct missing missing = launches_missing(a->launches, seat->owner, place->correlation, work->correlation);

    return missing.work > 0 || (dropped > 0 && (missing.calls >= DROPPED_TOGETHER || missing.calls >= dropped / 2 + 1 ||
                                                work->start - place->gaps.empty_since >= seat->rare_gap));
}

static void see_work(struct analysis *a, uint32_t owner, const struct record *work)
{
    const uint32_t seat = a->survey.seat_of_lane[work->lane], *first = &a->survey.first_seat_of_owner[owner];
    struct place *place = &a->places[seat];
    const struct launch *launch = launches_claim(a->launches, owner, work);
    const struct hole hole = gaps_see_work(&place->gaps, work, launch, is_in_doubt(a, place, work, launch));

    blame(a, place->gaps.seat, &hole);
    sums_add_work(&a->sums, place->gaps.seat, place->gaps.figures, work);
    place->correlation = work->correlation > place->correlation ? work->correlation : place->correlation;
    for (uint32_t other = first[0]; other < first[1]; other++)
        if (other != seat)
            gaps_see_elsewhere(&a->places[other].gaps, work);
    for (uint32_t other = place->next_neighbour; other != seat; other = a->places[other].next_neighbour)
        if (work->start < a->survey.seats[other].end)
            gaps_see_elsewhere(&a->places[other].gaps, work);
}

static void see(struct analysis *a, const struct record *record)
{
    const struct trace_lane *lane = &a->trace->lanes[record->lane];
    const uint32_t *first = &a->survey.first_seat_of_owner[lane->owner];

    if (is_on_gpu(record->role)) {
        see_work(a, lane->owner, record);
        return;
    }
    if (is_call(record->role))
        launches_add(a->launches, lane->owner, record);
    /* What other threads do, such as pinning the next batch, does not hold the GPU up. */
    if (!lane->feeds && a->is_fed[lane->owner])
        return;
    if (record->role >= ROLE_RANGE && record->end - record->start >= SHORT_GAP_NS / 2)
        open_range(a, lane->owner, record);
    for (uint32_t seat = first[0]; seat < first[1]; seat++)
        gaps_see_host(&a->places[seat].gaps, record);
}

static int node_index_of(const struct analysis *a, size_t seat)
{
    return a->trace->owners[a->survey.seats[seat].owner].gpu_indexes[a->survey.seats[seat].device];
}

static void prepare_places(struct analysis *a, struct trace_figures *figures)
{
    for (uint32_t i = 0; i < a->survey.seat_count; i++) {
        const int source = a->trace->owners[a->survey.seats[i].owner].source;

        a->places[i] =
            (struct place){ .gaps = gaps_start(&a->survey.seats[i], &figures->gpus[i]), .next_neighbour = i };
        for (uint32_t other = 0; other < i && node_index_of(a, i) >= 0; other++) {
            if (node_index_of(a, other) == node_index_of(a, i) &&
                a->trace->owners[a->survey.seats[other].owner].source == source) {
                a->places[i].next_neighbour = a->places[other].next_neighbour;
                a->places[other].next_neighbour = i;
                break;
            }
        }
    }
    for (const struct trace_lane *lane = a->trace->lanes; lane < a->trace->lanes + a->trace->lane_count; lane++)
        a->is_fed[lane->owner] |= lane->feeds && lane->id != 0;
}

static void walk(struct analysis *a)
{
    sorter_rewind(a->trace->records);
    for (const struct record *record = NULL; (record = sorter_next(a->trace->records));)
        see(a, record);
    for (struct place *place = a->places; place < a->places + a->survey.seat_count; place++) {
        const struct hole hole = gaps_finish(&place->gaps, is_in_doubt(a, place, NULL, NULL));

        blame(a, place->gaps.seat, &hole);
    }
}

void trace_analyse(const struct trace *trace, struct trace_figures *figures, host_gap_listener *heard, void *context)
{
    struct analysis a = { .trace = trace,
                          .survey = survey_take(trace),
                          .sums = sums_start(trace),
                          .ranges = (struct open_ranges **)alloc_zeroed(trace->owner_count + 1, sizeof *a.ranges),
                          .is_fed = alloc_zeroed(trace->owner_count + 1, sizeof *a.is_fed),
                          .launches = launches_new(),
                          .heard = heard,
                          .context = context };

    survey_find_loops(&a.survey, trace);
    figures->gpu_count = a.survey.seat_count;
    figures->gpus = alloc_zeroed(figures->gpu_count + 1, sizeof *figures->gpus);
    a.places = alloc_zeroed(a.survey.seat_count + 1, sizeof *a.places);
    prepare_places(&a, figures);
    walk(&a);
    sums_finish(&a.sums, &a.survey, figures);

    for (size_t i = 0; i < trace->owner_count; i++)
        free(a.ranges[i]);
    free((void *)a.ranges);
    free(a.is_fed);
    free(a.places);
    launches_free(a.launches);
    survey_free(&a.survey);
}
