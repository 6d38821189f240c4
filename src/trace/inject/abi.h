/*
 * What we use of CUPTI and NVTX, declared here so that building needs no toolkit. A record's layout is that of the
 * library that is loaded, so only leading members, which have kept their places, are declared. The comments give
 * NVIDIA's names, and a test compiles each claim against the headers of CUDA 12 and 13.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    PTI_SUCCESS = 0,                   /* CUPTI_SUCCESS */
    PTI_LIMIT_REACHED = 12,            /* CUPTI_ERROR_MAX_LIMIT_REACHED */
    PTI_NOT_COMPATIBLE = 14,           /* CUPTI_ERROR_NOT_COMPATIBLE */
    PTI_NOT_INITIALIZED = 15,          /* CUPTI_ERROR_NOT_INITIALIZED */
    PTI_VIRTUAL_GPU = 33,              /* CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED */
    PTI_NO_PRIVILEGE = 35,             /* CUPTI_ERROR_INSUFFICIENT_PRIVILEGES */
    PTI_TAKEN = 39,                    /* CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED */
    PTI_VIRTUAL_GPU_NO_PRIVILEGE = 40, /* CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES */
    PTI_CONFIDENTIAL = 41,             /* CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED */
    PTI_MINING_CARD = 42,              /* CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED */

    PTI_COPY = 1,         /* CUPTI_ACTIVITY_KIND_MEMCPY */
    PTI_MEMSET = 2,       /* CUPTI_ACTIVITY_KIND_MEMSET */
    PTI_DRIVER_CALL = 4,  /* CUPTI_ACTIVITY_KIND_DRIVER */
    PTI_RUNTIME_CALL = 5, /* CUPTI_ACTIVITY_KIND_RUNTIME */
    PTI_DEVICE = 8,       /* CUPTI_ACTIVITY_KIND_DEVICE */
    PTI_KERNEL = 10,      /* CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL */
    PTI_MARKER = 12,      /* CUPTI_ACTIVITY_KIND_MARKER */
    PTI_PEER_COPY = 22,   /* CUPTI_ACTIVITY_KIND_MEMCPY2 */
    PTI_SYNC = 38,        /* CUPTI_ACTIVITY_KIND_SYNCHRONIZATION */

    PTI_HOST_TO_DEVICE = 1,   /* CUPTI_ACTIVITY_MEMCPY_KIND_HTOD */
    PTI_DEVICE_TO_HOST = 2,   /* CUPTI_ACTIVITY_MEMCPY_KIND_DTOH */
    PTI_HOST_TO_ARRAY = 3,    /* CUPTI_ACTIVITY_MEMCPY_KIND_HTOA */
    PTI_ARRAY_TO_HOST = 4,    /* CUPTI_ACTIVITY_MEMCPY_KIND_ATOH */
    PTI_ARRAY_TO_ARRAY = 5,   /* CUPTI_ACTIVITY_MEMCPY_KIND_ATOA */
    PTI_ARRAY_TO_DEVICE = 6,  /* CUPTI_ACTIVITY_MEMCPY_KIND_ATOD */
    PTI_DEVICE_TO_ARRAY = 7,  /* CUPTI_ACTIVITY_MEMCPY_KIND_DTOA */
    PTI_DEVICE_TO_DEVICE = 8, /* CUPTI_ACTIVITY_MEMCPY_KIND_DTOD */
    PTI_HOST_TO_HOST = 9,     /* CUPTI_ACTIVITY_MEMCPY_KIND_HTOH */
    PTI_PEER_TO_PEER = 10,    /* CUPTI_ACTIVITY_MEMCPY_KIND_PTOP */

    PTI_PAGEABLE = 1,          /* CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE */
    PTI_STREAM_WAITS = 2,      /* CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT */
    PTI_MARKER_START = 2,      /* CUPTI_ACTIVITY_FLAG_MARKER_START */
    PTI_MARKER_END = 4,        /* CUPTI_ACTIVITY_FLAG_MARKER_END */
    PTI_FORCED = 1,            /* CUPTI_ACTIVITY_FLAG_FLUSH_FORCED */
    PTI_SYSTEM_THREAD_IDS = 1, /* CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM */
    PTI_DRIVER_DOMAIN = 1,     /* CUPTI_CB_DOMAIN_DRIVER_API */
    PTI_RUNTIME_DOMAIN = 2,    /* CUPTI_CB_DOMAIN_RUNTIME_API */

    TX_CALLBACKS = 1,         /* NVTX_ETID_CALLBACKS */
    TX_CORE = 1,              /* NVTX_CB_MODULE_CORE */
    TX_NAME_THREAD = 14,      /* NVTX_CBID_CORE_NameOsThreadA */
    TX_NAME_THREAD_WIDE = 15, /* NVTX_CBID_CORE_NameOsThreadW */
};

