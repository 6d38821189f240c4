#include "trace/chrome_reader.h"

#include "formats/import/lines.h"
#include "trace/chrome_event.h"

#include <limits.h>

enum { USUAL_LOOK = 4096, LONGEST_EVENT = LONGEST_LINE };

struct reading {
    struct lines *lines;
    struct scan scan;
    const char *passed; /* where the lines stand */
    struct event_reader events;
    const char *refusal;
    uint64_t read, damaged;
    bool cut_off;

    /* Of the current document */
    int64_t base;
    int rank;
    bool has_events;
};

/* Returns whether that many bytes lie ahead. */
static bool look_ahead(struct reading *r, size_t wanted)
{
    size_t length = (size_t)(r->scan.end - r->scan.at);

    if (length >= wanted)
        return true;
    lines_pass(r->lines, (size_t)(r->scan.at - r->passed));
    r->scan.at = r->passed = lines_peek(r->lines, wanted, &length);
    r->scan.end = r->scan.at + length;
    return length >= wanted;
}

/* The next mark that is no white space; NUL at the end. */
static char next_mark(struct reading *r)
{
    while (!scan_peek(&r->scan) && look_ahead(r, 1))
        continue;
    look_ahead(r, USUAL_LOOK);
    return *r->scan.at;
}

/* Goes on to what looks like the start of another event. */
static void recover(struct reading *r)
{
    r->damaged++;
    for (r->scan.at++; look_ahead(r, USUAL_LOOK) || r->scan.at < r->scan.end; r->scan.at++) {
        struct scan ahead = r->scan;
        struct token key;

        if (*ahead.at == '{' && scan_past(&ahead, '{') && scan_key(&ahead, &key) &&
            (TOKEN_IS(key, "ph") || TOKEN_IS(key, "name") || TOKEN_IS(key, "args") || TOKEN_IS(key, "cat")))
            return;
    }
}

static void read_event(struct reading *r)
{
    struct scan scan = r->scan;
    enum event_result result = EVENT_READ;

    while ((result = chrome_event_read(&r->events, &scan)) == EVENT_BROKEN && scan.at == scan.end) {
        const size_t seen = (size_t)(r->scan.end - r->scan.at);

        if (seen > LONGEST_EVENT)
            break;
        if (!look_ahead(r, 2 * seen) && (size_t)(r->scan.end - r->scan.at) == seen) {
            r->cut_off = true;
            r->scan.at = r->scan.end;
            return;
        }
        scan = r->scan;
    }
    if (scan.at - r->scan.at > LONGEST_EVENT) {
        r->refusal = "one of its events is longer than 8 MiB";
    } else if (result == EVENT_BROKEN) {
        recover(r);
    } else {
        r->scan = scan;
        r->read += result == EVENT_READ;
        r->damaged += result == EVENT_UNUSABLE;
    }
}

/* Returns whether the array was closed. */
static bool read_events(struct reading *r)
{
    r->scan.at++;
    for (char mark = 0; !r->refusal && (mark = next_mark(r));) {
        if (mark == ']' || mark == ',')
            r->scan.at++;
        else
            read_event(r);
        if (mark == ']')
            return true;
    }
    return false;
}

/* Passes a member's value of any size, and stops at the comma or brace after it, or where a string runs off its line.
 */
static void pass_value(struct reading *r)
{
    bool in_string = false, escaped = false;

    for (size_t depth = 0; look_ahead(r, 1); r->scan.at++) {
        const char mark = *r->scan.at;

        if (in_string && mark == '\n')
            return;
        if (in_string) {
            in_string = escaped || mark != '"';
            escaped = !escaped && mark == '\\';
        } else if (depth == 0 && (mark == ',' || mark == '}' || mark == ']')) {
            return;
        } else {
            in_string = mark == '"';
            depth += mark == '{' || mark == '[';
            depth -= mark == '}' || mark == ']';
        }
    }
}

/* The rank comes before the list of process groups, unless the keys were sorted. */
static void find_rank(struct reading *r)
{
    struct token key, value;

    look_ahead(r, LONGEST_EVENT / 8);

    struct scan scan = r->scan;

    for (bool more = scan_past(&scan, '{'); more && scan_key(&scan, &key) && scan_value(&scan, &value);
         more = scan_past(&scan, ','))
        if (TOKEN_IS(key, "rank") && token_integer(value, -1) <= INT_MAX)
            r->rank = (int)token_integer(value, -1);
}

static void read_member(struct reading *r, struct token key)
{
    const bool is_events = TOKEN_IS(key, "traceEvents"), is_base = TOKEN_IS(key, "baseTimeNanoseconds");
    const bool is_job = TOKEN_IS(key, "distributedInfo");
    const char mark = next_mark(r);
    struct scan scan = r->scan;
    struct token value;

    if (is_events && mark == '[') {
        r->has_events = true;
        read_events(r);
        return;
    }
    if (is_events && mark)
        r->refusal = "its traceEvents is not a list";
    if (is_base && !(scan_value(&scan, &value) && token_scaled(value, 0, &r->base)))
        r->base = 0;
    if (is_job)
        find_rank(r);
    pass_value(r);
}

