/* A job's readings, summed over its processes. */
#pragma once

#include "model/snapshot.h"
#include "sources/plain_host/family.h"

/* Adds the job whose topmost process is top, and its members. The node's readings must be there already. */
struct job *tally_job(struct family *family, const struct relative *top, struct snapshot *snapshot);
double tally_cpu_pct(const struct relative *process);
double tally_rss_mb(const struct relative *process);
