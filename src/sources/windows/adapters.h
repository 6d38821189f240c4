/* The graphics adapters that Windows lists, and their sensors. */
#pragma once

#include "os/wddm.h"
#include "sources/pulse.h"
#include "sources/windows/usage.h"

#define WDDM_DRIVER "wddm"

struct adapter {
    uint64_t luid;
    uint32_t kernel; /* its handle with the graphics kernel, or 0 */
    struct gpu identity;
    double vram_total_mb, shared_total_mb;
    bool listed;

    struct wddm_limits limits; /* its read's own */
    bool has_limits;

    struct usage usage; /* under the source's lock */
    double counted;     /* when usage was collected */
    bool is_unshown;
};

/* Zeroed at first. One that is no longer listed stays, as a read may be stuck in it. */
struct adapters {
    void *factory;
    double next_try;
    struct adapter **all;
    size_t count;
};

/* Lists them anew if they may have changed. */
void adapters_tend(struct adapters *adapters, struct pulse *pulse);
void adapters_free(struct adapters *adapters);

void adapter_read_sensors(struct adapter *adapter, double value[GPU_METRIC_COUNT], struct pulse *pulse);

/* As struct gpu has it, in domain 0. False, with out untouched, for what is no address. */
bool address_spell(char out[PCI_SIZE], struct wddm_address at);
