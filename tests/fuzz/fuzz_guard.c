#include "fuzz.h"

#include "serve/address.h"
#include "serve/guard.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const struct guard guard = { .token = "abc", .checks_host = true, .own_name = "node-17" };
    char *header = fuzz_string(bytes, length);
    struct address address;

    REQUIRE(!guard_accepts_authorization(&guard, header) || strcmp(strrchr(header, ' '), " abc") == 0);
    REQUIRE(!guard_accepts_host(&guard, header) || strpbrk(header, "1lL:"));
    REQUIRE(!address_parse(&address, header) || (address.host[0] && address.port >= 0 && address.port <= 65535));
    free(header);
    return 0;
}
