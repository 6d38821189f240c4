#include "fuzz.h"

#include "os/wddm.h"
#include "sources/windows/counters.h"

#include <limits.h>
#include <stdlib.h>

const struct os_wddm_calls os_wddm_calls = { 0 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    char *name = fuzz_string(bytes, length);
    struct instance instance;

    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (instance_parse(&instance, counter, name))
            REQUIRE(instance.pid <= INT_MAX && instance.kind < KIND_COUNT);
    free(name);
    return 0;
}
