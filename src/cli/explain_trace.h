/* `explain`, for traces. */
#pragma once

#include "cli/export.h"
#include "formats/importer.h"

/* The importer has only traces, which are the ranks of one job. It and the export are closed. What is to be printed
 * goes to out. Returns the exit code. */
int explain_traces(struct importer *importer, const struct options *options, struct export *html, struct buffer *out);
