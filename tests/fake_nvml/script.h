/*
 * A stand-in for NVIDIA's library that answers from a script, which tests/support/driver.py writes into the folder
 * that FAKE_NVML names. The folder's "control" file is mapped by both sides: it announces each new script, and counts
 * the calls.
 */
#pragma once

#include "sources/nvml/abi.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif
#define FUNCTION(symbol, ...) EXPORTED nv_result symbol(__VA_ARGS__);
#include "sources/nvml/functions.def"
#undef FUNCTION

#define MIB (1024.0 * 1024.0)

enum { MAX_GPUS = 256, MAX_MIGS = 7, MAX_FIELD_ID = 256, NO_GPU = -1 };
/* A fault's code that stands for success, with nonsense. */
#define ALL_ONES 0xFFFFFFFFU

enum reading {
#define READING(name) R_##name,
#include "readings.def"
#undef READING
    READING_COUNT
};

/* base + rate × age, or low for the last low_s of each period, and then ± noise. Unsupported when base is NaN. */
struct signal {
    double base, rate, since, noise, low, period, low_s;
};

enum process_list { LIST_COMPUTE = 1, LIST_GRAPHICS = 2, LIST_MPS = 4 };

struct process {
    unsigned pid, lists;
    int instance;
    double vram_mb, util_pct, enc_util_pct, dec_util_pct;
};

struct mig {
    bool present;
    unsigned instance;
    double used_mb, total_mb, sm_active_pct;
    char profile[24];
};

struct gpu {
    int index;
    char name[96], uuid[96];
    unsigned domain, bus, device;
    struct signal readings[READING_COUNT];
    struct mig migs[MAX_MIGS];
    struct process *processes;
    size_t process_count;
};

struct fault {
    int gpu;
    char calls[80]; /* a shell pattern */
    nv_result code;
    double delay;   /* infinite for a hang, which ends when the script drops it */
    unsigned times; /* 0 for always */
    unsigned id;
};

/* Never changed once loaded, and not freed unless FAKE_NVML_FORGETS is set, so calls need no lock. */
struct script {
    char version[32];
    unsigned seed;
    unsigned loads; /* of the kernel module: when it grows, the library must be initialized again */
    bool lacks_field[MAX_FIELD_ID];
    struct gpu *gpus;
    struct fault *faults;
    size_t gpu_count, fault_count;
    struct script *previous;
};

/* One call. Unless result is NV_SUCCESS, the call returns it. */
struct call {
    nv_result result;
    const struct script *script;
    const struct gpu *gpu;
    const struct mig *mig;
    bool all_ones; /* its numbers have every bit set */
};

/* Counts a call and plays the faults that it matches. */
struct call call_begin(const char *name, int gpu);
/* The same, for a call that needs the library initialized, and for one that needs a device too. */
struct call call_system(const char *name, int gpu);
struct call call_device(const char *name, const struct nv_device *device);

/* mig is a slot, or -1 for the whole GPU. */
struct nv_device *device_handle(int gpu, int mig);
/* The reading now; NaN when it is unsupported or the call has failed. */
double call_reading(const struct call *call, enum reading reading);
/* The sum of a rate over the time that this process has watched it. */
double call_integral(const struct call *call, enum reading reading);
/* What a call that gives this value returns. */
nv_result call_outcome(const struct call *call, double value);

double seconds_now(void);
unsigned long long wall_microseconds(void);
void pause_for(double seconds);
