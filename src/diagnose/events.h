/* Logged events, as rules see them: like markers gathered into one, with an age. */
#pragma once

#include "diagnose/inquiry.h"

struct event {
    const struct marker *first, *last;
    double count;
};

typedef bool marker_test(const struct marker *marker);
typedef bool marker_match(const struct marker *a, const struct marker *b);

/* Walks the groups of wanted markers that match each other. Start with *position 0; false after the last. */
bool event_next(const struct scene *scene, marker_test *wanted, marker_match *alike, size_t *position,
                struct event *out);
bool markers_share_card(const struct marker *a, const struct marker *b);

/* A marker without a time is taken to be as old as the watch. */
bool marker_is_recent(const struct inquiry *q, const struct marker *marker);
/* " 3m ago", or nothing when the time is unknown or the report is on a file. */
struct words marker_age(const struct scene *scene, const struct marker *marker);
/* NULL when it is not listed. */
const struct card *marker_card(const struct scene *scene, const struct marker *marker);
/* "GPU 3", or "The GPU at 0000:9b:00.0" when it is not listed. */
struct words marker_gpu(const struct scene *scene, const struct marker *marker);

/* A finding on the event's GPU, with its times, that quotes its last line. */
struct finding *found_event(struct inquiry *q, const struct event *event, const char *subject, enum severity severity);
