/*
 * Reading /proc, /sys and /dev under a root, so that a dumped tree reads as a live machine does. root is "" for this
 * machine. Paths are absolute, and are formatted as by printf. On failure errno says why.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define OS_PATH_FORMAT(at) __attribute__((format(printf, at, (at) + 1)))

#ifdef _WIN32
#define OS_PATH_SEPARATORS "/\\"
#else
#define OS_PATH_SEPARATORS "/"
#endif

enum { OS_PATH_SIZE = 1024 };

/* A descriptor for reading that never blocks on opening, or -1. Keep it to re-read a file cheaply. */
int os_open(const char *root, const char *path, ...) OS_PATH_FORMAT(2);
/* Closes *fd unless it is -1, and sets it to -1. */
void os_close(int *fd);
/* Reads from the start, in one call, and ends the bytes with a NUL. Returns their count, or -1 with out empty. */
long os_reread(int fd, char *out, size_t size);
/* Opens, reads until the end or until out is full, and closes. Returns as os_reread does. */
long os_read(char *out, size_t size, const char *root, const char *path, ...) OS_PATH_FORMAT(4);
/* The first line without white space at its end. False, with out empty, when there is none. */
bool os_read_line(char *out, size_t size, const char *root, const char *path, ...) OS_PATH_FORMAT(4);

/* The number, decimal or 0x hexadecimal, that a file starts with; NaN when there is none. */
double os_read_number(const char *root, const char *path, ...) OS_PATH_FORMAT(2);

bool os_exists(const char *root, const char *path, ...) OS_PATH_FORMAT(2);
bool os_read_link(char *out, size_t size, const char *root, const char *path, ...) OS_PATH_FORMAT(4);
/* The path with its links followed, and without the root. */
bool os_resolve(char *out, size_t size, const char *root, const char *path, ...) OS_PATH_FORMAT(4);

struct os_dir;
/* NULL on failure, which the two calls below accept. */
struct os_dir *os_dir_open(const char *root, const char *path, ...) OS_PATH_FORMAT(2);
/* The next name other than "." and "..", in no order; NULL at the end. */
const char *os_dir_next(struct os_dir *dir);
void os_dir_close(struct os_dir *dir);
