#include "trace/keys.h"

#include "model/alloc.h"

#include <stdlib.h>
#include <string.h>

struct key_entry {
    uint32_t hash, offset, length;
};

static uint32_t hash_of(const char *key, size_t length)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = length, word = 0;

    for (; length >= sizeof word; key += sizeof word, length -= sizeof word) {
        memcpy(&word, key, sizeof word);
        hash = (hash ^ word) * odd;
        hash ^= hash >> 32;
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | (unsigned char)*key++;
    return (uint32_t)(((hash ^ word) * odd) >> 32);
}

uint32_t keys_find(const struct keys *keys, const void *key, size_t length)
{
    if (keys->count == 0)
        return NO_KEY;

    const uint32_t hash = hash_of(key, length);
    const size_t mask = keys->slot_count - 1;

    for (size_t at = hash & mask; keys->slots[at]; at = (at + 1) & mask) {
        const struct key_entry *entry = &keys->entries[keys->slots[at] - 1];

        if (entry->hash == hash && entry->length == length &&
            memcmp(keys->bytes.bytes + entry->offset, key, length) == 0)
            return keys->slots[at] - 1;
    }
    return NO_KEY;
}

/* A slot holds one more than the key's number, so that 0 is free. */
static void place(struct keys *keys, uint32_t number)
{
    const size_t mask = keys->slot_count - 1;
    size_t at = keys->entries[number].hash & mask;

    while (keys->slots[at])
        at = (at + 1) & mask;
    keys->slots[at] = number + 1;
}

uint32_t keys_add(struct keys *keys, const void *key, size_t length)
{
    const uint32_t number = (uint32_t)keys->count;

    if (2 * keys->count >= keys->slot_count) {
        free(keys->slots);
        keys->slot_count = keys->slot_count ? 2 * keys->slot_count : 64;
        keys->slots = alloc_zeroed(keys->slot_count, sizeof *keys->slots);
        for (uint32_t i = 0; i < number; i++)
            place(keys, i);
    }
    *APPEND(keys->entries, keys->count) =
        (struct key_entry){ hash_of(key, length), (uint32_t)keys->bytes.length, (uint32_t)length };
    buffer_add(&keys->bytes, key, length);
    buffer_add(&keys->bytes, "", 1);
    place(keys, number);
    return number;
}

const char *keys_text(const struct keys *keys, uint32_t number)
{
    return keys->bytes.bytes + keys->entries[number].offset;
}

void keys_free(struct keys *keys)
{
    buffer_free(&keys->bytes);
    free(keys->entries);
    free(keys->slots);
    *keys = (struct keys){ 0 };
}
