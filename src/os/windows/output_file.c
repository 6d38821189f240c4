#include "os/output_file.h"

#include "os/file.h"
#include "os/windows/win32.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>

/* As many descriptors as the C library has. */
static HANDLE claims[2048];

int os_output_open(const char *path, enum os_output_mode mode)
{
    static const DWORD dispositions[] = {
        [OS_OUTPUT_NEW] = CREATE_NEW, [OS_OUTPUT_KEEP] = OPEN_ALWAYS, [OS_OUTPUT_REPLACE] = CREATE_ALWAYS
    };
    struct os_file_info info;

    if (strcmp(path, "-") == 0)
        return copy_stream(STD_OUTPUT_HANDLE);
    if (os_describe_path(path, &info) && (info.kind == OS_FILE_PIPE || info.kind == OS_FILE_OTHER))
        return open_file(path, GENERIC_WRITE, OPEN_EXISTING, 0);
    return open_file(path, GENERIC_READ | GENERIC_WRITE, dispositions[mode], FILE_ATTRIBUTE_NORMAL);
}

static int scratch_in(const char *folder)
{
    static _Atomic unsigned made;
    char path[OS_PATH_SIZE + 64];

    snprintf(path, sizeof path, "%s\\gpuwhy-%lx-%llx-%x", folder, GetCurrentProcessId(), GetTickCount64(), made++);
    return open_file(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                     FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
}

int os_scratch_open(void)
{
    const char *chosen = getenv("TMPDIR");
    const int fd = chosen && chosen[0] ? scratch_in(chosen) : -1;
    char folder[OS_PATH_SIZE];
    struct wide usual;

    if (fd >= 0 || !succeeded(GetTempPathW(WIDE_SIZE, usual.text)) || !narrow(folder, sizeof folder, usual.text, -1))
        return fd;
    return scratch_in(folder);
}

/* A write that fails says so at once here. */
bool os_output_close(int *fd)
{
    os_close(fd);
    return true;
}

/* Windows cannot lock a folder, and a lock on a file would keep readers out. So a claim is a named object. */
bool os_claim(int fd)
{
    struct os_file_info info;
    char name[80];

    if ((size_t)fd >= ARRAYSIZE(claims) || claims[fd] || !os_describe(fd, &info) || info.inode == 0)
        return true;
    snprintf(name, sizeof name, "Global\\gpuwhy-%" PRIx64 "-%" PRIx64, info.device, info.inode);
    SetLastError(ERROR_SUCCESS);
    claims[fd] = CreateMutexA(NULL, FALSE, name);
    if (GetLastError() != ERROR_ALREADY_EXISTS && GetLastError() != ERROR_ACCESS_DENIED)
        return true;
    release_claim(fd);
    errno = EAGAIN;
    return false;
}

void release_claim(int fd)
{
    if ((size_t)fd < ARRAYSIZE(claims) && claims[fd]) {
        CloseHandle(claims[fd]);
        claims[fd] = NULL;
    }
}

void os_make_private(int fd)
{
    const SECURITY_ATTRIBUTES *rights = private_rights();
    HANDLE file = ReOpenFile(handle_of(fd), WRITE_DAC, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, 0);

    if (file == INVALID_HANDLE_VALUE)
        return;
    if (rights)
        SetKernelObjectSecurity(file, DACL_SECURITY_INFORMATION, rights->lpSecurityDescriptor);
    CloseHandle(file);
}

bool os_write(int fd, const char *bytes, size_t length)
{
    for (DWORD written = 0; length > 0; bytes += written, length -= written)
        if (!succeeded(WriteFile(handle_of(fd), bytes, length < INT_MAX ? (DWORD)length : INT_MAX, &written, NULL)))
            return false;
    return true;
}

bool os_write_at(int fd, const char *bytes, size_t length, uint64_t offset)
{
    const LARGE_INTEGER place = { .QuadPart = (LONGLONG)offset };

    return succeeded(SetFilePointerEx(handle_of(fd), place, NULL, FILE_BEGIN)) && os_write(fd, bytes, length);
}

bool os_truncate(int fd, uint64_t size)
{
    FILE_END_OF_FILE_INFO end = { .EndOfFile.QuadPart = (LONGLONG)size };

    return succeeded(SetFileInformationByHandle(handle_of(fd), FileEndOfFileInfo, &end, sizeof end));
}

void os_sync(int fd)
{
    /* On a pipe it would wait for the reader. */
    if (GetFileType(handle_of(fd)) == FILE_TYPE_DISK)
        FlushFileBuffers(handle_of(fd));
}

bool os_make_folder(const char *path)
{
    char parent[OS_PATH_SIZE];

    for (const char *slash = path; *slash && (slash = strpbrk(slash + 1, "/\\"));) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        CreateDirectoryW(wide_path(parent).text, private_rights());
    }
    return os_exists("", "%s", path) || succeeded(CreateDirectoryW(wide_path(path).text, private_rights()));
}

bool os_remove(const char *path)
{
    return succeeded(DeleteFileW(wide_path(path).text));
}

/* The right to write a file's data is, on a folder, the right to add a file. */
bool os_may_write(const char *path)
{
    int fd = open_file(path, FILE_WRITE_DATA, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    const bool allowed = fd >= 0;

    os_close(&fd);
    return allowed;
}
