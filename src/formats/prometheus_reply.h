/* What Prometheus's /api/v1/query and /api/v1/query_range answer. The text is untrusted. */
#pragma once

#include "formats/prometheus_text.h"

struct point {
    double ts, value;
};

struct reply_listener {
    void *context;
    /* The series has only its name, which may be empty, and its labels. Both arguments hold for the call only. */
    void (*series)(void *context, const struct prometheus_sample *series, const struct point *points, size_t count);
    void (*warning)(void *context, const char *text);
};

enum reply_kind { REPLY_SUCCESS, REPLY_ERROR, REPLY_FOREIGN };

/* For REPLY_ERROR, error is Prometheus's own words. Unless it succeeds, what the listener heard is to be dropped. */
enum reply_kind prometheus_read_reply(const char *text, size_t length, const struct reply_listener *listener,
                                      char *error, size_t size);
