#include "trace/inject/finder.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OVERRIDE_VARIABLE "GPUWHY_CUPTI"

/* CUPTI's versions were small numbers up to CUDA 12, and are 130000 and so on since. */
enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = 13, OLDEST_VERSION = 18, VERSIONS_A_MAJOR = 10000 };

/* Where CUPTI lies: from the runtime's folder, from Python's packages, and from an environment's or a toolkit's root.
 */
static const char *const near_runtime[] = { ".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64",
                                            "../../../extras/CUPTI/lib64", NULL };
static const char *const in_packages[] = { "nvidia/cuda_cupti/lib", "nvidia/cu[0-9]*/lib", NULL };
static const char *const in_prefix[] = { "lib/python*/*-packages/nvidia/cuda_cupti/lib",
                                         "lib/python*/*-packages/nvidia/cu[0-9]*/lib",
                                         "lib",
                                         "lib64",
                                         "targets/*/lib",
                                         "extras/CUPTI/lib64",
                                         NULL };
static const char *const in_system[] = { "usr/local/cuda*/lib*", "usr/local/cuda*/extras/CUPTI/lib64", "opt/cuda/lib*",
                                         "opt/cuda/extras/CUPTI/lib64", NULL };
static const char *const prefix_variables[] = { "VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", NULL };

/* What the process has loaded. Each path is empty when there is none. */
struct job {
    char cupti[PATH_MAX], runtime_folder[PATH_MAX], packages[PATH_MAX], prefix[PATH_MAX];
    int major, driver_major; /* the job's is 0 when its runtime is linked statically */
};

static int note_library(struct dl_phdr_info *library, size_t size, void *context)
{
    static const char runtime[] = "/libcudart.so.", packages[] = "-packages/";
    struct job *job = context;
    const char *path = library->dlpi_name, *file = strrchr(path, '/'), *in_python = strstr(path, packages);

    (void)size;
    if (!file)
        return 0;
    /* Some wheels add a hash to the name. */
    if (!job->cupti[0] && (strncmp(file, "/libcupti.", 10) == 0 || strncmp(file, "/libcupti-", 10) == 0))
        snprintf(job->cupti, PATH_MAX, "%s", path);
    if (!job->major && strncmp(file, runtime, strlen(runtime)) == 0) {
        job->major = (int)strtol(file + strlen(runtime), NULL, 10);
        snprintf(job->runtime_folder, PATH_MAX, "%.*s", (int)(file - path), path);
    }
    if (in_python && (!job->packages[0] || strstr(in_python, "/nvidia/")))
        snprintf(job->packages, PATH_MAX, "%.*s", (int)(in_python - path + strlen(packages)), path);
    return 0;
}

static void survey(struct job *job)
{
    dl_iterate_phdr(note_library, job);
    if (readlink("/proc/self/exe", job->prefix, PATH_MAX - 1) < 0)
        return;
    for (int up = 0; up < 2 && strrchr(job->prefix, '/'); up++)
        *strrchr(job->prefix, '/') = '\0';
}

/* 0 without a driver. Asking does not start CUDA. */
static int driver_major(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    int (*get_version)(int *) = driver ? (int (*)(int *))dlsym(driver, "cuDriverGetVersion") : NULL;
    int version = 0;

    return get_version && get_version(&version) == 0 ? version / 1000 : 0;
}

static void *load_matching(const char *pattern)
{
    glob_t found;
    void *library = NULL;

    if (glob(pattern, 0, NULL, &found) != 0)
        return NULL;
    for (size_t i = found.gl_pathc; !library && i-- > 0;)
        library = dlopen(found.gl_pathv[i], RTLD_LAZY);
    globfree(&found);
    return library;
}

static void *load_under(const char *root, const char *const *places, int major)
{
    char pattern[PATH_MAX];
    size_t length = 0;
    void *library = NULL;

    if (!root || !root[0] || strlen(root) > PATH_MAX / 4)
        return NULL;
    for (; *root; pattern[length++] = *root++)
        if (strchr("*?[\\", *root))
            pattern[length++] = '\\';
    for (; *places && !library; places++) {
        snprintf(pattern + length, sizeof pattern - length, "/%s/libcupti.so.%d", *places, major);
        library = load_matching(pattern);
    }
    return library;
}

