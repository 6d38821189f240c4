/* The view's state between runs: a file of "name value" lines. */
#pragma once

#include "tui/ui.h"

enum { HABITS_TEXT_SIZE = 512 };

void habits_format(const struct habits *habits, char out[HABITS_TEXT_SIZE]);
/* Takes what it can from text. Returns the number of the first line that it could not use, or 0. */
int habits_parse(struct habits *habits, const char *text, size_t length);
