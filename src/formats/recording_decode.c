#include "formats/json_report.h"
#include "formats/pull_values.h"
#include "formats/recording.h"
#include "formats/recording_fields.h"
#include "formats/timestamp.h"
#include "model/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(misc-no-recursion): objects hold lists of objects, no deeper than the tables of fields go */

enum { LONGEST_TEXT = 4096 };

struct recording_decoder {
    struct shape shapes[OBJECT_KIND_COUNT];
    char refusal[200];

    /* The line in hand. */
    struct json_reader reader;
    struct snapshot *snapshot;
    size_t counts[OBJECT_KIND_COUNT];
    struct gpu *healths;
    size_t health_count;
    double version;
};

static void read_object(struct recording_decoder *d, enum object_kind kind, void *target);

/* Lists */

static void read_source(struct recording_decoder *d)
{
    struct source_status *source = snapshot_add_source(d->snapshot, "");

    read_object(d, OBJECT_SOURCE, source);
    source->state = (int)source->state < 0 ? SOURCE_PARTIAL : source->state;
    source->fault = (int)source->fault < 0 ? SOURCE_FAULT_NONE : source->fault;
}

static void read_gpu(struct recording_decoder *d)
{
    struct gpu *gpu = snapshot_add_gpu(d->snapshot);
    const size_t first_mig = d->snapshot->mig_count;

    read_object(d, OBJECT_GPU, gpu);
    gpu->state = (int)gpu->state < 0 ? GPU_STALE : gpu->state;
    gpu->fault = (int)gpu->fault < 0 ? FAULT_NONE : gpu->fault;
    for (size_t i = first_mig; i < d->snapshot->mig_count; i++)
        d->snapshot->migs[i].gpu_index = gpu->index;
}

static void read_health(struct recording_decoder *d)
{
    struct gpu *health = APPEND(d->healths, d->health_count);

    gpu_init(health);
    health->index = -1;
    read_object(d, OBJECT_HEALTH, health);
}

static void read_mig(struct recording_decoder *d)
{
    read_object(d, OBJECT_MIG, snapshot_add_mig(d->snapshot, 0));
}

static void read_proc(struct recording_decoder *d)
{
    struct proc *proc = snapshot_add_proc(d->snapshot, 0, -1);

    read_object(d, OBJECT_PROC, proc);
    proc->kind = (int)proc->kind < 0 ? PROC_KIND_UNKNOWN : proc->kind;
}

static void read_job(struct recording_decoder *d)
{
    struct job *job = snapshot_add_job(d->snapshot, "");
    const size_t first_member = d->snapshot->member_count;

    read_object(d, OBJECT_JOB, job);
    job->kind = (int)job->kind < 0 ? JOB_PROCESS_TREE : job->kind;
    for (size_t i = first_member; i < d->snapshot->member_count; i++)
        d->snapshot->members[i].job_id = job->id;
}

static void read_member(struct recording_decoder *d)
{
    struct snapshot *snapshot = d->snapshot;

    read_object(d, OBJECT_MEMBER, snapshot_add_member(snapshot, &snapshot->jobs[snapshot->job_count - 1], 0));
}

static void read_port(struct recording_decoder *d)
{
    read_object(d, OBJECT_PORT, snapshot_add_port(d->snapshot, ""));
}

static void add_marker(struct recording_decoder *d, bool recalled)
{
    enum { MOST_REPEATS = 1 << 30 };
    struct marker marker = { .ts = NAN, .kind = MARKER_KIND_COUNT, .recalled = recalled };

    read_object(d, OBJECT_MARKER, &marker);
    marker.count = marker.count > MOST_REPEATS ? 1 : marker.count;
    if ((unsigned)marker.kind < MARKER_KIND_COUNT)
        marker_list_add(&d->snapshot->markers, &marker);
}

static void read_marker(struct recording_decoder *d)
{
    add_marker(d, false);
}

static void read_old_marker(struct recording_decoder *d)
{
    add_marker(d, true);
}

