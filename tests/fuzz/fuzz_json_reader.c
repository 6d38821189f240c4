/* Our reader beside jansson: it must accept whatever jansson does, and agree on strings and numbers. */
#include "fuzz.h"

#include "formats/json_reader.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    json_t *value = json_loadb((const char *)bytes, length, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
    struct json_reader skipping = pull_start((const char *)bytes, length), as_text = skipping, as_number = skipping;
    const double number = pull_number(&as_number);
    char *text = malloc(length + 1);

    pull_skip(&skipping);
    pull_text(&as_text, text, length + 1);
    /* jansson passes over a NUL after a number. */
    REQUIRE(!value || pull_finish(&skipping) || skipping.too_deep || memchr(bytes, 0, length));
    REQUIRE(!json_is_real(value) || json_real_value(value) == number || length > 400);
    if (json_is_string(value) && !strpbrk(json_string_value(value), "\b\f\n\r\t"))
        REQUIRE(strcmp(text, json_string_value(value)) == 0);
    json_decref(value);
    free(text);
    return 0;
}