/* The job's own copy comes first: once one is loaded, the job gets that one too when it asks for CUPTI. */
static void *load_major(const struct job *job, int major)
{
    char name[32];
    void *library = load_under(job->runtime_folder, near_runtime, major);

    snprintf(name, sizeof name, "libcupti.so.%d", major);
    if (!library)
        library = load_under(job->packages, in_packages, major);
    for (const char *const *variable = prefix_variables; *variable && !library; variable++)
        library = load_under(getenv(*variable), in_prefix, major);
    if (!library)
        library = load_under(job->prefix, in_prefix, major);
    if (!library)
        library = dlopen(name, RTLD_LAZY);
    return library ? library : load_under("/", in_system, major);
}

static void *load_for(const struct job *job, char *problem, size_t size)
{
    const char *override = getenv(OVERRIDE_VARIABLE);
    const int newest = job->driver_major < NEWEST_MAJOR ? job->driver_major : NEWEST_MAJOR;
    const int wanted = job->major ? job->major : newest;
    void *library = NULL;

    if (override && override[0]) {
        if (!(library = dlopen(override, RTLD_LAZY)))
            snprintf(problem, size, OVERRIDE_VARIABLE " cannot be loaded: %s", dlerror());
        return library;
    }
    if (job->cupti[0] && (library = dlopen(job->cupti, RTLD_LAZY | RTLD_NOLOAD)))
        return library;
    if (wanted < OLDEST_MAJOR || wanted > NEWEST_MAJOR) {
        snprintf(problem, size, "tracing needs CUDA 12 or 13, and this is CUDA %d", wanted);
        return NULL;
    }
    library = load_major(job, wanted);
    /* A newer CUPTI knows an older runtime's calls, but needs a driver as new as itself. */
    for (int major = newest; !library && major >= OLDEST_MAJOR && major > job->major; major--)
        library = major == wanted ? NULL : load_major(job, major);
    if (!library)
        snprintf(problem, size,
                 "libcupti.so.%d was not found: pip install %s, or set " OVERRIDE_VARIABLE " to its path", wanted,
                 wanted == 12 ? "nvidia-cuda-cupti-cu12" : "nvidia-cuda-cupti");
    return library;
}

/* By its name: CUPTI 13.2 overflows the stack in any call, even for its version, when it cannot use the driver. */
static bool is_newest(void *library)
{
    char name[32];

    snprintf(name, sizeof name, "libcupti.so.%d", NEWEST_MAJOR);
    return dlopen(name, RTLD_LAZY | RTLD_NOLOAD) == library;
}

static bool bind_functions(void *library, struct cupti *cupti, int driver, char *problem, size_t size)
{
    const char *missing = NULL;
    uint32_t version = 0;

#define X(name, parameters)                                \
    if (!(*(void **)&cupti->name = dlsym(library, #name))) \
        missing = #name;
    PTI_FUNCTIONS(X)
#undef X
    if (missing) {
        snprintf(problem, size, "the CUPTI that was found lacks %s: tracing needs that of CUDA 12 or 13", missing);
        return false;
    }
    if (driver < NEWEST_MAJOR && is_newest(library)) {
        snprintf(problem, size, "CUPTI is for CUDA %d, but the driver is for CUDA %d", NEWEST_MAJOR, driver);
        return false;
    }
    cupti->cuptiGetVersion(&version);
    if (version >= OLDEST_VERSION && version / VERSIONS_A_MAJOR <= NEWEST_MAJOR)
        return true;
    snprintf(problem, size, "CUPTI has version %u: tracing needs that of CUDA 12 or 13", version);
    return false;
}

/* It takes no lock: NVTX may call from a library's constructor, which holds the loader's. */
void *finder_load(struct cupti *cupti, char *problem, size_t size)
{
    static void *_Atomic chosen;
    const int driver = driver_major();
    struct job *job = NULL;

    if (!driver) {
        snprintf(problem, size, "CUPTI needs NVIDIA's driver, and libcuda.so.1 cannot be loaded");
        return NULL;
    }
    if (!chosen && (job = calloc(1, sizeof *job))) {
        void *none = NULL;

        job->driver_major = driver;
        survey(job);
        atomic_compare_exchange_strong(&chosen, &none, load_for(job, problem, size));
        free(job);
    }
    return chosen && bind_functions(chosen, cupti, driver, problem, size) ? chosen : NULL;
}
