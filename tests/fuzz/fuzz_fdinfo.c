#include "fuzz.h"

#include "sources/drm/fdinfo.h"

#include <math.h>
#include <stdlib.h>

static bool is_amount(double number)
{
    return isnan(number) || (isfinite(number) && number >= 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    char *text = fuzz_string(bytes, length);
    struct fdinfo info;

    fdinfo_parse(&info, text);
    REQUIRE(fuzz_is_clean(info.driver) && info.engine_count <= MAX_ENGINES);
    REQUIRE(is_amount(info.device_bytes) && is_amount(info.host_bytes) && is_amount(info.evicted_bytes));
    for (size_t i = 0; i < info.engine_count; i++) {
        const struct engine_counters *engine = &info.engines[i];

        REQUIRE(engine->capacity >= 1 && engine_class_of(engine->name) < ENGINE_CLASS_COUNT);
        REQUIRE(is_amount(engine->busy_ns) && is_amount(engine->cycles) && is_amount(engine->total_cycles));
    }
    free(text);
    return 0;
}
