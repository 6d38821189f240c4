/* What to tell the user of a run's figures. */
#pragma once

#include "model/run.h"

/* Gives the run its causes, each with advice, and notes on how far its figures can be trusted. */
void run_explain(struct run *run, const struct story *story, const struct report *report);
/* Turns the node's verdict into the job's, from the report's hints. */
void run_judge(const struct run *run, struct report *report);
