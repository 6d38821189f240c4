/* Bytes that grow as they are written. Start from { 0 }; set length to 0 to use the room again. */
#pragma once

#include "model/text.h"

struct buffer {
    char *bytes; /* ends with a NUL once anything has been written */
    size_t length, capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_text(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* A finite number with at most that many decimals (up to 4), and no trailing zeros. */
void buffer_number(struct buffer *buffer, double value, int decimals);
/* Text and a newline, broken at spaces to fit width. The first line starts with label, and the rest line up after it.
 */
void buffer_paragraph(struct buffer *buffer, const char *label, const char *text, size_t width);
void buffer_free(struct buffer *buffer);
