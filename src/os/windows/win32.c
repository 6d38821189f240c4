#include "os/windows/win32.h"

#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <math.h>
#include <sddl.h>
#include <wchar.h>

static const uint64_t ticks_to_1970 = UINT64_C(116444736000000000);

struct wide widen(const char *text)
{
    struct wide wide;

    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide.text, WIDE_SIZE))
        wide.text[0] = L'\0';
    return wide;
}

struct wide wide_path(const char *path)
{
    /* A folder's name must leave room for a short file name. */
    enum { LONGEST_PLAIN = MAX_PATH - 13, PREFIX_ROOM = 8 };
    struct wide wide = widen(path), full;
    const DWORD length = GetFullPathNameW(wide.text, WIDE_SIZE - PREFIX_ROOM, full.text, NULL);

    if (length <= LONGEST_PLAIN || length >= WIDE_SIZE - PREFIX_ROOM || full.text[2] == L'?' || full.text[2] == L'.')
        return wide;

    const bool on_network = full.text[0] == L'\\';

    wcscpy(wide.text, on_network ? L"\\\\?\\UNC" : L"\\\\?\\");
    wcscat(wide.text, full.text + on_network);
    return wide;
}

bool narrow(char *out, size_t size, const wchar_t *text, int length)
{
    const int whole = length < 0 ? (int)wcslen(text) : length;
    int taken = (size_t)whole < size ? whole : (int)size - 1;

    /* A character takes up to three bytes more than one. */
    for (int over = 0; taken > 0; taken -= (over + 2) / 3) {
        over = WideCharToMultiByte(CP_UTF8, 0, text, taken, NULL, 0, NULL, NULL) - ((int)size - 1);
        if (over <= 0)
            break;
    }
    out[taken > 0 ? WideCharToMultiByte(CP_UTF8, 0, text, taken, out, (int)size - 1, NULL, NULL) : 0] = '\0';
    return taken == whole;
}

char *narrow_copy(const wchar_t *text)
{
    const size_t size = 3 * wcslen(text) + 1;
    char *copy = malloc(size);

    if (copy)
        narrow(copy, size, text, -1);
    return copy;
}

bool succeeded(bool ok)
{
    static const struct {
        DWORD error;
        int number;
    } meanings[] = {
        { ERROR_FILE_NOT_FOUND, ENOENT },
        { ERROR_PATH_NOT_FOUND, ENOENT },
        { ERROR_INVALID_DRIVE, ENOENT },
        { ERROR_BAD_NETPATH, ENOENT },
        { ERROR_BAD_NET_NAME, ENOENT },
        { ERROR_INVALID_NAME, EINVAL },
        { ERROR_INVALID_PARAMETER, EINVAL },
        { ERROR_ACCESS_DENIED, EACCES },
        { ERROR_SHARING_VIOLATION, EBUSY },
        { ERROR_LOCK_VIOLATION, EBUSY },
        { ERROR_WRITE_PROTECT, EROFS },
        { ERROR_FILE_EXISTS, EEXIST },
        { ERROR_ALREADY_EXISTS, EEXIST },
        { ERROR_DIRECTORY, ENOTDIR },
        { ERROR_DIR_NOT_EMPTY, ENOTEMPTY },
        { ERROR_DISK_FULL, ENOSPC },
        { ERROR_HANDLE_DISK_FULL, ENOSPC },
        { ERROR_BROKEN_PIPE, EPIPE },
        { ERROR_NO_DATA, EPIPE },
        { ERROR_INVALID_HANDLE, EBADF },
        { ERROR_NOT_ENOUGH_MEMORY, ENOMEM },
        { ERROR_TOO_MANY_OPEN_FILES, EMFILE },
        { ERROR_FILENAME_EXCED_RANGE, ENAMETOOLONG },
    };
    const DWORD error = GetLastError();

    if (ok)
        return true;
    errno = EIO;
    for (size_t i = 0; i < ARRAYSIZE(meanings); i++)
        if (meanings[i].error == error)
            errno = meanings[i].number;
    return false;
}

HANDLE handle_of(int fd)
{
    return fd < 0 ? INVALID_HANDLE_VALUE : (HANDLE)_get_osfhandle(fd);
}

static int descriptor_for(HANDLE handle)
{
    const int fd = _open_osfhandle((intptr_t)handle, _O_BINARY | _O_NOINHERIT);

    if (fd < 0)
        CloseHandle(handle);
    return fd;
}

int open_file(const char *path, DWORD access, DWORD disposition, DWORD flags)
{
    const struct wide name = wide_path(path);
    HANDLE file = CreateFileW(name.text, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                              disposition == OPEN_EXISTING ? NULL : private_rights(), disposition, flags, NULL);

    if (succeeded(file != INVALID_HANDLE_VALUE))
        return descriptor_for(file);

    const DWORD attributes = GetFileAttributesW(name.text);

    if (disposition != OPEN_EXISTING && attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_DIRECTORY)
        errno = EISDIR;
    return -1;
}

int copy_stream(DWORD which)
{
    HANDLE self = GetCurrentProcess(), copy = NULL;

    return succeeded(DuplicateHandle(self, GetStdHandle(which), self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS))
               ? descriptor_for(copy)
               : -1;
}

static BOOL CALLBACK find_rights(INIT_ONCE *once, void *found, void **context)
{
    SECURITY_ATTRIBUTES *rights = found;
    union token_user user;
    HANDLE token = NULL;
    DWORD length = 0;
    char *sid = NULL, text[256];

    (void)once, (void)context;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return TRUE;
    if (GetTokenInformation(token, TokenUser, &user, sizeof user, &length) &&
        ConvertSidToStringSidA(user.token.User.Sid, &sid)) {
        snprintf(text, sizeof text, "D:P(A;OICI;FA;;;%s)(A;OICI;FA;;;SY)", sid);
        ConvertStringSecurityDescriptorToSecurityDescriptorA(text, SDDL_REVISION_1, &rights->lpSecurityDescriptor,
                                                             NULL);
        LocalFree(sid);
    }
    CloseHandle(token);
    return TRUE;
}

SECURITY_ATTRIBUTES *private_rights(void)
{
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    static SECURITY_ATTRIBUTES rights = { .nLength = sizeof rights };

    InitOnceExecuteOnce(&once, find_rights, &rights, NULL);
    return rights.lpSecurityDescriptor ? &rights : NULL;
}

uint64_t ticks_of(FILETIME time)
{
    return (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
}

double wall_time_of(FILETIME time)
{
    return (double)(int64_t)(ticks_of(time) - ticks_to_1970) / 1e7;
}

/* Microseconds since 1970, which a JSON number holds exactly. */
uint64_t start_of(uint64_t created_ticks)
{
    return created_ticks > ticks_to_1970 ? (created_ticks - ticks_to_1970) / 10 : 0;
}

DWORD milliseconds_until(double deadline)
{
    return (DWORD)fmin(fmax(0, ceil((deadline - os_monotonic()) * 1000)), 1e9);
}

void (*system_function(const wchar_t *library, const char *symbol))(void)
{
    HMODULE module = NULL;

    if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN, library, &module))
        module = LoadLibraryExW(library, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    return module ? (void (*)(void))GetProcAddress(module, symbol) : NULL;
}
