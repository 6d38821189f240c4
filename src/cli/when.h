/* A moment as --from and --to spell it. */
#pragma once

#include <stdbool.h>

enum when_kind {
    WHEN_UNSET,
    WHEN_DATE,        /* "2026-03-01", "2026-03-01 02:00", RFC 3339, or seconds since 1970 */
    WHEN_TIME_OF_DAY, /* "02:00", "02:00:30" */
    WHEN_AFTER_START, /* "+10m", "10m" */
    WHEN_BEFORE_END,  /* "-1h" */
};

struct when {
    enum when_kind kind;
    double seconds;
    const char *text;
};

/* text may be NULL. Without a zone, it is local time. */
bool when_parse(struct when *when, const char *text);

struct span {
    double from, to; /* wall time, both included; infinite where there is no limit */
};

/* Whether when_span needs to know the end. */
bool when_needs_end(struct when from, struct when to);
/* For files that run from start to end. A time of day is its last in them for from, and the next after that for to. */
struct span when_span(struct when from, struct when to, double start, double end);
