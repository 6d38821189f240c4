#include "formats/kernel_line.h"

#include "formats/kernel_event.h"
#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct kernel_parser {
    struct kernel_events events;
    struct kernel_record record;
    char uncolored[KERNEL_LINE_SIZE];
};

struct kernel_parser *kernel_parser_new(void)
{
    return alloc_zeroed(1, sizeof(struct kernel_parser));
}

void kernel_parser_free(struct kernel_parser *parser)
{
    marker_list_free(&parser->events.ready);
    free(parser);
}

static double wall_time_of(const struct kernel_record *record, const struct kernel_clock *clock)
{
    const double ts = isnan(record->date) ? clock->boot + record->since_boot : record->date;

    return isfinite(ts) ? fmin(ts, clock->now) : clock->untimed;
}

/* dmesg and journalctl colour what they write to a terminal, also in the middle of a message. */
static const char *without_colors(char out[KERNEL_LINE_SIZE], const char *line)
{
    size_t used = 0;

    if (!strchr(line, '\033'))
        return line;
    while (*line && used + 1 < KERNEL_LINE_SIZE) {
        const char *end = text_after(line, "\033[") ? line + 2 + strspn(line + 2, "0123456789;:") : "";

        if (*end == 'm')
            line = end + 1;
        else
            out[used++] = *line++;
    }
    out[used] = '\0';
    return out;
}

bool kernel_parser_feed(struct kernel_parser *parser, const char *line, const struct kernel_clock *clock)
{
    struct kernel_events *events = &parser->events;
    struct kernel_record *record = &parser->record;
    bool used = false;
    char *rest = NULL;

    events->line++;
    line = without_colors(parser->uncolored, line);
    if (!kernel_patterns_concern(line) || !kernel_record_parse(record, line, clock->now))
        return false;
    events->ts = wall_time_of(record, clock);
    events->moment = isnan(record->since_boot) ? record->date : record->since_boot;
    for (char *text = strtok_r(record->text, "\r\n", &rest); text; text = strtok_r(NULL, "\r\n", &rest))
        used |= kernel_patterns_read(events, text + strspn(text, " \t"));
    return used;
}

void kernel_parser_take(struct kernel_parser *parser, struct marker_list *out)
{
    struct kernel_events *events = &parser->events;

    marker_list_extend(out, &events->ready);
    marker_list_free(&events->ready);
    for (size_t i = events->count > RECENT_EVENTS ? events->count - RECENT_EVENTS : 0; i < events->count; i++) {
        struct kernel_event *event = &events->recent[i % RECENT_EVENTS];

        if (!event->delivered)
            marker_list_add(out, &event->marker);
        event->delivered = true;
    }
}
