#include "trace/inject/records.h"

#include "trace/event.h"
#include "trace/inject/writer.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { MOST_CALL_IDS = 2048, CALL_NAME_SIZE = 80 };

struct call {
    char name[CALL_NAME_SIZE]; /* empty until it is first met */
    bool trivial;
};

/* They only read a thread's own state, and frameworks make several for each kernel. */
static const char *const trivial_calls[] = { "cudaGetDevice",   "cudaGetLastError", "cudaPeekAtLastError",
                                             "cuCtxGetCurrent", "cuCtxGetDevice",   "cuGetProcAddress" };

static const enum copy_way ways[] = {
    [PTI_HOST_TO_DEVICE] = COPY_TO_DEVICE,  [PTI_HOST_TO_ARRAY] = COPY_TO_DEVICE,
    [PTI_DEVICE_TO_HOST] = COPY_TO_HOST,    [PTI_ARRAY_TO_HOST] = COPY_TO_HOST,
    [PTI_ARRAY_TO_ARRAY] = COPY_ON_DEVICE,  [PTI_ARRAY_TO_DEVICE] = COPY_ON_DEVICE,
    [PTI_DEVICE_TO_ARRAY] = COPY_ON_DEVICE, [PTI_DEVICE_TO_DEVICE] = COPY_ON_DEVICE,
    [PTI_HOST_TO_HOST] = COPY_ON_HOST,      [PTI_PEER_TO_PEER] = COPY_TO_PEER,
};

/* Work that had not ended at a forced flush, or that CUPTI had no room to time, has zeros for times. */
static bool can_keep(struct spool_header *header, uint64_t start, uint64_t end)
{
    if (start > 0 && end >= start)
        return writer_has_room();
    header->dropped++;
    return false;
}

#define GPU_WORK(r) \
    (r)->start, (r)->end - (r)->start, (r)->correlation_id, (r)->device_id, (r)->stream_id, (r)->graph_id

static void take_kernel(struct spool_header *header, const struct pti_kernel *r)
{
    if (can_keep(header, r->start, r->end))
        writer_add(SPOOL_KERNEL, (const uint64_t[]){ GPU_WORK(r), writer_name(r->name), r->grid_x, r->grid_y, r->grid_z,
                                                     r->block_x, r->block_y, r->block_z });
}

static void take_copy(struct spool_header *header, const struct pti_copy *r)
{
    const enum copy_way way = r->copy_kind < sizeof ways / sizeof *ways ? ways[r->copy_kind] : COPY_UNKNOWN;
    const bool pageable = r->src_kind == PTI_PAGEABLE || r->dst_kind == PTI_PAGEABLE;

    if (can_keep(header, r->start, r->end))
        writer_add(SPOOL_COPY, (const uint64_t[]){ GPU_WORK(r), r->bytes, way, pageable });
}

static void take_peer_copy(struct spool_header *header, const struct pti_peer_copy *r)
{
    if (can_keep(header, r->start, r->end))
        writer_add(SPOOL_COPY, (const uint64_t[]){ GPU_WORK(r), r->bytes, COPY_TO_PEER, false });
}

static void take_memset(struct spool_header *header, const struct pti_memset *r)
{
    if (can_keep(header, r->start, r->end))
        writer_add(SPOOL_MEMSET, (const uint64_t[]){ GPU_WORK(r), r->bytes });
}

/* "cudaLaunchKernel_ptsz_v7000" is cudaLaunchKernel in the job's source. */
static void drop_suffixes(char *name)
{
    for (char *suffix; (suffix = strrchr(name, '_')); *suffix = '\0')
        if (!(suffix[1] == 'v' && isdigit((unsigned char)suffix[2])) && strcmp(suffix, "_ptsz") != 0 &&
            strcmp(suffix, "_ptds") != 0)
            return;
}

static const struct call *look_up_call(const struct cupti *cupti, const struct pti_call *r)
{
    static struct call calls[2][MOST_CALL_IDS];
    static const struct call unknown = { .name = "unknown call" };
    const bool of_driver = r->kind == PTI_DRIVER_CALL;
    const char *name = NULL;

    if (r->cbid >= MOST_CALL_IDS)
        return &unknown;

    struct call *call = &calls[of_driver][r->cbid];

    if (call->name[0])
        return call;
    cupti->cuptiGetCallbackName(of_driver ? PTI_DRIVER_DOMAIN : PTI_RUNTIME_DOMAIN, r->cbid, &name);
    snprintf(call->name, sizeof call->name, "%s", name ? name : unknown.name);
    drop_suffixes(call->name);
    for (size_t i = 0; i < sizeof trivial_calls / sizeof *trivial_calls; i++)
        call->trivial |= strcmp(call->name, trivial_calls[i]) == 0;
    return call;
}

static void take_call(const struct cupti *cupti, struct spool_header *header, const struct pti_call *r)
{
    const struct call *call = look_up_call(cupti, r);

    if (!call->trivial && can_keep(header, r->start, r->end))
        writer_add(SPOOL_CALL, (const uint64_t[]){ r->start, r->end - r->start, r->correlation_id, r->thread_id,
                                                   writer_name(call->name) });
}

/* When one stream waits for another, the host does not. */
static void take_sync(struct spool_header *header, const struct pti_sync *r)
{
    if (r->type != PTI_STREAM_WAITS && can_keep(header, r->start, r->end))
        writer_add(SPOOL_SYNC, (const uint64_t[]){ r->start, r->end - r->start, r->correlation_id });
}

static void take_marker(struct spool_header *header, const struct pti_marker *r)
{
    if (!(r->flags & (PTI_MARKER_START | PTI_MARKER_END)) || !can_keep(header, r->timestamp, r->timestamp))
        return;
    if (r->flags & PTI_MARKER_START)
        writer_add(SPOOL_RANGE_START, (const uint64_t[]){ r->timestamp, r->id, r->object_id[1], writer_name(r->name) });
    else
        writer_add(SPOOL_RANGE_END, (const uint64_t[]){ r->timestamp, r->id });
}

static void take_device(struct spool_header *header, const struct pti_device *r)
{
    if (r->is_cuda_visible && r->id < SPOOL_DEVICES)
        memcpy(header->uuids[r->id], r->uuid, sizeof r->uuid);
}

static void take_record(const struct cupti *cupti, struct spool_header *header, const void *record)
{
    switch (((const struct pti_record *)record)->kind) {
    case PTI_KERNEL:
        take_kernel(header, record);
        break;
    case PTI_COPY:
        take_copy(header, record);
        break;
    case PTI_PEER_COPY:
        take_peer_copy(header, record);
        break;
    case PTI_MEMSET:
        take_memset(header, record);
        break;
    case PTI_DRIVER_CALL:
    case PTI_RUNTIME_CALL:
        take_call(cupti, header, record);
        break;
    case PTI_SYNC:
        take_sync(header, record);
        break;
    case PTI_MARKER:
        take_marker(header, record);
        break;
    case PTI_DEVICE:
        take_device(header, record);
        break;
    default:
        break;
    }
}

void records_take(const struct cupti *cupti, struct spool_header *header, uint8_t *buffer, size_t filled)
{
    struct pti_record *record = NULL;
    uint32_t result = PTI_LIMIT_REACHED;

    while (filled > 0 && (result = cupti->cuptiActivityGetNextRecord(buffer, filled, &record)) == PTI_SUCCESS)
        take_record(cupti, header, record);
    /* An incomplete record hides any that follow it, so this counts the least that was lost. */
    header->dropped += result != PTI_LIMIT_REACHED;
}