/* PyTorch spoils the quotes in a user's metadata, but gives each entry a line of its own. */
static void pass_line(struct reading *r)
{
    while (look_ahead(r, 1) && *r->scan.at != '\n')
        r->scan.at++;
}

/* Returns whether the object was closed. */
static bool read_members(struct reading *r)
{
    struct token key;

    r->scan.at++;
    for (char mark = 0; !r->refusal && (mark = next_mark(r));) {
        struct scan past_key = r->scan;

        if (mark == '}' || mark == ',') {
            r->scan.at++;
        } else if (scan_key(&past_key, &key)) {
            r->scan = past_key;
            read_member(r, key);
        } else if (r->has_events) {
            return false;
        } else {
            pass_line(r);
        }
        if (mark == '}')
            return true;
    }
    return false;
}

/* A profiler's document is of one process, but gives each GPU a process id: their streams are handed over. */
static void adopt_streams(struct trace *trace, size_t first_lane)
{
    const struct trace_lane *thread = NULL;

    for (const struct trace_lane *lane = trace->lanes + first_lane; lane < trace->lanes + trace->lane_count; lane++)
        if (lane->device < 0 && (!thread || (lane->feeds && !thread->feeds)))
            thread = lane;
    for (struct trace_lane *lane = trace->lanes + first_lane; lane < trace->lanes + trace->lane_count; lane++) {
        struct trace_owner *owner = &trace->owners[lane->owner];

        if (lane->device < 0 || owner->declared || owner->pid >= MOST_DEVICES)
            continue;
        if (thread)
            lane->owner = thread->owner;
        else
            owner->pid = 0;
    }
}

/* Returns whether it came to its end. The format lets a bare array go without its closing bracket. */
static bool read_document(struct reading *r)
{
    struct trace *trace = r->events.trace;
    const size_t first_owner = trace->owner_count, first_lane = trace->lane_count;
    const uint64_t lost = r->damaged + r->events.timeless;

    r->base = 0;
    r->rank = -1;
    r->has_events = false;
    trace->source += trace->owner_count > 0;

    const bool is_array = next_mark(r) == '[', closed = is_array ? read_events(r) : read_members(r);

    r->cut_off |= !closed && !is_array;
    open_slices_free(&r->events.open);
    adopt_streams(trace, first_lane);
    for (struct trace_owner *owner = trace->owners + first_owner; owner < trace->owners + trace->owner_count; owner++) {
        owner->base = r->base;
        owner->rank = owner->rank >= 0 ? owner->rank : r->rank;
        owner->cut_short |= !closed || r->damaged + r->events.timeless > lost;
    }
    return closed;
}

static void note_damage(const struct reading *r, const struct trace_file *file, struct trace_figures *figures)
{
    if (r->cut_off || file->status->cut_off)
        trace_figures_note(figures, "%s: it is cut off after %s; what came before is analysed.", file->name,
                           words_for_count((double)r->read, "event").text);
    if (r->damaged > 0)
        trace_figures_note(figures, "%s: %s could not be read, and %s skipped.", file->name,
                           words_for_count((double)r->damaged, "event").text, r->damaged == 1 ? "was" : "were");
    if (r->events.timeless > 0)
        trace_figures_note(figures, "%s: the profiler lost the times of %s. Profile fewer steps.", file->name,
                           words_for_count((double)r->events.timeless, "event").text);
    if (file->status->damaged_frames > 0)
        trace_figures_note(figures, "%s: its compressed data is damaged, so events may be missing or wrong.",
                           file->name);
}

const char *chrome_read(const struct trace_file *file, struct trace *trace, struct trace_figures *figures)
{
    static const char nothing[] = "";
    struct reading r = { .lines = file->lines,
                         .scan = { nothing, nothing },
                         .passed = nothing,
                         .events = { .trace = trace, .figures = figures } };

    if (!file->lines)
        return "it changed while it was read";

    /* Several documents may follow each other, as from `zcat rank*.json.gz`. */
    do {
        if (next_mark(&r) && text_after(r.scan.at, "\xef\xbb\xbf"))
            r.scan.at += 3;
    } while ((next_mark(&r) == '{' || next_mark(&r) == '[') && read_document(&r));
    buffer_free(&r.events.name);
    if (file->status->failure || r.refusal)
        return file->status->failure ? file->status->failure : r.refusal;
    if (r.read == 0 && (r.cut_off || r.damaged > 0))
        return "it is cut off or damaged before its first whole event";
    note_damage(&r, file, figures);
    return NULL;
}
