#include "trace/json_scan.h"

#include <stdlib.h>
#include <utf8proc.h>

bool scan_leave(struct scan *scan)
{
    const char *at = scan->at;
    struct token ignored;

    for (size_t depth = 1; at < scan->end;) {
        const char mark = *at++;

        if (mark == '"') {
            scan->at = at;
            if (!scan_string_rest(scan, &ignored))
                return false;
            at = scan->at;
        } else if (mark == '{' || mark == '[') {
            depth++;
        } else if ((mark == '}' || mark == ']') && --depth == 0) {
            scan->at = at;
            return true;
        }
    }
    scan->at = scan->end;
    return false;
}

bool scan_leave_object(struct scan *scan)
{
    const char *brace = memchr(scan->at, '}', (size_t)(scan->end - scan->at));

    /* No string has a line break in it, so this brace is in none. */
    if (!brace || brace[1] != ',' || brace[2] != '\n' || memchr(scan->at, '{', (size_t)(brace - scan->at)))
        return scan_leave(scan);
    scan->at = brace + 1;
    return true;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool token_scaled(struct token token, int power, int64_t *value)
{
    enum { MOST_POWER = 400 };

    if (!token.text)
        return false;

    const char *at = token.text + (*token.text == '-'), *const end = token.text + token.length;
    const uint64_t full = INT64_MAX / 10;
    uint64_t digits = 0;
    long scale = power;

    if (!is_digit(*at))
        return false;
    for (; is_digit(*at) && digits < full; at++)
        digits = digits * 10 + (uint64_t)(*at - '0');
    for (; is_digit(*at); at++)
        scale++;
    for (at += *at == '.'; is_digit(*at) && digits < full; at++, scale--)
        digits = digits * 10 + (uint64_t)(*at - '0');
    while (is_digit(*at))
        at++;
    if (at < end && (*at == 'e' || *at == 'E')) {
        char *after = NULL;
        const long exponent = strtol(at + 1, &after, 10);

        scale += exponent > MOST_POWER ? MOST_POWER : exponent < -MOST_POWER ? -MOST_POWER : exponent;
        at = after;
    }
    for (; scale < 0; scale++)
        digits = scale == -1 ? (digits + 5) / 10 : digits / 10;
    for (; scale > 0 && digits < full; scale--)
        digits *= 10;
    *value = *token.text == '-' ? -(int64_t)digits : (int64_t)digits;
    return at == end && scale == 0;
}

int64_t token_integer(struct token token, int64_t fallback)
{
    size_t at = 0;
    uint64_t value = 0;

    while (at < token.length && !is_digit(token.text[at]))
        at++;
    if (at == token.length || (at > 0 && token.text[at - 1] == '-'))
        return fallback;
    for (; at < token.length && is_digit(token.text[at]); at++)
        value = value * 10 + (uint64_t)(token.text[at] - '0');
    return (int64_t)(value & INT64_MAX);
}

/* The four digits after "\u", or -1. */
static int32_t escaped_unit(const char *at, const char *end)
{
    char digits[5] = "";

    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    memcpy(digits, at + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (int32_t)strtol(digits, NULL, 16) : -1;
}

/* Returns what follows the escape. */
static const char *add_escaped(struct buffer *buffer, const char *at, const char *end)
{
    int32_t code = escaped_unit(at, end);
    utf8proc_uint8_t bytes[4];

    if (code < 0) {
        buffer_add(buffer, strchr("bfnrt", at[1]) ? " " : at + 1, 1);
        return at + 2;
    }
    at += 6;
    if (code >= 0xd800 && code < 0xdc00 && (escaped_unit(at, end) & ~0x3ff) == 0xdc00) {
        code = 0x10000 + ((code - 0xd800) << 10) + (escaped_unit(at, end) - 0xdc00);
        at += 6;
    }
    buffer_add(buffer, bytes, (size_t)utf8proc_encode_char(code ? code : ' ', bytes));
    return at;
}

const char *token_string(struct token token, struct buffer *buffer)
{
    const char *at = token.text ? token.text : "", *const end = at + token.length;

    buffer->length = 0;
    for (const char *escape = NULL; at < end && (escape = memchr(at, '\\', (size_t)(end - at - 1)));) {
        buffer_add(buffer, at, (size_t)(escape - at));
        at = add_escaped(buffer, escape, end);
    }
    buffer_add(buffer, at, (size_t)(end - at));
    return buffer->bytes;
}
