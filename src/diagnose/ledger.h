/* Hysteresis: which findings are shown, by rule and subject, so that a hint is quick to come and slow to flap. */
#pragma once

#include "diagnose/inquiry.h"

struct entry {
    int rule;
    struct finding finding; /* the latest */
    bool shown;
    /* On the snapshots' clock. */
    double first_found, last_found, last_missed, last_at_severity, went_down;
    bool flickers;    /* it was missed and found again while it was up */
    unsigned returns; /* times that it came back soon after it went */
};

struct ledger {
    struct entry **entries;
    size_t count;
};

void ledger_free(struct ledger *ledger);
/* The hint that is up for that rule and subject, or NULL. A NULL subject matches any. */
const struct hint *ledger_shown(const struct ledger *ledger, int rule, const char *subject);
/* Takes what a rule has just found, and returns whether it is shown. */
bool ledger_enter(struct ledger *ledger, int rule, const struct finding *finding, const struct inquiry *q);
/* After the rules have run: takes down what has not been found for a while, or whose subject is gone. */
void ledger_expire(struct ledger *ledger, const struct scene *scene, const struct settings *settings);
