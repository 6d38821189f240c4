#include "trace/chrome_event.h"

#include "model/alloc.h"
#include "model/gpu.h"

#include <limits.h>

struct fields {
    struct token phase, category, name, pid, tid, ts, dur;
    struct token args;
    struct token device, stream, correlation, bytes, graph, thread;
};

struct category {
    struct token name;
    enum trace_kind kind;
    bool operation;
};

#define WORD(text)               \
    {                            \
        (text), sizeof(text) - 1 \
    }

/* Those with a capital are of PyTorch before 1.12. ROCm's calls are under "cuda_runtime" too. */
static const struct category categories[] = {
    { WORD("kernel"), TRACE_KERNEL, false },         { WORD("cuda_runtime"), TRACE_CALL, false },
    { WORD("cpu_op"), TRACE_RANGE, true },           { WORD("python_function"), TRACE_RANGE, true },
    { WORD("cuda_driver"), TRACE_CALL, false },      { WORD("gpu_memcpy"), TRACE_COPY, false },
    { WORD("gpu_memset"), TRACE_MEMSET, false },     { WORD("cuda_sync"), TRACE_SYNC, false },
    { WORD("user_annotation"), TRACE_RANGE, false }, { WORD("nvtx"), TRACE_RANGE, false },
    { WORD("xpu_runtime"), TRACE_CALL, false },      { WORD("Kernel"), TRACE_KERNEL, false },
    { WORD("Runtime"), TRACE_CALL, false },          { WORD("Operator"), TRACE_RANGE, true },
    { WORD("Memcpy"), TRACE_COPY, false },           { WORD("Memset"), TRACE_MEMSET, false },
};

static struct token *argument_for(struct fields *fields, struct token key)
{
    return TOKEN_IS(key, "correlation") ? &fields->correlation
           : TOKEN_IS(key, "device")    ? &fields->device
           : TOKEN_IS(key, "stream")    ? &fields->stream
           : TOKEN_IS(key, "bytes")     ? &fields->bytes
           : TOKEN_IS(key, "graph id")  ? &fields->graph
           : TOKEN_IS(key, "thread")    ? &fields->thread
                                        : NULL;
}

static struct token *field_for(struct fields *fields, struct token key)
{
    return TOKEN_IS(key, "ph")     ? &fields->phase
           : TOKEN_IS(key, "ts")   ? &fields->ts
           : TOKEN_IS(key, "cat")  ? &fields->category
           : TOKEN_IS(key, "pid")  ? &fields->pid
           : TOKEN_IS(key, "tid")  ? &fields->tid
           : TOKEN_IS(key, "dur")  ? &fields->dur
           : TOKEN_IS(key, "name") ? &fields->name
                                   : NULL;
}

static bool scan_arguments(struct scan *scan, struct fields *fields)
{
    struct token key, ignored;

    fields->args.text = scan->at;
    if (scan_peek(scan) != '}') {
        do {
            if (!scan_key(scan, &key))
                return false;

            struct token *field = argument_for(fields, key);

            /* Some releases of PyTorch write a key with no value. */
            if (!scan_value(scan, field ? field : &ignored) && *scan->at != ',' && *scan->at != '}')
                return false;
        } while (scan_past(scan, ','));
    }
    fields->args.length = (size_t)(scan->at - fields->args.text) + 1;
    return scan_past(scan, '}');
}

static bool is_wanted(struct token phase)
{
    return phase.length == 1 && (*phase.text == 'X' || *phase.text == 'M' || *phase.text == 'B' || *phase.text == 'E');
}

static bool scan_fields(struct scan *scan, struct fields *fields)
{
    struct token key, ignored;

    if (!scan_past(scan, '{'))
        return false;
    if (scan_past(scan, '}'))
        return true;
    do {
        if (!scan_key(scan, &key))
            return false;

        struct token *field = field_for(fields, key);

        if (!field && TOKEN_IS(key, "args") && scan_past(scan, '{') ? !scan_arguments(scan, fields)
                                                                    : !scan_value(scan, field ? field : &ignored))
            return false;
        if (field == &fields->phase && !is_wanted(*field))
            return scan_leave_object(scan);
    } while (scan_past(scan, ','));
    return scan_past(scan, '}');
}

