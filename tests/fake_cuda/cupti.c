/*
 * The scripted libcupti. It aborts on the mistakes that the real one punishes. Settings, in the environment:
 * FAKE_CUPTI_SUBSCRIBE and FAKE_CUPTI_ENABLE are results to give; FAKE_CUPTI_VERSION; FAKE_CUPTI_HOARD keeps full
 * buffers until the forced flush; FAKE_CUPTI_HANG makes that flush never return.
 */
#include "scripted.h"

#if __has_include(<cupti.h>)
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_HOARDED = 4096, MOST_NESTED = 64 };

struct buffer {
    uint8_t *bytes;
    size_t size, filled;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static struct buffer current, hoard[MOST_HOARDED];
static size_t hoarded, dropped;
static bool enabled[CUPTI_ACTIVITY_KIND_COUNT], any_enabled, subscribed, system_threads, wall_clock;
static pid_t owner;

static size_t size_of(CUpti_ActivityKind kind)
{
    static const size_t sizes[CUPTI_ACTIVITY_KIND_COUNT] = {
        [CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] = sizeof(kernel_record),
        [CUPTI_ACTIVITY_KIND_MEMCPY] = sizeof(CUpti_ActivityMemcpy6),
        [CUPTI_ACTIVITY_KIND_MEMCPY2] = sizeof(CUpti_ActivityMemcpyPtoP4),
        [CUPTI_ACTIVITY_KIND_MEMSET] = sizeof(CUpti_ActivityMemset4),
        [CUPTI_ACTIVITY_KIND_RUNTIME] = sizeof(CUpti_ActivityAPI),
        [CUPTI_ACTIVITY_KIND_DRIVER] = sizeof(CUpti_ActivityAPI),
        [CUPTI_ACTIVITY_KIND_SYNCHRONIZATION] = sizeof(CUpti_ActivitySynchronization2),
        [CUPTI_ACTIVITY_KIND_MARKER] = sizeof(CUpti_ActivityMarker2),
        [CUPTI_ACTIVITY_KIND_DEVICE] = sizeof(device_record),
    };

    return sizes[kind];
}

static void hand_over(void)
{
    if (current.bytes && hoarded < MOST_HOARDED && scripted_setting("FAKE_CUPTI_HOARD", 0))
        hoard[hoarded++] = current;
    else if (current.bytes)
        complete(NULL, 0, current.bytes, current.size, current.filled);
    current = (struct buffer){ 0 };
}

static void take(const void *record, size_t size)
{
    const CUpti_ActivityKind kind = ((const CUpti_Activity *)record)->kind;
    size_t most_records = 0;

    if (!enabled[kind])
        return;
    pthread_mutex_lock(&lock);
    if (current.filled + size > current.size) {
        hand_over();
        request(&current.bytes, &current.size, &most_records);
    }
    if (size != size_of(kind) || (uintptr_t)current.bytes % 8 || most_records || !system_threads || !wall_clock)
        abort();
    if (current.bytes) {
        memcpy(current.bytes + current.filled, record, size);
        current.filled += size;
    } else {
        dropped++;
    }
    pthread_mutex_unlock(&lock);
}

/* Another thread may hold the lock at a fork. */
static void free_lock(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = (uint32_t)scripted_setting("FAKE_CUPTI_VERSION", CUPTI_API_VERSION);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    *text = result == CUPTI_SUCCESS ? "CUPTI_SUCCESS" : "CUPTI_ERROR";
    return CUPTI_SUCCESS;
}

/* calls.inc is made from the headers' lists of ids. */
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
#define CALL(its_domain, its_id, its_name)        \
    if (domain == (its_domain) && id == (its_id)) \
        return *name = (its_name), CUPTI_SUCCESS;
#include "calls.inc"
    return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *context)
{
    const CUptiResult result = subscribed ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                                          : (CUptiResult)scripted_setting("FAKE_CUPTI_SUBSCRIBE", CUPTI_SUCCESS);

    (void)callback, (void)context;
    *subscriber = (CUpti_SubscriberHandle)&subscribed;
    subscribed = true;
    return result;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    *(bool *)subscriber = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    system_threads = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM && !any_enabled;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
    wall_clock = labs((long)(clock() / 1000000000) - time(NULL)) < 60 && !any_enabled;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc wanted,
                                           CUpti_BuffersCallbackCompleteFunc filled)
{
    if (scripted_setting("FAKE_CUPTI_SUBSCRIBE", 0))
        abort(); /* it would take another profiler's records */
    request = wanted;
    complete = filled;
    owner = getpid();
    scripted_sink = take;
    pthread_atfork(NULL, NULL, free_lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    const CUptiResult result = (CUptiResult)scripted_setting("FAKE_CUPTI_ENABLE", CUPTI_SUCCESS);

    if (kind == CUPTI_ACTIVITY_KIND_KERNEL)
        abort(); /* it makes kernels run one at a time */
    any_enabled = enabled[kind] = result == CUPTI_SUCCESS;
    return result;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t filled, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + size_of((*record)->kind) : buffer;

    if (next >= buffer + filled)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    (void)context, (void)stream;
    pthread_mutex_lock(&lock);
    *count = dropped;
    dropped = 0;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    const bool forced = flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;

    if (getpid() != owner)
        abort(); /* in a forked child it can hang */
    while (forced && scripted_setting("FAKE_CUPTI_HANG", 0))
        pause();
    pthread_mutex_lock(&lock);
    hand_over();
    for (size_t i = 0; forced && i < hoarded; i++)
        complete(NULL, 0, hoard[i].bytes, hoard[i].size, hoard[i].filled);
    hoarded = forced ? 0 : hoarded;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

static uint32_t open_ranges[MOST_NESTED], last_range;
static int depth;

static void mark(CUpti_ActivityFlag flags, uint32_t id, const char *name)
{
    const CUpti_ActivityMarker2 marker = {
        .kind = CUPTI_ACTIVITY_KIND_MARKER,
        .flags = flags,
        .timestamp = scripted_time,
        .id = id,
        .objectKind = CUPTI_ACTIVITY_OBJECT_THREAD,
        .objectId.pt = { .processId = (uint32_t)owner, .threadId = scripted_thread },
        .name = name,
    };

    take(&marker, sizeof marker);
}

static int push_range(const char *name)
{
    mark(CUPTI_ACTIVITY_FLAG_MARKER_START, open_ranges[depth] = ++last_range, name);
    return depth++;
}

static int pop_range(void)
{
    mark(CUPTI_ACTIVITY_FLAG_MARKER_END, open_ranges[--depth], NULL);
    return depth;
}

/* Its hook for naming a thread crashes, as that of CUPTI 13.0.0 could. */
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t tables)
{
    const NvtxExportTableCallbacks *callbacks = tables(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable hooks = NULL;
    unsigned size = 0;

    callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &hooks, &size);
    *hooks[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push_range;
    *hooks[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop_range;
    *hooks[NVTX_CBID_CORE_NameOsThreadA] = abort;
    return 1;
}
#endif
