#include "model/trace_figures.h"

#include "model/alloc.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct gap_cause_info gap_causes[GAP_CAUSE_COUNT] = {
    [GAP_LAUNCH] = { "launch", "launching tiny kernels" },
    [GAP_SYNC] = { "sync", "synchronization" },
    [GAP_PAGEABLE] = { "pageable-copy", "pageable copies" },
    [GAP_COPY] = { "unoverlapped-copy", "unoverlapped copies" },
    [GAP_ALLOCATION] = { "allocation", "allocation" },
    [GAP_COLLECTIVE] = { "collective", "collectives" },
    [GAP_RANK] = { "slowest-rank", "the slowest rank" },
    [GAP_HOST] = { "host", "host work" },
    [GAP_QUEUED] = { "queued", "queued, or other GPU work" },
    [GAP_START_UP] = { "start-up", "start-up" },
    [GAP_WIND_DOWN] = { "wind-down", "wind-down" },
};

void trace_figures_note(struct trace_figures *figures, const char *format, ...)
{
    char text[512], clean[sizeof text];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    TEXT_COPY(clean, text);
    *APPEND(figures->notes, figures->note_count) = alloc_string(clean);
}

void trace_figures_free(struct trace_figures *figures)
{
    for (size_t i = 0; i < figures->note_count; i++)
        free(figures->notes[i]);
    free((void *)figures->notes);
    free(figures->gpus);
    *figures = (struct trace_figures){ 0 };
}

double gpu_figures_idle(const struct gpu_figures *gpu)
{
    double seconds = 0;

    for (size_t cause = 0; cause < GAP_CAUSE_COUNT; cause++)
        seconds += gpu->idle[cause].seconds;
    return seconds;
}

struct gpu_figures trace_figures_total(const struct trace_figures *figures)
{
    struct gpu_figures total = { 0 };

    for (const struct gpu_figures *gpu = figures->gpus; gpu < figures->gpus + figures->gpu_count; gpu++) {
        total.span_s += gpu->span_s;
        total.busy_s += gpu->busy_s;
        total.active_s += gpu->active_s;
        total.unknown_s += gpu->unknown_s;
        total.start_up_s += gpu->start_up_s;
        total.loop_s += gpu->loop_s;
        total.wind_down_s += gpu->wind_down_s;
        total.loop_busy_s += gpu->loop_busy_s;
        for (size_t cause = 0; cause < GAP_CAUSE_COUNT; cause++) {
            total.idle[cause].seconds += gpu->idle[cause].seconds;
            total.idle[cause].gaps += gpu->idle[cause].gaps;
            total.idle[cause].longest_s = fmax(total.idle[cause].longest_s, gpu->idle[cause].longest_s);
        }
    }
    return total;
}

struct words trace_gpu_label(const struct trace_figures *figures, const struct gpu_figures *gpu)
{
    struct words words;
    size_t alike = 0, of_rank = 0;

    for (size_t i = 0; i < figures->gpu_count; i++) {
        alike += figures->gpus[i].index == gpu->index;
        of_rank += figures->gpus[i].rank == gpu->rank;
    }
    if (gpu->rank >= 0 && figures->gpu_count > 1 && of_rank == 1)
        TEXT_FORMAT(words.text, "rank %d", gpu->rank);
    else if (alike > 1 && gpu->pid > 0)
        TEXT_FORMAT(words.text, "GPU %d of pid %d", gpu->index, gpu->pid);
    else
        TEXT_FORMAT(words.text, "GPU %d", gpu->index);
    return words;
}

bool tallies_may_take(const struct tallies *tallies, double seconds)
{
    return tallies->count < MOST_TALLIES || seconds >= tallies->items[MOST_TALLIES - 1].seconds;
}

void tallies_add(struct tallies *tallies, const struct tally *tally)
{
    size_t at = tallies->count;

    for (; at > 0; at--) {
        const struct tally *before = &tallies->items[at - 1];

        if (before->seconds != tally->seconds ? before->seconds > tally->seconds
                                              : strcmp(before->name, tally->name) <= 0)
            break;
        if (at < MOST_TALLIES)
            tallies->items[at] = *before;
    }
    if (at < MOST_TALLIES)
        tallies->items[at] = *tally;
    tallies->count += tallies->count < MOST_TALLIES;
}

struct words words_for_duration(double seconds)
{
    static const char *const units[] = { "ns", "µs", "ms", "s" };
    struct words words = { "-" };
    double value = seconds * 1e9;
    size_t unit = 0;

    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    if (!isnan(value))
        TEXT_FORMAT(words.text, "%.*f %s",
                    unit == 0 || value >= 99.95 ? 0
                    : value >= 9.995            ? 1
                                                : 2,
                    value, units[unit]);
    return words;
}