/* For the rare events, whose arguments are not worth a field each. */
static struct token argument(const struct fields *fields, const char *name)
{
    struct scan scan = { fields->args.text, fields->args.text + fields->args.length };
    struct token key, value;

    for (bool more = scan.at; more && scan_key(&scan, &key) && scan_value(&scan, &value); more = scan_past(&scan, ','))
        if (key.length == strlen(name) && memcmp(key.text, name, key.length) == 0)
            return value;
    return (struct token){ 0 };
}

static int small_integer(struct token token, int fallback)
{
    const int64_t value = token_integer(token, fallback);

    return value < 0 ? fallback : (int)(value & INT_MAX);
}

static void take_process(struct event_reader *reader, const struct fields *fields)
{
    struct trace_owner *owner = trace_owner(reader->trace, small_integer(fields->pid, 0));
    const int device = small_integer(fields->device, -1), index = small_integer(argument(fields, "index"), -1);

    if (!owner)
        return;
    owner->declared = true;
    if (TOKEN_IS(fields->name, PROCESS_EVENT)) {
        owner->rank = small_integer(argument(fields, "rank"), -1);
        owner->dropped = (uint64_t)token_integer(argument(fields, "dropped"), 0);
        owner->cut_short = TOKEN_IS(argument(fields, "cut_short"), "true");
    } else if (device >= 0 && device < MOST_DEVICES && index < MAX_GPUS) {
        owner->gpu_indexes[device] = index;
    }
}

static void take_metadata(struct event_reader *reader, const struct fields *fields)
{
    enum { MOST_NOTES = 64 };
    int64_t length = 0;

    if (TOKEN_IS(fields->name, PROCESS_EVENT) || TOKEN_IS(fields->name, GPU_EVENT)) {
        take_process(reader, fields);
    } else if (TOKEN_IS(fields->name, NOTE_EVENT) && reader->figures->note_count < MOST_NOTES) {
        trace_figures_note(reader->figures, "%s", token_string(argument(fields, "text"), &reader->name));
    } else if (TOKEN_IS(fields->name, HOST_FUNCTION_EVENT) && token_scaled(argument(fields, "us"), 3, &length)) {
        struct tally tally = { .seconds = (double)length / 1e9 };

        TEXT_COPY(tally.name, token_string(argument(fields, "function"), &reader->name));
        tallies_add(&reader->figures->host_functions, &tally);
    }
}

static enum copy_way way_of(const char *name)
{
    /* The long names are ROCm's. A stands for an array on the device. */
    static const struct {
        const char *sign;
        enum copy_way way;
    } signs[] = {
        { "HtoD", COPY_TO_DEVICE },
        { "HtoA", COPY_TO_DEVICE },
        { "HostToDevice", COPY_TO_DEVICE },
        { "DtoH", COPY_TO_HOST },
        { "AtoH", COPY_TO_HOST },
        { "DeviceToHost", COPY_TO_HOST },
        { "DtoD", COPY_ON_DEVICE },
        { "DtoA", COPY_ON_DEVICE },
        { "AtoD", COPY_ON_DEVICE },
        { "AtoA", COPY_ON_DEVICE },
        { "DeviceToDevice", COPY_ON_DEVICE },
        { "PtoP", COPY_TO_PEER },
        { "HtoH", COPY_ON_HOST },
    };

    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(name, signs[i].sign))
            return signs[i].way;
    return COPY_UNKNOWN;
}

