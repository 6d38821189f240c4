/* One GPU at one instant. It holds no pointer, so it is copied by assignment. */
#pragma once

#include "model/metric.h"

#include <stdint.h>

enum { MAX_GPUS = 1024, PCI_SIZE = 24, UUID_SIZE = 96 };

enum gpu_state { GPU_OK, GPU_ASLEEP, GPU_STALE, GPU_LOST, GPU_STATE_COUNT };

/* What the driver's answers say is wrong. All but the last make the GPU lost. */
enum gpu_fault {
    FAULT_NONE,
    FAULT_HUNG,    /* calls do not return */
    FAULT_OFF_BUS, /* the driver says that it fell off the bus */
    FAULT_NEEDS_RESET,
    FAULT_FAILING,  /* calls keep failing */
    FAULT_MISSING,  /* on the PCI bus, but the driver does not list it */
    FAULT_NO_POWER, /* its power cables are not connected */
    FAULT_BAD_INFOROM,
    GPU_FAULT_COUNT
};

extern const char *const gpu_state_names[GPU_STATE_COUNT];
extern const char *const gpu_fault_names[GPU_FAULT_COUNT];

/* Here and throughout the model, unknown text is empty and all text is clean (see text.h). */
struct gpu {
    int index; /* as shown to the user; below MAX_GPUS and unique in a snapshot */
    char uuid[UUID_SIZE];
    char pci[PCI_SIZE]; /* "0000:1a:00.0" */
    char name[96];
    char vendor[16]; /* "nvidia", "amd", "intel" */
    char driver[32]; /* "nvidia", "amdgpu" */
    char driver_version[32];
    enum gpu_state state; /* unless GPU_OK, the changing readings are unknown */
    enum gpu_fault fault;
    char detail[200]; /* why it is in that state, or why readings or processes are unknown */
    double value[GPU_METRIC_COUNT];
};

/* A GPU with no name and every reading unknown. */
void gpu_init(struct gpu *gpu);
/* Whether both are the same card: by UUID, else by PCI address, else by index. */
bool gpu_same(const struct gpu *a, const struct gpu *b);
/* How busy its busiest engine is, video included. Where none is known, estimated from power. In percent, or NaN. */
double gpu_load(const struct gpu *gpu);
/* The same from bare values, of which it reads only gpu_load_inputs. */
double gpu_load_from(const double values[GPU_METRIC_COUNT]);
enum { GPU_LOAD_INPUT_COUNT = 7 };
extern const enum gpu_metric gpu_load_inputs[GPU_LOAD_INPUT_COUNT];
/* The name without the maker's words: "H100 80GB HBM3". It points into gpu. */
const char *gpu_short_name(const struct gpu *gpu);

/* Writes any spelling of a PCI address ("00000000:1A:00.0", "0000:1a:00", "1a:00.0") as sysfs does. */
bool pci_normalize(char out[PCI_SIZE], const char *text);

/* A set of GPU indexes. */
struct gpu_set {
    uint64_t bits[MAX_GPUS / 64];
};

void gpu_set_add(struct gpu_set *set, int index);
void gpu_set_merge(struct gpu_set *set, const struct gpu_set *other);
void gpu_set_remove(struct gpu_set *set, const struct gpu_set *other);
bool gpu_set_has(const struct gpu_set *set, int index);
bool gpu_set_meets(const struct gpu_set *a, const struct gpu_set *b);
size_t gpu_set_count(const struct gpu_set *set);
/* The lowest index above after, or -1. Start from -1. */
int gpu_set_next(const struct gpu_set *set, int after);
/* "0-3,6". */
void gpu_set_format(const struct gpu_set *set, char *out, size_t size);
