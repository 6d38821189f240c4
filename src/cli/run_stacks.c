#include "cli/run_stacks.h"

#include "formats/json_writer.h"
#include "formats/plain.h"
#include "formats/run_summary.h"

enum { MOST_PRINTED = 8, MOST_LISTED = 25, NAME_COLUMNS = PLAIN_WIDTH - 19 };

static const char *const method_names[] = {
    [STACKS_NONE] = "", [STACKS_THREAD_STATES] = "thread-states", [STACKS_PERF] = "perf"
};

void run_stacks_summary(const struct stacks *stacks, struct buffer *text, struct buffer *members)
{
    struct stack_function top[MOST_LISTED];
    const size_t count = stacks_top(stacks, NULL, 0, 0, 0, top, MOST_LISTED);
    char name[NAME_COLUMNS];

    if (count > 0)
        buffer_text(text, "\nThe job's threads spent their time in\n");
    for (size_t i = 0; i < count && i < MOST_PRINTED && top[i].share >= 0.005; i++) {
        TEXT_COPY(name, top[i].name);
        buffer_printf(text, "  %-10s %3.0f%%  %s\n", run_time_words(top[i].seconds).text, 100 * top[i].share, name);
    }

    put_open(members, "stacks", '{');
    put_text(members, "method", method_names[stacks_method(stacks)]);
    put_open(members, "top", '[');
    for (size_t i = 0; i < count; i++) {
        put_open(members, NULL, '{');
        put_text(members, "name", top[i].name);
        put_bool(members, "waiting", top[i].waiting);
        put_number(members, "seconds", top[i].seconds, 3);
        put_number(members, "share_pct", 100 * top[i].share, 1);
        put_close(members, '}');
    }
    put_close(members, ']');
    put_close(members, '}');
}