/* The limits are far past any real node. They keep a line of empty objects from filling the memory. */
static const struct list {
    void (*read_item)(struct recording_decoder *d);
    size_t most;
    const char *noun;
} lists[OBJECT_KIND_COUNT] = {
    [OBJECT_SOURCE] = { read_source, 256, "sources" },     [OBJECT_GPU] = { read_gpu, MAX_GPUS, "GPUs" },
    [OBJECT_HEALTH] = { read_health, MAX_GPUS, "GPUs" },   [OBJECT_MIG] = { read_mig, 8192, "MIG instances" },
    [OBJECT_PROC] = { read_proc, 16384, "GPU processes" }, [OBJECT_JOB] = { read_job, 4096, "jobs" },
    [OBJECT_MEMBER] = { read_member, 65536, "processes" }, [OBJECT_PORT] = { read_port, 1024, "RDMA ports" },
    [OBJECT_MARKER] = { read_marker, 4096, "markers" },    [OBJECT_OLD_MARKER] = { read_old_marker, 4096, "markers" },
};

static void read_list(struct recording_decoder *d, enum object_kind kind)
{
    const struct list *list = &lists[kind];

    if (!pull_enter(&d->reader, '['))
        return;
    while (pull_item(&d->reader)) {
        if (d->counts[kind]++ < list->most) {
            list->read_item(d);
        } else {
            TEXT_FORMAT(d->refusal, "a line lists more than %zu %s", list->most, list->noun);
            pull_fail(&d->reader);
        }
    }
}

/* Values */

static void read_text(struct recording_decoder *d, const struct field *field, void *member)
{
    char text[LONGEST_TEXT];

    pull_text(&d->reader, text, sizeof text);
    if (field->type == FIELD_TEXT)
        *(const char **)member = snapshot_text(d->snapshot, text);
    else if (field->type == FIELD_CHARS)
        text_copy(member, field->size, text);
    else if (field->type == FIELD_NAME)
        *(int *)member = text_index(text, field->names, field->size);
    else if (text[0] > ' ' && text[0] <= '~')
        *(char *)member = text[0];
}

static void read_group(struct recording_decoder *d, struct shape *shape, const struct field *group, void *target)
{
    const size_t prefix = group->length + 1;
    struct json_key key;
    char name[96];

    memcpy(name, group->key, prefix);
    EACH_MEMBER (&d->reader, &key) {
        const struct field *field = NULL;

        if (prefix + key.length <= sizeof name) {
            memcpy(name + prefix, key.bytes, key.length);
            field = shape_find(shape, name, prefix + key.length);
        }
        if (field)
            *(double *)((char *)target + field->offset) = pull_reading(&d->reader);
        else
            pull_skip(&d->reader);
    }
}

static void read_field(struct recording_decoder *d, struct shape *shape, const struct field *field, void *target)
{
    struct json_reader *reader = &d->reader;
    void *member = (char *)target + field->offset;

    switch (field->type) {
    case FIELD_NUMBER:
        *(double *)member = pull_reading(reader);
        break;
    case FIELD_TIME:
        *(double *)member = pull_time(reader);
        break;
    case FIELD_INT:
        pull_integer(reader, member);
        break;
    case FIELD_TICKS:
        *(uint64_t *)member = (uint64_t)fmin(0x1p63, fmax(0, pull_reading(reader)));
        break;
    case FIELD_BOOL:
        *(bool *)member = pull_number(reader) > 0;
        break;
    case FIELD_GPU_SET:
        pull_gpu_set(reader, member);
        break;
    case FIELD_VERSION:
        d->version = pull_number(reader);
        break;
    case FIELD_GROUP:
        read_group(d, shape, field, target);
        break;
    case FIELD_OBJECT:
        read_object(d, field->inner, target);
        break;
    case FIELD_LIST:
        read_list(d, field->inner);
        break;
    case FIELD_UNUSED:
        pull_skip(reader);
        break;
    default:
        read_text(d, field, member);
    }
}

static void read_object(struct recording_decoder *d, enum object_kind kind, void *target)
{
    struct shape *shape = &d->shapes[kind];
    struct json_key key;

    EACH_MEMBER (&d->reader, &key) {
        const struct field *field = shape_find(shape, key.bytes, key.length);

        if (field)
            read_field(d, shape, field, target);
        else
            pull_skip(&d->reader);
    }
}

/* NOLINTEND(misc-no-recursion) */

/* The whole line */

/* A newer version's other members may mean anything, so this one is looked for by itself. */
static double version_of(const char *text, size_t length)
{
    struct json_reader reader = pull_start(text, length);
    struct json_key key;

    for (bool entered = pull_enter(&reader, '{'); entered && pull_member(&reader, &key); pull_skip(&reader))
        if (key_equals(key, "schema"))
            return pull_number(&reader);
    return NAN;
}

