#include "trace/summing.h"

#include "model/alloc.h"
#include "model/gpu.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct name_sum {
    uint64_t count;
    double seconds, bytes;
};

struct lane_sum {
    uint64_t operations;
    int64_t busy, until;
};

/* A time before 2001 counts from the start of a trace, or of a machine. */
static const double EARLIEST_DATE = 1e9;

struct sums sums_start(const struct trace *trace)
{
    struct sums sums = { .trace = trace, .lanes = alloc_zeroed(trace->lane_count + 1, sizeof *sums.lanes) };

    for (size_t kind = 0; kind < SUM_KIND_COUNT; kind++)
        sums.names[kind] = alloc_zeroed(trace->name_count, sizeof **sums.names);
    return sums;
}

void sums_blame(struct sums *sums, enum sum_kind kind, uint32_t name, int64_t idle)
{
    sums->names[kind][name].count++;
    sums->names[kind][name].seconds += in_seconds(idle);
}

static void add_to_loop(struct gpu_figures *gpu, const struct record *work)
{
    const int64_t length = work->end - work->start;

    if (work->role == ROLE_KERNEL) {
        gpu->kernels++;
        gpu->tiny_kernels += length < TINY_KERNEL_US * 1000LL;
        gpu->graph_kernels += work->graph != 0;
        gpu->kernel_s += in_seconds(length);
    } else if (work->role == ROLE_COLLECTIVE) {
        gpu->collective_s += in_seconds(length);
    } else if (work->role == ROLE_COPY && work->way != COPY_ON_DEVICE) {
        *(work->pageable ? &gpu->pageable_bytes : &gpu->pinned_bytes) += (double)work->bytes;
    }
}

void sums_add_work(struct sums *sums, const struct seat *seat, struct gpu_figures *gpu, const struct record *work)
{
    struct lane_sum *lane = &sums->lanes[work->lane];
    struct name_sum *sum = &sums->names[is_kernel(work->role) ? SUM_KERNEL : SUM_COPY][work->name];

    if (lane->operations++ == 0)
        lane->until = work->start;
    lane->busy += later(work->end - later(work->start, lane->until), 0);
    lane->until = later(lane->until, work->end);
    sum->count++;
    sum->seconds += in_seconds(work->end - work->start);
    sum->bytes += is_kernel(work->role) ? 0 : (double)work->bytes;
    if (work->start >= seat->loop_start && work->start < seat->loop_end)
        add_to_loop(gpu, work);
}

static void list_top(const struct sums *sums, enum sum_kind kind, struct tallies *top)
{
    for (uint32_t name = 0; name < sums->trace->name_count; name++) {
        const struct name_sum *sum = &sums->names[kind][name];

        if (sum->count == 0 || !tallies_may_take(top, sum->seconds))
            continue;

        struct tally tally = { .count = sum->count, .seconds = sum->seconds, .bytes = sum->bytes };

        trace_readable_name(sums->trace, name, tally.name, sizeof tally.name);
        tallies_add(top, &tally);
    }
}

static bool is_busier(const struct stream_figures *a, const struct stream_figures *b)
{
    return a->busy_s != b->busy_s ? a->busy_s > b->busy_s : a->id < b->id;
}

static void add_stream(struct gpu_figures *gpu, struct stream_figures stream)
{
    if (gpu->stream_count == MOST_TRACE_STREAMS && !is_busier(&stream, &gpu->streams[MOST_TRACE_STREAMS - 1]))
        return;
    gpu->stream_count += gpu->stream_count < MOST_TRACE_STREAMS;

    struct stream_figures *place = &gpu->streams[gpu->stream_count - 1];

    for (; place > gpu->streams && is_busier(&stream, place - 1); place--)
        *place = place[-1];
    *place = stream;
}

static void describe_seat(const struct trace *trace, const struct survey *survey, const struct seat *seat,
                          struct gpu_figures *gpu)
{
    const struct trace_owner *owner = &trace->owners[seat->owner];
    const uint32_t *first = &survey->first_seat_of_owner[seat->owner];
    const double start = in_seconds(owner->base) + in_seconds(seat->start);
    /* Each rank may call its GPU 0, and those in files of their own may be on different nodes. */
    const bool by_rank = owner->rank >= 0 && owner->rank < MAX_GPUS && first[1] - first[0] == 1 &&
                         (trace->source > 0 || owner->gpu_indexes[seat->device] < 0);

    gpu->index = by_rank                                 ? owner->rank
                 : owner->gpu_indexes[seat->device] >= 0 ? owner->gpu_indexes[seat->device]
                                                         : seat->device;
    gpu->pid = owner->pid;
    gpu->device = seat->device;
    gpu->rank = owner->rank;
    gpu->start = start >= EARLIEST_DATE ? start : NAN;
    gpu->span_s = in_seconds(seat->end - seat->start);
    gpu->start_up_s = in_seconds(seat->loop_start - seat->start);
    gpu->loop_s = in_seconds(seat->loop_end - seat->loop_start);
    gpu->wind_down_s = in_seconds(seat->end - seat->loop_end);
    gpu->late_s = in_seconds(seat->loop_end - seat->midway);
    gpu->steps = seat->steps;
}