struct pti_record { /* CUpti_Activity */
    uint32_t kind;
};

struct pti_kernel { /* CUpti_ActivityKernel */
    uint32_t kind, skip1[3];
    uint64_t start, end, skip2;
    uint32_t device_id, context_id, stream_id;
    uint32_t grid_x, grid_y, grid_z, block_x, block_y, block_z, skip3[4];
    uint32_t correlation_id;
    uint64_t skip4;
    const char *name;
    uint32_t skip5[11], graph_id;
};

struct pti_copy { /* CUpti_ActivityMemcpy */
    uint32_t kind;
    uint8_t copy_kind, src_kind, dst_kind;
    uint64_t bytes, start, end;
    uint32_t device_id, context_id, stream_id, correlation_id, skip1[6], graph_id;
};

struct pti_peer_copy { /* CUpti_ActivityMemcpyPtoP */
    uint32_t kind;
    uint64_t bytes, start, end;
    uint32_t device_id, context_id, stream_id, skip1[4], correlation_id, skip2[4], graph_id;
};

struct pti_memset { /* CUpti_ActivityMemset */
    uint32_t kind;
    uint64_t bytes, start, end;
    uint32_t device_id, context_id, stream_id, correlation_id, skip1[6], graph_id;
};

struct pti_call { /* CUpti_ActivityAPI */
    uint32_t kind, cbid;
    uint64_t start, end;
    uint32_t process_id, thread_id, correlation_id;
};

struct pti_sync { /* CUpti_ActivitySynchronization */
    uint32_t kind, type;
    uint64_t start, end;
    uint32_t correlation_id;
};

struct pti_marker { /* CUpti_ActivityMarker */
    uint32_t kind, flags;
    uint64_t timestamp;
    uint32_t id, object_kind;
    uint32_t object_id[3]; /* the process and then the thread */
    const char *name;
};

struct pti_device { /* CUpti_ActivityDevice */
    uint32_t kind, skip1[27], id, skip2;
    uint8_t uuid[16];
    const char *name;
    uint8_t is_cuda_visible;
};

typedef void pti_callback(void *context, uint32_t domain, uint32_t id, const void *data);
typedef void pti_buffer_wanted(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void pti_buffer_filled(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled);
typedef uint64_t pti_clock(void);

/* Each returns one of the results above. */
#define PTI_FUNCTIONS(X)                                                          \
    X(cuptiGetVersion, (uint32_t *))                                              \
    X(cuptiGetResultString, (uint32_t, const char **))                            \
    X(cuptiGetCallbackName, (uint32_t, uint32_t, const char **))                  \
    X(cuptiSubscribe, (void **, pti_callback *, void *))                          \
    X(cuptiUnsubscribe, (void *))                                                 \
    X(cuptiSetThreadIdType, (uint32_t))                                           \
    X(cuptiActivityRegisterTimestampCallback, (pti_clock *))                      \
    X(cuptiActivityRegisterCallbacks, (pti_buffer_wanted *, pti_buffer_filled *)) \
    X(cuptiActivityEnable, (uint32_t))                                            \
    X(cuptiActivityGetNextRecord, (uint8_t *, size_t, struct pti_record **))      \
    X(cuptiActivityGetNumDroppedRecords, (void *, uint32_t, size_t *))            \
    X(cuptiActivityFlushAll, (uint32_t))

struct cupti {
#define X(name, parameters) uint32_t(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    PTI_FUNCTIONS(X)
#undef X
};

typedef const void *tx_tables(uint32_t id);
typedef void (*tx_function)(void);

struct tx_callbacks { /* NvtxExportTableCallbacks */
    size_t struct_size;
    int (*get_module_function_table)(uint32_t module, tx_function ***table, unsigned *size);
};
