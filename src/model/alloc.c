#include "model/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("gpuwhy: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *alloc_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *alloc_resized(void *memory, size_t count, size_t size)
{
    size_t bytes = 0;

    if (__builtin_mul_overflow(count, size, &bytes))
        return checked(NULL);
    return checked(realloc(memory, bytes ? bytes : 1));
}

char *alloc_string(const char *text)
{
    return checked(strdup(text));
}

void *alloc_grown(void *array, size_t count, size_t size)
{
    if (!array || (count & (count - 1)) == 0)
        array = alloc_resized(array, count ? 2 * count : 1, size);
    memset((char *)array + count * size, 0, size);
    return array;
}
