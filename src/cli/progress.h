/* How far the reading of files has come, on stderr. Short work shows nothing. */
#pragma once

#include "formats/importer.h"

struct progress {
    const char *doing;
    double began, next; /* on os_monotonic */
    size_t samples;
    bool on_terminal, is_drawn;
};

struct progress progress_start(const char *doing);
/* Call it for each sample. */
void progress_update(struct progress *progress, const struct importer *importer);
/* Clears it, for good. */
void progress_end(struct progress *progress);
