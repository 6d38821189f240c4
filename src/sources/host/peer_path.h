/*
 * What stands between GPUs that copy to each other over PCIe: an IOMMU, and bridges whose access control services (ACS)
 * redirect their traffic to it. Written from the PCI Express register layout; it has never met such a bridge.
 */
#pragma once

#include "model/snapshot.h"
#include "sources/host/reader.h"

/* Starts zeroed. */
struct peer_path {
    double iommu_translating, redirecting_bridges;
    size_t gpu_count;
    double due;
};

/* Sets NODE_IOMMU and NODE_ACS for the snapshot's GPUs. */
void peer_path_read(struct peer_path *path, const struct reader *reader, struct snapshot *snapshot);
/* From a bridge's configuration space: 1, 0, or NaN when its extended part, which needs root, is missing. */
double peer_path_redirects(const unsigned char *config, size_t length);
