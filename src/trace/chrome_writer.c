#include "trace/chrome_writer.h"

#include "formats/json_writer.h"
#include "model/alloc.h"
#include "trace/chrome_event.h"
#include "trace/launches.h"
#include "trace/sink.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Linux's ids stay under 2^22, so these name no real process or thread. */
enum { NODE_PID = 9000000, FIRST_OWN_TID = 9000000, MOST_ROWS = 256, NAME_SIZE = 2048 };

static const struct {
    enum gpu_metric metric;
    const char *name;
} counters[COUNTER_COUNT] = {
    [COUNTER_POWER] = { GPU_POWER, "power" },     [COUNTER_CLOCK] = { GPU_CLOCK, "clock" },
    [COUNTER_UTIL] = { GPU_UTIL, "utilization" }, [COUNTER_VRAM] = { GPU_VRAM_USED, "memory" },
    [COUNTER_TEMP] = { GPU_TEMP, "temperature" },
};

/* What Perfetto draws as one thread. Its slices must nest, so a lane in which some overlap needs several. */
struct row {
    uint32_t tid;
    int64_t *open_ends;
    size_t depth;
};

struct rows {
    struct row *items;
    size_t count;
};

struct writer {
    struct sink sink;
    const struct trace *trace;
    int64_t base;
    struct rows *rows; /* by lane */
    char **names;      /* as JSON, once they are needed */
    struct launches *launches;
    uint32_t next_tid;
};

struct counter_reading counter_reading_of(const struct gpu *gpu, double ts)
{
    struct counter_reading reading = { .ts = ts, .gpu_index = gpu->index };

    for (size_t i = 0; i < COUNTER_COUNT; i++)
        reading.value[i] = gpu->state == GPU_OK ? (float)gpu->value[counters[i].metric] : NAN;
    return reading;
}

/* Each event is on a line of its own, and follows the one that opens the file. */
static struct buffer *open_event(struct writer *w, const char *phase, double pid, double tid)
{
    struct buffer *out = &w->sink.text;

    buffer_text(out, ",\n{\"ph\":\"");
    buffer_text(out, phase);
    buffer_text(out, "\"");
    put_number(out, "pid", pid, 0);
    put_number(out, "tid", tid, 0);
    return out;
}

/* Perfetto multiplies by 1000 and cuts. Where that would lose a nanosecond, and so drop a slice, a fifth is added. */
static void put_micros(struct buffer *out, const char *key, int64_t nanoseconds)
{
    const double micros = (double)nanoseconds / 1000;

    if ((int64_t)(micros * 1000) < nanoseconds)
        put_number(out, key, micros + 0.0002, 4);
    else
        put_number(out, key, micros, 3);
}

/* Its arguments follow, and then close_event. */
static struct buffer *open_metadata(struct writer *w, const char *name, double pid, double tid)
{
    struct buffer *out = open_event(w, "M", pid, tid);

    put_text(out, "name", name);
    put_open(out, "args", '{');
    return out;
}

static void close_event(struct buffer *out)
{
    buffer_text(out, "}}");
}

static void name_track(struct writer *w, const char *kind, double pid, double tid, const char *name)
{
    put_text(open_metadata(w, kind, pid, tid), "name", name);
    close_event(&w->sink.text);
}

/* On its main thread, since Perfetto keeps thread 0 for the kernel's idle task. */
static void write_process(struct writer *w, const struct trace_owner *owner)
{
    struct buffer *out = open_metadata(w, PROCESS_EVENT, owner->pid, owner->pid);
    char name[96];

    put_number(out, "rank", owner->rank >= 0 ? (double)owner->rank : NAN, 0);
    put_number(out, "dropped", (double)(owner->dropped + (owner == w->trace->owners ? w->trace->refused : 0)), 0);
    put_bool(out, "cut_short", owner->cut_short);
    close_event(out);
    for (int device = 0; device < MOST_DEVICES; device++) {
        if (owner->gpu_indexes[device] < 0)
            continue;
        put_number(open_metadata(w, GPU_EVENT, owner->pid, owner->pid), "device", device, 0);
        put_number(out, "index", owner->gpu_indexes[device], 0);
        close_event(out);
    }
    TEXT_FORMAT(name, owner->rank >= 0 ? "%s (rank %d)" : "%s", owner->name[0] ? owner->name : "process", owner->rank);
    name_track(w, "process_name", owner->pid, owner->pid, name);
}

static struct row *add_row(struct writer *w, uint32_t lane_number)
{
    const struct trace_lane *lane = &w->trace->lanes[lane_number];
    const struct trace_owner *owner = &w->trace->owners[lane->owner];
    struct rows *rows = &w->rows[lane_number];
    struct row *row = APPEND(rows->items, rows->count);
    char name[64];

