/* The kernel's perf counters. */
#pragma once

#include <stdint.h>

/* A counter of the whole system, which others may use at the same time; or -1. It mostly takes CAP_PERFMON. */
int os_perf_open(uint32_t type, uint64_t config, int cpu);
/* Its count so far, or NaN. */
double os_perf_read(int fd);
