/* Arithmetic on readings that may be unknown. */
#pragma once

/* The growth of a counter between its last two readings. Starts zeroed. */
struct rate {
    double total, at, growth;
};

void rate_update(struct rate *rate, double total, double now);
/* NaN until the second reading, and after the counter was reset. */
double rate_per_second(const struct rate *rate);
/* Adds a reading to a sum that is unknown until one of its terms is known. */
void sum_known(double *sum, double term);