    row->tid = lane->device < 0 && rows->count == 1 && lane->id != 0 ? lane->id : w->next_tid++;
    if (lane->device >= 0)
        TEXT_FORMAT(name, "GPU %d stream %" PRIu32,
                    owner->gpu_indexes[lane->device] >= 0 ? owner->gpu_indexes[lane->device] : lane->device, lane->id);
    else
        TEXT_FORMAT(name, lane->id ? "thread %" PRIu32 : "waits", lane->id);
    if (rows->count > 1)
        TEXT_APPEND(name, " (%zu)", rows->count);
    name_track(w, "thread_name", owner->pid, row->tid, name);
    return row;
}

static bool fits(struct row *row, const struct record *record)
{
    while (row->depth > 0 && row->open_ends[row->depth - 1] <= record->start)
        row->depth--;
    return row->depth == 0 || (!is_on_gpu(record->role) && record->end <= row->open_ends[row->depth - 1]);
}

static uint32_t place(struct writer *w, const struct record *record)
{
    const struct rows *rows = &w->rows[record->lane];
    size_t at = 0;

    while (at < rows->count && !fits(&rows->items[at], record))
        at++;
    if (at == MOST_ROWS)
        return rows->items[at - 1].tid;

    struct row *row = at < rows->count ? &rows->items[at] : add_row(w, record->lane);

    *APPEND(row->open_ends, row->depth) = record->end;
    return row->tid;
}

static const char *name_as_json(struct writer *w, uint32_t name)
{
    if (!w->names[name]) {
        struct buffer json = { 0 };
        char text[NAME_SIZE];

        trace_readable_name(w->trace, name, text, sizeof text);
        put_text(&json, "name", text[0] ? text : "(unnamed)");
        w->names[name] = alloc_string(json.bytes);
        buffer_free(&json);
    }
    return w->names[name];
}

static void put_triple(struct buffer *out, const char *key, uint32_t x, uint32_t y, uint32_t z)
{
    put_open(out, key, '[');
    put_number(out, NULL, x, 0);
    put_number(out, NULL, y, 0);
    put_number(out, NULL, z, 0);
    put_close(out, ']');
}

static void put_work(struct buffer *out, const struct trace_lane *lane, const struct record *work)
{
    put_number(out, "device", lane->device, 0);
    put_number(out, "stream", lane->id, 0);
    if (work->graph)
        put_number(out, "graph id", work->graph, 0);
    if (!is_kernel(work->role)) {
        put_number(out, "bytes", (double)work->bytes, 0);
    } else if (work->grid.x) {
        put_triple(out, "grid", work->grid.x, work->grid.y, work->grid.z);
        put_triple(out, "block", work->block[0], work->block[1], work->block[2]);
    }
}

/* An arrow from a call to the first piece of its work. */
static void write_flow(struct writer *w, const struct record *record, uint32_t tid)
{
    const uint32_t owner = w->trace->lanes[record->lane].owner;
    const bool ends = is_on_gpu(record->role);

    if (ends ? !launches_awaits(w->launches, owner, record) : !launches_add(w->launches, owner, record))
        return;
    if (ends)
        launches_claim(w->launches, owner, record);

    struct buffer *out = open_event(w, ends ? "f" : "s", w->trace->owners[owner].pid, tid);

    put_number(out, "id", ldexp(owner, 32) + record->correlation, 0);
    put_micros(out, "ts", record->start - w->base);
    buffer_text(out,
                ends ? ",\"cat\":\"ac2g\",\"name\":\"ac2g\",\"bp\":\"e\"}" : ",\"cat\":\"ac2g\",\"name\":\"ac2g\"}");
}

static const char *category_of(const struct writer *w, const struct record *record)
{
    static const char *const categories[ROLE_COUNT] = {
        [ROLE_KERNEL] = "kernel",    [ROLE_COLLECTIVE] = "kernel", [ROLE_MEMSET] = "gpu_memset",
        [ROLE_COPY] = "gpu_memcpy",  [ROLE_WAIT] = "cuda_sync",    [ROLE_RANGE] = "user_annotation",
        [ROLE_OPERATION] = "cpu_op",
    };

    if (!is_call(record->role))
        return categories[record->role];
    return text_after(trace_name(w->trace, record->name), "cuda") ? "cuda_runtime" : "cuda_driver";
}

