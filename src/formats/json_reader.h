/*
 * Pulls values out of JSON in the order that they come, and allocates nothing. A day's recording is gigabytes of
 * text, which a library that builds a tree reads many times more slowly.
 *
 * Each call consumes one value, for which null always does. After anything unexpected the reader has failed: loops
 * end, and values are unknown.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { JSON_DEEPEST = 64 };

struct json_reader {
    const char *at, *end;
    int depth;
    bool just_entered;
    bool failed, too_deep;
};

/* As it is spelt, escapes and all. */
struct json_key {
    const char *bytes;
    size_t length;
};

struct json_reader pull_start(const char *text, size_t length);
/* Whether all of the text was read, and was sound. */
bool pull_finish(struct json_reader *reader);
void pull_fail(struct json_reader *reader);

/* bracket is '{' or '['. When it returns true, call pull_member or pull_item until they return false. */
bool pull_enter(struct json_reader *reader, char bracket);
bool pull_member(struct json_reader *reader, struct json_key *key);
bool pull_item(struct json_reader *reader);

/* false and true are 0 and 1; null is NaN. */
double pull_number(struct json_reader *reader);
/* As much as fits, with escapes undone. The text is not yet clean. null is empty. */
void pull_text(struct json_reader *reader, char *out, size_t size);
void pull_skip(struct json_reader *reader);
