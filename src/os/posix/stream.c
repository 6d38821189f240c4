#include "os/stream.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/sysmacros.h>
#endif

enum { KMSG_MAJOR = 1, KMSG_MINOR = 11 };

static enum os_file_kind kind_of(const struct stat *status)
{
    if (S_ISREG(status->st_mode))
        return OS_FILE_REGULAR;
    if (S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode))
        return OS_FILE_PIPE;
    if (S_ISCHR(status->st_mode) && status->st_rdev == makedev(KMSG_MAJOR, KMSG_MINOR))
        return OS_FILE_KERNEL_LOG;
    return S_ISDIR(status->st_mode) ? OS_FILE_DIRECTORY : OS_FILE_OTHER;
}

static bool describe(const struct stat *status, struct os_file_info *info)
{
    *info = (struct os_file_info){ .kind = kind_of(status),
                                   .device = status->st_dev,
                                   .inode = status->st_ino,
                                   .size = (uint64_t)status->st_size,
                                   .removed = status->st_nlink == 0 };
    return true;
}

bool os_describe(int fd, struct os_file_info *info)
{
    struct stat status;

    return fstat(fd, &status) == 0 && describe(&status, info);
}

bool os_describe_path(const char *path, struct os_file_info *info)
{
    struct stat status;

    return stat(path, &status) == 0 && describe(&status, info);
}

long os_read_next(int fd, char *out, size_t size)
{
    ssize_t got = 0;

    /* The kernel's log says EPIPE once when it has overwritten unread records, and goes on with the oldest. */
    do
        got = read(fd, out, size);
    while (got < 0 && (errno == EINTR || errno == EPIPE));
    return got;
}

long os_read_at(int fd, char *out, size_t size, uint64_t offset)
{
    return pread(fd, out, size, (off_t)offset);
}

bool os_wait_readable(int fd, double seconds)
{
    return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, (int)(seconds * 1000)) > 0;
}

bool os_is_terminal(enum os_standard_stream stream)
{
    return isatty((int)stream);
}
