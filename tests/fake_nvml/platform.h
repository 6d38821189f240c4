/* What posix.c and windows.c each provide, beside the clocks of script.h. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

void lock_script(void);
void unlock_script(void);
/* For reading and writing. NULL on failure. */
void *map_shared(FILE *file, size_t size);
/* As a shell does it. On Windows only * and ? are special. */
bool matches_pattern(const char *pattern, const char *name);
