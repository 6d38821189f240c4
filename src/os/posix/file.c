#include "os/file.h"

#include "os/full_path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int full_path_open(const char *full)
{
    return open(full, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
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
