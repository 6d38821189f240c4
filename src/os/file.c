#include "os/file.h"

#include "os/full_path.h"
#include "os/stream.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void full_path_join(char full[FULL_PATH_SIZE], const char *root, const char *path, va_list arguments)
{
    const size_t length = strnlen(root, FULL_PATH_SIZE - 1);

    memcpy(full, root, length);
    if ((size_t)vsnprintf(full + length, FULL_PATH_SIZE - length, path, arguments) >= FULL_PATH_SIZE - length)
        full[0] = '\0';
}

static long read_whole(const char *full, char *out, size_t size)
{
    int fd = full_path_open(full);
    size_t used = 0;
    long got = fd < 0 ? -1 : 1;

    while (got > 0 && used + 1 < size) {
        got = os_read_next(fd, out + used, size - 1 - used);
        used += got > 0 ? (size_t)got : 0;
    }
    os_close(&fd);
    out[used] = '\0';
    return got < 0 && used == 0 ? -1 : (long)used;
}

int os_open(const char *root, const char *path, ...)
{
    FULL_PATH(full, root, path);
    return full_path_open(full);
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
    int fd = full_path_open(full);
    char text[64], *end = NULL;

    if (fd < 0)
        return NAN;
    os_reread(fd, text, sizeof text);
    os_close(&fd);

    const double number = strtod(text, &end);

    return end != text && isfinite(number) ? number : NAN;
}
