/* What takes the keys from the view for a while: the help, the filter's prompt, and the question before a signal. */
#pragma once

#include "tui/ui.h"

/* Dims body, opens a box of at most that size in its middle, and returns the inside. */
struct rect overlay_box(struct ui *ui, struct rect body, int width, int height, const char *title, enum ink ink);

void help_draw(struct ui *ui, struct rect body);

void filter_draw(struct screen *screen, struct rect line, const char *text);
/* key is below KEY_UP. Returns whether the typing goes on. */
bool filter_edit(char filter[FILTER_SIZE], int key);
void filter_press(struct ui *ui, int key);

/* Pins the process and asks, or says why it may not be signalled. */
void confirmation_open(struct ui *ui, const struct proc *proc);
void confirmation_draw(struct ui *ui, struct rect body);
void confirmation_press(struct ui *ui, int key);
