/* One file a command. Each returns the program's exit code. */
#pragma once

#include "cli/options.h"

enum { EXIT_USAGE = 3 };

/* The live terminal UI. Standard input and output are terminals, and TERM is not dumb. */
int command_top(const struct options *options);
