/* The terminal UI as a command runs it. */
#pragma once

#include "cli/options.h"
#include "tui/tui.h"

/* Runs it until the user quits, and returns the program's exit code. */
int show_screen(const struct tui_feed *feed, const struct options *options);
