/* Finding the cards of DRM and accel drivers. Nothing here touches the hardware, so nothing wakes or blocks. */
#pragma once

#include "model/gpu.h"

enum { NODE_NAME_SIZE = 24, CARD_PATH_SIZE = 96 };

enum card_driver { DRIVER_AMDGPU, DRIVER_RADEON, DRIVER_I915, DRIVER_XE, DRIVER_OTHER };

/* What never changes while a driver is bound to a card. */
struct card {
    const char *root;
    struct gpu identity;
    enum card_driver driver;
    unsigned vendor_id, device_id;    /* 0 for a platform device */
    char node[NODE_NAME_SIZE];        /* "card1", "accel0" */
    char render_node[NODE_NAME_SIZE]; /* "renderD128", or empty */
    char dir[CARD_PATH_SIZE];         /* "/sys/class/drm/card1" */
    char device[CARD_PATH_SIZE];      /* "/sys/class/drm/card1/device" */
};

/* A number that changes when a card comes or goes. It is cheap. */
uint64_t cards_fingerprint(const char *root);
/* Appends the cards that can render or compute, in the order of their addresses, still without their names. */
void cards_find(const char *root, struct card **cards, size_t *count);

bool card_is_same(const struct card *a, const struct card *b);
bool card_is_asleep(const struct card *card);
bool card_is_intel(const struct card *card);
/* The first entry of a directory under the device that starts with prefix, as a whole path. */
bool card_find_entry(const struct card *card, const char *directory, const char *prefix, char *out, size_t size);
