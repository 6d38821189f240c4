/* GPM, from Hopper on: what the multiprocessors really did between two samples. */
#pragma once

#include "sources/nvml/api.h"
#include "sources/nvml/schedule.h"

/* The samples of a GPU, or of a MIG instance. */
struct gpm {
    struct nv_gpm_sample *older, *newer;
    double taken; /* when the older one was; 0 when it is empty */
    bool unsettled;
};

nv_result gpm_read(struct card *card, const struct query *query);
/* Whether the readings are missing or have just moved, so that their span may mix two states of the GPU. */
bool gpm_is_unsettled(const struct card *card);
/* Renews *sm_active_pct for a MIG instance. */
nv_result gpm_read_instance(struct card *card, struct gpm *gpm, unsigned instance, double *sm_active_pct);
void gpm_free(struct gpm *gpm, struct caller *caller);
