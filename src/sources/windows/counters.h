/* The GPU performance counters, as one list of the instances that they have. */
#pragma once

#include "sources/pulse.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum counter {
    COUNTER_ENGINE,
    COUNTER_PROCESS_DEDICATED,
    COUNTER_PROCESS_SHARED,
    COUNTER_ADAPTER_DEDICATED,
    COUNTER_ADAPTER_SHARED,
    COUNTER_COUNT
};

enum engine_kind { KIND_OTHER, KIND_DRAWING, KIND_COMPUTE, KIND_ENCODE, KIND_DECODE, KIND_COUNT };

struct instance {
    enum counter counter;
    uint64_t luid;
    uint32_t pid, chip, engine; /* 0 where the counter has no such part */
    enum engine_kind kind;
    double value; /* percent or bytes; NaN when it has no valid one */
};

/* Zeroed at first. */
struct counters {
    void *query, *handles[COUNTER_COUNT];
    double next_try;
    /* Sorted by adapter and then by process, with none twice. */
    struct instance *instances;
    size_t count;
};

/* Renews the instances. False, with none, when the system has no GPU counters or they fail. */
bool counters_collect(struct counters *counters, struct pulse *pulse);
void counters_free(struct counters *counters);

/* Fills in what a name such as "pid_8_luid_0x00000000_0x0000C2F1_phys_0_eng_3_engtype_Copy" says, if it suits. */
bool instance_parse(struct instance *instance, enum counter counter, const char *name);
