#include "os/stream.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/input_file.h"
#include "os/windows/win32.h"

#include <errno.h>
#include <limits.h>
#include <math.h>

bool os_describe(int fd, struct os_file_info *info)
{
    const DWORD type = GetFileType(handle_of(fd));
    BY_HANDLE_FILE_INFORMATION file;

    if (type == FILE_TYPE_PIPE || type == FILE_TYPE_CHAR) {
        *info = (struct os_file_info){ .kind = type == FILE_TYPE_PIPE ? OS_FILE_PIPE : OS_FILE_OTHER };
        return true;
    }
    if (!succeeded(GetFileInformationByHandle(handle_of(fd), &file)))
        return false;
    *info = (struct os_file_info){
        .kind = file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? OS_FILE_DIRECTORY : OS_FILE_REGULAR,
        .device = file.dwVolumeSerialNumber,
        .inode = (uint64_t)file.nFileIndexHigh << 32 | file.nFileIndexLow,
        .size = (uint64_t)file.nFileSizeHigh << 32 | file.nFileSizeLow,
        .removed = file.nNumberOfLinks == 0,
    };
    return true;
}

bool os_describe_path(const char *path, struct os_file_info *info)
{
    /* Opening a pipe would use up its one connection. */
    if (_strnicmp(path, "\\\\.\\pipe\\", strlen("\\\\.\\pipe\\")) == 0) {
        *info = (struct os_file_info){ .kind = OS_FILE_PIPE };
        return true;
    }

    int fd = open_file(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    const bool described = fd >= 0 && os_describe(fd, info);

    os_close(&fd);
    return described;
}

static long read_some(int fd, char *out, size_t size, OVERLAPPED *place)
{
    struct os_file_info info;
    DWORD got = 0;

    if (ReadFile(handle_of(fd), out, size < LONG_MAX ? (DWORD)size : LONG_MAX, &got, place))
        return (long)got;
    if (GetLastError() == ERROR_HANDLE_EOF || GetLastError() == ERROR_BROKEN_PIPE)
        return 0;
    succeeded(false);
    if (os_describe(fd, &info) && info.kind == OS_FILE_DIRECTORY)
        errno = EISDIR;
    return -1;
}

long os_read_next(int fd, char *out, size_t size)
{
    return read_some(fd, out, size, NULL);
}

/* A read at an offset moves the file's position here, so it is put back. */
long os_read_at(int fd, char *out, size_t size, uint64_t offset)
{
    LARGE_INTEGER before = { 0 };

    if (GetFileType(handle_of(fd)) != FILE_TYPE_DISK) {
        errno = fd < 0 ? EBADF : ESPIPE;
        return -1;
    }
    SetFilePointerEx(handle_of(fd), before, &before, FILE_CURRENT);

    const long got = read_some(fd, out, size, &(OVERLAPPED){ .Offset = (DWORD)offset, .OffsetHigh = offset >> 32 });

    SetFilePointerEx(handle_of(fd), before, NULL, FILE_BEGIN);
    return got;
}

/* A pipe cannot be waited for without reading from it. */
bool os_wait_readable(int fd, double seconds)
{
    enum { GLANCE_MS = 10 };
    const double deadline = os_monotonic() + seconds;

    for (DWORD waiting = 0; PeekNamedPipe(handle_of(fd), NULL, 0, NULL, &waiting, NULL) && !waiting; Sleep(GLANCE_MS))
        if (os_monotonic() >= deadline)
            return false;
    return true;
}

bool os_is_terminal(enum os_standard_stream stream)
{
    DWORD mode = 0;

    /* isatty would say so of NUL too. */
    return GetConsoleMode(handle_of((int)stream), &mode);
}

int os_input_open(const char *path)
{
    return strcmp(path, "-") == 0 ? copy_stream(STD_INPUT_HANDLE) : os_open("", "%s", path);
}

double os_input_written(int fd)
{
    struct os_file_info info;
    FILETIME written;

    if (!os_describe(fd, &info) || info.kind != OS_FILE_REGULAR || !GetFileTime(handle_of(fd), NULL, NULL, &written))
        return NAN;
    return floor(wall_time_of(written));
}
