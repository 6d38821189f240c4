/* What a trace comes to: where each GPU's time went. Times are seconds. */
#pragma once

#include "model/text.h"

#include <stdint.h>

/* Why no kernel was computing. All but the last two are within the loop. */
enum gap_cause {
    GAP_LAUNCH,
    GAP_SYNC,
    GAP_PAGEABLE,
    GAP_COPY,
    GAP_ALLOCATION,
    GAP_COLLECTIVE,
    GAP_RANK,
    GAP_HOST,
    GAP_QUEUED,
    GAP_START_UP,
    GAP_WIND_DOWN,
    GAP_CAUSE_COUNT
};

struct gap_cause_info {
    const char *name, *words; /* the name is public */
};

extern const struct gap_cause_info gap_causes[GAP_CAUSE_COUNT];

enum { TRACE_NAME_SIZE = 256, MOST_TALLIES = 10, MOST_TRACE_STREAMS = 32, TINY_KERNEL_US = 20 };

struct charge {
    double seconds, longest_s, next_longest_s;
    double late_s; /* of seconds: in the later half of the work, where warm-up is over */
    uint64_t gaps;
};

struct tally {
    char name[TRACE_NAME_SIZE];
    uint64_t count;
    double seconds, bytes;
};

/* The most time first. */
struct tallies {
    struct tally items[MOST_TALLIES];
    size_t count;
};

struct stream_figures {
    uint32_t id;
    uint64_t operations;
    double busy_s;
};

struct step_figures {
    uint64_t count;                         /* 0 when no steps were found */
    double median_s, shortest_s, longest_s; /* NaN then */
    char mark[TRACE_NAME_SIZE];             /* the range that marks them; empty when they come from periodicity */
};

/* One process's use of one GPU. span_s is busy_s, unknown_s and every charge together. */
struct gpu_figures {
    int index; /* the node's where that is known, else the rank, else the process's own number for it */
    int pid, device;
    int rank;     /* -1 when unknown */
    double start; /* wall time; NaN when the trace has no date */
    double span_s;
    double busy_s;    /* computing: the union of kernels other than collectives, memsets and copies on the device */
    double active_s;  /* the union of everything on its streams */
    double unknown_s; /* gaps in the loop in which records may be lost */
    struct charge idle[GAP_CAUSE_COUNT];

    double start_up_s, loop_s, wind_down_s; /* the parts of span_s */
    double loop_busy_s;
    double late_s; /* of loop_s: the later half of the work */
    struct step_figures steps;

    /* Within the loop */
    uint64_t kernels, tiny_kernels, graph_kernels;
    double kernel_s, collective_s; /* summed, whatever they overlap */
    double pageable_bytes, pinned_bytes;
    double host_after_sync_s; /* of GAP_HOST: the GPU had been drained by a wait */

    struct stream_figures streams[MOST_TRACE_STREAMS]; /* the busiest first */
    size_t stream_count;
};

struct trace_figures {
    struct gpu_figures *gpus;
    size_t gpu_count;
    const struct gpu_figures *slowest_rank; /* the one that the others wait for in collectives, or NULL */
    uint64_t records, dropped;
    double end; /* wall time; NaN when the trace has no date */

    struct tallies kernels, copies;
    /* By the idle time that they stand for. */
    struct tallies sync_calls, allocation_calls, host_ranges, host_operations;
    struct tallies host_functions; /* sampled; their seconds are threads' time */

    char **notes; /* sentences on what is missing */
    size_t note_count;
};

void trace_figures_note(struct trace_figures *figures, const char *format, ...) PRINTF_LIKE(2, 3);
void trace_figures_free(struct trace_figures *figures);

double gpu_figures_idle(const struct gpu_figures *gpu);
/* The times and charges of all GPUs, summed. */
struct gpu_figures trace_figures_total(const struct trace_figures *figures);
/* "GPU 0", with its rank or else its process where the trace has several. */
struct words trace_gpu_label(const struct trace_figures *figures, const struct gpu_figures *gpu);

/* Whether so many seconds could be among the top. */
bool tallies_may_take(const struct tallies *tallies, double seconds);
/* Puts it in its place, if that is among the top. */
void tallies_add(struct tallies *tallies, const struct tally *tally);

/* "850 ns", "12.5 µs", "3.20 ms", "41.0 s". */
struct words words_for_duration(double seconds);
