/* Finds the JSON records among a file's lines, and checks their size before anything is built from them. */
#pragma once

#include "formats/buffer.h"
#include "formats/import/sheet.h"

/* A record that is spread over lines, as `jq .` prints it. Start from { 0 }. */
struct json_gatherer {
    struct buffer text;
    long depth;
};

enum json_line { NOT_JSON, JSON_PART, JSON_RECORD };

/* On JSON_RECORD the line has become the whole record. A record past a limit is a refusal. */
enum json_line json_gather(struct json_gatherer *gatherer, struct sheet *sheet, struct line *line);
/* Whether the file starts as a trace in Chrome's format, which is one document of any size. It passes nothing. */
bool json_is_trace(struct lines *lines);
/* Whether a parser may be given the record. If not, it is a refusal. */
bool json_is_within_limits(struct sheet *sheet, const struct line *line);
