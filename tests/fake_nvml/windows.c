#include "platform.h"
#include "script.h"

#include <windows.h>

#include <io.h>
#include <shlwapi.h>

static SRWLOCK loading = SRWLOCK_INIT;

/* Under Wine this is the clock that driver.py reads. */
double seconds_now(void)
{
    return (double)GetTickCount64() / 1000;
}

unsigned long long wall_microseconds(void)
{
    FILETIME now;

    GetSystemTimeAsFileTime(&now);
    return ((unsigned long long)now.dwHighDateTime << 32 | now.dwLowDateTime) / 10 - 11644473600000000;
}

void pause_for(double seconds)
{
    Sleep((DWORD)(seconds * 1000));
}

void lock_script(void)
{
    AcquireSRWLockExclusive(&loading);
}

void unlock_script(void)
{
    ReleaseSRWLockExclusive(&loading);
}

void *map_shared(FILE *file, size_t size)
{
    HANDLE mapping = CreateFileMappingW((HANDLE)_get_osfhandle(fileno(file)), NULL, PAGE_READWRITE, 0, 0, NULL);
    void *memory = mapping ? MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, size) : NULL;

    CloseHandle(mapping);
    return memory;
}

bool matches_pattern(const char *pattern, const char *name)
{
    return PathMatchSpecA(name, pattern);
}
