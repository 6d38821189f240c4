/* Names and numbers as tools, spreadsheets and people spell them. Letter case never matters. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A name in lower case, with only its letters and digits, and without a unit in brackets. */
struct key {
    char text[96];
};

struct key key_of(const char *name);
struct key key_join(const struct key *parent, const struct key *child);
bool key_is(const struct key *key, const char *text);

/* What follows prefix, or the first place of part; else NULL. */
const char *spelled_after(const char *text, const char *prefix);
const char *spelled_within(const char *text, const char *part);
/* Cuts white space off both ends, in place. */
char *trimmed(char *text);
/* Splits text in place at runs of white space. Returns the count of words, or size + 1 when there are more. */
size_t split_words(char *text, char **words, size_t size);

/* What a lone point or comma before three digits means: "1.980". */
enum grouping { GROUPS_NEVER, GROUPS_BY_COMMA, GROUPS_BY_EITHER };

/* The number that text starts with, or NaN; *rest is what follows it and any spaces. */
double spelled_number(const char *text, enum grouping grouping, const char **rest);
/* A whole number from 0 to INT_MAX that is all of text, or -1. */
int spelled_count(const char *text);
