#include "formats/recording_fields.h"

#include "model/alloc.h"

#include <stdlib.h>
#include <string.h>

/* Each table first says which struct its rows are members of. */
#define AT(key_, member, type_) .key = (key_), .type = (type_), .offset = offsetof(struct OWNER, member)
#define CHARS(key_, member) AT(key_, member, FIELD_CHARS), .size = sizeof(((struct OWNER *)NULL)->member)
#define NAME(key_, member, names_) AT(key_, member, FIELD_NAME), .names = (names_), .size = COUNT_OF(names_)
#define LIST(key_, kind) .key = (key_), .type = FIELD_LIST, .inner = (kind)
#define OBJECT(key_, kind) .key = (key_), .type = FIELD_OBJECT, .inner = (kind)
#define UNUSED(key_) .key = (key_), .type = FIELD_UNUSED

/* clang-format off */
#define OWNER snapshot
static const struct field report_fields[] = {
    { AT("ts", ts, FIELD_TIME) }, { .key = "schema", .type = FIELD_VERSION }, { CHARS("host", host) },
    { NAME("origin", origin, origin_names) }, { CHARS("scenario", scenario) }, { AT("clock_s", clock, FIELD_NUMBER) },
    { AT("session", session, FIELD_TIME) }, { LIST("sources", OBJECT_SOURCE) }, { LIST("gpus", OBJECT_GPU) },
    { LIST("health_signals", OBJECT_HEALTH) }, { LIST("procs", OBJECT_PROC) }, { LIST("jobs", OBJECT_JOB) },
    { LIST("rdma_ports", OBJECT_PORT) }, { OBJECT("node", OBJECT_NODE) }, { LIST("markers", OBJECT_MARKER) },
    { LIST("earlier_markers", OBJECT_OLD_MARKER) }, { UNUSED("verdict") }, { UNUSED("hints") },
};
#undef OWNER

#define OWNER source_status
static const struct field source_fields[] = {
    { CHARS("name", name) }, { NAME("state", state, source_state_names) },
    { NAME("fault", fault, source_fault_names) }, { CHARS("detail", detail) }, { CHARS("remedy", remedy) },
};
#undef OWNER

#define OWNER gpu
static const struct field gpu_fields[] = {
    { AT("index", index, FIELD_INT) }, { CHARS("uuid", uuid) }, { CHARS("name", name) }, { CHARS("vendor", vendor) },
    { CHARS("driver", driver) }, { CHARS("driver_version", driver_version) }, { CHARS("pci", pci) },
    { NAME("state", state, gpu_state_names) }, { NAME("fault", fault, gpu_fault_names) }, { CHARS("detail", detail) },
    { LIST("mig", OBJECT_MIG) }, { UNUSED("status") }, { UNUSED("why") },
};
static const struct field health_fields[] = { { AT("index", index, FIELD_INT) } };
#undef OWNER

#define OWNER mig
static const struct field mig_fields[] = {
    { AT("instance", instance, FIELD_INT) }, { AT("compute_instance", compute_instance, FIELD_INT) },
    { CHARS("uuid", uuid) }, { CHARS("profile", profile) }, { AT("vram_used_mb", vram_used_mb, FIELD_NUMBER) },
    { AT("vram_total_mb", vram_total_mb, FIELD_NUMBER) }, { AT("sm_active_pct", sm_active_pct, FIELD_NUMBER) },
};
#undef OWNER

#define OWNER proc
static const struct field proc_fields[] = {
    { AT("pid", pid, FIELD_INT) }, { AT("user", user, FIELD_TEXT) }, { AT("cmd", cmd, FIELD_TEXT) },
    { AT("gpu_index", gpu_index, FIELD_INT) }, { AT("container", container, FIELD_TEXT) },
    { AT("pod", pod, FIELD_TEXT) }, { AT("job", slurm_job, FIELD_TEXT) }, { AT("job_id", job_id, FIELD_TEXT) },
    { NAME("kind", kind, proc_kind_names) }, { AT("state", state, FIELD_LETTER) },
    { AT("start_ticks", start, FIELD_TICKS) }, { AT("mig_instance", mig_instance, FIELD_INT) },
    { AT("orphan", orphan, FIELD_BOOL) },
};
#undef OWNER

#define OWNER job
static const struct field job_fields[] = {
    { AT("id", id, FIELD_TEXT) }, { AT("name", name, FIELD_TEXT) }, { AT("user", user, FIELD_TEXT) },
    { NAME("kind", kind, job_kind_names) }, { AT("runtime", runtime, FIELD_TEXT) },
    { AT("pod_container", pod_container, FIELD_TEXT) },
    { AT("namespace", pod_namespace, FIELD_TEXT) }, { AT("cgroup", cgroup, FIELD_TEXT) }, { AT("pid", pid, FIELD_INT) },
    { AT("gpus", gpus, FIELD_GPU_SET) }, { AT("allocated_gpus", allocated, FIELD_GPU_SET) },
    { AT("quota_cgroup", quota_cgroup, FIELD_TEXT) }, { AT("cpu_list", cpu_list, FIELD_TEXT) },
    { AT("busiest_thread", busiest_thread, FIELD_TEXT) }, { AT("rival", rival, FIELD_TEXT) },
    { AT("waits_on", waits_on, FIELD_TEXT) }, { LIST("processes", OBJECT_MEMBER) },
};
#undef OWNER

