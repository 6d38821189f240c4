#include "formats/import/monitors.h"

#include "formats/kernel_line.h"

#include <jansson.h>
#include <limits.h>
#include <string.h>

const struct format gputui_format = {
    .title = "a gputui recording",
    .source = "gputui",
    .interval_s = 1,
    .has_rows = true,
    .lists_processes = true,
};
const struct format gpur_format = {
    .title = "a gpur log",
    .source = "gpur",
    .interval_s = 1,
    .has_rows = true,
    .lists_processes = true,
};

static const struct {
    const char *key;
    enum proc_metric metric;
    double factor;
} gpur_process_keys[] = {
    { "gpu_util_pct", PROC_UTIL, 1 },
    { "gpu_mem_bytes", PROC_VRAM, 1 / MIB },
    { "host_mem_bytes", PROC_RSS, 1 / MIB },
};

static const struct {
    const char *word, *vendor;
} gpur_vendors[] = {
    { "nvidia", "nvidia" }, { "nvml", "nvidia" }, { "amd", "amd" },     { "radeon", "amd" },
    { "intel", "intel" },   { "i915", "intel" },  { "apple", "apple" },
};

/* gpur gives throttle reasons in words. */
static const struct {
    const char *word;
    enum throttle_reason bit;
} gpur_reasons[] = {
    { "thermal", THROTTLE_SW_THERMAL },
    { "power", THROTTLE_POWER_CAP },
    { "slowdown", THROTTLE_HW_SLOWDOWN },
    { "brake", THROTTLE_POWER_BRAKE },
};

static json_t *member(json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);
    const char *key = NULL;

    if (value)
        return value;
    json_object_foreach(object, key, value)
    {
        const char *rest = spelled_after(key, name);

        if (rest && !*rest)
            return value;
    }
    return NULL;
}

static const char *text_at(json_t *object, const char *name)
{
    const char *text = json_string_value(member(object, name));

    return text ? text : "";
}

