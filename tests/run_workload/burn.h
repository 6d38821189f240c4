#pragma once

#include <time.h>

/* Computes, within the caller, until its thread has had that much more CPU time. */
static inline __attribute__((always_inline)) void burn(double seconds)
{
    struct timespec began, now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &began);
    do {
        for (volatile int i = 0; i < 500000; i++) {
        }
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((double)(now.tv_sec - began.tv_sec) + (double)(now.tv_nsec - began.tv_nsec) / 1e9 < seconds);
}

void burn_in_library(double seconds);
