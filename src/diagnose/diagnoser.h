/* Snapshots in, reports out. It does no I/O and reads no clock, so a recording gives the hints that it gave live. */
#pragma once

#include "diagnose/settings.h"
#include "model/report.h"
#include "model/timeline.h"

struct diagnoser;

/* settings outlives it. */
struct diagnoser *diagnoser_new(const struct settings *settings);
void diagnoser_free(struct diagnoser *diagnoser);

/* Takes the next snapshot, whose clock is not before the last one's, and retains it. That ends the previous report. */
const struct report *diagnoser_add(struct diagnoser *diagnoser, struct snapshot *snapshot);
/* Ends the watch, after at least one snapshot: the last snapshot, with every hint of the period and its verdict. */
const struct report *diagnoser_conclude(struct diagnoser *diagnoser);
/* After at least one snapshot: the next is the first of a new watch, on a clock of its own. Past hints are kept. */
void diagnoser_restart(struct diagnoser *diagnoser);
/* The period that diagnoser_conclude reports on begins with the next snapshot. */
void diagnoser_forget_past(struct diagnoser *diagnoser);

const struct timeline *diagnoser_timeline(const struct diagnoser *diagnoser);
/* Whether the rule, by its position, lacked the readings that it needs on everything that it was last asked about. */
bool diagnoser_is_blind(const struct diagnoser *diagnoser, int rule);
