#include "fuzz.h"

#include "formats/secrets.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    char *command = fuzz_string(bytes, length);
    struct buffer out = { 0 };

    REQUIRE(secrets_mask(&out, command) ? strstr(out.bytes, "***") != NULL : text_equal(out.bytes, command));
    buffer_free(&out);
    free(command);
    return 0;
}
