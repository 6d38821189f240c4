#include "import_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    return fuzz_import("# gpu sm\n", bytes, length);
}