static bool is_consistent(const struct snapshot *snapshot)
{
    struct gpu_set seen = { 0 };

    for (size_t i = 0; i < snapshot->gpu_count; i++)
        gpu_set_add(&seen, snapshot->gpus[i].index);
    for (size_t i = 0; i < snapshot->proc_count; i++)
        if (!gpu_set_has(&seen, snapshot->procs[i].gpu_index))
            return false;
    return gpu_set_count(&seen) == snapshot->gpu_count && timestamp_format(snapshot->ts).text[0];
}

static void join_health(struct recording_decoder *d)
{
    for (const struct gpu *health = d->healths; health < d->healths + d->health_count; health++) {
        struct gpu *gpu = (struct gpu *)snapshot_gpu(d->snapshot, health->index);

        for (size_t i = 0; gpu && i < GPU_METRIC_COUNT; i++)
            if (gpu_metrics.rows[i].health)
                gpu->value[i] = health->value[i];
    }
}

static void complete_members(struct snapshot *snapshot)
{
    for (struct member *member = snapshot->members; member < snapshot->members + snapshot->member_count; member++) {
        const struct proc *proc = isnan(member->cpu_pct + member->rss_mb) ? snapshot_proc(snapshot, member->pid) : NULL;

        if (proc && isnan(member->cpu_pct))
            member->cpu_pct = proc->value[PROC_CPU];
        if (proc && isnan(member->rss_mb))
            member->rss_mb = proc->value[PROC_RSS];
    }
}

static void mark_as_from_file(struct snapshot *snapshot)
{
    /* A saved report, unlike a recording's line, has every marker so far; and its clock may be another boot's. */
    const bool is_saved_report = !(snapshot->session > 0);

    for (size_t i = 0; i < snapshot->markers.count; i++)
        snapshot->markers.items[i].recalled |= is_saved_report;
    if (is_saved_report || !(snapshot->clock >= 0 && snapshot->clock < LONGEST_CLOCK_S))
        snapshot->clock = snapshot->ts;
    snapshot->session = is_saved_report ? 0 : snapshot->session;
    snapshot->session_clock = snapshot->clock;
    snapshot->recorded = snapshot->origin != ORIGIN_FILE;
    snapshot->origin = snapshot->origin == ORIGIN_DEMO ? ORIGIN_DEMO : ORIGIN_FILE;
}

enum recording_result recording_decode(struct recording_decoder *decoder, const char *text, size_t length,
                                       struct snapshot **out)
{
    struct recording_decoder *d = decoder;

    memset(d->counts, 0, sizeof d->counts);
    d->refusal[0] = '\0';
    d->health_count = 0;
    d->reader = pull_start(text, length);
    d->snapshot = snapshot_new();
    d->version = d->snapshot->ts = d->snapshot->clock = NAN;
    read_object(d, OBJECT_REPORT, d->snapshot);

    if (pull_finish(&d->reader) && d->version == REPORT_SCHEMA && is_consistent(d->snapshot)) {
        join_health(d);
        complete_members(d->snapshot);
        mark_as_from_file(d->snapshot);
        *out = d->snapshot;
        return RECORDING_SNAPSHOT;
    }
    snapshot_release(d->snapshot);
    *out = NULL;

    const double version = version_of(text, length);

    if (version > REPORT_SCHEMA)
        TEXT_FORMAT(d->refusal, "it is in format version %g, from a newer gpuwhy; this one reads version %d", version,
                    REPORT_SCHEMA);
    else if (d->reader.too_deep)
        TEXT_FORMAT(d->refusal, "a line has nesting deeper than %d levels", JSON_DEEPEST);
    return d->refusal[0] ? RECORDING_REFUSED : RECORDING_DAMAGED;
}

const char *recording_refusal(const struct recording_decoder *decoder)
{
    return decoder->refusal;
}

bool recording_recognize(const char *text, size_t length)
{
    return version_of(text, length) >= 1 && memmem(text, length, "\"ts\"", 4);
}

struct recording_decoder *recording_decoder_new(void)
{
    struct recording_decoder *decoder = alloc_zeroed(1, sizeof *decoder);

    for (size_t kind = 0; kind < OBJECT_KIND_COUNT; kind++)
        shape_init(&decoder->shapes[kind], kind);
    return decoder;
}

void recording_decoder_free(struct recording_decoder *decoder)
{
    for (size_t kind = 0; kind < OBJECT_KIND_COUNT; kind++)
        shape_free(&decoder->shapes[kind]);
    free(decoder->healths);
    free(decoder);
}
