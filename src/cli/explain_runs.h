/* What `explain` does with the summaries that `run` writes. */
#pragma once

#include "cli/export.h"
#include "cli/period.h"

/* False, having done nothing, unless the one file to explain is a summary. Else code is the exit code. */
bool explain_summary(const struct period *period, const struct options *options, struct export *html, int *code);
/* --compare. Returns the exit code, which is that of the second file's verdict. */
int explain_comparison(const struct options *options);
