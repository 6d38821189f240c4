#include "sources/nvml/api.h"

#include "model/alloc.h"

#include <limits.h>
#include <math.h>

#ifdef _WIN32
/* In System32, or with old drivers under Program Files. */
static const char *const library_names[] = { "nvml.dll", "NVIDIA Corporation\\NVSMI\\nvml.dll" };
#else
/* Under WSL only its own copy works, and a distribution's may come first in the search. The bare name may be a stub. */
static const char *const library_names[] = { "/usr/lib/wsl/lib/libnvidia-ml.so.1", "libnvidia-ml.so.1",
                                             "libnvidia-ml.so" };
#endif

bool api_load(struct api *api)
{
    if (api->library)
        return true;
    for (size_t i = 0; i < COUNT_OF(library_names) && !api->library; i++)
        api->library = os_library_open(library_names[i]);
    if (!api->library)
        return false;
#define FUNCTION(symbol, ...) api->symbol = (nv_result(*)(__VA_ARGS__))os_library_function(api->library, #symbol);
#include "sources/nvml/functions.def"
#undef FUNCTION
    return true;
}

void api_unload(struct api *api)
{
    os_library_close(api->library);
    *api = (struct api){ 0 };
}

nv_result caller_returned(struct caller *caller, nv_result result)
{
    pulse_beat(caller->pulse);
    caller->calls++;
    if (result == NV_ERROR_GPU_IS_LOST || result == NV_ERROR_RESET_REQUIRED || result == NV_ERROR_INSUFFICIENT_POWER ||
        result_ends_session(result))
        caller->fatal = result;
    caller->bad_inforom |= result == NV_ERROR_CORRUPTED_INFOROM;
    return result;
}

bool result_unsupported(nv_result result)
{
    return result == NV_ERROR_NOT_SUPPORTED || result == NV_ERROR_FUNCTION_NOT_FOUND ||
           result == NV_ERROR_ARGUMENT_VERSION_MISMATCH || result == NV_ERROR_DEPRECATED ||
           result == NV_ERROR_INVALID_ARGUMENT || result == NV_ERROR_VGPU_ECC_NOT_SUPPORTED || result_denied(result);
}

bool result_denied(nv_result result)
{
    return result == NV_ERROR_NO_PERMISSION || result == NV_ERROR_OPERATING_SYSTEM;
}

bool result_ends_session(nv_result result)
{
    return result == NV_ERROR_UNINITIALIZED || result == NV_ERROR_DRIVER_NOT_LOADED ||
           result == NV_ERROR_LIB_RM_VERSION_MISMATCH;
}

double known32(nv_result result, unsigned value)
{
    return result == NV_SUCCESS && value != UINT_MAX ? (double)value : NAN;
}

double known64(nv_result result, unsigned long long value)
{
    return result == NV_SUCCESS && value != ULLONG_MAX ? (double)value : NAN;
}
