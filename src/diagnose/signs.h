/* Signs that rules of several families look for. */
#pragma once

#include "diagnose/inquiry.h"

/* Memory is the busy part of the GPU, and arithmetic is not. */
bool card_is_memory_bound(const struct inquiry *q, const struct card *card);
/* It reads 100% busy, at near idle power and without memory traffic: a kernel that only waits. */
bool card_spins_in(const struct inquiry *q, const struct card *card, enum tier tier, size_t age);
/* Whether a GPU that spins could be waiting for another: its job has more, or others spin beside it. */
bool card_has_company(const struct inquiry *q, const struct card *card);
/* One direction's traffic in one recent frame, in percent of what the link then carried. */
double pcie_use_pct(const struct card *card, enum gpu_metric direction, size_t age);

/*
 * Whether something that has lasted this long counts as long: it reached the limit, or it lasted for the whole of a
 * watch that now ends.
 */
bool has_lasted(const struct inquiry *q, double seconds, double limit);

/* What a rule should answer when a job's rate is unknown: a rate needs two readings. */
enum outcome work_outcome_unread(const struct work *work);

/* Cites the GPU's mean load against a threshold, which may be T_NONE. */
void cite_load(struct finding *finding, const struct inquiry *q, const struct card *card, enum threshold threshold);
