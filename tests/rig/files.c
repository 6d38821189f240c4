/*
 * The files under the root. Those of proc and sys act as the kernel's do: a descriptor that is kept open gives the
 * present content. Each path is told to the test when it is first read, and one at a time can be made faulty.
 */
#include "rig.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved. */

enum { MOST_FDS = 2048, PATH_SIZE = 256, CONTENT_SIZE = 1 << 16, TOLD_BITS = 1 << 22 };

static const char *root = "";
static size_t root_length;
static char paths[MOST_FDS][PATH_SIZE]; /* of the descriptors under the root */
static char fault_mode[16], fault_path[PATH_SIZE];
static unsigned hits;

void files_begin(const char *folder)
{
    root = folder;
    root_length = strlen(folder);
}

void files_set_fault(const char *mode, const char *path)
{
    snprintf(fault_mode, sizeof fault_mode, "%s", mode);
    snprintf(fault_path, sizeof fault_path, "%s", strcmp(mode, "none") == 0 ? "" : path);
    turns_wake(fault_path, true);
}

unsigned files_hits(void)
{
    return hits;
}

static bool is_ours(const char *path)
{
    return root_length > 0 && strncmp(path, root, root_length) == 0 && path[root_length] == '/';
}

static bool is_kernels(const char *path)
{
    return is_ours(path) && (!strncmp(path + root_length, "/proc", 5) || !strncmp(path + root_length, "/sys", 4));
}

static const char *path_of(int fd)
{
    return fd >= 0 && fd < MOST_FDS ? paths[fd] : "";
}

static bool has_fault(const char *path, const char *mode)
{
    const bool found = is_ours(path) && strcmp(path + root_length, fault_path) == 0 && strcmp(fault_mode, mode) == 0;

    hits += found;
    return found;
}

static void tell_once(const char *kind, const char *path)
{
    static unsigned char told[TOLD_BITS / CHAR_BIT];
    uint64_t hash = 5381;

    for (const char *c = path + root_length; *c; c++)
        hash = hash * 1099511628211U + (unsigned char)*c;
    hash = (hash >> 8) % TOLD_BITS;
    if (getenv("RIG_TELL") && !(told[hash / CHAR_BIT] & 1U << hash % CHAR_BIT)) {
        told[hash / CHAR_BIT] |= (unsigned char)(1U << hash % CHAR_BIT);
        control_tell("%s %s", kind, path + root_length);
    }
}

/* Plays a hang or an error. Returns whether the call may go ahead. */
static bool admit(const char *kind, const char *path)
{
    if (!is_ours(path))
        return true;
    tell_once(kind, path);
    while (has_fault(path, "hang"))
        turns_wait(fault_path, INFINITY);
    if (!has_fault(path, "fail"))
        return true;
    errno = EIO;
    return false;
}

/* Puts text in place of each number that is a word of its own. */
static size_t replace_numbers(char *content, size_t length, const char *text)
{
    static char changed[CONTENT_SIZE];
    size_t used = 0;

    for (size_t i = 0; i < length && used + strlen(text) < sizeof changed; i++) {
        if (!isdigit((unsigned char)content[i]) || (i > 0 && !isspace((unsigned char)content[i - 1]))) {
            changed[used++] = content[i];
            continue;
        }
        used += (size_t)snprintf(changed + used, sizeof changed - used, "%s", text);
        while (i + 1 < length && isdigit((unsigned char)content[i + 1]))
            i++;
    }
    memcpy(content, changed, used);
    return used;
}

static size_t spoil(const char *path, char *content, size_t length)
{
    if (has_fault(path, "empty"))
        return 0;
    if (has_fault(path, "truncated"))
        return length / 2;
    if (has_fault(path, "all-ones"))
        return replace_numbers(content, length, "18446744073709551615");
    if (has_fault(path, "negative"))
        return replace_numbers(content, length, "-2147483648");
    if (has_fault(path, "garbled"))
        for (size_t i = 0; i < length; i++)
            content[i] = (char)turns_random();
    return length;
}

static ssize_t read_present(const char *path, void *out, size_t size, size_t offset)
{
    static char content[CONTENT_SIZE];
    const int fd = REAL(open)(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0) {
        errno = strncmp(path + root_length, "/proc", 5) == 0 ? ESRCH : ENODEV;
        return -1;
    }

    const ssize_t got = REAL(read)(fd, content, sizeof content);

    REAL(close)(fd);
    if (got < 0)
        return -1;

    const size_t length = spoil(path, content, (size_t)got), left = offset < length ? length - offset : 0;

    memcpy(out, content + length - left, left < size ? left : size);
    return (ssize_t)(left < size ? left : size);
}

EXPORTED ssize_t pread(int fd, void *out, size_t size, off_t offset)
{
    const char *path = path_of(fd);

    if (!admit("file", path))
        return -1;
    if (is_kernels(path))
        return read_present(path, out, size, (size_t)offset);

    const ssize_t got = REAL(pread)(fd, out, size, offset);

    if (got <= 0 || !is_ours(path) || got >= CONTENT_SIZE)
        return got;

    /* A log's length is left alone, since its reader counts on it. */
    static char content[CONTENT_SIZE];
    const size_t length = spoil(path, memcpy(content, out, (size_t)got), (size_t)got);

    memcpy(out, content, length < (size_t)got ? length : (size_t)got);
    return length < (size_t)got ? (ssize_t)length : got;
}

EXPORTED ssize_t read(int fd, void *out, size_t size)
{
    if (!is_ours(path_of(fd)))
        return REAL(read)(fd, out, size);

    const ssize_t got = pread(fd, out, size, lseek(fd, 0, SEEK_CUR));

    if (got > 0)
        lseek(fd, got, SEEK_CUR);
    return got;
}

EXPORTED int open(const char *path, int flags, ...)
{
    va_list arguments;

    va_start(arguments, flags);

    const unsigned mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, unsigned) : 0;

    va_end(arguments);

    const int fd = REAL(open)(path, flags, mode);

    if (fd >= 0 && fd < MOST_FDS && is_ours(path))
        snprintf(paths[fd], sizeof paths[fd], "%s", path);
    return fd;
}

EXPORTED int close(int fd)
{
    if (path_of(fd)[0])
        paths[fd][0] = '\0';
    return REAL(close)(fd);
}

EXPORTED int fstatfs(int fd, struct statfs *out)
{
    const int result = REAL(fstatfs)(fd, out);

    if (is_kernels(path_of(fd)))
        out->f_type = PROC_SUPER_MAGIC;
    return result;
}

EXPORTED DIR *opendir(const char *path)
{
    return access(path, F_OK) != 0 || admit("name", path) ? REAL(opendir)(path) : NULL;
}

EXPORTED ssize_t readlink(const char *path, char *out, size_t size)
{
    const ssize_t length = REAL(readlink)(path, out, size);

    return length < 0 || admit("name", path) ? length : -1;
}

EXPORTED char *realpath(const char *path, char *out)
{
    return access(path, F_OK) != 0 || admit("name", path) ? REAL(realpath)(path, out) : NULL;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
