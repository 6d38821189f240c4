#include "os/private_folder.h"

#include "os/output_file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ROOM_FOR_NAMES = 64, REMOVAL_TRIES = 3 };

bool os_private_folder_make(char out[OS_PATH_SIZE], const char *parent)
{
    char absolute[PATH_MAX];
    const bool made = parent && realpath(parent, absolute) &&
                      snprintf(out, OS_PATH_SIZE, "%s/.gpuwhy-XXXXXX", absolute) < OS_PATH_SIZE - ROOM_FOR_NAMES &&
                      mkdtemp(out);

    if (!made)
        out[0] = '\0';
    return made;
}

bool os_private_folder_add_library(char *out, size_t size, const char *folder, const char *name, const void *bytes,
                                   size_t length)
{
    struct rlimit limit;

    /* Writing past the limit would raise SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < length) {
        errno = EFBIG;
        return false;
    }
    snprintf(out, size, "%s/%s", folder, name);

    int fd = os_output_open(out, OS_OUTPUT_NEW);
    const bool written = fd >= 0 && os_write(fd, bytes, length);
    void *code = written ? mmap(NULL, length, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    const int reason = errno;

    if (code != MAP_FAILED)
        munmap(code, length);
    if (!os_output_close(&fd))
        return false;
    errno = reason;
    return code != MAP_FAILED;
}

void os_private_folder_remove(char path[OS_PATH_SIZE])
{
    /* A process that is still running may add a file meanwhile. */
    for (int tries = 0; path[0] && tries < REMOVAL_TRIES; tries++) {
        struct os_dir *dir = os_dir_open("", "%s", path);
        char file[PATH_MAX];

        for (const char *name; (name = os_dir_next(dir));) {
            snprintf(file, sizeof file, "%s/%s", path, name);
            unlink(file);
        }
        os_dir_close(dir);
        if (rmdir(path) == 0)
            break;
    }
    path[0] = '\0';
}
