#include "diagnose/counters.h"

enum { MINUTE_S = 60 };

struct growth growth_lately(struct series series, int column)
{
    const double now = series_at(series, column, 0);

    /* Nearly every counter is 0 or unknown, and needs no scan. */
    if (now == 0 || (isnan(now) && isnan(series_max(series, column))))
        return (struct growth){ .amount = now, .seconds = 0 };
    return series_growth(series_last(series.timeline, series.track, TIER_FINE, MINUTE_S), column);
}

bool grows_fast(const struct inquiry *q, struct growth growth, enum threshold per_minute)
{
    const double several = fmax(1, limit_of(q, per_minute) / 7);

    return growth.amount >= several && above(q, growth.amount * MINUTE_S / fmax(1, growth.seconds), per_minute);
}

enum outcome counter_outcome(const struct inquiry *q, double total)
{
    return isnan(total) ? BLIND : q->scene->watched_s < TOO_EARLY_S ? EARLY : QUIET;
}
