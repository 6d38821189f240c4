/*
 * Answers Intel's memory queries in the drivers' place, when preloaded. It is written against the kernel's own headers,
 * and refuses what the drivers refuse. The card has two tiles of 6 GiB, and FAKE_USED_MB of each is in use.
 */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Its test brings the headers. Tools that check every file may not have them. */
#if __has_include(<drm/xe_drm.h>)
#include <drm/i915_drm.h>
#include <drm/xe_drm.h>

enum { REGIONS = 3 }; /* the host's memory comes first */

static const uint64_t TILE_BYTES = UINT64_C(6) << 30, HOST_BYTES = UINT64_C(64) << 30;

static uint64_t used_bytes(void)
{
    const char *megabytes = getenv("FAKE_USED_MB");

    return megabytes ? strtoull(megabytes, NULL, 10) << 20 : 0;
}

static int answer_i915(const struct drm_i915_query *query)
{
    struct drm_i915_query_item *item = (void *)(uintptr_t)query->items_ptr;
    struct drm_i915_query_memory_regions *answer = (void *)(uintptr_t)item->data_ptr;
    const int size = sizeof *answer + REGIONS * sizeof *answer->regions;

    if (query->flags || query->num_items != 1 || item->query_id != DRM_I915_QUERY_MEMORY_REGIONS || item->flags ||
        item->length < size || answer->num_regions || answer->rsvd[0] || answer->rsvd[1] || answer->rsvd[2])
        return EINVAL;
    item->length = size;
    answer->num_regions = REGIONS;
    for (int i = 0; i < REGIONS; i++)
        answer->regions[i] = (struct drm_i915_memory_region_info){
            .region = { i ? I915_MEMORY_CLASS_DEVICE : I915_MEMORY_CLASS_SYSTEM, i / 2 },
            .probed_size = i ? TILE_BYTES : HOST_BYTES,
            .unallocated_size = TILE_BYTES - used_bytes(),
        };
    return 0;
}

static int answer_xe(struct drm_xe_device_query *query)
{
    struct drm_xe_query_mem_regions *answer = (void *)(uintptr_t)query->data;
    const uint32_t size = sizeof *answer + REGIONS * sizeof *answer->mem_regions;

    if (query->extensions || query->reserved[0] || query->reserved[1] ||
        query->query != DRM_XE_DEVICE_QUERY_MEM_REGIONS || (query->size && query->size != size))
        return EINVAL;
    if (query->size == 0) {
        query->size = size;
        return 0;
    }
    answer->num_mem_regions = REGIONS;
    for (int i = 0; i < REGIONS; i++)
        answer->mem_regions[i] = (struct drm_xe_mem_region){
            .mem_class = i ? DRM_XE_MEM_REGION_CLASS_VRAM : DRM_XE_MEM_REGION_CLASS_SYSMEM,
            .instance = i,
            .min_page_size = 4096,
            .total_size = i ? TILE_BYTES : HOST_BYTES,
            .used = used_bytes(),
        };
    return 0;
}

int ioctl(int fd, unsigned long request, void *argument)
{
    if (request != DRM_IOCTL_I915_QUERY && request != DRM_IOCTL_XE_DEVICE_QUERY)
        return (int)syscall(SYS_ioctl, fd, request, argument);
    errno = request == DRM_IOCTL_I915_QUERY ? answer_i915(argument) : answer_xe(argument);
    return errno ? -1 : 0;
}
#endif
