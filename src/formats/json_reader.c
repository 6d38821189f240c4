#include "formats/json_reader.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* A double holds this many digits exactly, so one division gives the correctly rounded value. */
enum { EXACT_DIGITS = 15, LONGEST_NUMBER = 400 };

struct json_reader pull_start(const char *text, size_t length)
{
    return (struct json_reader){ .at = text, .end = text + length };
}

void pull_fail(struct json_reader *reader)
{
    reader->failed = true;
    reader->at = reader->end;
}

/* The next byte that is not white space, or 0 at the end. */
static inline char peek(struct json_reader *reader)
{
    for (; reader->at < reader->end; reader->at++) {
        const char c = *reader->at;

        if (c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t'))
            return c;
    }
    return 0;
}

static inline bool expect(struct json_reader *reader, char c)
{
    if (peek(reader) == c)
        reader->at++;
    else
        pull_fail(reader);
    return !reader->failed;
}

static inline bool take_word(struct json_reader *reader, const char *word)
{
    const size_t length = strlen(word);
    const bool found = (size_t)(reader->end - reader->at) >= length && memcmp(reader->at, word, length) == 0;

    reader->at += found ? length : 0;
    return found;
}

static inline bool take_null(struct json_reader *reader)
{
    return peek(reader) == 'n' && take_word(reader, "null");
}

bool pull_finish(struct json_reader *reader)
{
    peek(reader);
    return !reader->failed && reader->at == reader->end;
}

bool pull_enter(struct json_reader *reader, char bracket)
{
    if (take_null(reader) || !expect(reader, bracket))
        return false;
    reader->just_entered = true;
    if (++reader->depth > JSON_DEEPEST) {
        reader->too_deep = true;
        pull_fail(reader);
    }
    return !reader->failed;
}

static inline bool has_more(struct json_reader *reader, char closer)
{
    const bool is_first = reader->just_entered;

    reader->just_entered = false;
    if (peek(reader) != closer)
        return is_first || expect(reader, ',');
    reader->at++;
    reader->depth--;
    return false;
}

bool pull_item(struct json_reader *reader)
{
    return has_more(reader, ']');
}

static bool is_escaped(const char *start, const char *quote)
{
    const char *first = quote;

    while (first > start && first[-1] == '\\')
        first--;
    return (quote - first) % 2 == 1;
}

/* What lies between a string's quotes. */
static inline struct json_key take_string(struct json_reader *reader)
{
    if (expect(reader, '"')) {
        const char *start = reader->at;

        for (const char *quote = start; (quote = memchr(quote, '"', (size_t)(reader->end - quote))); quote++) {
            if (!is_escaped(start, quote)) {
                reader->at = quote + 1;
                return (struct json_key){ start, (size_t)(quote - start) };
            }
        }
        pull_fail(reader);
    }
    return (struct json_key){ "", 0 };
}

bool pull_member(struct json_reader *reader, struct json_key *key)
{
    if (!has_more(reader, '}'))
        return false;
    *key = take_string(reader);
    return expect(reader, ':');
}

/* Adds digits to a number, which may wrap, and returns how many there were. */
static inline size_t take_digits(struct json_reader *reader, uint64_t *number)
{
    const char *const start = reader->at, *at = start;
    uint64_t sum = *number;

    for (; at < reader->end && *at >= '0' && *at <= '9'; at++)
        sum = 10 * sum + (uint64_t)(*at - '0');
    *number = sum;
    reader->at = at;
    if (at == start)
        pull_fail(reader);
    return (size_t)(at - start);
}

static double convert_slowly(struct json_reader *reader, const char *start)
{
    const size_t length = (size_t)(reader->at - start);
    char copy[LONGEST_NUMBER + 1];

    if (reader->failed || length > LONGEST_NUMBER)
        return NAN;
    memcpy(copy, start, length);
    copy[length] = '\0';
    return strtod(copy, NULL);
}

static double take_number(struct json_reader *reader)
{
    static const double tens[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14 };
    const char *start = reader->at;
    const bool negative = take_word(reader, "-");
    uint64_t number = 0;
    const size_t whole = take_digits(reader, &number);
    const size_t decimals = take_word(reader, ".") ? take_digits(reader, &number) : 0;

    if (whole > 1 && start[negative] == '0')
        pull_fail(reader);
    if (take_word(reader, "e") || take_word(reader, "E")) {
        if (!take_word(reader, "-"))
            take_word(reader, "+");
        take_digits(reader, &number);
        return convert_slowly(reader, start);
    }
    if (reader->failed || whole + decimals > EXACT_DIGITS)
        return convert_slowly(reader, start);
    return (negative ? -(double)number : (double)number) / tens[decimals];
}

double pull_number(struct json_reader *reader)
{
    if (peek(reader) > '9') {
        if (take_word(reader, "null"))
            return NAN;
        if (take_word(reader, "false"))
            return 0;
        if (take_word(reader, "true"))
            return 1;
    }
    return take_number(reader);
}

/* The code unit of a \uXXXX at *at, which is then passed; or -1. */
static int32_t take_code_unit(const char **at, const char *end)
{
    char digits[5] = "";

    if (end - *at < 6 || (*at)[0] != '\\' || (*at)[1] != 'u')
        return -1;
    memcpy(digits, *at + 2, 4);
    if (strspn(digits, "0123456789abcdefABCDEF") < 4)
        return -1;
    *at += 6;
    return (int32_t)strtol(digits, NULL, 16);
}

/* The character that the escape at *at stands for, or -1. A control character is a space, as in all clean text. */
static int32_t take_escape(const char **at, const char *end)
{
    enum { HIGH = 0xd800, LOW = 0xdc00, PAST_LOW = 0xe000, REPLACEMENT = 0xfffd };
    const char letter = (*at)[1];

    if (letter && strchr("\"\\/bfnrt", letter)) {
        *at += 2;
        return strchr("\"\\/", letter) ? letter : ' ';
    }

    const int32_t first = take_code_unit(at, end);

    if (first < HIGH || first >= PAST_LOW)
        return first == 0 ? ' ' : first;

    const char *after = *at;
    const int32_t second = take_code_unit(&after, end);

    if (first >= LOW || second < LOW || second >= PAST_LOW)
        return REPLACEMENT;
    *at = after;
    return 0x10000 + ((first - HIGH) << 10) + (second - LOW);
}

/* Copies what fits before the last byte of out, and returns the new count of bytes in it. */
static size_t append(char *out, size_t size, size_t used, const void *bytes, size_t length)
{
    length = length < size - 1 - used ? length : size - 1 - used;
    memcpy(out + used, bytes, length);
    return used + length;
}

void pull_text(struct json_reader *reader, char *out, size_t size)
{
    const struct json_key string = take_null(reader) ? (struct json_key){ "", 0 } : take_string(reader);
    size_t used = 0;

    for (const char *at = string.bytes, *end = at + string.length; at < end && !reader->failed;) {
        const char *escape = memchr(at, '\\', (size_t)(end - at));
        utf8proc_uint8_t encoded[4];

        used = append(out, size, used, at, (size_t)((escape ? escape : end) - at));
        if (!escape)
            break;
        at = escape;

        const int32_t character = take_escape(&at, end);

        if (character < 0)
            pull_fail(reader);
        else
            used = append(out, size, used, encoded, (size_t)utf8proc_encode_char(character, encoded));
    }
    out[reader->failed ? 0 : used] = '\0';
}

void pull_skip(struct json_reader *reader) /* NOLINT(misc-no-recursion): no deeper than JSON_DEEPEST */
{
    const char first = peek(reader);
    struct json_key key;

    if (first == '"') {
        take_string(reader);
    } else if (first != '{' && first != '[') {
        pull_number(reader);
    } else if (pull_enter(reader, first)) {
        while (first == '{' ? pull_member(reader, &key) : pull_item(reader))
            pull_skip(reader);
    }
}
