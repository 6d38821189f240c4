/* The configuration file: the long options, one a line, as `name = value`. */
#pragma once

#include "cli/options.h"

/* A bad line is a warning, and the rest still count. It fails only when the file named by --config cannot be read. */
bool config_load(struct options *options, char *error, size_t size);
