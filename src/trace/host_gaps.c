#include "trace/host_gaps.h"

#include "model/alloc.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_GAPS = 256 * 1024 };

struct host_gap {
    struct stack_span span;
    int pid;
};

struct functions {
    struct tally *items;
    size_t count;
};

void host_gaps_add(void *context, const struct trace_owner *owner, int64_t start, int64_t end)
{
    struct host_gaps *gaps = context;

    if (gaps->count == MOST_GAPS) {
        gaps->count /= 2;
        gaps->thinned++;
        for (size_t i = 0; i < gaps->count; i++)
            gaps->items[i] = gaps->items[2 * i];
    }
    if (gaps->heard++ % (1ULL << gaps->thinned) == 0)
        *APPEND(gaps->items, gaps->count) = (struct host_gap){ { start, end }, owner->pid };
}

static int by_pid_and_time(const void *a, const void *b)
{
    const struct host_gap *x = a, *y = b;

    if (x->pid != y->pid)
        return x->pid < y->pid ? -1 : 1;
    return (x->span.start > y->span.start) - (x->span.start < y->span.start);
}

static void add_function(struct functions *functions, const char *name, double seconds)
{
    struct tally found = { 0 };
    size_t at = 0;

    TEXT_COPY(found.name, name);
    while (at < functions->count && !text_equal(functions->items[at].name, found.name))
        at++;
    if (at == functions->count)
        *APPEND(functions->items, functions->count) = found;
    functions->items[at].seconds += seconds;
}

/* The gaps are one process's, and overlap where it has several GPUs. */
static void ask_stacks(const struct stacks *stacks, const struct host_gap *gaps, size_t count, int pid,
                       struct functions *functions)
{
    struct stack_span *spans = alloc_zeroed(count, sizeof *spans);
    struct stack_function top[MOST_TALLIES];
    size_t span_count = 0;

    for (const struct host_gap *gap = gaps; gap < gaps + count; gap++) {
        if (span_count == 0 || gap->span.start > spans[span_count - 1].end)
            spans[span_count++] = gap->span;
        else if (gap->span.end > spans[span_count - 1].end)
            spans[span_count - 1].end = gap->span.end;
    }
    for (size_t i = 0, found = stacks_top(stacks, spans, span_count, pid, 0, top, MOST_TALLIES); i < found; i++)
        add_function(functions, top[i].name, top[i].seconds);
    free(spans);
}

void host_gaps_explain(struct host_gaps *gaps, const struct stacks *stacks, struct trace_figures *figures)
{
    struct functions functions = { 0 };

    if (gaps->count > 0)
        qsort(gaps->items, gaps->count, sizeof *gaps->items, by_pid_and_time);
    for (size_t first = 0, next = 0; stacks && first < gaps->count; first = next) {
        while (next < gaps->count && gaps->items[next].pid == gaps->items[first].pid)
            next++;
        /* When one process has all the GPUs, the others are its workers, and what it waits for. */
        ask_stacks(stacks, gaps->items + first, next - first,
                   next - first == gaps->count && figures->gpu_count == 1 ? 0 : gaps->items[first].pid, &functions);
    }
    for (struct tally *function = functions.items; function < functions.items + functions.count; function++) {
        /* To the microsecond, so that the trace's file gives the same figure. */
        function->seconds = round(ldexp(function->seconds, (int)gaps->thinned) * 1e6) / 1e6;
        tallies_add(&figures->host_functions, function);
    }
    free(functions.items);
    free(gaps->items);
}
