#include "trace/record.h"

#include "model/alloc.h"

#include <string.h>

enum role role_of_kernel(const char *name)
{
    static const char *const signs[] = {
        "ncclKernel",        "ncclDevKernel", "ncclSymDevKernel",    "ncclSymkDevKernel", "rcclKernel",
        "rcclGenericKernel", "mscclKernel",   "cross_device_reduce", "nvshmemi_",         "barrier_on_stream_kernel",
        "deep_ep::",
    };

    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(name, signs[i]))
            return ROLE_COLLECTIVE;
    return strncmp(name, "nccl", 4) == 0 ? ROLE_COLLECTIVE : ROLE_KERNEL;
}

enum role role_of_call(const char *name)
{
    /* The first that fits decides. */
    static const struct {
        const char *sign;
        enum role role;
    } signs[] = {
        { "GraphLaunch", ROLE_LAUNCH },      { "Graph", ROLE_CALL },
        { "HostFunc", ROLE_CALL },           { "Launch", ROLE_LAUNCH },
        { "Memset", ROLE_LAUNCH },           { "Memcpy", ROLE_COPY_CALL },
        { "Synchronize", ROLE_SYNC_CALL },   { "Malloc", ROLE_ALLOCATION },
        { "Alloc", ROLE_ALLOCATION },        { "Free", ROLE_ALLOCATION },
        { "HostRegister", ROLE_ALLOCATION }, { "HostUnregister", ROLE_ALLOCATION },
        { "MemCreate", ROLE_ALLOCATION },    { "MemRelease", ROLE_ALLOCATION },
        { "MemMap", ROLE_ALLOCATION },       { "MemUnmap", ROLE_ALLOCATION },
        { "MemSetAccess", ROLE_ALLOCATION },
    };

    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(name, signs[i].sign))
            return signs[i].role;
    return ROLE_CALL;
}
