/* Samples of stacks, in bounded memory. A frame is kept as a place in a file until it is named, at the end. */
#pragma once

#include "trace/keys.h"
#include "trace/stacks.h"

enum { DEEPEST_STACK = 128 };
#define NO_FILE UINT32_MAX

/* With NO_FILE, the place is the number of a text. */
struct frame {
    uint64_t file, place;
};

enum stack_state {
    STACK_RUNS,
    STACK_WAITS,
    STACK_RESTS, /* a wait that likely holds nothing up: a pool's thread, or a shell's for its child */
};

/* Only the first depth frames are stored. */
struct stack {
    uint32_t state, thread, depth;
    uint32_t frames[DEEPEST_STACK];
};

struct kept_sample {
    int64_t time;
    int pid, tid;
    uint32_t stack;
    float seconds;
};

struct code_file {
    char *path;
    bool is_map; /* a JIT compiler's list of its functions */
    bool tried;
    int fd;
};

/* Starts zeroed, but for most_samples. */
struct stack_store {
    size_t most_samples;
    struct keys texts, frames, stacks, file_keys;
    double *totals; /* seconds, for each stack; these are never thinned */
    struct code_file *files;
    size_t open_files;
    struct kept_sample *samples;
    size_t sample_count;
    unsigned halvings;
    uint64_t random;
    uint32_t *names; /* for each frame, a text; set by store_name_frames */
};

void store_free(struct stack_store *store);
/* The number of that text, cleaned. */
uint32_t store_text(struct stack_store *store, const char *text);
/* The number of a file that holds code, or NO_FILE when there are too many. */
uint32_t store_file(struct stack_store *store, const char *path, uint64_t inode, bool is_map);
/* sample's stack is not used. */
void store_add(struct stack_store *store, struct kept_sample sample, enum stack_state state, uint32_t thread,
               const struct frame *frames, size_t depth);
struct stack store_stack(const struct stack_store *store, uint32_t number);

/* Call it once, after the last sample. */
void store_name_frames(struct stack_store *store);
const char *store_frame_name(const struct stack_store *store, uint32_t frame);
