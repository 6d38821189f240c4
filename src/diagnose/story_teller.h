/* Sums a period's reports up into its story. */
#pragma once

#include "model/story.h"

struct story_teller;

struct story_teller *story_teller_new(void);
void story_teller_free(struct story_teller *teller);

/* A report stands for the time since the one before it. */
void story_teller_add(struct story_teller *teller, const struct report *report);
/* Call it once, with the report on the whole period. The story holds until the teller is freed; it has no notes. */
struct story story_teller_finish(struct story_teller *teller, const struct report *whole);

/* What a GPU did in the seconds between two readings. */
struct usage story_usage_between(const struct gpu *before, const struct gpu *now, double seconds);
/* Adds usage to the cause of that name, in a list that grows with APPEND. */
void story_charge_cause(struct story_cause **causes, size_t *count, const char *name, enum severity severity,
                        const struct usage *usage);
/* The most idle time first. */
void story_sort_causes(struct story_cause *causes, size_t count);
