/* A file that `explain` writes. It takes the place only of an earlier one of its kind, and never of an input. */
#pragma once

#include "cli/options.h"
#include "formats/buffer.h"

struct export
{
    const char *path; /* NULL when it was not asked for; "-" for standard output */
    int fd;
    int error;
    struct buffer pending; /* the caller writes here */
};

/* Touches nothing yet. start is how such a file begins. On failure it says why on stderr. */
bool export_prepare(struct export *export, const char *path, const char *start, const struct options *options);
/* Writes what is pending once there is enough of it. False when the file cannot be written. */
bool export_drain(struct export *export);
/* Writes the rest. On failure it says why on stderr. */
bool export_finish(struct export *export);
/* Frees it, and empties a file that was begun and not finished, which could pass for a whole one. */
void export_close(struct export *export);
