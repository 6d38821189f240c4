#include "os/output_file.h"

#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PRIVATE_FILE = 0600, PRIVATE_FOLDER = 0700 };

int os_output_open(const char *path, enum os_output_mode mode)
{
    static const int flags[] = { [OS_OUTPUT_NEW] = O_EXCL, [OS_OUTPUT_KEEP] = 0, [OS_OUTPUT_REPLACE] = O_TRUNC };
    struct stat status;

    if (strcmp(path, "-") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);

    const bool is_stream = stat(path, &status) == 0 && !S_ISREG(status.st_mode);

    return open(path, (is_stream ? O_WRONLY : O_RDWR) | O_CREAT | O_CLOEXEC | O_NOCTTY | flags[mode], PRIVATE_FILE);
}

int os_scratch_open(void)
{
    const char *const folders[] = { getenv("TMPDIR"), "/var/tmp", "/tmp" };
    char path[OS_PATH_SIZE];
    int fd = -1;

    for (size_t i = 0; i < sizeof folders / sizeof *folders && fd < 0; i++)
        if (folders[i] && folders[i][0] && snprintf(path, sizeof path, "%s/gpuwhy-XXXXXX", folders[i]) < OS_PATH_SIZE)
            fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

bool os_output_close(int *fd)
{
    const bool arrived = *fd < 0 || close(*fd) == 0;

    *fd = -1;
    return arrived;
}

bool os_claim(int fd)
{
    return flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void os_make_private(int fd)
{
    fchmod(fd, PRIVATE_FILE);
}

bool os_write(int fd, const char *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        const ssize_t written = write(fd, bytes + done, length - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool os_write_at(int fd, const char *bytes, size_t length, uint64_t offset)
{
    return lseek(fd, (off_t)offset, SEEK_SET) >= 0 && os_write(fd, bytes, length);
}

bool os_truncate(int fd, uint64_t size)
{
    return ftruncate(fd, (off_t)size) == 0;
}

void os_sync(int fd)
{
    fdatasync(fd);
}

bool os_make_folder(const char *path)
{
    char parent[OS_PATH_SIZE];

    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        mkdir(parent, PRIVATE_FOLDER);
    }
    return mkdir(path, PRIVATE_FOLDER) == 0 || errno == EEXIST;
}

bool os_remove(const char *path)
{
    return unlink(path) == 0;
}

bool os_may_write(const char *path)
{
    return access(path, W_OK) == 0;
}
