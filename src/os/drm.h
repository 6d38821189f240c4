/* Queries to Intel's drivers, on a descriptor of a render node. They follow the kernel's headers, but never met a card.
 */
#pragma once

/* A card's own memory, in bytes. Both are NaN on failure, and `used` is 0 for a caller who may not know it. */
struct os_gpu_memory {
    double total, used;
};

struct os_gpu_memory os_i915_memory(int fd);
struct os_gpu_memory os_xe_memory(int fd);
