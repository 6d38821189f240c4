/* NVIDIA's library, and the one way that it is called. */
#pragma once

#include "os/library.h"
#include "sources/nvml/abi.h"
#include "sources/pulse.h"

struct api {
    struct os_library *library;
#define FUNCTION(symbol, ...) nv_result (*symbol)(__VA_ARGS__);
#include "sources/nvml/functions.def"
#undef FUNCTION
};

/* Does nothing when it is loaded already. */
bool api_load(struct api *api);
void api_unload(struct api *api);

/* A run of calls by one thread, and what their results say about the GPU. */
struct caller {
    const struct api *api;
    struct pulse *pulse;
    unsigned calls;
    nv_result fatal; /* the GPU or the whole session is gone: no further call is made */
    bool bad_inforom;
};

/* Calls the driver, and beats the pulse. A symbol that it lacks gives NV_ERROR_FUNCTION_NOT_FOUND. */
#define CALL(caller, symbol, ...)                           \
    ((caller)->fatal          ? (caller)->fatal             \
     : !(caller)->api->symbol ? NV_ERROR_FUNCTION_NOT_FOUND \
                              : caller_returned((caller), (caller)->api->symbol(__VA_ARGS__)))

/* Where the newer symbol is refused and the driver has the older one, calls that with the same arguments. */
#define CALL_EITHER(result, caller, newer, older, ...)          \
    do {                                                        \
        (result) = CALL(caller, newer, __VA_ARGS__);            \
        if (result_unsupported(result) && (caller)->api->older) \
            (result) = CALL(caller, older, __VA_ARGS__);        \
    } while (0)

nv_result caller_returned(struct caller *caller, nv_result result);

/* This driver, card or user cannot have that. It is no sign of trouble, and asking again is pointless. */
bool result_unsupported(nv_result result);
bool result_denied(nv_result result);
/* NVML must be shut down and started again. */
bool result_ends_session(nv_result result);

/* The value of a call, or NaN when it failed or gave NVML's "not available", which is all ones. */
double known32(nv_result result, unsigned value);
double known64(nv_result result, unsigned long long value);
