/* Moving through time: in the history of a live feed, or by the operations of one that is played back. */
#pragma once

#include "tui/ui.h"

/* direction is -1 for earlier or less, and 1 for later or more. */
void travel_toggle_pause(struct ui *ui, int unused);
void travel_resume(struct ui *ui);
void travel_step(struct ui *ui, int direction);
void travel_leap(struct ui *ui, int direction);
void travel_to_edge(struct ui *ui, int direction);
void travel_to_hint(struct ui *ui, int direction);
/* The interval, or a playback's speed. */
void travel_change_pace(struct ui *ui, int direction);

/* Where the screen is in all that can be shown. A live feed is not playing while it is paused. */
struct playback_status travel_status(const struct ui *ui);
/* By seconds, from the time on show. */
void travel_by(struct ui *ui, double seconds);
