#include "formats/buffer.h"

#include "model/alloc.h"

#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *room_for(struct buffer *buffer, size_t length)
{
    if (!buffer->bytes || buffer->length + length >= buffer->capacity) {
        buffer->capacity = 2 * (buffer->length + length) + 256;
        buffer->bytes = alloc_resized(buffer->bytes, buffer->capacity, 1);
    }
    return buffer->bytes + buffer->length;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
    memcpy(room_for(buffer, length), bytes, length);
    buffer->length += length;
    buffer->bytes[buffer->length] = '\0';
}

void buffer_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments, again;

    va_start(arguments, format);
    va_copy(again, arguments);

    const int length = vsnprintf(NULL, 0, format, arguments);

    if (length >= 0)
        buffer->length += (size_t)vsnprintf(room_for(buffer, (size_t)length), (size_t)length + 1, format, again);
    va_end(again);
    va_end(arguments);
}

/* By hand, since a report holds thousands of numbers and printf takes ten times as long over each. */
void buffer_number(struct buffer *buffer, double value, int decimals)
{
    static const double scales[] = { 1, 10, 100, 1000, 10000 };
    const double scaled = round(fabs(value) * scales[decimals]);
    char digits[24], *at = digits + sizeof digits;

    if (!(scaled < 9e18)) {
        buffer_printf(buffer, "%.15g", value);
        return;
    }

    uint64_t rest = (uint64_t)scaled;

    for (; decimals > 0 && rest % 10 == 0; decimals--)
        rest /= 10;
    for (int place = 0; rest > 0 || place <= decimals; place++, rest /= 10) {
        if (place == decimals && decimals > 0)
            *--at = '.';
        *--at = (char)('0' + rest % 10);
    }
    if (value < 0 && scaled > 0)
        *--at = '-';
    buffer_add(buffer, at, (size_t)(digits + sizeof digits - at));
}

void buffer_paragraph(struct buffer *buffer, const char *label, const char *text, size_t width)
{
    const size_t indent = text_width(label, strlen(label));
    size_t column = indent;

    buffer_text(buffer, label);
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        const size_t length = strcspn(text, " "), needed = text_width(text, length);

        if (column > indent && column + 1 + needed > width) {
            buffer_printf(buffer, "\n%*s", (int)indent, "");
            column = indent;
        } else if (column > indent) {
            buffer_text(buffer, " ");
            column++;
        }
        buffer_add(buffer, text, length);
        column += needed;
        text += length;
    }
    buffer_text(buffer, "\n");
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){ 0 };
}
