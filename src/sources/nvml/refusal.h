/* Why NVML gives no GPU, and what to do about it. */
#pragma once

#include "model/snapshot.h"
#include "sources/nvml/api.h"
#include "sources/nvml/bus.h"

/*
 * Fills in all but the status's name. failure is what starting NVML returned, NV_ERROR_LIBRARY_NOT_FOUND when there is
 * none to start, or NV_ERROR_GPU_NOT_FOUND when it lists nothing.
 */
void refusal_explain(struct source_status *status, nv_result failure, const struct api *api, const struct bus *bus,
                     const char *root);
