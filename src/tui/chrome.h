/* The rows around every view: what is being shown and when, notices, and the keys. */
#pragma once

#include "tui/ui.h"

/* Returns the room that is left for the view. */
struct rect chrome_draw(struct ui *ui, struct rect whole);
