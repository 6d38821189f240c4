/*
 * Text from outside is cleaned once, as it enters the model. Clean text is valid UTF-8 without control or
 * direction-changing characters, so every view may print it as it is.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

/* Copies length bytes as clean text, cut at a whole character. White space and NUL become a space, the rest U+FFFD. */
void text_clean(char *out, size_t size, const char *bytes, size_t length);
/* The same for a string; NULL counts as empty. */
void text_copy(char *out, size_t size, const char *text);
/* snprintf with a clean result, of at most 4 KiB. out may be one of the arguments. */
void text_format(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
void text_append(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

#define TEXT_COPY(array, text) text_copy((array), sizeof(array), (text))
#define TEXT_FORMAT(array, ...) text_format((array), sizeof(array), __VA_ARGS__)
#define TEXT_APPEND(array, ...) text_append((array), sizeof(array), __VA_ARGS__)

/* Terminal columns that length bytes of clean text take. */
size_t text_width(const char *text, size_t length);
bool text_equal(const char *a, const char *b);
/* For looking among many: unequal hashes mean unequal texts. Only empty text has 0. */
unsigned text_hash(const char *text);
/* What follows prefix in text, or NULL when text does not start with it. */
const char *text_after(const char *text, const char *prefix);
/* The position of text among names, or -1. NULL names are skipped. */
int text_index(const char *text, const char *const *names, size_t count);

/* A few words by value, for use inside one expression: printf("%s", words_for_span(90).text). */
struct words {
    char text[48];
};

/* "45s", "12m", "3h", "2d". Like the others, "-" when unknown. */
struct words words_for_span(double seconds);
/* "512 MiB", "61.0 GiB". */
struct words words_for_bytes(double bytes);
/* "1 link", "3 links". */
struct words words_for_count(double count, const char *noun);
