#include "model/timeline.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>

static const size_t capacity[TIER_COUNT] = { [TIER_FINE] = FINE_FRAMES, [TIER_COARSE] = COARSE_FRAMES };

/* Snapshots that a subject may miss before its track is dropped. */
enum { JOB_GRACE = 5, GPU_GRACE = 3600 };

/* Most metrics never change from their first reading, so a column takes room for its points only once it does. */
struct column {
    size_t born[TIER_COUNT]; /* the frame of its first reading */
    float constant;          /* NaN until then */
    float *points[TIER_COUNT];
    double sum; /* of the known values in the newest coarse frame */
    unsigned known;
};

struct track {
    const struct timeline *timeline;
    const struct metric_table *table;
    struct gpu *gpu; /* whose it is: a GPU's, a named job's or port's, or with neither the node's */
    char *name;
    unsigned name_hash;
    size_t born[TIER_COUNT]; /* its first frame */
    size_t seen;             /* the count of fine frames when it last had readings */
    struct column columns[];
};

struct timeline {
    size_t frames[TIER_COUNT]; /* ever made */
    struct frame_time times[TIER_COUNT][FINE_FRAMES];
    double coarse_began;
    bool coarse_is_new;
    struct track **tracks; /* the node's is first */
    size_t track_count;
};

static size_t slot(const struct timeline *timeline, enum tier tier, size_t age)
{
    const size_t frame = timeline->frames[tier] - 1 - age;

    return tier == TIER_FINE ? frame % FINE_FRAMES : frame % COARSE_FRAMES;
}

static void mark_birth(const struct timeline *timeline, size_t born[TIER_COUNT])
{
    for (size_t tier = 0; tier < TIER_COUNT; tier++)
        born[tier] = timeline->frames[tier] - 1;
}

static struct track *add_track(struct timeline *timeline, const struct metric_table *table)
{
    struct track *track = alloc_zeroed(1, sizeof *track + table->count * sizeof(struct column));

    track->timeline = timeline;
    track->table = table;
    mark_birth(timeline, track->born);
    for (size_t i = 0; i < table->count; i++)
        track->columns[i].constant = NAN;
    *APPEND(timeline->tracks, timeline->track_count) = track;
    return track;
}

static void free_track(struct track *track)
{
    for (size_t i = 0; i < track->table->count; i++)
        free(track->columns[i].points[TIER_FINE]);
    free(track->gpu);
    free(track->name);
    free(track);
}

static void give_points(struct column *column)
{
    float *points = alloc_resized(NULL, FINE_FRAMES + COARSE_FRAMES, sizeof *points);

    for (size_t i = 0; i < FINE_FRAMES + COARSE_FRAMES; i++)
        points[i] = column->constant;
    column->points[TIER_FINE] = points;
    column->points[TIER_COARSE] = points + FINE_FRAMES;
}

static float coarse_value(const struct track *track, size_t id, double value, float so_far)
{
    const struct column *column = &track->columns[id];

    if (column->known == 0)
        return NAN;
    if (isnan(value))
        return so_far;
    if (track->gpu && id == GPU_THROTTLE && column->known > 1)
        return (float)(throttle_bits(so_far) | throttle_bits(value));
    return (float)(track->table->rows[id].kind == GAUGE ? column->sum / column->known : value);
}

/* values is NULL when the subject is absent. */
static void record(struct track *track, const double *values)
{
    const struct timeline *timeline = track->timeline;
    const size_t fine = slot(timeline, TIER_FINE, 0), coarse = slot(timeline, TIER_COARSE, 0);

    for (size_t i = 0; i < track->table->count; i++) {
        struct column *column = &track->columns[i];
        const double value = values ? values[i] : NAN;

        if (isnan(value) && isnan(column->constant))
            continue;
        if (timeline->coarse_is_new) {
            column->sum = 0;
            column->known = 0;
        }
        if (!isnan(value)) {
            column->sum += value;
            column->known++;
        }
        if (isnan(column->constant)) {
            column->constant = (float)value;
            mark_birth(timeline, column->born);
        }
        if (!column->points[TIER_FINE]) {
            if ((float)value == column->constant)
                continue;
            give_points(column);
        }
        column->points[TIER_FINE][fine] = (float)value;
        column->points[TIER_COARSE][coarse] = coarse_value(track, i, value, column->points[TIER_COARSE][coarse]);
    }
    if (values)
        track->seen = timeline->frames[TIER_FINE];
}

static struct track *find_gpu(const struct timeline *timeline, const struct gpu *gpu)
{
    for (size_t i = 0; i < timeline->track_count; i++)
        if (timeline->tracks[i]->gpu && gpu_same(timeline->tracks[i]->gpu, gpu))
            return timeline->tracks[i];
    return NULL;
}

