#include "os/library.h"

#include "os/file.h"
#include "os/windows/win32.h"

static HMODULE load_from(const char *folder, const char *name)
{
    char path[OS_PATH_SIZE];

    /* Only a full path is accepted with these flags. */
    if (!folder || snprintf(path, sizeof path, "%s\\%s", folder, name) >= OS_PATH_SIZE)
        return NULL;
    return LoadLibraryExW(widen(path).text, NULL, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32);
}

/* Only folders that take an administrator to write to: the usual search would run a file planted in Downloads. */
struct os_library *os_library_open(const char *name)
{
    if (strchr(name, '/'))
        return NULL;

    HMODULE module = LoadLibraryExW(widen(name).text, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    char folder[OS_PATH_SIZE];
    struct wide programs;
    DWORD size = sizeof programs.text;

    if (!module &&
        RegGetValueW(HKEY_LOCAL_MACHINE, L"SOFTWARE\\Microsoft\\Windows\\CurrentVersion", L"ProgramFilesDir",
                     RRF_RT_REG_SZ, NULL, programs.text, &size) == ERROR_SUCCESS &&
        narrow(folder, sizeof folder, programs.text, -1))
        module = load_from(folder, name);
    return (struct os_library *)module;
}

void os_library_close(struct os_library *library)
{
    if (library)
        FreeLibrary((HMODULE)library);
}

os_function os_library_function(struct os_library *library, const char *symbol)
{
    return (os_function)GetProcAddress((HMODULE)library, symbol);
}

bool os_library_path(struct os_library *library, char *out, size_t size)
{
    struct wide path;

    if (!GetModuleFileNameW((HMODULE)library, path.text, WIDE_SIZE) || !narrow(out, size, path.text, -1))
        return false;
    for (char *slash = out; (slash = strchr(slash, '\\'));)
        *slash = '/';
    return true;
}
