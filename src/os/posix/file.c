#include "os/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Declares `full`: root and the caller's formatted path. One that is too long becomes "", which no call accepts. */
#define FULL_PATH(full, root, path)          \
    char full[PATH_MAX];                     \
    va_list arguments;                       \
    va_start(arguments, path);               \
    join((full), (root), (path), arguments); \
    va_end(arguments)

static void join(char full[PATH_MAX], const char *root, const char *path, va_list arguments)
{
    const size_t length = strnlen(root, PATH_MAX - 1);

    memcpy(full, root, length);
    if ((size_t)vsnprintf(full + length, PATH_MAX - length, path, arguments) >= PATH_MAX - length)
        full[0] = '\0';
}

static int open_for_reading(const char *full)
{
    return open(full, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static long read_whole(const char *full, char *out, size_t size)
{
    int fd = open_for_reading(full);
    size_t used = 0;
    ssize_t got = fd < 0 ? -1 : 1;

    while (got > 0 && used + 1 < size) {
        got = read(fd, out + used, size - 1 - used);
        used += got > 0 ? (size_t)got : 0;
    }
    os_close(&fd);
    out[used] = '\0';
    return got < 0 && used == 0 ? -1 : (long)used;
}

static double leading_number(const char *text)
{
    char *end = NULL;
    const double number = strtod(text, &end);

    return end != text && isfinite(number) ? number : NAN;
}

int os_open(const char *root, const char *path, ...)
{
    FULL_PATH(full, root, path);
    return open_for_reading(full);
}

void os_close(int *fd)
{
    const int reason = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = reason;
}

long os_reread(int fd, char *out, size_t size)
{
    ssize_t got = -1;

    if (fd >= 0)
        got = pread(fd, out, size - 1, 0);
    else
        errno = EBADF;
    out[got > 0 ? got : 0] = '\0';
    return got;
}

long os_read(char *out, size_t size, const char *root, const char *path, ...)
{
    FULL_PATH(full, root, path);
    return read_whole(full, out, size);
}

bool os_read_line(char *out, size_t size, const char *root, const char *path, ...)
{
    FULL_PATH(full, root, path);
    read_whole(full, out, size);

    size_t length = strcspn(out, "\r\n");

    while (length > 0 && (out[length - 1] == ' ' || out[length - 1] == '\t'))
        length--;
    out[length] = '\0';
    return length > 0;
}

double os_read_number(const char *root, const char *path, ...)
{
    FULL_PATH(full, root, path);
    int fd = open_for_reading(full);

    if (fd < 0)
        return NAN;

    const double number = os_reread_number(fd);

    os_close(&fd);
    return number;
}

double os_reread_number(int fd)
{
    char text[64];

    os_reread(fd, text, sizeof text);
    return leading_number(text);
}

bool os_exists(const char *root, const char *path, ...)
{
    FULL_PATH(full, root, path);
    return access(full, F_OK) == 0;
}

bool os_read_link(char *out, size_t size, const char *root, const char *path, ...)
{
    FULL_PATH(full, root, path);
    const ssize_t length = readlink(full, out, size - 1);

    out[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool os_resolve(char *out, size_t size, const char *root, const char *path, ...)
{
    FULL_PATH(full, root, path);
    char real[PATH_MAX], real_root[PATH_MAX] = "";

    out[0] = '\0';
    if (!realpath(full, real) || (root[0] && !realpath(root, real_root)))
        return false;

    const size_t skipped = strcmp(real_root, "/") == 0 ? 0 : strlen(real_root);

    if (strncmp(real, real_root, skipped) != 0 || strlen(real + skipped) >= size)
        return false;
    memcpy(out, real + skipped, strlen(real + skipped) + 1);
    return true;
}

struct os_dir *os_dir_open(const char *root, const char *path, ...)
{
    FULL_PATH(full, root, path);
    return (struct os_dir *)opendir(full);
}

const char *os_dir_next(struct os_dir *dir)
{
    for (const struct dirent *entry = NULL; dir && (entry = readdir((DIR *)dir));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    return NULL;
}

void os_dir_close(struct os_dir *dir)
{
    if (dir)
        closedir((DIR *)dir);
}
