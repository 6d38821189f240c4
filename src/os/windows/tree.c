#include "os/tree.h"

#include "os/file.h"
#include "os/output_file.h"

#include <errno.h>

bool os_tree_begin(const char *directory)
{
    struct os_dir *dir = os_make_folder(directory) ? os_dir_open("", "%s", directory) : NULL;
    const bool empty = dir && !os_dir_next(dir);
    const int reason = dir ? ENOTEMPTY : errno;

    os_dir_close(dir);
    errno = reason;
    return empty;
}

bool os_tree_write(const char *directory, const char *path, const char *bytes, size_t length)
{
    char folder[OS_PATH_SIZE], full[OS_PATH_SIZE];

    if (snprintf(full, sizeof full, "%s%s", directory, path) >= OS_PATH_SIZE) {
        errno = ENAMETOOLONG;
        return false;
    }
    snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(full, '/') - full), full);

    int fd = os_make_folder(folder) ? os_output_open(full, OS_OUTPUT_NEW) : -1;

    if (fd < 0)
        return errno == EEXIST;

    const bool written = os_write(fd, bytes, length);

    return os_output_close(&fd) && written;
}

/* Making a link takes a privilege here. */
bool os_tree_link(const char *directory, const char *path, const char *target)
{
    (void)directory, (void)path, (void)target;
    errno = ENOSYS;
    return false;
}
