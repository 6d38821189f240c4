/* Memory. Running out of it aborts with a message, so no caller checks. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed memory for count items. */
void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *alloc_resized(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *alloc_string(const char *text) __attribute__((returns_nonnull));

/*
 * Returns the array with room for one more item, which is zeroed. The capacity is implied by the count, so the
 * array must start as NULL and grow only through here. Its count may be lowered at will.
 */
void *alloc_grown(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* Appends a zeroed item and gives its address, which holds until the next append. */
#define APPEND(array, count) ((array) = alloc_grown((array), (count), sizeof *(array)), &(array)[(count)++])
