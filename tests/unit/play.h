/* Plays the demo's scenarios to the real rules, a snapshot a second, without waiting. */
#pragma once

#include "diagnose/diagnoser.h"
#include "sources/demo/stage.h"

/* Beside stage.h's GPU and JOB. */
#define NODE (s->snapshot->node)

typedef void tweak(struct stage *s);

struct play {
    struct settings settings;
    struct diagnoser *diagnoser;
    const struct report *report;
    double clock;
};

void play_begin(struct play *play);
void play_end(struct play *play);

/* The scenario at that clock, t seconds into its trouble. */
struct stage play_frame(const char *scenario, double clock, double t);
/* Diagnoses and releases the snapshot. */
void play_add(struct play *play, struct snapshot *snapshot);
/* That many snapshots of the scenario's trouble from its start, each changed by change unless that is NULL. */
void play_for(struct play *play, const char *scenario, int seconds, tweak *change);
void play_conclude(struct play *play);

/* The first hint of that name, or NULL. */
const struct hint *play_hint(const struct play *play, const char *name);
