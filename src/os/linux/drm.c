#include "os/drm.h"

#include <math.h>
#include <stdint.h>
#include <sys/ioctl.h>

enum { DRM_COMMANDS = 0x40, I915_QUERY = 0x39, XE_QUERY = 0x00 };
enum { I915_MEMORY_REGIONS = 4, XE_MEMORY_REGIONS = 1, DEVICE_MEMORY = 1, MOST_REGIONS = 16 };

/* Both drivers describe a region in this form. */
struct region {
    uint16_t class, instance;
    uint32_t unused;
    uint64_t size;
    uint64_t amount; /* i915: free. xe: used */
    uint64_t rest[8];
};

struct i915_regions {
    uint32_t count, reserved[3];
    struct region regions[MOST_REGIONS];
};

struct i915_query_item {
    uint64_t id;
    int32_t length;
    uint32_t flags;
    uint64_t data;
};

struct i915_query {
    uint32_t count, flags;
    uint64_t items;
};

struct xe_regions {
    uint32_t count, padding;
    struct region regions[MOST_REGIONS];
};

struct xe_query {
    uint64_t extensions;
    uint32_t id, size;
    uint64_t data, reserved[2];
};

static const struct os_gpu_memory UNKNOWN = { NAN, NAN };

static struct os_gpu_memory add_up(const struct region *regions, uint32_t count)
{
    struct os_gpu_memory sum = { 0, 0 };

    for (uint32_t i = 0; i < count && i < MOST_REGIONS; i++) {
        if (regions[i].class == DEVICE_MEMORY) {
            sum.total += (double)regions[i].size;
            sum.used += (double)regions[i].amount;
        }
    }
    return sum;
}

struct os_gpu_memory os_i915_memory(int fd)
{
    struct i915_regions answer = { 0 };
    struct i915_query_item item = { .id = I915_MEMORY_REGIONS, .length = sizeof answer, .data = (uintptr_t)&answer };
    struct i915_query query = { .count = 1, .items = (uintptr_t)&item };

    if (ioctl(fd, _IOWR('d', DRM_COMMANDS + I915_QUERY, struct i915_query), &query) != 0 || item.length <= 0)
        return UNKNOWN;

    const struct os_gpu_memory sum = add_up(answer.regions, answer.count);

    return (struct os_gpu_memory){ .total = sum.total, .used = sum.total - sum.used };
}

struct os_gpu_memory os_xe_memory(int fd)
{
    const unsigned long request = _IOWR('d', DRM_COMMANDS + XE_QUERY, struct xe_query);
    struct xe_regions answer = { 0 };
    struct xe_query query = { .id = XE_MEMORY_REGIONS };

    /* It takes only the exact size, which a first call gives. */
    if (ioctl(fd, request, &query) != 0 || query.size > sizeof answer)
        return UNKNOWN;
    query.data = (uintptr_t)&answer;
    return ioctl(fd, request, &query) == 0 ? add_up(answer.regions, answer.count) : UNKNOWN;
}
