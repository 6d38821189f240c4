/* The XXH64 hash with seed 0, of which a zstd frame's checksum is the low half. libzstd keeps its own private. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { XXH64_LANES = 4, XXH64_STRIPE = 32 };

struct xxh64 {
    uint64_t lanes[XXH64_LANES];
    uint64_t length;
    unsigned char rest[XXH64_STRIPE]; /* the bytes after the last whole stripe */
};

struct xxh64 xxh64_start(void);
void xxh64_add(struct xxh64 *hash, const void *bytes, size_t length);
/* Of all that has been added so far. More may follow. */
uint64_t xxh64_value(const struct xxh64 *hash);
