/* An error counter matters when it grows: old totals are history. */
#pragma once

#include "diagnose/inquiry.h"

/* What a column gained in the last minute. */
struct growth growth_lately(struct series series, int column);
/* Whether that is at least the threshold's count a minute. A shorter watch needs that rate, and a few errors. */
bool grows_fast(const struct inquiry *q, struct growth growth, enum threshold per_minute);
/* What a rule that found nothing should answer, given the counter that it watches. */
enum outcome counter_outcome(const struct inquiry *q, double total);
