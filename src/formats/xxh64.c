/* The constants and rotations are those of xxHash's specification. */
#include "formats/xxh64.h"

#include <string.h>

static const uint64_t PRIME_1 = 0x9e3779b185ebca87, PRIME_2 = 0xc2b2ae3d27d4eb4f, PRIME_3 = 0x165667b19e3779f9,
                      PRIME_4 = 0x85ebca77c2b2ae63, PRIME_5 = 0x27d4eb2f165667c5;

static uint64_t rotated(uint64_t value, int bits)
{
    return value << bits | value >> (64 - bits);
}

static uint64_t four_at(const unsigned char *at)
{
    return at[0] | (uint64_t)at[1] << 8 | (uint64_t)at[2] << 16 | (uint64_t)at[3] << 24;
}

static uint64_t eight_at(const unsigned char *at)
{
    return four_at(at) | four_at(at + 4) << 32;
}

static uint64_t mixed(uint64_t lane, uint64_t word)
{
    return rotated(lane + word * PRIME_2, 31) * PRIME_1;
}

struct xxh64 xxh64_start(void)
{
    return (struct xxh64){ .lanes = { PRIME_1 + PRIME_2, PRIME_2, 0, 0 - PRIME_1 } };
}

void xxh64_add(struct xxh64 *hash, const void *bytes, size_t length)
{
    for (const unsigned char *at = bytes; length > 0;) {
        const size_t held = hash->length % XXH64_STRIPE;
        const size_t taken = length < XXH64_STRIPE - held ? length : XXH64_STRIPE - held;

        memcpy(hash->rest + held, at, taken);
        for (size_t i = 0; i < XXH64_LANES && held + taken == XXH64_STRIPE; i++)
            hash->lanes[i] = mixed(hash->lanes[i], eight_at(hash->rest + 8 * i));
        hash->length += taken;
        at += taken;
        length -= taken;
    }
}

static uint64_t merged_lanes(const uint64_t *lanes)
{
    uint64_t value = rotated(lanes[0], 1) + rotated(lanes[1], 7) + rotated(lanes[2], 12) + rotated(lanes[3], 18);

    for (size_t i = 0; i < XXH64_LANES; i++)
        value = (value ^ mixed(0, lanes[i])) * PRIME_1 + PRIME_4;
    return value;
}

uint64_t xxh64_value(const struct xxh64 *hash)
{
    const unsigned char *at = hash->rest, *const end = at + hash->length % XXH64_STRIPE;
    uint64_t value = (hash->length >= XXH64_STRIPE ? merged_lanes(hash->lanes) : PRIME_5) + hash->length;

    for (; end - at >= 8; at += 8)
        value = rotated(value ^ mixed(0, eight_at(at)), 27) * PRIME_1 + PRIME_4;
    for (; end - at >= 4; at += 4)
        value = rotated(value ^ four_at(at) * PRIME_1, 23) * PRIME_2 + PRIME_3;
    for (; at < end; at++)
        value = rotated(value ^ *at * PRIME_5, 11) * PRIME_1;
    value = (value ^ value >> 33) * PRIME_2;
    value = (value ^ value >> 29) * PRIME_3;
    return value ^ value >> 32;
}
