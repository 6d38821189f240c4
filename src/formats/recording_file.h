/* One recording being written, plain or zstd. After every flush it is a whole file that any tool can read. */
#pragma once

#include "formats/buffer.h"

#include <stdint.h>

struct recording_file;

/* Starts a file, or adds to a recording that is there; "-" is standard output. On failure it says why in error. */
struct recording_file *recording_file_open(const char *path, char *error, size_t size);
/* Starts a file under a name that is not taken. On failure errno says why. */
struct recording_file *recording_file_create(const char *path);
/* What was not flushed is lost. */
void recording_file_close(struct recording_file *file);

/* Holds a line for the next flush. */
void recording_file_add(struct recording_file *file, const struct buffer *line);
/* Whether the lines held are better written before one of that length is added; 0 asks about now. */
bool recording_file_is_due(const struct recording_file *file, size_t next_length);
/* On failure the lines held are dropped, the file is as it was, and errno says why. */
bool recording_file_flush(struct recording_file *file);
void recording_file_sync(const struct recording_file *file);

uint64_t recording_file_size(const struct recording_file *file);
bool recording_file_was_removed(const struct recording_file *file);