static int by_index(const void *a, const void *b)
{
    const struct gpu_figures *x = a, *y = b;

    if (x->index != y->index)
        return x->index < y->index ? -1 : 1;
    if (x->rank != y->rank)
        return x->rank < y->rank ? -1 : 1;
    return x->pid != y->pid ? (x->pid < y->pid ? -1 : 1) : x->device - y->device;
}

static double collective_share(const struct gpu_figures *gpu)
{
    return gpu->collective_s / gpu->loop_s;
}

/* A profiler that repeats writes several files for one rank. */
static bool is_same_rank(const struct gpu_figures *a, const struct gpu_figures *b)
{
    return a->rank >= 0 && a->rank == b->rank && a->device == b->device;
}

/* A collective ends on all ranks together, so the one that comes last spends the least time in it. */
static void find_slowest_rank(struct trace_figures *figures)
{
    const struct gpu_figures *slowest = NULL;

    for (const struct gpu_figures *gpu = figures->gpus; gpu < figures->gpus + figures->gpu_count; gpu++)
        if (gpu->collective_s > 0 && gpu->unknown_s < gpu->loop_s / 20 &&
            (!slowest || collective_share(gpu) < collective_share(slowest)))
            slowest = gpu;
    for (struct gpu_figures *gpu = figures->gpus; slowest && gpu < figures->gpus + figures->gpu_count; gpu++) {
        struct charge *exposed = &gpu->idle[GAP_COLLECTIVE];
        const double excess = gpu->collective_s - collective_share(slowest) * gpu->loop_s;
        const double part = fmin(excess / exposed->seconds, 1);

        if (gpu == slowest || is_same_rank(gpu, slowest) || exposed->seconds == 0 || excess < gpu->loop_s / 100)
            continue;
        gpu->idle[GAP_RANK] = (struct charge){ .seconds = exposed->seconds * part,
                                               .longest_s = exposed->longest_s * part,
                                               .next_longest_s = exposed->next_longest_s * part,
                                               .late_s = exposed->late_s * part,
                                               .gaps = exposed->gaps };
        exposed->seconds -= gpu->idle[GAP_RANK].seconds;
        exposed->longest_s -= gpu->idle[GAP_RANK].longest_s;
        exposed->next_longest_s -= gpu->idle[GAP_RANK].next_longest_s;
        exposed->late_s -= gpu->idle[GAP_RANK].late_s;
        figures->slowest_rank = slowest;
    }
}

static void note_losses(const struct trace *trace, struct trace_figures *figures)
{
    const int error = sorter_error(trace->records);

    figures->dropped = trace->refused;
    for (size_t i = 0; i < trace->owner_count; i++)
        figures->dropped += trace->owners[i].dropped;
    if (error)
        trace_figures_note(figures,
                           "Only a part of the trace was analysed, as its temporary file failed: %s. Set "
                           "TMPDIR to a folder with room.",
                           strerror(error));
    if (figures->note_count == 0 && figures->dropped == 0 && trace_figures_total(figures).unknown_s > 0)
        trace_figures_note(figures,
                           "Some launches have no kernel in the trace. Their gaps count as unknown, not as idle.");
    if (figures->dropped > 0)
        trace_figures_note(figures, "%" PRIu64 " %s dropped. Gaps that may hide them count as unknown, not as idle.",
                           figures->dropped, figures->dropped == 1 ? "record was" : "records were");
}

void sums_finish(struct sums *sums, const struct survey *survey, struct trace_figures *figures)
{
    const struct trace *trace = sums->trace;
    struct tallies *const lists[SUM_KIND_COUNT] = {
        [SUM_KERNEL] = &figures->kernels,      [SUM_COPY] = &figures->copies,
        [BLAME_SYNC] = &figures->sync_calls,   [BLAME_ALLOCATION] = &figures->allocation_calls,
        [BLAME_RANGE] = &figures->host_ranges, [BLAME_OPERATION] = &figures->host_operations
    };

    figures->records = trace->record_count;
    figures->end = NAN;
    for (size_t i = 0; i < survey->seat_count; i++) {
        describe_seat(trace, survey, &survey->seats[i], &figures->gpus[i]);
        figures->end = fmax(figures->end, figures->gpus[i].start + figures->gpus[i].span_s);
    }
    for (size_t i = 0; i < trace->lane_count; i++)
        if (sums->lanes[i].operations > 0)
            add_stream(&figures->gpus[survey->seat_of_lane[i]],
                       (struct stream_figures){ trace->lanes[i].id, sums->lanes[i].operations,
                                                in_seconds(sums->lanes[i].busy) });
    for (enum sum_kind kind = 0; kind < SUM_KIND_COUNT; kind++) {
        list_top(sums, kind, lists[kind]);
        free(sums->names[kind]);
    }
    free(sums->lanes);
    qsort(figures->gpus, figures->gpu_count, sizeof *figures->gpus, by_index);
    find_slowest_rank(figures);
    note_losses(trace, figures);
}
