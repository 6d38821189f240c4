/* Reading what grows: a log file, a pipe, the kernel's log device. Descriptors come from os_open or os_child_start. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum os_file_kind { OS_FILE_REGULAR, OS_FILE_PIPE, OS_FILE_KERNEL_LOG, OS_FILE_DIRECTORY, OS_FILE_OTHER };

struct os_file_info {
    enum os_file_kind kind;
    uint64_t device, inode; /* together, which file it is */
    uint64_t size;
    bool removed; /* it is open, but no longer has a name */
};

bool os_describe(int fd, struct os_file_info *info);
bool os_describe_path(const char *path, struct os_file_info *info);

/* Each returns the count of bytes, 0 at the end, or -1; errno is EAGAIN when there is nothing yet. */
long os_read_next(int fd, char *out, size_t size);
long os_read_at(int fd, char *out, size_t size, uint64_t offset);

/* Whether there is something to read, or the end, within so many seconds. */
bool os_wait_readable(int fd, double seconds);

enum os_standard_stream { OS_STDIN, OS_STDOUT, OS_STDERR };

bool os_is_terminal(enum os_standard_stream stream);
