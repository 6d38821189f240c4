/* What advice tells the user to type, by vendor and system, so that no rule has to know. "{gpus}" is filled in later.
 */
#pragma once

#include "model/snapshot.h"

struct vendor_words {
    const char *vendor;
    const char *link; /* its GPU-to-GPU link */
    const char *reset, *raise_power_limit, *reset_clocks, *inspect_links, *choose_gpu;
};

/* General words for a vendor that is not listed. */
const struct vendor_words *vendor_words(const struct snapshot *snapshot, const struct gpu *gpu);
/* Whether its GPU-to-GPU links exist only once a bridge joins it to a second card. */
bool gpu_needs_bridge(const struct gpu *gpu);
/* Whether it is part of a laptop's board, by its name. */
bool gpu_is_soldered(const struct gpu *gpu);
