/* InfiniBand and RoCE ports, from sysfs. Written from the kernel's ABI documents; it has never met such a port. */
#pragma once

#include "model/snapshot.h"
#include "sources/host/reader.h"

/* Starts zeroed. */
struct ports {
    struct tracked_port *known; /* by name */
    size_t count;
    double listing_due;
};

void ports_read(struct ports *ports, struct reader *reader, struct snapshot *snapshot);
void ports_free(struct ports *ports);
