/* A new folder of files that only this user can reach, for the length of a run. Linux only. errno says why not. */
#pragma once

#include "os/file.h"

/* out is absolute, or empty on failure. A parent that is NULL or empty fails. */
bool os_private_folder_make(char out[OS_PATH_SIZE], const char *parent);
/* Writes a shared library, and gives its path. It fails with EPERM where code may not be loaded from. */
bool os_private_folder_add_library(char *out, size_t size, const char *folder, const char *name, const void *bytes,
                                   size_t length);
/* Removes it with its files, and empties path. An empty path is passed over. */
void os_private_folder_remove(char path[OS_PATH_SIZE]);
