#include "formats/import/events.h"

#include "formats/import/spelling.h"
#include "formats/kernel_event.h"
#include "formats/kernel_line.h"
#include "model/alloc.h"
#include "model/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* dmesg -T works out its dates from the uptime, and drifts from the journal's. */
enum { MAX_EVENTS = 4096, DRIFT_S = 600 };

static double order_of(const struct marker *marker)
{
    return isnan(marker->ts) ? -INFINITY : marker->ts;
}

static bool are_alike(const struct marker *a, const struct marker *b)
{
    return a->kind == b->kind && a->code == b->code && text_equal(a->pci, b->pci);
}

static void remove_event(struct events *events, size_t at)
{
    memmove(&events->items[at], &events->items[at + 1], (--events->count - at) * sizeof *events->items);
}

/* Whether another log has told of it already. If that one had no time for it, this one takes its place. */
static bool is_repeat(struct events *events, const struct marker *marker, unsigned log)
{
    for (size_t i = 0; i < events->count; i++) {
        struct logged_event *known = &events->items[i];

        if (known->log == log || !are_alike(&known->marker, marker) || known->marker.pid != marker->pid ||
            fabs(known->marker.ts - marker->ts) > DRIFT_S)
            continue;
        if (isnan(known->marker.ts) && !isnan(marker->ts) && !known->delivered) {
            remove_event(events, i);
            return false;
        }
        known->log = log;
        known->marker.count = marker->count > known->marker.count ? marker->count : known->marker.count;
        return true;
    }
    return false;
}

/* Drops one that was delivered, or else folds one into a later twin, or else drops the oldest. */
static void make_room(struct events *events)
{
    struct logged_event *items = events->items;

    for (size_t old = 0; old < events->count && !items[0].delivered; old++) {
        for (size_t later = old + 1; later < events->count; later++) {
            if (are_alike(&items[old].marker, &items[later].marker)) {
                items[later].marker.count += items[old].marker.count;
                remove_event(events, old);
                return;
            }
        }
    }
    remove_event(events, 0);
}

static void add_event(struct events *events, const struct marker *marker, unsigned log)
{
    if (is_repeat(events, marker, log))
        return;
    if (events->count == MAX_EVENTS)
        make_room(events);

    struct logged_event *place = APPEND(events->items, events->count);

    for (; place > events->items && order_of(&place[-1].marker) > order_of(marker); place--)
        *place = place[-1];
    *place = (struct logged_event){ .marker = *marker, .log = log };
}

void events_free(struct events *events)
{
    free(events->items);
}

double events_next_time(const struct events *events)
{
    for (size_t i = 0; i < events->count; i++)
        if (!events->items[i].delivered)
            return order_of(&events->items[i].marker);
    return INFINITY;
}

double events_last_time(const struct events *events)
{
    return events->count ? events->items[events->count - 1].marker.ts : NAN;
}

void events_deliver(struct events *events, double until, struct marker_list *out)
{
    for (size_t i = 0; i < events->count && order_of(&events->items[i].marker) <= until; i++) {
        if (!events->items[i].delivered)
            marker_list_add(out, &events->items[i].marker);
        events->items[i].delivered = true;
    }
}

/* The kernel gives its uptime to the microsecond, unlike Xorg. */
static bool has_kernel_uptime(const char *text)
{
    const char *point = strchr(text, '.');

    return isdigit((unsigned char)*text) || (point && strspn(point + 1, "0123456789") == 6);
}

/* The forms of dmesg -T, dmesg --time-format iso and journalctl -o json. */
static bool has_kernel_date(const char *text)
{
    const char *comma = text + strcspn(text, ", ");

    return *text == '{' || (*text == '[' && isalpha((unsigned char)text[1])) ||
           (*comma == ',' && strspn(comma + 1, "0123456789") == 6);
}

static void recognize(struct log_reader *reader, const char *text)
{
    static const char *const telltales[] = { " kernel: ", "NVRM: ", "Linux version ", "-- No entries --", "[  +0.0" };
    struct kernel_record record;
    const bool from_kernel = kernel_record_parse(&record, text, reader->now), dated = !isnan(record.date);

    reader->has_kernel_lines =
        from_kernel && ((!isnan(record.since_boot) && has_kernel_uptime(text)) || (dated && has_kernel_date(text)));
    for (size_t i = 0; i < COUNT_OF(telltales); i++)
        reader->has_kernel_lines |= strstr(text, telltales[i]) != NULL;
    if (reader->has_kernel_lines || (dated && !from_kernel)) {
        reader->first_ts = reader->recognized ? reader->first_ts : record.date;
        reader->recognized = true;
    }
}

/* The parser takes no date for later than now, but another machine's clock or zone may well be ahead of ours. */
static double latest_possible(const struct log_reader *reader, const char *text)
{
    struct kernel_record record;

    if (!kernel_patterns_concern(text))
        return reader->now;
    kernel_record_parse(&record, text, reader->now);
    return fmax(reader->now, record.date);
}

static bool is_in_one_case(const char *text)
{
    return !strpbrk(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") || !strpbrk(text, "abcdefghijklmnopqrstuvwxyz");
}

/* The kernel's patterns go by exact spelling. Without this, a log whose case was changed would pass for clean. */
static void restore_case(char *text)
{
    static const char *const words[] = {
        "NVRM", "Xid", "SXid", "PCI", "GPU", "Out of memory", "Killed", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat",
        "Sun",  "Jan", "Feb",  "Mar", "Apr", "May",           "Jun",    "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
    };

    if (!is_in_one_case(text) || !(spelled_within(text, "NVRM: ") || spelled_within(text, "Killed process")))
        return;
    for (char *at = text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    for (char *at = text; *at; at++) {
        for (size_t i = 0; i < COUNT_OF(words) && (at == text || !isalpha((unsigned char)at[-1])); i++) {
            const char *rest = spelled_after(at, words[i]);

            if (rest && !isalpha((unsigned char)*rest))
                memcpy(at, words[i], (size_t)(rest - at));
        }
    }
}

bool log_is_cut_in_code(const struct line *line)
{
    const char *xid = line->unterminated ? strstr(line->text, "Xid (") : NULL;

    return xid && !strchr(xid, ',');
}

bool log_take(struct log_reader *reader, const struct line *line)
{
    restore_case(line->text);

    const struct kernel_clock clock = { .now = latest_possible(reader, line->text), .boot = NAN, .untimed = NAN };

    if (!reader->parser) {
        reader->parser = kernel_parser_new();
        reader->log = ++reader->events->logs;
    }
    if (!reader->has_kernel_lines)
        recognize(reader, line->text);

    const bool is_event = kernel_parser_feed(reader->parser, line->text, &clock);

    reader->recognized |= is_event;
    reader->has_kernel_lines |= is_event;
    return reader->recognized;
}

void log_flush(struct log_reader *reader)
{
    struct marker_list markers = { 0 };

    if (reader->parser)
        kernel_parser_take(reader->parser, &markers);
    for (size_t i = 0; i < markers.count; i++) {
        add_event(reader->events, &markers.items[i], reader->log);
        reader->has_undated |= isnan(markers.items[i].ts);
    }
    marker_list_free(&markers);
}

void log_end(struct log_reader *reader)
{
    log_flush(reader);
    if (reader->parser)
        kernel_parser_free(reader->parser);
    reader->parser = NULL;
}
