#include "trace/stacks.h"

#include "model/alloc.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/thread.h"
#include "trace/stack_states.h"
#include "trace/stack_tasks.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Neither is a round figure, so that a job with a steady beat is not always caught at one point of it. */
static const double sample_period_s = 1.0 / 97, round_s = 0.043;
enum { MOST_SAMPLES = 512 * 1024 };

struct stacks {
    struct stack_store store;
    struct task_table tasks;
    struct state_watch states;
    struct os_profiler *profiler;
    enum stacks_method method;
    char note[320];

    struct os_mutex *mutex;
    struct os_condition *changed;
    bool running, stopping;
};

static void drain(struct stacks *stacks)
{
    if (stacks->profiler)
        os_profiler_drain(stacks->profiler, tasks_take_event, &stacks->tasks);
}

static void sample(void *argument)
{
    struct stacks *stacks = argument;

    os_lock(stacks->mutex);
    for (unsigned round = 0; !stacks->stopping; round++) {
        const double jitter = 0.75 + 0.5 * fmod(round * 0.618034, 1);

        os_condition_wait(stacks->changed, stacks->mutex, os_monotonic() + round_s * jitter);
        drain(stacks);
        states_sample(&stacks->states);
    }
    stacks->running = false;
    os_condition_broadcast(stacks->changed);
    os_unlock(stacks->mutex);
}

static void note_refusal(struct stacks *stacks, int error)
{
    const double paranoia = os_read_number("", "/proc/sys/kernel/perf_event_paranoid");

    if (stacks->method == STACKS_NONE) {
        TEXT_COPY(stacks->note, "The job's stacks cannot be sampled on this system.");
        return;
    }
    TEXT_COPY(stacks->note, "Only threads' states were sampled, and no functions: ");
    if (paranoia > 2)
        TEXT_APPEND(stacks->note, "kernel.perf_event_paranoid is %.0f. Have it set to 2.", paranoia);
    else if (error == EPERM || error == EACCES || error == ENOSYS)
        TEXT_APPEND(stacks->note, "perf events are forbidden here. In a container, add the capability PERFMON.");
    else if (error == ENOMEM)
        TEXT_APPEND(stacks->note, "too little memory may be locked. Raise `ulimit -l`.");
    else
        TEXT_APPEND(stacks->note, "perf events could not be opened (%s).", strerror(error));
}

struct stacks *stacks_start(int pid, int reaper)
{
    struct stacks *stacks = alloc_zeroed(1, sizeof *stacks);

    stacks->profiler = os_profiler_open(pid, sample_period_s);

    const int error = errno;

    stacks->store.most_samples = MOST_SAMPLES;
    stacks->tasks = (struct task_table){ .store = &stacks->store, .period = sample_period_s };
    stacks->states = (struct state_watch){ .store = &stacks->store, .pid = pid, .reaper = reaper };
    stacks->states.has_stacks = stacks->profiler != NULL;
    stacks->method = stacks->profiler                      ? STACKS_PERF
                     : os_exists("", "/proc/%d/task", pid) ? STACKS_THREAD_STATES
                                                           : STACKS_NONE;
    stacks->mutex = os_mutex_new();
    stacks->changed = os_condition_new();
    os_lock(stacks->mutex);
    stacks->running = stacks->method != STACKS_NONE && os_thread_start(sample, stacks);
    stacks->method = stacks->running ? stacks->method : STACKS_NONE;
    os_unlock(stacks->mutex);
    if (stacks->method != STACKS_PERF)
        note_refusal(stacks, error);
    return stacks;
}

void stacks_stop(struct stacks *stacks)
{
    if (stacks->store.names)
        return;
    os_lock(stacks->mutex);
    stacks->stopping = true;
    os_condition_broadcast(stacks->changed);
    while (stacks->running)
        os_condition_wait(stacks->changed, stacks->mutex, INFINITY);
    os_unlock(stacks->mutex);

    drain(stacks);
    os_profiler_close(stacks->profiler);
    stacks->profiler = NULL;
    store_name_frames(&stacks->store);
    if (stacks->tasks.lost > 0)
        TEXT_FORMAT(stacks->note, "The kernel dropped %s of stacks, which were not collected in time.",
                    words_for_count((double)stacks->tasks.lost, "record").text);
}

