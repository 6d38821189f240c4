#include "os/file.h"

#include "os/device_file.h"
#include "os/stream.h"
#include "os/windows/win32.h"

#include <errno.h>
#include <io.h>
#include <math.h>
#include <stdarg.h>
#include <wchar.h>

/* Declares `full`: root and the caller's formatted path. One that is too long becomes "", which no call accepts. */
#define FULL_PATH(full, root, path)          \
    char full[WIDE_SIZE];                    \
    va_list arguments;                       \
    va_start(arguments, path);               \
    join((full), (root), (path), arguments); \
    va_end(arguments)

struct os_dir {
    HANDLE search;
    WIN32_FIND_DATAW entry;
    bool has_entry;
    char name[3 * MAX_PATH];
};

static void join(char full[WIDE_SIZE], const char *root, const char *path, va_list arguments)
{
    const size_t length = strnlen(root, WIDE_SIZE - 1);

    memcpy(full, root, length);
    if ((size_t)vsnprintf(full + length, WIDE_SIZE - length, path, arguments) >= WIDE_SIZE - length)
        full[0] = '\0';
}

/* There are no such trees here, but any user could make C:\proc and fill it with lies. */
static bool is_kernel_path(const char *full)
{
    static const char *const trees[] = { "/proc/", "/sys/", "/dev/", "/.dockerenv", "/run/.containerenv" };

    for (size_t i = 0; i < ARRAYSIZE(trees); i++) {
        if (strncmp(full, trees[i], strlen(trees[i])) == 0) {
            errno = ENOENT;
            return true;
        }
    }
    return false;
}

static int open_for_reading(const char *full)
{
    return is_kernel_path(full) ? -1 : open_file(full, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

static long read_whole(const char *full, char *out, size_t size)
{
    int fd = open_for_reading(full);
    size_t used = 0;
    long got = fd < 0 ? -1 : 1;

    while (got > 0 && used + 1 < size) {
        got = os_read_next(fd, out + used, size - 1 - used);
        used += got > 0 ? (size_t)got : 0;
    }
    os_close(&fd);
    out[used] = '\0';
    return got < 0 && used == 0 ? -1 : (long)used;
}

int os_open(const char *root, const char *path, ...)
{
    FULL_PATH(full, root, path);
    return open_for_reading(full);
}

void os_close(int *fd)
{
    const int reason = errno;

    if (*fd >= 0) {
        release_claim(*fd);
        _close(*fd);
    }
    *fd = -1;
    errno = reason;
}

long os_reread(int fd, char *out, size_t size)
{
    const long got = os_read_at(fd, out, size - 1, 0);

    out[got > 0 ? got : 0] = '\0';
    return got;
}

long os_read(char *out, size_t size, const char *root, const char *path, ...)
{
    FULL_PATH(full, root, path);
    return read_whole(full, out, size);
}

bool os_read_line(char *out, size_t size, const char *root, const char *path, ...)
{
    FULL_PATH(full, root, path);
    read_whole(full, out, size);

    size_t length = strcspn(out, "\r\n");

    while (length > 0 && (out[length - 1] == ' ' || out[length - 1] == '\t'))
        length--;
    out[length] = '\0';
    return length > 0;
}

double os_read_number(const char *root, const char *path, ...)
{
    FULL_PATH(full, root, path);
    int fd = open_for_reading(full);
    const double number = fd < 0 ? NAN : os_reread_number(fd);

    os_close(&fd);
    return number;
}

double os_reread_number(int fd)
{
    char text[64], *end = NULL;

    os_reread(fd, text, sizeof text);

    const double number = strtod(text, &end);

    return end != text && isfinite(number) ? number : NAN;
}

bool os_exists(const char *root, const char *path, ...)
{
    FULL_PATH(full, root, path);
    return !is_kernel_path(full) && succeeded(GetFileAttributesW(wide_path(full).text) != INVALID_FILE_ATTRIBUTES);
}

/* Links are followed only in sysfs, which is not here. */
bool os_read_link(char *out, size_t size, const char *root, const char *path, ...)
{
    (void)size, (void)root, (void)path;
    out[0] = '\0';
    errno = ENOSYS;
    return false;
}

bool os_resolve(char *out, size_t size, const char *root, const char *path, ...)
{
    return os_read_link(out, size, root, "%s", path);
}

enum os_device_access os_device_access(const char *root, const char *path)
{
    return os_exists(root, "%s", path) ? DEVICE_COPY : DEVICE_MISSING;
}

struct os_dir *os_dir_open(const char *root, const char *path, ...)
{
    FULL_PATH(full, root, path);
    struct os_file_info info;
    char pattern[WIDE_SIZE + 2];

    if (is_kernel_path(full) || !os_describe_path(full, &info))
        return NULL;
    if (info.kind != OS_FILE_DIRECTORY) {
        errno = ENOTDIR;
        return NULL;
    }

    struct os_dir *dir = malloc(sizeof *dir);

    if (!dir)
        return NULL;
    snprintf(pattern, sizeof pattern, "%s\\*", full);
    dir->search = FindFirstFileW(wide_path(pattern).text, &dir->entry);
    dir->has_entry = dir->search != INVALID_HANDLE_VALUE;
    /* An empty drive has not even ".". */
    if (succeeded(dir->has_entry || GetLastError() == ERROR_FILE_NOT_FOUND))
        return dir;
    free(dir);
    return NULL;
}

const char *os_dir_next(struct os_dir *dir)
{
    while (dir && dir->has_entry) {
        narrow(dir->name, sizeof dir->name, dir->entry.cFileName, -1);
        dir->has_entry = FindNextFileW(dir->search, &dir->entry);
        if (strcmp(dir->name, ".") != 0 && strcmp(dir->name, "..") != 0)
            return dir->name;
    }
    return NULL;
}

void os_dir_close(struct os_dir *dir)
{
    if (dir && dir->search != INVALID_HANDLE_VALUE)
        FindClose(dir->search);
    free(dir);
}
