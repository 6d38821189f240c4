#include "formats/import/json_text.h"

#include <string.h>

/* A parsed value takes up to about 200 bytes. 1,024 GPUs with every reading are about 100,000 values. */
enum { DEEPEST = 64, MOST_VALUES = 200000 };

struct shape {
    long depth, deepest;
    size_t values;
};

static struct shape shape_of(const char *text)
{
    struct shape shape = { 0 };

    for (bool quoted = false; *(text += strcspn(text, quoted ? "\"\\" : "\"{}[],")); text++) {
        if (*text == '"')
            quoted = !quoted;
        else if (*text == '\\')
            text += text[1] != '\0';
        else if (*text == '}' || *text == ']')
            shape.depth--;
        else
            shape.values++, shape.depth += *text != ',';
        shape.deepest = shape.depth > shape.deepest ? shape.depth : shape.deepest;
    }
    return shape;
}

bool json_is_within_limits(struct sheet *sheet, const struct line *line)
{
    const struct shape shape = shape_of(line->text);

    if (shape.deepest > DEEPEST)
        sheet_refuse(sheet, "line %zu has nesting deeper than %d", line->number, DEEPEST);
    else if (shape.values > MOST_VALUES)
        sheet_refuse(sheet,
                     "line %zu holds more values than 1,024 GPUs have; if it is an array of records, use `jq -c '.[]'`",
                     line->number);
    return !sheet->refusal[0];
}

static bool starts_record(const char *text)
{
    const char *inside = text + strspn(text, "[ \t");

    return (*inside == '{' && strchr("\"}", inside[1 + strspn(inside + 1, " \t")])) || text_after(text, "[[[");
}

enum json_line json_gather(struct json_gatherer *gatherer, struct sheet *sheet, struct line *line)
{
    struct buffer *text = &gatherer->text;
    const bool opens = text_equal(line->text + strspn(line->text, "[\t"), "{");

    if (gatherer->depth == 0 && !opens && !starts_record(line->text))
        return line->length == 1 && strchr("[]", *line->text) ? JSON_PART : NOT_JSON;
    if (gatherer->depth > 0 || opens) {
        const char *part = gatherer->depth > 0 ? line->text : "{";

        text->length = gatherer->depth > 0 ? text->length : 0;
        buffer_text(text, part);
        gatherer->depth += shape_of(part).depth;
        if (text->length > LONGEST_LINE)
            sheet_refuse(sheet, "it has a record of over 8 MiB");
        if (gatherer->depth > DEEPEST)
            sheet_refuse(sheet, "line %zu has nesting deeper than %d", line->number, DEEPEST);
        if (gatherer->depth > 0)
            return JSON_PART;
        gatherer->depth = 0;
        line->text = text->bytes;
        line->length = text->length;
    }
    /* An item of an array. */
    if (line->text[line->length - 1] == ',')
        line->text[--line->length] = '\0';
    return JSON_RECORD;
}

static const char *after_space(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

bool json_is_trace(struct lines *lines)
{
    enum { FIRST_LOOK = 16, LONG_LOOK = 64 * 1024 };
    /* A profiler may put a long description of the job before the events. */
    static const char *const keys[] = { "\"traceEvents\"", "\"deviceProperties\"", "\"distributedInfo\"",
                                        "\"baseTimeNanoseconds\"" };
    size_t length = 0;

    /* More is asked for only while it is needed, since a pipe of readings may be slow to give it. */
    for (size_t wanted = FIRST_LOOK; wanted <= LONG_LOOK; wanted = length + 1) {
        const char *text = lines_peek(lines, wanted, &length);
        const char *start = after_space(text + (text_after(text, "\xef\xbb\xbf") ? 3 : 0));
        const char *object = *start == '[' ? after_space(start + 1) : start;

        if (*object && *object != '{')
            return false;
        if (*start == '[' && strstr(object, "\"ph\""))
            return true;
        for (size_t i = 0; i < COUNT_OF(keys) && *start == '{'; i++) {
            const char *key = strstr(object, keys[i]);

            if (key && *after_space(key + strlen(keys[i])) == ':')
                return true;
        }
        if (length < wanted || (*start == '{' && strstr(object, "}\n{")))
            return false;
    }
    return false;
}
