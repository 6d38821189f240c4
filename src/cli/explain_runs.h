/* What `explain` does with the summaries that `run` writes. */
#pragma once

#include "cli/options.h"

/* False, having done nothing, unless the one file to explain is a summary. Else code is the exit code. */
bool explain_summary(const struct options *options, int *code);
/* --compare. Returns the exit code, which is that of the second file's verdict. */
int explain_comparison(const struct options *options);
