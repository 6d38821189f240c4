#include "os/apple.h"

#include "os/clock.h"
#include "os/macos/kernel.h"

#include <libproc.h>
#include <math.h>
#include <pthread.h>

/* From libSystem's notify.h, which the cross compiler lacks. They return 0 for success. */
uint32_t notify_register_check(const char *name, int *token);
uint32_t notify_get_state(int token, uint64_t *state);

enum { HIGHEST_PRESSURE = 4 };

static int thermal_token;
static bool thermal_is_registered;

static os_function find(const char *library, const char *symbol)
{
    /* These are in the system's shared cache, and have no file to look for. */
    struct os_library *loaded = os_library_open(library);

    return loaded ? os_library_function(loaded, symbol) : NULL;
}

static double memory_bytes(void)
{
    return macos_number("hw.memsize");
}

static void register_thermal(void)
{
    thermal_is_registered = notify_register_check("com.apple.system.thermalpressurelevel", &thermal_token) == 0;
}

static double thermal_pressure(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uint64_t level = 0;

    pthread_once(&once, register_thermal);
    if (!thermal_is_registered || notify_get_state(thermal_token, &level) != 0 || level > HIGHEST_PRESSURE)
        return NAN;
    return (double)level;
}

static bool program_path(int pid, char *out, size_t size)
{
    return proc_pidpath(pid, out, (uint32_t)size) > 0;
}

const struct apple_system os_apple = {
    .find = find,
    .monotonic = os_monotonic,
    .memory_bytes = memory_bytes,
    .thermal_pressure = thermal_pressure,
    .program_path = program_path,
};