static void describe_work(struct trace_event *event, const struct fields *fields)
{
    /* A profiler's trace has the device for a process, and the stream for a thread. */
    const int device = small_integer(fields->device, -1);

    event->device = device >= 0 ? device : event->pid % MOST_DEVICES;
    event->stream = (uint32_t)token_integer(fields->stream.text ? fields->stream : fields->tid, 0);
    event->graph = (uint32_t)token_integer(fields->graph, 0);
    event->bytes = (uint64_t)token_integer(fields->bytes, 0);
    if (event->kind == TRACE_KERNEL && event->name[0] == 'C' &&
        (text_after(event->name, "CopyHostTo") || text_after(event->name, "CopyDeviceTo")))
        event->kind = TRACE_COPY;
    if (event->kind == TRACE_COPY) {
        event->way = way_of(event->name);
        event->pageable = strstr(event->name, "Pageable");
    }
}

static const struct category *category_of(struct token name)
{
    for (const struct category *category = categories; category < categories + COUNT_OF(categories); category++)
        if (category->name.length == name.length && memcmp(category->name.text, name.text, name.length) == 0)
            return category;
    return NULL;
}

/* All but its times. False for a slice of no interest. */
__attribute__((always_inline)) static inline bool describe(struct event_reader *reader, const struct fields *fields,
                                                           struct trace_event *event)
{
    const struct category *category = category_of(fields->category);

    /* A profiler draws waits on the GPU's rows, without their thread. The calls around them tell the same. */
    if (!category || (category->kind == TRACE_SYNC && fields->device.text))
        return false;
    *event = (struct trace_event){
        .kind = category->kind,
        .name = token_string(fields->name, &reader->name),
        .pid = small_integer(fields->pid, 0),
        .device = -1,
        .correlation = (uint32_t)token_integer(fields->correlation, 0),
    };
    event->operation = category->operation && !text_after(event->name, "ProfilerStep");
    if (event->kind <= TRACE_MEMSET)
        describe_work(event, fields);
    else
        event->tid = small_integer(fields->thread.text ? fields->thread : fields->tid, 0);
    return true;
}

static bool read_time(struct token token, int64_t *time)
{
    return token_scaled(token, 3, time) && *time >= TRACE_EARLIEST && *time <= TRACE_LATEST;
}

static bool take_slice(struct event_reader *reader, const struct fields *fields)
{
    struct trace_event event;
    int64_t length = 0;

    if (!describe(reader, fields, &event))
        return true;
    if (!read_time(fields->ts, &event.start) || !read_time(fields->dur, &length) || length < 0 ||
        length > TRACE_LATEST - event.start)
        return false;
    event.end = event.start + length;
    /* CUPTI gives zeros when it runs out of room for timing. */
    if (event.start == 0 && length == 0)
        reader->timeless++;
    else
        trace_add(reader->trace, &event);
    return true;
}

static bool take_begin_or_end(struct event_reader *reader, const struct fields *fields)
{
    const int pid = small_integer(fields->pid, 0), tid = small_integer(fields->tid, 0);
    struct trace_event event;
    int64_t time = 0;

    if (!read_time(fields->ts, &time))
        return false;
    if (TOKEN_IS(fields->phase, "E")) {
        open_slices_end(&reader->open, pid, tid, time, trace_add, reader->trace);
        return true;
    }

    const bool is_of_interest = describe(reader, fields, &event);

    event.start = time;
    return open_slices_begin(&reader->open, pid, tid, is_of_interest ? &event : NULL);
}

enum event_result chrome_event_read(struct event_reader *reader, struct scan *scan)
{
    /* Copying this is faster than clearing so much. */
    static const struct fields none;
    struct fields fields = none;
    bool usable = true;

    if (!scan_fields(scan, &fields))
        return EVENT_BROKEN;
    if (TOKEN_IS(fields.phase, "X"))
        usable = take_slice(reader, &fields);
    else if (TOKEN_IS(fields.phase, "M"))
        take_metadata(reader, &fields);
    else if (is_wanted(fields.phase))
        usable = take_begin_or_end(reader, &fields);
    return usable ? EVENT_READ : EVENT_UNUSABLE;
}
