/* Finds rows that only moved since the last frame: a page was scrolled, or a longer verdict pushed the panels down. */
#pragma once

#include "tui/screen.h"

struct slide {
    int first, last; /* where the rows end up */
    int by;          /* downwards; the rows that they leave turn blank */
};

/* The rows that it leaves blank: the first, and how many. */
int slide_first_blank(struct slide slide);
int slide_distance(struct slide slide);

/* The slide that spares the most cells from being sent. False when none is worth its own bytes. */
bool slide_find(const struct screen *screen, struct slide *slide);
/* Does to the record of what is shown what the terminal does. */
void slide_apply(struct screen *screen, struct slide slide);
