#include "fake_mac_objects.h"
#include "model/alloc.h"
#include "model/text.h"
#include "os/apple.h"

#include <string.h>

struct fake_mac fake_mac;

void fake_mac_begin(void)
{
    fake_mac = (struct fake_mac){ .clock = 100, .energy_unit = "nJ" };
}

long fake_mac_end(void)
{
    const long handles = fake_iokit_end();

    return handles + fake_objects_end();
}

bool fake_fails(void)
{
    return fake_mac.calls_to_failure > 0 && --fake_mac.calls_to_failure == 0;
}

static os_function find(const char *library, const char *symbol)
{
    static const char *const homes[] = {
        [CORE_FOUNDATION] = "/CoreFoundation", [IOKIT] = "/IOKit", [IOREPORT] = "/libIOReport.dylib"
    };
    struct frameworks api;
    os_function found = NULL;

    if (fake_mac.lacks && (strstr(library, fake_mac.lacks) || text_equal(symbol, fake_mac.lacks)))
        return NULL;
    fake_core_foundation(&api);
    fake_iokit(&api);
    fake_ioreport(&api);
#define FUNCTION(home, result, name, ...) \
    found = text_equal(symbol, #name) && strstr(library, homes[home]) ? (os_function)api.name : found;
#include "sources/apple/functions.def"
#undef FUNCTION
    return found;
}

static double monotonic(void)
{
    return fake_mac.clock;
}

static double memory_bytes(void)
{
    return 0x1p35;
}

static double thermal_pressure(void)
{
    return fake_mac.thermal_pressure;
}

static bool program_path(int pid, char *out, size_t size)
{
    text_copy(out, size, (size_t)pid / 100 < COUNT_OF(fake_mac.paths) ? fake_mac.paths[pid / 100] : NULL);
    return out[0];
}

const struct apple_system os_apple = {
    .find = find,
    .monotonic = monotonic,
    .memory_bytes = memory_bytes,
    .thermal_pressure = thermal_pressure,
    .program_path = program_path,
};
