/* The scripted libcuda.so.1: it loads the injected library as NVIDIA's does. FAKE_CUDA_DRIVER sets its version. */
#include "scripted.h"

#include <dlfcn.h>
#include <stdlib.h>

void (*scripted_sink)(const void *record, size_t size);
uint64_t scripted_time;
uint32_t scripted_thread;

long scripted_setting(const char *name, long otherwise)
{
    const char *text = getenv(name);

    return text ? strtol(text, NULL, 10) : otherwise;
}

#if __has_include(<cupti.h>)
CUresult cuDriverGetVersion(int *version)
{
    *version = (int)scripted_setting("FAKE_CUDA_DRIVER", CUDA_VERSION);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;

    (void)flags;
    return !path || (initialize && initialize() == 1) ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}
#endif
