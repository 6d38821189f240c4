/* Picks one job's part out of a node's reports: its GPUs' time, its hints and its verdict. */
#pragma once

#include "diagnose/run_kin.h"
#include "diagnose/run_traced.h"

struct run_teller;

/* interval is the longest time between two readings. */
struct run_teller *run_teller_new(kinship_test *test, void *context, double interval);
void run_teller_free(struct run_teller *teller);

/* at is in seconds since the job started. */
void run_teller_add(struct run_teller *teller, const struct report *report, double at, bool suspended);

/*
 * Call it once, with the report on the node's whole period. run arrives with its command and times, and gets the rest.
 * The report and the story are the job's alone. They hold for as long as the teller, whole and run do.
 * traced is NULL unless a trace covers the job.
 */
void run_teller_finish(struct run_teller *teller, const struct report *whole, const struct traced_job *traced,
                       struct run *run, struct report *report, struct story *story);
