#include "os/tree.h"

#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Joins the two, and makes every directory before the last slash. */
static bool prepare(char full[PATH_MAX], const char *directory, const char *path)
{
    if (snprintf(full, PATH_MAX, "%s%s", directory, path) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    for (char *slash = strchr(full + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';

        const bool there = access(full, F_OK) == 0 || mkdir(full, 0777) == 0;

        *slash = '/';
        if (!there)
            return false;
    }
    return true;
}

bool os_tree_begin(const char *directory)
{
    char full[PATH_MAX];
    struct os_dir *dir = prepare(full, directory, "/") ? os_dir_open("", "%s", directory) : NULL;
    const bool empty = dir && !os_dir_next(dir);
    const int reason = dir ? ENOTEMPTY : errno;

    os_dir_close(dir);
    errno = reason;
    return empty;
}

bool os_tree_write(const char *directory, const char *path, const char *bytes, size_t length)
{
    char full[PATH_MAX];
    int fd = prepare(full, directory, path) ? open(full, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;

    if (fd < 0)
        return errno == EEXIST;
    for (ssize_t written = 0; length > 0; bytes += written, length -= (size_t)written) {
        written = write(fd, bytes, length);
        if (written < 0) {
            os_close(&fd);
            return false;
        }
    }
    return close(fd) == 0;
}

bool os_tree_link(const char *directory, const char *path, const char *target)
{
    char full[PATH_MAX], relative[PATH_MAX];
    size_t used = 0;

    for (const char *slash = strchr(path + 1, '/'); slash && used < PATH_MAX / 2; slash = strchr(slash + 1, '/'))
        used += (size_t)snprintf(relative + used, sizeof relative - used, "../");
    snprintf(relative + used, sizeof relative - used, "%s", target + 1);
    return prepare(full, directory, path) && (symlink(relative, full) == 0 || errno == EEXIST);
}
