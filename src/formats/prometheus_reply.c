#include "formats/prometheus_reply.h"

#include "formats/json_reader.h"
#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_SIZE = 64, VALUE_SIZE = 256, MESSAGE_SIZE = 400 };

struct reading_reply {
    struct json_reader json;
    const struct reply_listener *listener;
    struct prometheus_sample series;
    char names[MAX_LABELS][NAME_SIZE], values[MAX_LABELS][VALUE_SIZE];
    struct point *points;
    size_t point_count, point_room;
};

static bool is_key(struct json_key key, const char *name)
{
    return key.length == strlen(name) && memcmp(key.bytes, name, key.length) == 0;
}

static void read_labels(struct reading_reply *r)
{
    struct prometheus_sample *series = &r->series;
    struct json_key key;

    for (bool more = pull_enter(&r->json, '{'); more && pull_member(&r->json, &key);) {
        const size_t at = series->label_count;

        if (at == MAX_LABELS || key.length >= NAME_SIZE) {
            pull_skip(&r->json);
            continue;
        }
        memcpy(r->names[at], key.bytes, key.length);
        r->names[at][key.length] = '\0';
        pull_text(&r->json, r->values[at], VALUE_SIZE);
        series->labels[at].name = r->names[at];
        series->labels[at].value = r->values[at];
        series->label_count++;
        if (is_key(key, "__name__"))
            series->name = r->values[at];
    }
}

/* Nearly every value is a small whole number, for which strtod is slow. */
static double value_of(const char *text)
{
    enum { EXACT_DIGITS = 15 };
    double value = 0;
    char *end = NULL;
    size_t digits = 0;

    for (; digits < EXACT_DIGITS && text[digits] >= '0' && text[digits] <= '9'; digits++)
        value = 10 * value + (text[digits] - '0');
    if (digits > 0 && !text[digits])
        return value;
    value = strtod(text, &end);
    return end > text && !*end && isfinite(value) ? value : NAN;
}

/* [seconds, "value"] */
static void read_point(struct reading_reply *r)
{
    struct point point = { NAN, NAN };
    char text[400] = "";

    if (!pull_enter(&r->json, '['))
        return;
    for (int i = 0; pull_item(&r->json); i++) {
        if (i == 0)
            point.ts = pull_number(&r->json);
        else
            pull_text(&r->json, text, sizeof text);
    }
    point.value = value_of(text);
    if (r->point_count == r->point_room)
        r->points = alloc_resized(r->points, r->point_room = 2 * r->point_room + 16, sizeof *r->points);
    if (isfinite(point.ts))
        r->points[r->point_count++] = point;
}

static void read_series(struct reading_reply *r)
{
    struct json_key key;

    r->series.name = "";
    r->series.label_count = r->point_count = 0;
    for (bool more = pull_enter(&r->json, '{'); more && pull_member(&r->json, &key);) {
        if (is_key(key, "metric"))
            read_labels(r);
        else if (is_key(key, "value"))
            read_point(r);
        else if (!is_key(key, "values"))
            pull_skip(&r->json);
        else
            for (bool listed = pull_enter(&r->json, '['); listed && pull_item(&r->json);)
                read_point(r);
    }
    if (!r->json.failed && r->point_count > 0)
        r->listener->series(r->listener->context, &r->series, r->points, r->point_count);
}

/* Returns whether it has a result. */
static bool read_data(struct reading_reply *r)
{
    struct json_key key;
    bool has_result = false;

    for (bool more = pull_enter(&r->json, '{'); more && pull_member(&r->json, &key);) {
        has_result |= is_key(key, "result");
        if (!is_key(key, "result"))
            pull_skip(&r->json);
        else
            for (bool listed = pull_enter(&r->json, '['); listed && pull_item(&r->json);)
                read_series(r);
    }
    return has_result;
}

static void read_warnings(struct reading_reply *r)
{
    char text[MESSAGE_SIZE];

    for (bool more = pull_enter(&r->json, '['); more && pull_item(&r->json);) {
        pull_text(&r->json, text, sizeof text);
        r->listener->warning(r->listener->context, text);
    }
}

enum reply_kind prometheus_read_reply(const char *text, size_t length, const struct reply_listener *listener,
                                      char *error, size_t size)
{
    struct reading_reply *r = alloc_zeroed(1, sizeof *r);
    char status[16] = "", type[48] = "", message[MESSAGE_SIZE] = "";
    struct json_key key;
    bool has_result = false;

    r->json = pull_start(text, length);
    r->listener = listener;
    for (bool more = pull_enter(&r->json, '{'); more && pull_member(&r->json, &key);) {
        if (is_key(key, "status"))
            pull_text(&r->json, status, sizeof status);
        else if (is_key(key, "errorType"))
            pull_text(&r->json, type, sizeof type);
        else if (is_key(key, "error"))
            pull_text(&r->json, message, sizeof message);
        else if (is_key(key, "data"))
            has_result = read_data(r);
        else if (is_key(key, "warnings"))
            read_warnings(r);
        else
            pull_skip(&r->json);
    }

    const bool sound = pull_finish(&r->json);

    free(r->points);
    free(r);
    text_format(error, size, "%s%s%s", type, type[0] && message[0] ? ": " : "", message);
    if (sound && text_equal(status, "error"))
        return REPLY_ERROR;
    return sound && has_result && text_equal(status, "success") ? REPLY_SUCCESS : REPLY_FOREIGN;
}
