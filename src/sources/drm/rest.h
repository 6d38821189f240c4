/*
 * Lets an idle card fall asleep. Every sensor read restarts its driver's autosuspend timer, so a monitor that never
 * paused would keep it awake for good. If it stays awake through a pause, something else holds it, and pauses get
 * rarer until it next works.
 */
#pragma once

#include "sources/drm/card.h"

/* Times are on os_monotonic. It starts zeroed. */
struct rest {
    double idle_since; /* 0 while it works */
    double until;      /* its sensors are left alone before this */
    double patience;   /* how long it has to idle before the next pause */
    double vram_mb;    /* in use when the pause began */
};

/* How long the card has to be left alone before it suspends, in seconds; NaN when it would not. */
double rest_needed(const struct card *card);
/* After a read. Returns whether a pause is due, if the card can use one. */
bool rest_is_due(struct rest *rest, bool idle, double now);
/* Starts the pause that is due; `needed` is from rest_needed. */
void rest_begin(struct rest *rest, double needed, double vram_mb, double now);
/* Whether, for all that can be told without touching it, a card has got work since its pause began. */
bool rest_is_broken(const struct rest *rest, const struct card *card, double vram_mb);
