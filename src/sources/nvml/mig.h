/* The MIG instances of a GPU. */
#pragma once

#include "model/snapshot.h"
#include "sources/nvml/gpm.h"

struct instance {
    struct nv_device *device;
    struct mig mig;
    struct gpm gpm;
};

struct migs {
    struct instance *items;
    size_t count;
    bool outdated; /* a handle has stopped working, as they do when the GPU is split anew */
};

nv_result mig_read_mode(struct card *card, const struct query *query);
nv_result mig_read_instances(struct card *card, const struct query *query);
nv_result mig_read_memory(struct card *card, const struct query *query);
nv_result mig_read_activity(struct card *card, const struct query *query);
bool migs_are_outdated(const struct card *card);
bool migs_lack_activity(const struct card *card);

void migs_present(const struct migs *migs, struct snapshot *out);
void migs_free(struct migs *migs, struct caller *caller);
