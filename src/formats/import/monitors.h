/* The JSON Lines of two other monitors: gputui's snapshots and gpur's log. */
#pragma once

#include "formats/import/sheet.h"

/* Reads one record, or an array of them. False when it is not JSON, or not theirs. */
bool monitors_take(struct sheet *sheet, const struct line *line);
