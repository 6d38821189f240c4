/* Whether a device file could be opened, found out without opening it, which would start or wake the device. */
#pragma once

enum os_device_access {
    DEVICE_MISSING,
    DEVICE_USABLE,
    DEVICE_DENIED,  /* by its owner and mode */
    DEVICE_BLOCKED, /* by this process's cgroup */
    DEVICE_COPY,    /* a plain file stands in its place, as in a dumped tree */
};

enum os_device_access os_device_access(const char *root, const char *path);
