/* A sample in Prometheus's text format: name{label="value",...} 1.5 1700000000000 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MAX_LABELS = 64 };

struct prometheus_sample {
    const char *name;
    struct {
        const char *name, *value; /* not yet clean text */
    } labels[MAX_LABELS];
    size_t label_count;
    double value;
    double ts; /* in seconds, or NaN */
};

/* Cuts the line up in place; the sample points into it. Labels past MAX_LABELS are dropped. */
bool prometheus_parse_sample(char *line, struct prometheus_sample *sample);
/* The label's value, whatever the letter case of its name; "" when there is none. */
const char *prometheus_label(const struct prometheus_sample *sample, const char *name);
