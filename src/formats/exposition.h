/* Writes Prometheus's text format. No unknown value, empty label, empty family or repeated label set gets through. */
#pragma once

#include "formats/buffer.h"

#include <stdint.h>

/* Start from { .out = buffer }. */
struct exposition {
    struct buffer *out;
    const char *name, *help;
    bool is_counter;
    uint64_t *seen; /* a hash of each label set in the family so far */
    size_t seen_count;
};

/* Appends name="value" to a label set, unless the value, which is clean text, is empty. */
void label_add(struct buffer *labels, const char *name, const char *value);
void label_add_number(struct buffer *labels, const char *name, int value);
/* Makes labels a copy of others, or empty when that is NULL. */
void labels_begin(struct buffer *labels, const struct buffer *others);

/* Each begins a family. The texts must hold until the next. */
void expose_gauge(struct exposition *exposition, const char *name, const char *help);
void expose_counter(struct exposition *exposition, const char *name, const char *help);
/* labels may be NULL. Of two samples with the same labels, the first counts. */
void expose_sample(struct exposition *exposition, const struct buffer *labels, double value);
void exposition_free(struct exposition *exposition);
