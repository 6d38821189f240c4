#include "sources/rate.h"

#include <math.h>

void rate_update(struct rate *rate, double total, double now)
{
    if (now <= rate->at)
        return;
    rate->growth = rate->at > 0 && total >= rate->total ? (total - rate->total) / (now - rate->at) : NAN;
    rate->total = total;
    rate->at = now;
}

double rate_per_second(const struct rate *rate)
{
    return rate->at > 0 ? rate->growth : NAN;
}

void sum_known(double *sum, double term)
{
    if (!isnan(term))
        *sum = isnan(*sum) ? term : *sum + term;
}
