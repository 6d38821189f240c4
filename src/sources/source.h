/*
 * What the sampler asks of a source. Every call but open and close runs on a worker thread and may block for ever;
 * the sampler notices, and goes on without it. A source converts units, and neither prints nor judges.
 *
 * Each tick: every source's survey; then read for each device that the latest surveys list; then the host's annotate
 * over the merged result. A source's survey never overlaps itself, nor does one device's read. Anything else may:
 * the reads of two devices, or a survey and a read that has been stuck since an earlier tick.
 */
#pragma once

#include "model/snapshot.h"
#include "sources/pulse.h"

struct source_config {
    const char *root;       /* --sysroot, or "" */
    const char *kernel_log; /* --kernel-log, or NULL */
};

struct device {
    /* Who it is, as far as that is known without asking the card. Shown in its place when a read does not return. */
    struct gpu identity;
    /* Passed to read, and valid until close. When NULL nothing is read, and identity is shown as it is. */
    void *handle;
};

/* It arrives empty, but for the status's name. */
struct survey {
    struct source_status status;
    struct device *devices; /* grown with APPEND, in the order that they should be numbered */
    size_t device_count;
    struct marker_list markers; /* new since the previous survey */
};

struct source {
    const char *name;
    /* Only allocates: loading and opening belong in the first survey. config outlives the source. */
    void *(*open)(const struct source_config *config);
    void (*survey)(void *self, struct survey *out, struct pulse *pulse);
    /*
     * Fills out->gpus[0], which arrives as a copy of the device's identity, and adds that GPU's processes and MIG
     * instances with a gpu_index of 0. NULL for a source without devices.
     */
    void (*read)(void *self, void *handle, struct snapshot *out, struct pulse *pulse);
    /*
     * For a source that adds to what an earlier one reads of the same cards: all its devices are read, and this then
     * makes each card appear once. It must not block. May be NULL.
     */
    void (*join)(struct snapshot *merged);
    /* Called only when no other call is under way. */
    void (*close)(void *self);
};

/* Where two list the same PCI address, the earlier one's device is used, unless the later one joins them. */
extern const struct source nvml_source, drm_source, kernel_log_source, apple_source, windows_source;
