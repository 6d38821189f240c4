/* A temporary folder for tests that read files, as a cmocka fixture. Paths are absolute within it. */
#pragma once

#include "model/text.h"

extern char scratch_root[];

int scratch_create(void **state);
int scratch_remove(void **state);

/* The whole path. It holds until the next call. */
const char *scratch_path(const char *path);
/* Puts a new file in the place of any old one, and makes its parents. */
void scratch_write(const char *path, const char *format, ...) PRINTF_LIKE(2, 3);
void scratch_write_bytes(const char *path, const void *bytes, size_t length);
/* Writes into the file that is there; mode is fopen's. */
void scratch_edit(const char *path, const char *mode, const char *text);
void scratch_link(const char *path, const char *target);
/* A file, a link or a folder with all that is in it. */
void scratch_delete(const char *path);
