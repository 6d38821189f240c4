/* Numbers keys from 0, in the order in which they come. Start from { 0 }. */
#pragma once

#include "formats/buffer.h"

#include <stdint.h>

#define NO_KEY UINT32_MAX

struct keys {
    struct buffer bytes;
    struct key_entry *entries;
    uint32_t *slots;
    size_t count, slot_count;
};

/* NO_KEY when it has not been added. */
uint32_t keys_find(const struct keys *keys, const void *key, size_t length);
/* The key must be new. All of them together must stay under 4 GiB. */
uint32_t keys_add(struct keys *keys, const void *key, size_t length);
/* With a NUL after it. It holds until the next is added. */
const char *keys_text(const struct keys *keys, uint32_t number);
void keys_free(struct keys *keys);
