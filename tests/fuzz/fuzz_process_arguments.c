#include "fuzz.h"

#include "os/macos/process_arguments.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    char arguments[24] = "";
    const size_t used = process_arguments(arguments, sizeof arguments, (const char *)bytes, length);

    REQUIRE(used < sizeof arguments && used <= length && arguments[used] == '\0');
    return 0;
}