#define OWNER member
static const struct field member_fields[] = {
    { AT("pid", pid, FIELD_INT) }, { AT("ppid", ppid, FIELD_INT) }, { AT("name", name, FIELD_TEXT) },
    { AT("state", state, FIELD_LETTER) }, { AT("start_ticks", start, FIELD_TICKS) },
    { AT("cpu_pct", cpu_pct, FIELD_NUMBER) }, { AT("rss_mb", rss_mb, FIELD_NUMBER) },
    { AT("threads", threads, FIELD_NUMBER) },
};
#undef OWNER

#define OWNER port
static const struct field port_fields[] = {
    { CHARS("name", name) }, { CHARS("model", model) }, { CHARS("link_layer", link_layer) },
};
#undef OWNER

#define OWNER marker
static const struct field marker_fields[] = {
    { AT("ts", ts, FIELD_TIME) }, { NAME("kind", kind, marker_kind_names) }, { CHARS("msg", msg) },
    { OBJECT("extra", OBJECT_MARKER_EXTRA) }, { AT("code", code, FIELD_INT) }, { CHARS("pci", pci) },
    { AT("pid", pid, FIELD_INT) }, { AT("count", count, FIELD_INT) }, { AT("caused_by", caused_by, FIELD_INT) },
    { AT("fatal", fatal, FIELD_BOOL) }, { AT("at_cgroup_limit", limited, FIELD_BOOL) },
    { AT("of_gpu_job", gpu_job, FIELD_BOOL) },
};
static const struct field marker_extra_fields[] = { { CHARS("process", process) }, { CHARS("cgroup", cgroup) } };
#undef OWNER

#define FIELDS(table) .fields = (table), .count = COUNT_OF(table)
#define METRICS(table, owner, member) .metrics = &(table), .values = offsetof(struct owner, member)

static const struct layout {
    const struct field *fields;
    size_t count;
    const struct metric_table *metrics;
    size_t values;
    bool health;
} layouts[OBJECT_KIND_COUNT] = {
    [OBJECT_REPORT] = { FIELDS(report_fields) },
    [OBJECT_SOURCE] = { FIELDS(source_fields) },
    [OBJECT_GPU] = { FIELDS(gpu_fields), METRICS(gpu_metrics, gpu, value) },
    [OBJECT_HEALTH] = { FIELDS(health_fields), METRICS(gpu_metrics, gpu, value), .health = true },
    [OBJECT_MIG] = { FIELDS(mig_fields) },
    [OBJECT_PROC] = { FIELDS(proc_fields), METRICS(proc_metrics, proc, value) },
    [OBJECT_JOB] = { FIELDS(job_fields), METRICS(job_metrics, job, value) },
    [OBJECT_MEMBER] = { FIELDS(member_fields) },
    [OBJECT_PORT] = { FIELDS(port_fields), METRICS(port_metrics, port, value) },
    [OBJECT_NODE] = { METRICS(node_metrics, snapshot, node) },
    [OBJECT_MARKER] = { FIELDS(marker_fields) },
    [OBJECT_OLD_MARKER] = { FIELDS(marker_fields) },
    [OBJECT_MARKER_EXTRA] = { FIELDS(marker_extra_fields) },
};
/* clang-format on */

static void add_field(struct shape *shape, struct field field, size_t length)
{
    field.length = length;
    *APPEND(shape->fields, shape->count) = field;
}

void shape_init(struct shape *shape, enum object_kind kind)
{
    const struct layout *layout = &layouts[kind];

    *shape = (struct shape){ 0 };
    for (size_t i = 0; i < layout->count; i++)
        add_field(shape, layout->fields[i], strlen(layout->fields[i].key));
    for (size_t i = 0; layout->metrics && i < layout->metrics->count; i++) {
        const char *name = layout->metrics->rows[i].name;
        const size_t offset = layout->values + i * sizeof(double);

        if (layout->metrics->rows[i].health != layout->health)
            continue;
        if (strchr(name, '.'))
            add_field(shape, (struct field){ .key = name, .type = FIELD_GROUP }, strcspn(name, "."));
        add_field(shape, (struct field){ .key = name, .type = FIELD_NUMBER, .offset = offset }, strlen(name));
    }
}

void shape_free(struct shape *shape)
{
    free(shape->fields);
}

const struct field *shape_find(struct shape *shape, const char *key, size_t length)
{
    size_t at = shape->fields[shape->last].follower;

    for (size_t tried = 0; tried < shape->count; tried++) {
        const struct field *field = &shape->fields[at];

        if (field->length == length && memcmp(field->key, key, length) == 0) {
            shape->fields[shape->last].follower = at;
            shape->last = at;
            return field;
        }
        at = at + 1 < shape->count ? at + 1 : 0;
    }
    return NULL;
}