void stacks_free(struct stacks *stacks)
{
    if (!stacks)
        return;
    stacks_stop(stacks);
    states_free(&stacks->states);
    tasks_free(&stacks->tasks);
    store_free(&stacks->store);
    os_condition_free(stacks->changed);
    os_mutex_free(stacks->mutex);
    free(stacks);
}

enum stacks_method stacks_method(const struct stacks *stacks)
{
    return stacks->method;
}

const char *stacks_note(const struct stacks *stacks)
{
    return stacks->note;
}

static int against_span(const void *time, const void *span)
{
    const int64_t at = *(const int64_t *)time;

    return at < ((const struct stack_span *)span)->start ? -1 : at >= ((const struct stack_span *)span)->end;
}

static int by_seconds(const void *a, const void *b)
{
    const double first = ((const struct stack_function *)a)->seconds,
                 second = ((const struct stack_function *)b)->seconds;

    return (first < second) - (first > second);
}

size_t stacks_top(const struct stacks *stacks, const struct stack_span *spans, size_t span_count, int pid, int tid,
                  struct stack_function *top, size_t most)
{
    const struct stack_store *store = &stacks->store;
    struct stack_function *functions = alloc_zeroed(store->texts.count + 1, sizeof *functions);
    double total = 0;
    size_t count = 0;

    for (const struct kept_sample *kept = store->samples; kept < store->samples + store->sample_count; kept++) {
        if ((pid && kept->pid != pid) || (tid && kept->tid != tid) ||
            (spans && !bsearch(&kept->time, spans, span_count, sizeof *spans, against_span)))
            continue;

        const struct stack stack = store_stack(store, kept->stack);
        struct stack_function *function = &functions[store->names[stack.frames[0]]];

        if (stack.state == STACK_RESTS && !tid)
            continue;
        function->name = store_frame_name(store, stack.frames[0]);
        function->waiting = stack.state != STACK_RUNS;
        function->seconds += kept->seconds;
        total += kept->seconds;
    }
    qsort(functions, store->texts.count, sizeof *functions, by_seconds);
    for (; count < most && functions[count].seconds > 0; count++) {
        top[count] = functions[count];
        top[count].share = top[count].seconds / total;
    }
    free(functions);
    return count;
}

static void add_frame(struct buffer *line, const char *name)
{
    buffer_text(line, line->length ? ";" : "");

    const size_t start = line->length;

    buffer_text(line, name);
    for (char *semicolon = line->bytes + start; (semicolon = strchr(semicolon, ';'));)
        *semicolon = ':';
}

void stacks_folded(const struct stacks *stacks, struct buffer *out)
{
    const struct stack_store *store = &stacks->store;
    double *totals = alloc_zeroed(store->stacks.count + 1, sizeof *totals);
    struct buffer line = { 0 };
    struct keys lines = { 0 };

    /* Stacks that differ only in where they are within their functions make one line. */
    for (uint32_t i = 0; i < store->stacks.count; i++) {
        const struct stack stack = store_stack(store, i);

        if (stack.state == STACK_RESTS)
            continue;
        line.length = 0;
        add_frame(&line, keys_text(&store->texts, stack.thread));
        for (size_t depth = stack.depth; depth-- > 0;)
            add_frame(&line, store_frame_name(store, stack.frames[depth]));

        const uint32_t known = keys_find(&lines, line.bytes, line.length);

        totals[known != NO_KEY ? known : keys_add(&lines, line.bytes, line.length)] += store->totals[i];
    }
    for (uint32_t i = 0; i < lines.count; i++)
        buffer_printf(out, "%s %.0f\n", keys_text(&lines, i), ceil(1000 * totals[i]));
    keys_free(&lines);
    buffer_free(&line);
    free(totals);
}
