#include "fuzz.h"

#include "model/alloc.h"
#include "model/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fuzz_require(bool holds, const char *condition, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
        abort();
    }
}

char *fuzz_string(const uint8_t *bytes, size_t length)
{
    char *text = alloc_zeroed(length + 1, 1);

    if (length > 0)
        memcpy(text, bytes, length);
    return text;
}

bool fuzz_is_clean(const char *text)
{
    const size_t size = strlen(text) + 1;
    char *cleaned = alloc_zeroed(size, 1);

    text_copy(cleaned, size, text);

    const bool same = text_equal(cleaned, text);

    free(cleaned);
    return same;
}
