#include "import_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    return fuzz_import("| NVIDIA-SMI 550.90  Driver Version: 550.90 |\n", bytes, length);
}
