/* What a DRM driver says of one client in /proc/PID/fdinfo/FD, by the kernel's usage-stats document. It does no I/O. */
#pragma once

#include "model/gpu.h"

enum { FDINFO_MOST_BYTES = 8192, MAX_ENGINES = 16, ENGINE_NAME_SIZE = 24 };

enum engine_class { ENGINE_GRAPHICS, ENGINE_COMPUTE, ENGINE_COPY, ENGINE_ENCODE, ENGINE_DECODE, ENGINE_CLASS_COUNT };

/* Here and below, what the driver does not give is NaN. */
struct engine_counters {
    char name[ENGINE_NAME_SIZE];
    double busy_ns, cycles, total_cycles;
    double max_hz;
    double capacity; /* how many such engines there are; 1 unless given */
};

struct fdinfo {
    char driver[32];
    char pci[PCI_SIZE]; /* empty for a platform device */
    bool has_id;
    uint64_t client_id;
    struct engine_counters engines[MAX_ENGINES];
    size_t engine_count;
    double device_bytes, host_bytes, evicted_bytes;
};

/* False when the text is not a DRM client's. */
bool fdinfo_parse(struct fdinfo *info, const char *text);

/* An engine whose name is not known counts as graphics. */
enum engine_class engine_class_of(const char *name);
