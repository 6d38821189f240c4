#include "os/device_file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum os_device_access os_device_access(const char *root, const char *path)
{
    char full[PATH_MAX];
    struct stat status;

    if ((size_t)snprintf(full, sizeof full, "%s%s", root, path) >= sizeof full || stat(full, &status) != 0)
        return DEVICE_MISSING;
    /* The kernel asks the device cgroup here just as it does in open. */
    if (access(full, R_OK | W_OK) != 0 && errno != EROFS)
        return errno == EPERM ? DEVICE_BLOCKED : DEVICE_DENIED;
    return S_ISCHR(status.st_mode) ? DEVICE_USABLE : DEVICE_COPY;
}
