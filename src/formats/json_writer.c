#include "formats/json_writer.h"

#include "formats/timestamp.h"

#include <math.h>
#include <string.h>

static void put_key_part(struct buffer *out, const char *key, size_t length)
{
    if (out->length > 0 && !strchr("{[:\n", out->bytes[out->length - 1]))
        buffer_add(out, ",", 1);
    if (key) {
        buffer_add(out, "\"", 1);
        buffer_add(out, key, length);
        buffer_add(out, "\":", 2);
    }
}

static void put_key(struct buffer *out, const char *key)
{
    put_key_part(out, key, key ? strlen(key) : 0);
}

void put_open(struct buffer *out, const char *key, char bracket)
{
    put_key(out, key);
    buffer_add(out, &bracket, 1);
}

void put_close(struct buffer *out, char bracket)
{
    buffer_add(out, &bracket, 1);
}

void put_text(struct buffer *out, const char *key, const char *text)
{
    put_key(out, key);
    if (!text[0]) {
        buffer_text(out, "null");
        return;
    }
    buffer_add(out, "\"", 1);
    while (*text) {
        const size_t plain = strcspn(text, "\"\\");

        buffer_add(out, text, plain);
        text += plain;
        if (*text)
            buffer_add(out, (const char[]){ '\\', *text++ }, 2);
    }
    buffer_add(out, "\"", 1);
}

void put_number(struct buffer *out, const char *key, double value, int decimals)
{
    put_key(out, key);
    if (isfinite(value))
        buffer_number(out, value, decimals);
    else
        buffer_text(out, "null");
}

void put_time(struct buffer *out, const char *key, double seconds)
{
    put_text(out, key, timestamp_format(seconds).text);
}

void put_bool(struct buffer *out, const char *key, bool value)
{
    put_key(out, key);
    buffer_text(out, value ? "true" : "false");
}

void put_gpu_set(struct buffer *out, const char *key, const struct gpu_set *set)
{
    put_open(out, key, '[');
    for (int index = gpu_set_next(set, -1); index >= 0; index = gpu_set_next(set, index))
        put_number(out, NULL, index, 0);
    put_close(out, ']');
}

/* Whether row i is in the nested object whose name, with its dot, is the first length bytes of name. */
static bool is_in_object(const struct metric_table *table, size_t i, const char *name, size_t length)
{
    return i < table->count && strncmp(table->rows[i].name, name, length) == 0;
}

void put_metrics(struct buffer *out, const struct metric_table *table, const double *values, bool health)
{
    for (size_t i = 0; i < table->count; i++) {
        const struct metric *row = &table->rows[i];
        const char *dot = strchr(row->name, '.'), *key = dot ? dot + 1 : row->name;
        const size_t prefix = (size_t)(key - row->name);

        if (row->health != health)
            continue;
        if (dot && (i == 0 || !is_in_object(table, i - 1, row->name, prefix))) {
            put_key_part(out, row->name, prefix - 1);
            buffer_add(out, "{", 1);
        }
        if (row->kind == FLAG && !isnan(values[i]))
            put_bool(out, key, values[i] != 0);
        else
            put_number(out, key, values[i], row->decimals);
        if (dot && !is_in_object(table, i + 1, row->name, prefix))
            put_close(out, '}');
    }
}
