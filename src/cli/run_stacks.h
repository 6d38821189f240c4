/* The part of a run's summary that comes from --stacks. */
#pragma once

#include "trace/stacks.h"

/* Adds a table of the job's top functions to text, and the member "stacks" to members. */
void run_stacks_summary(const struct stacks *stacks, struct buffer *text, struct buffer *members);
