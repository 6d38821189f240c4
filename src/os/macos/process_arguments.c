#include "os/macos/process_arguments.h"

#include <string.h>

enum { ALIGNMENT = 8 };

size_t process_arguments(char *out, size_t size, const char *block, size_t length)
{
    int count = 0;
    size_t used = 0;

    if (length < sizeof count)
        return 0;
    memcpy(&count, block, sizeof count);

    const char *strings = block + sizeof count;
    const size_t all = length - sizeof count;
    size_t at = strnlen(strings, all) + 1;

    /* Skipping every NUL would miscount after an empty first argument, and show a variable in its place. */
    while (at < all && at % ALIGNMENT != 0 && !strings[at])
        at++;
    for (; at < all && count > 0 && used + 1 < size; at++) {
        out[used++] = strings[at];
        count -= !strings[at];
    }
    out[used] = '\0';
    return used;
}
