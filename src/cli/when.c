#include "cli/when.h"

#include "cli/options.h"
#include "formats/timestamp.h"
#include "model/alloc.h"
#include "os/clock.h"
#include "os/local_time.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DAY_S = 86400 };

/* A date, whose seconds or whole time may be left out. NaN for anything else. */
static double date_of(const char *text)
{
    static const char *const completions[] = { "", ":00", " 00:00:00" };
    const char *colon = strchr(text, ':');
    const size_t zone_at = colon && strlen(colon) > 3 ? (size_t)(colon + 3 - text) : strlen(text);

    for (size_t i = 0; i < COUNT_OF(completions); i++) {
        char whole[96];
        double seconds = NAN;

        TEXT_FORMAT(whole, "%.*s%s%s", (int)zone_at, text, completions[i], text + zone_at);

        const char *rest = timestamp_parse(whole, os_wall_time(), &seconds);

        if (rest && !rest[0])
            return seconds;
    }
    return NAN;
}

static double on_day_of(double ts, const char *time_of_day)
{
    char day[24] = "", date[96];

    os_local_time(day, sizeof day, "%F", ts);
    TEXT_FORMAT(date, "%s %s", day, time_of_day);
    return date_of(date);
}

static double epoch_seconds_of(const char *text)
{
    static const double year_2001 = 1e9;
    char *end = NULL;
    const double seconds = strtod(text + (text[0] == '@'), &end);

    return !*end && seconds > year_2001 && isfinite(seconds) ? seconds : NAN;
}

bool when_parse(struct when *when, const char *text)
{
    *when = (struct when){ .kind = WHEN_UNSET, .text = text };
    if (!text)
        return true;

    const double readings[] = {
        [WHEN_UNSET] = NAN,
        [WHEN_DATE] = fmin(date_of(text), epoch_seconds_of(text)),
        [WHEN_TIME_OF_DAY] = strchr(text, ':') ? on_day_of(os_wall_time(), text) : NAN,
        [WHEN_AFTER_START] = parse_seconds(text + (text[0] == '+')),
        [WHEN_BEFORE_END] = text[0] == '-' ? parse_seconds(text + 1) : NAN,
    };

    for (size_t kind = 0; kind < COUNT_OF(readings) && when->kind == WHEN_UNSET; kind++)
        if (!isnan(readings[kind]))
            *when = (struct when){ kind, readings[kind], text };
    return when->kind != WHEN_UNSET;
}

bool when_needs_end(struct when from, struct when to)
{
    return from.kind == WHEN_TIME_OF_DAY || from.kind == WHEN_BEFORE_END || to.kind == WHEN_BEFORE_END;
}

/* The nearest such time of day at or after ts (direction 1), or at or before it (-1). */
static double time_of_day_from(double ts, const char *text, int direction)
{
    double found = NAN;

    /* By half days, since a day may have 23 or 25 hours. */
    for (int step = -2; step <= 4 && !((found - ts) * direction >= 0); step++)
        found = on_day_of(ts + direction * step * (DAY_S / 2.0), text);
    return found;
}

static double fixed_moment(struct when when, double start, double end, double otherwise)
{
    if (when.kind == WHEN_AFTER_START)
        return start + when.seconds;
    if (when.kind == WHEN_BEFORE_END)
        return end - when.seconds;
    return when.kind == WHEN_DATE ? when.seconds : otherwise;
}

struct span when_span(struct when from, struct when to, double start, double end)
{
    struct span span = { fixed_moment(from, start, end, -INFINITY), fixed_moment(to, start, end, INFINITY) };

    if (from.kind == WHEN_TIME_OF_DAY)
        span.from = time_of_day_from(fmin(end, span.to), from.text, -1);
    if (to.kind == WHEN_TIME_OF_DAY)
        span.to = time_of_day_from(from.kind == WHEN_UNSET ? start : span.from, to.text, 1);
    return span;
}
