/* A small file that the user wrote: settings, a token, a list of hosts. */
#pragma once

#include "formats/buffer.h"

/*
 * Adds its lines to `out` as UTF-8, each ended by a newline, however an editor or a shell saved them. It may be a pipe,
 * or "-". Returns why it cannot be read, or NULL.
 */
const char *text_file_read(struct buffer *out, const char *path, size_t most_bytes);
