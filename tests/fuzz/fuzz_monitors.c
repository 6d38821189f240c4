#include "import_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    return fuzz_import("{\"ts_ms\":1784016000000,\"gpus\":[{}]}\n", bytes, length);
}
