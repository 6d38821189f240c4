#include "tui/window.h"

#include <math.h>

/* A wait this many times longer than those around it is a hole in the history: the program was stopped. */
enum { HOLE_RATIO = 4, SHORTEST_HOLE_S = 3 };

/* Adds a tier's frames up to the clock newest. Returns whether they reach back to start. */
static bool add_frames(struct window *window, const struct timeline *timeline, enum tier tier, double newest,
                       double start)
{
    const size_t frames = timeline_frames(timeline, tier);

    for (size_t age = 0; age < frames; age++) {
        const struct frame_time time = timeline_time(timeline, tier, age);

        if (time.clock > newest)
            continue;
        window->frames[window->count++] = (struct frame){ time.clock, time.ts, time.clock, tier, (unsigned)age };
        if (time.clock <= start)
            return true;
    }
    return false;
}

static double wait_before(const struct window *window, size_t at)
{
    return at + 1 < window->count ? window->frames[at].clock - window->frames[at + 1].clock : 0;
}

static void mark_reach(struct window *window)
{
    for (size_t at = 0; at < window->count; at++) {
        const double wait = wait_before(window, at);
        const double before = wait_before(window, at + 1), after = at > 0 ? wait_before(window, at - 1) : 0;
        const double usual = before > after ? before : after;
        const bool hole = usual > 0 && wait > SHORTEST_HOLE_S && wait > HOLE_RATIO * usual;

        window->frames[at].from -= hole ? usual : wait;
    }
}

void window_open(struct window *window, const struct timeline *timeline, double end, double span)
{
    window->count = 0;
    window->end = end;
    window->full = add_frames(window, timeline, TIER_FINE, end, end - span);
    if (!window->full && timeline_frames(timeline, TIER_FINE) == FINE_FRAMES) {
        const double newest = window->count ? nextafter(window->frames[window->count - 1].clock, -INFINITY) : end;

        window->full = add_frames(window, timeline, TIER_COARSE, newest, end - span);
    }
    window->span = window->full || window->count == 0 ? span : end - window->frames[window->count - 1].clock;
    mark_reach(window);
}

double window_value(const struct window *window, const struct track *track, int column, size_t back)
{
    return back < window->count ? track_value(track, window->frames[back].tier, column, window->frames[back].age) : NAN;
}

/* Blends the frames from at on that are later than start. */
static double blend_frames(const struct window *window, const struct track *track, int column, enum blend blend,
                           size_t at, double start)
{
    double sum = 0;
    unsigned known = 0, bits = 0;

    for (; at < window->count && window->frames[at].clock > start; at++) {
        const double value = window_value(window, track, column, at);

        if (isnan(value))
            continue;
        if (blend == BLEND_LATEST)
            return value;
        bits |= blend == BLEND_BITS ? throttle_bits(value) : 0;
        sum += value;
        known++;
    }
    return known == 0 ? NAN : blend == BLEND_BITS ? bits : sum / known;
}

/* The value at a clock between frame at and the one before it. */
static double between_frames(const struct window *window, const struct track *track, int column, enum blend blend,
                             size_t at, double clock)
{
    const struct frame *frame = &window->frames[at];
    const double value = window_value(window, track, column, at), before = window_value(window, track, column, at + 1);

    if (clock < frame->from)
        return NAN;
    if (blend != BLEND_MEAN || isnan(before) || frame->from >= frame->clock)
        return value;
    return value + (before - value) * (frame->clock - clock) / (frame->clock - frame->from);
}

void window_sample(const struct window *window, const struct track *track, int column, enum blend blend, double *out,
                   int count)
{
    const double step = window->span / count;
    /* Steps that keep their place in time keep their values, so a graph scrolls without shimmering. */
    const double end = window->full ? ceil(window->end / step) * step : window->end;
    size_t at = 0;

    for (int back = 0; back < count; back++) {
        const double clock = end - back * step;
        double *value = &out[count - 1 - back];

        while (at < window->count && window->frames[at].clock > clock)
            at++;
        if (at < window->count && window->frames[at].clock > clock - step)
            *value = blend_frames(window, track, column, blend, at, clock - step);
        else if (at == 0)
            *value = window_value(window, track, column, 0);
        else
            *value = between_frames(window, track, column, blend, at - 1, clock);
    }
}

void window_range(const struct window *window, const struct track *track, int column, double *low, double *high)
{
    *low = *high = NAN;
    for (size_t at = 0; at < window->count; at++) {
        const double value = window_value(window, track, column, at);

        *low = value < *low || isnan(*low) ? value : *low;
        *high = value > *high || isnan(*high) ? value : *high;
    }
}