static void write_record(struct writer *w, const struct record *record)
{
    const struct trace_lane *lane = &w->trace->lanes[record->lane];
    const uint32_t tid = place(w, record);
    struct buffer *out = open_event(w, "X", w->trace->owners[lane->owner].pid, tid);

    put_text(out, "cat", category_of(w, record));
    buffer_text(out, ",");
    buffer_text(out, name_as_json(w, record->name));
    put_micros(out, "ts", record->start - w->base);
    put_micros(out, "dur", record->end - record->start);
    put_open(out, "args", '{');
    if (record->correlation)
        put_number(out, "correlation", record->correlation, 0);
    if (is_on_gpu(record->role))
        put_work(out, lane, record);
    else if (tid != lane->id)
        put_number(out, "thread", lane->id, 0);
    close_event(out);
    if (is_on_gpu(record->role) || is_call(record->role))
        write_flow(w, record, tid);
}

static int64_t since_base(const struct writer *w, double wall_time)
{
    return llround(fmax(wall_time - (double)w->base / 1e9, 0) * 1e9);
}

static void write_reading(struct writer *w, const struct counter_reading *reading)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        char name[48];

        if (isnan(reading->value[i]))
            continue;

        struct buffer *out = open_event(w, "C", NODE_PID, NODE_PID);

        TEXT_FORMAT(name, "GPU %d %s", reading->gpu_index, counters[i].name);
        put_text(out, "name", name);
        put_micros(out, "ts", since_base(w, reading->ts));
        put_open(out, "args", '{');
        put_number(out, gpu_metrics.rows[counters[i].metric].unit, reading->value[i], 1);
        close_event(out);
    }
}

static void write_episode(struct writer *w, const struct episode *episode, double end)
{
    const int64_t from = since_base(w, episode->since),
                  to = since_base(w, isnan(episode->until) ? end : episode->until);
    const uint32_t tid = w->next_tid++;

    name_track(w, "thread_name", NODE_PID, tid, episode->name);

    struct buffer *out = open_event(w, "X", NODE_PID, tid);

    put_text(out, "cat", "hint");
    put_text(out, "name", episode->name);
    put_micros(out, "ts", from);
    put_micros(out, "dur", to > from ? to - from : 0);
    put_open(out, "args", '{');
    put_text(out, "severity", severity_names[episode->severity]);
    put_text(out, "summary", episode->summary);
    put_gpu_set(out, "gpus", &episode->gpus);
    close_event(out);
}

static void write_company(struct writer *w, const struct trace_company *company)
{
    struct buffer *out = &w->sink.text;

    for (size_t i = 0; i < company->note_count; i++) {
        put_text(open_metadata(w, NOTE_EVENT, NODE_PID, NODE_PID), "text", company->notes[i]);
        close_event(out);
    }
    for (size_t i = 0; i < company->host_functions->count; i++) {
        const struct tally *function = &company->host_functions->items[i];

        put_text(open_metadata(w, HOST_FUNCTION_EVENT, NODE_PID, NODE_PID), "function", function->name);
        put_number(out, "us", function->seconds * 1e6, 3);
        close_event(out);
    }
    for (size_t i = 0; i < company->episode_count; i++)
        write_episode(w, &company->episodes[i], company->end);
    for (size_t i = 0; i < company->reading_count && sink_drain(&w->sink); i++)
        write_reading(w, &company->readings[i]);
}

static void free_writer(struct writer *w)
{
    for (size_t lane = 0; lane < w->trace->lane_count; lane++) {
        for (size_t i = 0; i < w->rows[lane].count; i++)
            free(w->rows[lane].items[i].open_ends);
        free(w->rows[lane].items);
    }
    for (size_t i = 0; i < w->trace->name_count; i++)
        free(w->names[i]);
    free(w->rows);
    free((void *)w->names);
    launches_free(w->launches);
}

int chrome_write(int fd, bool compressed, const struct trace *trace, const struct trace_company *company)
{
    const int64_t job_start = llround(company->start * 1e3) * 1000 * 1000;
    struct writer w = { .sink = sink_start(fd, compressed),
                        .trace = trace,
                        .base = job_start < trace->start ? job_start : trace->start,
                        .rows = alloc_zeroed(trace->lane_count + 1, sizeof *w.rows),
                        .names = (char **)alloc_zeroed(trace->name_count, sizeof *w.names),
                        .launches = launches_new(),
                        .next_tid = FIRST_OWN_TID + 1 };

    buffer_printf(
        &w.sink.text,
        "{\"baseTimeNanoseconds\":%" PRId64 ",\"traceEvents\":[\n"
        "{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"process_name\",\"args\":{\"name\":\"GPUs and hints\"}}",
        w.base, NODE_PID, NODE_PID);
    for (size_t i = 0; i < trace->owner_count; i++)
        write_process(&w, &trace->owners[i]);
    write_company(&w, company);
    sorter_rewind(trace->records);
    for (const struct record *record = NULL; sink_drain(&w.sink) && (record = sorter_next(trace->records));)
        write_record(&w, record);
    buffer_text(&w.sink.text, "\n]}\n");
    free_writer(&w);
    return sink_finish(&w.sink);
}
