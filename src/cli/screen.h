/* The terminal UI as a command runs it. */
#pragma once

#include "cli/options.h"
#include "tui/tui.h"

/* Runs it until the user quits, and returns the program's exit code. */
int show_screen(const struct tui_feed *feed, const struct options *options);

struct tui_settings screen_settings(const struct options *options);
/* From what tui_run returns. It says on stderr when there was no terminal. */
int screen_exit_code(int ending);
