#include "formats/exposition.h"

#include "formats/xxh64.h"
#include "model/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void open_label(struct buffer *labels, const char *name)
{
    buffer_text(labels, labels->length > 0 ? "," : "");
    buffer_text(labels, name);
    buffer_text(labels, "=\"");
}

void label_add(struct buffer *labels, const char *name, const char *value)
{
    if (!value[0])
        return;
    open_label(labels, name);
    while (*value) {
        const size_t plain = strcspn(value, "\"\\");

        buffer_add(labels, value, plain);
        value += plain;
        if (*value) {
            buffer_text(labels, "\\");
            buffer_add(labels, value++, 1);
        }
    }
    buffer_text(labels, "\"");
}

void label_add_number(struct buffer *labels, const char *name, int value)
{
    open_label(labels, name);
    buffer_number(labels, value, 0);
    buffer_text(labels, "\"");
}

void labels_begin(struct buffer *labels, const struct buffer *others)
{
    labels->length = 0;
    buffer_text(labels, others && others->length > 0 ? others->bytes : "");
}

void expose_gauge(struct exposition *exposition, const char *name, const char *help)
{
    exposition->name = name;
    exposition->help = help;
    exposition->is_counter = false;
    exposition->seen_count = 0;
}

void expose_counter(struct exposition *exposition, const char *name, const char *help)
{
    expose_gauge(exposition, name, help);
    exposition->is_counter = true;
}

static bool is_new(struct exposition *exposition, const char *labels, size_t length)
{
    struct xxh64 hasher = xxh64_start();

    xxh64_add(&hasher, labels, length);

    const uint64_t hash = xxh64_value(&hasher);

    for (size_t i = 0; i < exposition->seen_count; i++)
        if (exposition->seen[i] == hash)
            return false;
    *APPEND(exposition->seen, exposition->seen_count) = hash;
    return true;
}

void expose_sample(struct exposition *exposition, const struct buffer *labels, double value)
{
    struct buffer *out = exposition->out;
    const size_t length = labels ? labels->length : 0;

    if (!isfinite(value) || !is_new(exposition, length > 0 ? labels->bytes : "", length))
        return;
    if (exposition->seen_count == 1)
        buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", exposition->name, exposition->help, exposition->name,
                      exposition->is_counter ? "counter" : "gauge");
    buffer_text(out, exposition->name);
    if (length > 0) {
        buffer_text(out, "{");
        buffer_add(out, labels->bytes, length);
        buffer_text(out, "}");
    }
    buffer_text(out, " ");
    buffer_number(out, value, fabs(value) < 1e12 ? 3 : 0);
    buffer_text(out, "\n");
}

void exposition_free(struct exposition *exposition)
{
    free(exposition->seen);
}
