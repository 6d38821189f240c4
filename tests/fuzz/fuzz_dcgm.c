#include "import_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    return fuzz_import("DCGM_FI_DEV_GPU_UTIL{gpu=\"0\"} 1\n", bytes, length);
}
