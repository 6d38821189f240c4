/*
 * What a job's threads did: samples of their native stacks where perf events are permitted, and of their states and
 * wait channels. Memory is bounded: on a long run samples are thinned, and those that stay count for more.
 */
#pragma once

#include "formats/buffer.h"

#include <stdint.h>

struct stacks;

/*
 * Samples pid and all that descend from it, on a thread of its own. Call it before pid starts a thread or a child.
 * reaper adopts the job's orphans, or is 0. It never fails: stacks_method says what could be done.
 */
struct stacks *stacks_start(int pid, int reaper);
/* Ends the sampling and names the frames. The calls below are for after this one. */
void stacks_stop(struct stacks *stacks);
/* Accepts NULL. */
void stacks_free(struct stacks *stacks);

enum stacks_method { STACKS_NONE, STACKS_THREAD_STATES, STACKS_PERF };

enum stacks_method stacks_method(const struct stacks *stacks);
/* A sentence on what is missing and how to get it; else empty. */
const char *stacks_note(const struct stacks *stacks);

/* From start up to end, in nanoseconds since 1970. */
struct stack_span {
    int64_t start, end;
};

struct stack_function {
    const char *name;
    bool waiting;
    double seconds; /* of threads' time, with this as the innermost frame */
    double share;   /* of all the time that was counted, from 0 to 1 */
};

/*
 * Fills top with at most `most` functions, the most time first, and returns how many. spans are sorted and do not
 * overlap; NULL stands for the whole run. pid and tid choose a process and a thread; 0 is any. Unless tid is given,
 * waits count only for main threads and for storage: a pool's idle threads would drown the rest.
 */
size_t stacks_top(const struct stacks *stacks, const struct stack_span *spans, size_t span_count, int pid, int tid,
                  struct stack_function *top, size_t most);

/* A line for each stack, as flame graph tools read it: "thread;outer;inner MILLISECONDS". */
void stacks_folded(const struct stacks *stacks, struct buffer *out);
