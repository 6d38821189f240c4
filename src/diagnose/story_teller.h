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
