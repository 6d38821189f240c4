/* The fleet's screen, and the ordinary screen of any node that is opened from it. */
#pragma once

#include "cli/fleet_source.h"

/* Frees the source. Runs until the user quits, and returns the program's exit code. */
int show_fleet(const struct fleet_source *source, const struct options *options);
