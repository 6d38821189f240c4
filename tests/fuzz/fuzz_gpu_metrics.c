#include "fuzz.h"

#include "sources/drm/gpu_metrics.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct firmware_table table;
    const bool decoded = gpu_metrics_decode(&table, bytes, length) == GPU_METRICS_OK;

    for (size_t i = 0; i < FW_FIELD_COUNT; i++)
        REQUIRE(isnan(table.value[i]) || (decoded && isfinite(table.value[i]) && table.value[i] >= 0));
    REQUIRE(!(table.value[FW_XGMI_LINKS_UP] > table.value[FW_XGMI_LINKS]));
    return 0;
}
