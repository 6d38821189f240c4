/* What advice tells the user to type, by vendor, so that no rule has to know one. "{gpus}" is filled in later. */
#pragma once

#include "model/gpu.h"

struct vendor_words {
    const char *vendor;
    const char *link; /* its GPU-to-GPU link */
    const char *reset, *raise_power_limit, *reset_clocks, *inspect_links, *choose_gpu;
};

/* General words for a vendor that is not listed. */
const struct vendor_words *vendor_words(const struct gpu *gpu);
/* Whether its GPU-to-GPU links exist only once a bridge joins it to a second card. */
bool gpu_needs_bridge(const struct gpu *gpu);
