/* An event as it is stored: of fixed size, with its name and its place as numbers. */
#pragma once

#include "trace/event.h"

/* What an event means for the GPU's time. */
enum role {
    ROLE_KERNEL,
    ROLE_COLLECTIVE,
    ROLE_MEMSET,
    ROLE_COPY, /* the last of those on a stream */
    ROLE_LAUNCH,
    ROLE_COPY_CALL,
    ROLE_SYNC_CALL,
    ROLE_ALLOCATION,
    ROLE_CALL, /* any other; the last of the calls */
    ROLE_WAIT,
    ROLE_RANGE,
    ROLE_OPERATION,
    ROLE_COUNT
};

struct record {
    int64_t start, end;
    uint32_t name, lane, correlation, graph;
    union {
        uint64_t bytes;
        struct {
            uint32_t x;
            uint16_t y, z;
        } grid;
    };
    uint16_t block[3];
    uint8_t role;
    uint8_t way : 7;
    uint8_t pageable : 1;
};

static inline bool is_on_gpu(enum role role)
{
    return role <= ROLE_COPY;
}

static inline bool is_kernel(enum role role)
{
    return role <= ROLE_COLLECTIVE;
}

static inline bool is_call(enum role role)
{
    return role >= ROLE_LAUNCH && role <= ROLE_CALL;
}

static inline bool gives_work(enum role role)
{
    return role == ROLE_LAUNCH || role == ROLE_COPY_CALL;
}

/* Each knows CUDA's names and HIP's. */
enum role role_of_kernel(const char *name);
enum role role_of_call(const char *name);
