/*
 * Walks JSON where it lies, building nothing: a parser that builds a tree is twenty times too slow for a trace. It
 * checks only the structure that it needs. A NUL must follow the text.
 */
#pragma once

#include "formats/buffer.h"

#include <stdint.h>
#include <string.h>

/* After a failure, at is at the end when more text might have helped. */
struct scan {
    const char *at, *end;
};

/* A value or a key as it is written; a string is without its quotes. Absent when text is NULL. */
struct token {
    const char *text;
    size_t length;
};

#define TOKEN_IS(token, word) \
    ((token).length == sizeof(word) - 1 && memcmp((token).text, (word), sizeof(word) - 1) == 0)

static inline char scan_peek(struct scan *scan)
{
    while ((unsigned char)*scan->at <= ' ' && scan->at < scan->end)
        scan->at++;
    return *scan->at;
}

static inline bool scan_past(struct scan *scan, char mark)
{
    const bool found = scan_peek(scan) == mark;

    scan->at += found;
    return found;
}

/* Most strings end within a word, which is searched at once; a call to memchr would cost more. */
static inline const char *find_quote(const char *at, const char *end)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t word = 0;

    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && end - at >= (ptrdiff_t)sizeof word) {
        memcpy(&word, at, sizeof word);
        word ^= ones * '"';
        word = (word - ones) & ~word & ones << 7;
    }
    return word ? at + __builtin_ctzll(word) / 8 : memchr(at, '"', (size_t)(end - at));
}

/* at is past the opening quote. */
static inline bool scan_string_rest(struct scan *scan, struct token *token)
{
    const char *start = scan->at, *at = start;

    for (;; at++) {
        at = find_quote(at, scan->end);
        if (!at) {
            scan->at = scan->end;
            return false;
        }

        const char *escapes = at;

        while (escapes[-1] == '\\')
            escapes--;
        if ((at - escapes) % 2 == 0)
            break;
    }
    *token = (struct token){ start, (size_t)(at - start) };
    scan->at = at + 1;
    return true;
}

/* Goes past the end of the object or array that it is in. */
bool scan_leave(struct scan *scan);
/* The same for an object, and faster when that is flat and ends its line. */
bool scan_leave_object(struct scan *scan);

__attribute__((always_inline)) static inline bool scan_value(struct scan *scan, struct token *token)
{
    const char first = scan_peek(scan), *start = scan->at, *at = start;

    if (first == '"') {
        scan->at++;
        return scan_string_rest(scan, token);
    }
    if (first == '{' || first == '[') {
        scan->at++;
        if (!scan_leave(scan))
            return false;
    } else {
        while ((*at > ',' && *at != '}' && *at != ']') || *at == '+')
            at++;
        scan->at = at;
    }
    *token = (struct token){ start, (size_t)(scan->at - start) };
    return scan->at > start && (scan->at < scan->end || first == '{' || first == '[');
}

/* A member's key and its colon. */
static inline bool scan_key(struct scan *scan, struct token *key)
{
    return scan_past(scan, '"') && scan_string_rest(scan, key) && scan_past(scan, ':');
}

/* A decimal number times 10 to the power, exactly, cut to a whole one. False for anything else, or past 2^63. */
bool token_scaled(struct token token, int power, int64_t *value);
/* The first whole number in it, as in "stream 7"; else the fallback. */
int64_t token_integer(struct token token, int64_t fallback);
/* The string with its escapes undone, which holds until the buffer is used again. */
const char *token_string(struct token token, struct buffer *buffer);