static double number_at(json_t *object, const char *name)
{
    const json_t *value = member(object, name);
    const char *rest = NULL;

    if (json_is_string(value))
        return spelled_number(json_string_value(value), GROUPS_NEVER, &rest);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static int count_at(json_t *object, const char *name)
{
    const double number = number_at(object, name);

    return number >= 0 && number <= INT_MAX ? (int)number : -1;
}

static double time_at(struct sheet *sheet, const struct line *line, json_t *object, const char *name)
{
    const char *text = text_at(object, name);

    return text[0] ? sheet_time(sheet, line, text) : counted_date(number_at(object, name));
}

static void read_value(struct reading *reading, const struct key *key, const json_t *value)
{
    const struct field *field = field_find(key);

    if (json_is_string(value))
        reading_set(reading, field, json_string_value(value));
    else if (json_is_number(value) || json_is_boolean(value))
        reading_set_number(reading, field, json_number_value(value) + json_is_true(value));
}

static void read_values(struct reading *reading, json_t *object)
{
    const char *name = NULL, *inner_name = NULL;
    json_t *value = NULL, *inner = NULL;

    json_object_foreach(object, name, value)
    {
        const struct key key = key_of(name);

        read_value(reading, &key, value);
        json_object_foreach(value, inner_name, inner)
        {
            const struct key inner_key = key_of(inner_name), path = key_join(&key, &inner_key);

            read_value(reading, &path, inner);
        }
    }
}

static void read_metrics(double *values, const struct metric_table *table, json_t *object)
{
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach(object, name, value)
    {
        const int metric = metric_find(table, name);
        const double number = metric >= 0 ? number_at(object, name) : NAN;

        if (number >= 0)
            values[metric] = number;
    }
}

static void read_process(struct sheet *sheet, json_t *object)
{
    if (count_at(object, "pid") < 0)
        return;

    struct proc *proc = sheet_add_proc(sheet, count_at(object, "pid"), count_at(object, "gpu_index"));
    const bool from_gpur = sheet->format == &gpur_format;

    proc->user = snapshot_text(sheet->draft, text_at(object, "user"));
    proc->cmd = snapshot_text(sheet->draft, text_at(object, from_gpur ? "command" : "cmd"));
    read_metrics(proc->value, &proc_metrics, object);
    if (!from_gpur)
        return;
    proc->container = snapshot_text(sheet->draft, text_at(object, "container"));
    proc->kind = proc_kind_of(text_at(object, "kind"));
    for (size_t i = 0; i < COUNT_OF(gpur_process_keys); i++)
        proc->value[gpur_process_keys[i].metric] =
            number_at(object, gpur_process_keys[i].key) * gpur_process_keys[i].factor;
}

static void read_processes(struct sheet *sheet, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        read_process(sheet, json_array_get(list, i));
}

/* A marker's message is the kernel's line, or else gputui's own words with the details in `extra`. */
static void read_marker(struct sheet *sheet, json_t *object, double ts)
{
    static const char *const kinds[] = { [MARKER_XID] = "xid", [MARKER_OOM] = "oom" };
    struct marker_list *markers = &sheet->draft->markers;
    const size_t before = markers->count;
    struct kernel_parser *parser = kernel_parser_new();
    json_t *extra = member(object, "extra");
    const int kind = text_index(text_at(object, "kind"), kinds, COUNT_OF(kinds));
    const int code = (int)fmax(0, fmax(count_at(extra, "xid"), count_at(extra, "code")));

    kernel_parser_feed(parser, text_at(object, "msg"), &(struct kernel_clock){ ts, NAN, ts });
    kernel_parser_take(parser, markers);
    kernel_parser_free(parser);
    if (markers->count > before || kind < 0 || (kind == MARKER_XID && code == 0))
        return;

    struct marker marker = { .ts = ts, .kind = (enum marker_kind)kind, .code = code };

    marker.pid = (int)fmax(0, count_at(extra, "pid"));
    pci_normalize(marker.pci, text_at(extra, "pci"));
    TEXT_COPY(marker.msg, text_at(object, "msg"));
    marker_list_add(markers, &marker);
}

/* A marker that was in an earlier snapshot is not new. */
static void read_markers(struct sheet *sheet, const struct line *line, const json_t *list)
{
    const double seen_until = sheet->latest_marker_ts;

    for (size_t i = 0; i < json_array_size(list); i++) {
        const double own = time_at(sheet, line, json_array_get(list, i), "ts");
        const double ts = isnan(own) ? sheet->draft->ts : own;

        if (ts > seen_until)
            read_marker(sheet, json_array_get(list, i), ts);
        sheet->latest_marker_ts = fmax(sheet->latest_marker_ts, ts);
    }
}

static void read_gputui(struct sheet *sheet, const struct line *line, json_t *record)
{
    const json_t *gpus = member(record, "gpus"), *health = member(record, "health_signals");

    for (size_t i = 0; i < json_array_size(gpus); i++)
        read_values(sheet_add(sheet), json_array_get(gpus, i));
    for (size_t i = 0; i < json_array_size(health); i++) {
        struct reading *reading =
            sheet_find(sheet, &(struct gpu){ .index = count_at(json_array_get(health, i), "index") });

        if (reading)
            read_values(reading, json_array_get(health, i));
    }
    read_processes(sheet, member(record, "procs"));
    /* It writes zeros for a host that it could not read. */
    if (number_at(member(record, "node"), "mem_total_bytes") != 0)
        read_metrics(sheet->draft->node, &node_metrics, member(record, "node"));
    read_markers(sheet, line, member(record, "markers"));
}

static void read_gpur_gpu(struct reading *reading, json_t *object, json_t *record)
{
    const char *id = text_at(object, "device_id"), *throttle = text_at(object, "throttle");
    struct gpu *gpu = &reading->gpu;
    unsigned bits = 0;

    read_values(reading, object);
    if (!pci_normalize(gpu->pci, id))
        TEXT_COPY(gpu->uuid, id);
    gpu->vendor[0] = gpu->driver[0] = '\0';
    for (size_t i = 0; i < 2 * COUNT_OF(gpur_vendors) && !gpu->vendor[0]; i++) {
        const char *clue = i < COUNT_OF(gpur_vendors) ? gpu->name : text_at(record, "backend");

        if (spelled_within(clue, gpur_vendors[i % COUNT_OF(gpur_vendors)].word))
            TEXT_COPY(gpu->vendor, gpur_vendors[i % COUNT_OF(gpur_vendors)].vendor);
    }
    TEXT_COPY(gpu->driver, text_equal(gpu->vendor, "nvidia") ? "nvidia" : text_at(record, "backend"));
    TEXT_COPY(gpu->driver_version, text_at(record, "driver"));
    for (size_t i = 0; i < COUNT_OF(gpur_reasons); i++)
        bits |= spelled_within(throttle, gpur_reasons[i].word) ? gpur_reasons[i].bit : 0;
    /* null may mean none, or that the driver does not say. */
    reading->numbers[GPU_THROTTLE] = bits ? (double)bits : NAN;
}

static void read_gpur(struct sheet *sheet, json_t *record)
{
    const json_t *gpus = member(record, "gpus");

    for (size_t i = 0; i < json_array_size(gpus); i++)
        read_gpur_gpu(sheet_add(sheet), json_array_get(gpus, i), record);
    read_processes(sheet, member(record, "processes"));
}

static bool read_record(struct sheet *sheet, const struct line *line, json_t *record)
{
    const bool from_gpur = member(record, "ts_ms");
    const json_t *gpus = member(record, "gpus");
    const double ts = time_at(sheet, line, record, from_gpur ? "ts_ms" : "ts");

    if (member(record, "hint") && !isnan(ts) && !sheet->latest)
        sheet_refuse(sheet, "it holds gputui's hints, not its readings: give its snapshots.jsonl");
    if (!(json_is_array(gpus) || json_is_null(gpus)) || isnan(ts))
        return false;
    sheet_begin(sheet, from_gpur ? &gpur_format : &gputui_format)->ts = ts;
    if (from_gpur)
        read_gpur(sheet, record);
    else
        read_gputui(sheet, line, record);
    sheet_finish(sheet);
    return true;
}

bool monitors_take(struct sheet *sheet, const struct line *line)
{
    json_t *root = json_loadb(line->text, line->length, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    bool taken = json_is_object(root) && read_record(sheet, line, root);

    for (size_t i = 0; i < json_array_size(root); i++)
        taken |= read_record(sheet, line, json_array_get(root, i));
    json_decref(root);
    return taken;
}
