/* A pdh.dll that knows only English names. FAKE_COUNTERS lists its instances as "PATH|INSTANCE|VALUE;". */
#include <windows.h>

#include <pdh.h>
#include <pdhmsg.h>
#include <stdlib.h>
#include <wchar.h>

enum { NAME_SIZE = 128 };

static int collections;

__declspec(dllexport) PDH_STATUS WINAPI PdhOpenQueryW(LPCWSTR source, DWORD_PTR data, PDH_HQUERY *query)
{
    (void)source, (void)data;
    *query = &collections;
    return ERROR_SUCCESS;
}

__declspec(dllexport) PDH_STATUS WINAPI PdhCloseQuery(PDH_HQUERY query)
{
    return query ? ERROR_SUCCESS : PDH_INVALID_HANDLE;
}

__declspec(dllexport) PDH_STATUS WINAPI
    PdhAddEnglishCounterW(PDH_HQUERY query, LPCWSTR path, DWORD_PTR data, PDH_HCOUNTER *counter)
{
    (void)query, (void)data;
    *counter = _wcsdup(path);
    return ERROR_SUCCESS;
}

__declspec(dllexport) PDH_STATUS WINAPI PdhCollectQueryData(PDH_HQUERY query)
{
    ++*(int *)query;
    return ERROR_SUCCESS;
}

/* As in the real one, the names follow the items in the caller's buffer. */
__declspec(dllexport) PDH_STATUS WINAPI PdhGetFormattedCounterArrayW(PDH_HCOUNTER counter, DWORD how, DWORD *size,
                                                                     DWORD *count, PDH_FMT_COUNTERVALUE_ITEM_W *items)
{
    const wchar_t *path = counter, *script = _wgetenv(L"FAKE_COUNTERS");
    const DWORD room = *size;

    if (!(how & PDH_FMT_DOUBLE) || (collections < 2 && wcsstr(path, L"Percentage")))
        return PDH_INVALID_DATA;
    *count = 0;
    for (const wchar_t *at = script; at && (at = wcsstr(at, path)); at++)
        ++*count;
    *size = *count * (sizeof *items + NAME_SIZE * sizeof(wchar_t));
    if (*count == 0 || room < *size)
        return *count ? PDH_MORE_DATA : PDH_NO_DATA;

    wchar_t *name = (wchar_t *)(items + *count);

    for (const wchar_t *at = script; (at = wcsstr(at, path)); name += NAME_SIZE) {
        at += wcslen(path) + 1;
        lstrcpynW(name, at, (int)wcscspn(at, L"|") + 1);
        *items++ = (PDH_FMT_COUNTERVALUE_ITEM_W){ name, { .doubleValue = wcstod(wcschr(at, L'|') + 1, NULL) } };
    }
    return ERROR_SUCCESS;
}
