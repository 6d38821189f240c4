/* Diagnoses snapshots that come from files, as they were diagnosed live: each of a recording's sessions starts afresh.
 */
#pragma once

#include "diagnose/diagnoser.h"

/* The rules look back an hour. Diagnosing from this long before a moment gives that moment's hints. */
enum { REVIEW_LEAD_S = COARSE_FRAMES * COARSE_FRAME_S + 300 };

struct review;

/* settings outlives it. */
struct review *review_new(const struct settings *settings);
void review_free(struct review *review);

/* As diagnoser_add. It takes the markers that were already seen out of the snapshot. */
const struct report *review_add(struct review *review, struct snapshot *snapshot);
/* Passes over a snapshot that is too early to matter, but for its markers. */
void review_skip(struct review *review, struct snapshot *snapshot);
/* What came so far only leads up to the period that is asked about. */
void review_begin_period(struct review *review);
/* After at least one review_add: the last snapshot, with every hint and marker of the period. */
struct report review_conclude(struct review *review);

const struct timeline *review_timeline(const struct review *review);
