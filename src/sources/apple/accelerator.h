/* One IOAccelerator: Apple silicon's GPU, or an Intel Mac's AMD or Intel one. */
#pragma once

#include "sources/apple/chip.h"
#include "sources/apple/clients.h"

struct accelerator {
    /* These never change. */
    io_object service;
    uint64_t id;
    struct gpu identity;

    /* These are its reads'. */
    struct chip chip;
    struct apple_clients clients;
};

/* It takes over the reference to service. */
struct accelerator *accelerator_open(const struct frameworks *api, io_object service, uint64_t id);
void accelerator_read(struct accelerator *card, const struct frameworks *api, struct snapshot *out,
                      struct pulse *pulse);
void accelerator_close(struct accelerator *card, const struct frameworks *api);
