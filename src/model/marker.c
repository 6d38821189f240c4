#include "model/marker.h"

#include "model/alloc.h"
#include "model/text.h"

#include <stdlib.h>
#include <string.h>

const char *const marker_kind_names[MARKER_KIND_COUNT] = {
    [MARKER_XID] = "xid",
    [MARKER_SXID] = "sxid",
    [MARKER_OOM] = "oom",
    [MARKER_OFF_BUS] = "off-bus",
    [MARKER_INIT_FAILED] = "init-failed",
    [MARKER_API_MISMATCH] = "api-mismatch",
    [MARKER_GPU_HANG] = "gpu-hang",
    [MARKER_PAGE_FAULT] = "page-fault",
    [MARKER_GPU_RESET] = "gpu-reset",
    [MARKER_AER] = "aer",
};

static bool are_twins(const struct marker *a, const struct marker *b)
{
    return a->kind == b->kind && a->code == b->code && a->fatal == b->fatal && a->gpu_job == b->gpu_job &&
           text_equal(a->pci, b->pci);
}

/* Returns the position that is no longer needed: the oldest marker with a later twin, else the oldest of all. */
static size_t fold_one(struct marker_list *list)
{
    for (size_t old = 0; old < list->count; old++) {
        for (size_t later = old + 1; later < list->count; later++) {
            if (are_twins(&list->items[old], &list->items[later])) {
                list->items[later].count += list->items[old].count;
                return old;
            }
        }
    }
    return 0;
}

void marker_list_add(struct marker_list *list, const struct marker *marker)
{
    if (list->count == MAX_MARKERS) {
        const size_t spare = fold_one(list);

        list->count--;
        memmove(&list->items[spare], &list->items[spare + 1], (list->count - spare) * sizeof *list->items);
    }

    struct marker *added = APPEND(list->items, list->count);

    *added = *marker;
    added->count = marker->count ? marker->count : 1;
}

void marker_list_extend(struct marker_list *list, const struct marker_list *more)
{
    for (size_t i = 0; i < more->count; i++)
        marker_list_add(list, &more->items[i]);
}

void marker_list_free(struct marker_list *list)
{
    free(list->items);
    *list = (struct marker_list){ 0 };
}
