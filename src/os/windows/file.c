#include "os/file.h"

#include "os/device_file.h"
#include "os/full_path.h"
#include "os/stream.h"
#include "os/windows/win32.h"

#include <errno.h>
#include <io.h>
#include <wchar.h>

struct os_dir {
    HANDLE search;
    WIN32_FIND_DATAW entry;
    bool has_entry;
    char name[3 * MAX_PATH];
};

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

int full_path_open(const char *full)
{
    return is_kernel_path(full) ? -1 : open_file(full, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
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
    char pattern[FULL_PATH_SIZE + 2];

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
