/* What the rules about a host that starves its GPU share. All of them stay quiet while the GPU is busy anyway. */
#pragma once

#include "diagnose/purpose.h"
#include "diagnose/signs.h"

enum { STARVING_HOLD_S = 5, OTHER_BUSINESS_S = 120 };

/* The job's GPUs have time to spare, and have had it for much of the window. */
bool work_is_starved(const struct inquiry *q, const struct work *work);
/* None of its GPUs had any work in the window. */
bool work_is_unused(const struct work *work);
/* The share of the window in which its GPUs had some work, but not enough: not a pause, and not flat out. */
double share_part_busy(const struct inquiry *q, const struct work *work);
/* A job metric's mean over the frames in which its GPUs were waiting. */
double while_waiting(const struct inquiry *q, const struct work *work, enum job_metric metric);

/* A warning whose summary begins "JOB is starved: ". End it with cite_starvation. */
struct finding *found_starved(struct inquiry *q, const struct work *work, const char *why, const char *format, ...)
    PRINTF_LIKE(4, 5);
enum outcome cite_starvation(struct finding *finding, const struct inquiry *q, const struct work *work);

/* Lowers the finding to info when the job has given its GPUs nothing for that long: it is doing something else. */
void excuse_if_unused(struct finding *finding, const struct work *work, double seconds);

/* Lowers the finding to info when requests or a frame rate may be what leaves the GPU with time to spare. */
void excuse_if_paced(struct finding *finding, const struct inquiry *q, const struct work *work);

/* How much of something would fill the GPU, if its load grew in proportion: more than now, and at most 8 times that. */
double enough_to_fill(const struct work *work, double now);
/* "2 CPUs", "0.5 CPUs". */
struct words words_for_cpus(double count);
