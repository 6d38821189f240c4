#include "model/text.h"

#include "model/alloc.h"

#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

static bool is_space(utf8proc_int32_t c)
{
    return c == 0 || (c >= '\t' && c <= '\r') || c == 0x2028 || c == 0x2029;
}

static bool is_control(utf8proc_int32_t c)
{
    const bool changes_direction =
        c == 0x061c || c == 0x200e || c == 0x200f || (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

    return c < ' ' || (c >= 0x7f && c <= 0x9f) || changes_direction;
}

/* Whether all eight are printable ASCII: none is below a space, and none overflows past the tilde. */
static bool are_plain(uint64_t bytes)
{
    static const uint64_t ones = UINT64_MAX / 0xff;

    return !(((bytes - ' ' * ones) | (bytes + ones) | bytes) & 0x80 * ones);
}

/* Copies the printable ASCII that bytes start with, a word at a time, and returns how much that was. */
static size_t copy_plain_words(char *out, const char *bytes, size_t most)
{
    size_t done = 0;

    for (uint64_t word = 0; done + sizeof word <= most; done += sizeof word) {
        memcpy(&word, bytes + done, sizeof word);
        if (!are_plain(word))
            break;
        memcpy(out + done, &word, sizeof word);
    }
    return done;
}

void text_clean(char *out, size_t size, const char *bytes, size_t length)
{
    size_t used = copy_plain_words(out, bytes, length < size ? length : size - 1);

    for (size_t at = used; at < length && used + 1 < size;) {
        if (bytes[at] >= ' ' && bytes[at] <= '~') {
            out[used++] = bytes[at++];
            continue;
        }

        utf8proc_int32_t c = -1;
        utf8proc_uint8_t encoded[4];
        const utf8proc_ssize_t taken = utf8proc_iterate((const utf8proc_uint8_t *)bytes + at, length - at, &c);
        const size_t needed = (size_t)utf8proc_encode_char(is_space(c) ? ' ' : is_control(c) ? 0xfffd : c, encoded);

        if (used + needed >= size)
            break;
        memcpy(out + used, encoded, needed);
        used += needed;
        at += taken > 0 ? (size_t)taken : 1;
    }
    out[used] = '\0';
}

void text_copy(char *out, size_t size, const char *text)
{
    text_clean(out, size, text, text ? strlen(text) : 0);
}

static void format_clean(char *out, size_t size, const char *format, va_list arguments)
{
    char raw[4096];

    vsnprintf(raw, sizeof raw, format, arguments);
    text_copy(out, size, raw);
}

void text_format(char *out, size_t size, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    format_clean(out, size, format, arguments);
    va_end(arguments);
}

void text_append(char *out, size_t size, const char *format, ...)
{
    const size_t used = strlen(out);
    va_list arguments;

    va_start(arguments, format);
    format_clean(out + used, size - used, format, arguments);
    va_end(arguments);
}

size_t text_width(const char *text, size_t length)
{
    size_t width = 0;

    for (size_t at = 0; at < length;) {
        utf8proc_int32_t c = -1;
        const utf8proc_ssize_t taken = utf8proc_iterate((const utf8proc_uint8_t *)text + at, length - at, &c);

        width += c < 0x80 ? 1 : (size_t)utf8proc_charwidth(c);
        at += taken > 0 ? (size_t)taken : 1;
    }
    return width;
}

unsigned text_hash(const char *text)
{
    unsigned hash = 0;

    for (; *text; text++)
        hash = (hash * 33 + (unsigned char)*text) | 1U << 31;
    return hash;
}

bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

const char *text_after(const char *text, const char *prefix)
{
    const size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

int text_index(const char *text, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (names[i] && text_equal(text, names[i]))
            return (int)i;
    return -1;
}

struct words words_for_span(double seconds)
{
    struct words words = { "-" };

    if (seconds >= 2 * 86400)
        TEXT_FORMAT(words.text, "%.0fd", floor(seconds / 86400));
    else if (seconds >= 2 * 3600)
        TEXT_FORMAT(words.text, "%.0fh", floor(seconds / 3600));
    else if (seconds >= 100)
        TEXT_FORMAT(words.text, "%.0fm", round(seconds / 60));
    else if (!isnan(seconds))
        TEXT_FORMAT(words.text, "%.0fs", seconds > 0 ? seconds : 0);
    return words;
}

struct words words_for_bytes(double bytes)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
    struct words words = { "-" };
    size_t unit = 0;

    if (isnan(bytes))
        return words;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    TEXT_FORMAT(words.text, "%.*f %s", unit >= 3 && bytes < 100 ? 1 : 0, bytes, units[unit]);
    return words;
}

struct words words_for_count(double count, const char *noun)
{
    struct words words = { "-" };

    if (!isnan(count))
        TEXT_FORMAT(words.text, "%.0f %s%s", count, noun, round(count) == 1 ? "" : "s");
    return words;
}