static struct track *find_named(const struct timeline *timeline, const struct metric_table *table, const char *name)
{
    const unsigned hash = text_hash(name);

    for (size_t i = 0; i < timeline->track_count; i++) {
        struct track *track = timeline->tracks[i];

        if (track->name_hash == hash && track->table == table && text_equal(track->name, name))
            return track;
    }
    return NULL;
}

static void record_gpu(struct timeline *timeline, const struct gpu *gpu)
{
    struct track *track = find_gpu(timeline, gpu);

    if (!track) {
        track = add_track(timeline, &gpu_metrics);
        track->gpu = alloc_zeroed(1, sizeof *gpu);
    }
    *track->gpu = *gpu;
    record(track, gpu->value);
}

static void record_named(struct timeline *timeline, const struct metric_table *table, const char *name,
                         const double *values)
{
    struct track *track = find_named(timeline, table, name);

    if (!track) {
        track = add_track(timeline, table);
        track->name = alloc_string(name);
        track->name_hash = text_hash(name);
    }
    record(track, values);
}

static void record_absent(struct timeline *timeline)
{
    size_t kept = 0;

    for (size_t i = 0; i < timeline->track_count; i++) {
        struct track *track = timeline->tracks[i];
        const size_t missed = timeline->frames[TIER_FINE] - track->seen;

        if (missed > (track->gpu && timeline->track_count <= 2 * MAX_GPUS ? GPU_GRACE : JOB_GRACE)) {
            free_track(track);
            continue;
        }
        if (missed > 0)
            record(track, NULL);
        timeline->tracks[kept++] = track;
    }
    timeline->track_count = kept;
}

struct timeline *timeline_new(void)
{
    return alloc_zeroed(1, sizeof(struct timeline));
}

void timeline_free(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->track_count; i++)
        free_track(timeline->tracks[i]);
    free(timeline->tracks);
    free(timeline);
}

void timeline_add(struct timeline *timeline, const struct snapshot *snapshot)
{
    const double coarse_began = floor(snapshot->clock / COARSE_FRAME_S);

    timeline->coarse_is_new = timeline->frames[TIER_COARSE] == 0 || coarse_began != timeline->coarse_began;
    timeline->coarse_began = coarse_began;
    timeline->frames[TIER_FINE]++;
    timeline->frames[TIER_COARSE] += timeline->coarse_is_new;
    for (enum tier tier = TIER_FINE; tier < TIER_COUNT; tier++)
        timeline->times[tier][slot(timeline, tier, 0)] = (struct frame_time){ snapshot->ts, snapshot->clock };

    record(timeline->track_count ? timeline->tracks[0] : add_track(timeline, &node_metrics), snapshot->node);
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        record_gpu(timeline, &snapshot->gpus[i]);
    for (size_t i = 0; i < snapshot->job_count; i++)
        record_named(timeline, &job_metrics, snapshot->jobs[i].id, snapshot->jobs[i].value);
    for (size_t i = 0; i < snapshot->port_count; i++)
        record_named(timeline, &port_metrics, snapshot->ports[i].name, snapshot->ports[i].value);
    record_absent(timeline);
}

size_t timeline_frames(const struct timeline *timeline, enum tier tier)
{
    return timeline->frames[tier] < capacity[tier] ? timeline->frames[tier] : capacity[tier];
}

struct frame_time timeline_time(const struct timeline *timeline, enum tier tier, size_t age)
{
    return timeline->times[tier][slot(timeline, tier, age)];
}

const struct track *timeline_node(const struct timeline *timeline)
{
    return timeline->track_count ? timeline->tracks[0] : NULL;
}

const struct track *timeline_gpu(const struct timeline *timeline, const struct gpu *gpu)
{
    return find_gpu(timeline, gpu);
}

const struct track *timeline_job(const struct timeline *timeline, const char *job_id)
{
    return find_named(timeline, &job_metrics, job_id);
}

const struct track *timeline_port(const struct timeline *timeline, const char *name)
{
    return find_named(timeline, &port_metrics, name);
}

size_t track_frames(const struct track *track, enum tier tier)
{
    return track ? track->timeline->frames[tier] - track->born[tier] : 0;
}

double track_value(const struct track *track, enum tier tier, int column, size_t age)
{
    if (age >= capacity[tier] || !track || age >= track->timeline->frames[tier] - track->columns[column].born[tier])
        return NAN;

    const struct column *values = &track->columns[column];

    return values->points[tier] ? values->points[tier][slot(track->timeline, tier, age)] : values->constant;
}
