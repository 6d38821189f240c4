/* What os/file.c shares with each platform's file.c. */
#pragma once

#include <stdarg.h>

#ifdef _WIN32
enum { FULL_PATH_SIZE = 2048 };
#else
enum { FULL_PATH_SIZE = 4096 };
#endif

/* Declares `full`: root and the caller's formatted path. One that is too long becomes "", which no call accepts. */
#define FULL_PATH(full, root, path)                    \
    char full[FULL_PATH_SIZE];                         \
    va_list arguments;                                 \
    va_start(arguments, path);                         \
    full_path_join((full), (root), (path), arguments); \
    va_end(arguments)

void full_path_join(char full[FULL_PATH_SIZE], const char *root, const char *path, va_list arguments);
/* As os_open. */
int full_path_open(const char *full);
