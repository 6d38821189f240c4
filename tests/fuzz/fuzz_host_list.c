#include "fuzz.h"

#include "formats/host_list.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    char *text = fuzz_string(bytes, length), error[300] = "";
    struct host_list list = { 0 };
    const bool parsed = host_list_parse(&list, text, error, sizeof error);

    REQUIRE(parsed ? list.count > 0 && list.count <= MAX_NODES : error[0] && fuzz_is_clean(error));
    for (size_t i = 0; parsed && i < list.count; i++)
        REQUIRE(fuzz_is_clean(list.servers[i]) && (i == 0 || host_compare(list.servers[i - 1], list.servers[i]) < 0));
    host_list_free(&list);
    free(text);
    return 0;
}
