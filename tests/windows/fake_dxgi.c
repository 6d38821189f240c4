/* A dxgi.dll. FAKE_ADAPTERS lists its adapters as "VENDOR LUID MIB FLAGS NAME;", with all but MIB in hexadecimal. */
#define COBJMACROS
#define CONST_VTABLE
#include <dxgi.h>

#include <stdio.h>
#include <stdlib.h>

struct adapter {
    IDXGIAdapter1 object;
    DXGI_ADAPTER_DESC1 description;
};

static ULONG WINAPI release_adapter(IDXGIAdapter1 *self)
{
    free(self);
    return 0;
}

static HRESULT WINAPI describe(IDXGIAdapter1 *self, DXGI_ADAPTER_DESC1 *out)
{
    *out = ((struct adapter *)self)->description;
    return S_OK;
}

static HRESULT WINAPI open_adapter(IDXGIFactory1 *self, UINT position, IDXGIAdapter1 **out)
{
    static const IDXGIAdapter1Vtbl methods = { .Release = release_adapter, .GetDesc1 = describe };
    const char *entry = getenv("FAKE_ADAPTERS");
    DXGI_ADAPTER_DESC1 given = { .SharedSystemMemory = (SIZE_T)32 << 30 };
    unsigned long long luid = 0, mib = 0;
    char name[128];

    (void)self;
    for (; entry && position > 0; position--)
        entry = strchr(entry, ';') ? strchr(entry, ';') + 1 : NULL;
    if (!entry || sscanf(entry, "%x %llx %llu %x %127[^;]", &given.VendorId, &luid, &mib, &given.Flags, name) != 5)
        return DXGI_ERROR_NOT_FOUND;
    given.AdapterLuid = (LUID){ .LowPart = (DWORD)luid, .HighPart = (LONG)(luid >> 32) };
    given.DedicatedVideoMemory = mib << 20;
    MultiByteToWideChar(CP_ACP, 0, name, -1, given.Description, ARRAYSIZE(given.Description));

    struct adapter *adapter = malloc(sizeof *adapter);

    *adapter = (struct adapter){ { &methods }, given };
    *out = &adapter->object;
    return S_OK;
}

static ULONG WINAPI release_factory(IDXGIFactory1 *self)
{
    (void)self;
    return 0;
}

static BOOL WINAPI is_current(IDXGIFactory1 *self)
{
    (void)self;
    return TRUE;
}

__declspec(dllexport) HRESULT WINAPI CreateDXGIFactory1(REFIID riid, void **factory)
{
    static const IDXGIFactory1Vtbl methods = { .Release = release_factory,
                                               .EnumAdapters1 = open_adapter,
                                               .IsCurrent = is_current };
    static IDXGIFactory1 only = { &methods };

    (void)riid;
    *factory = &only;
    return S_OK;
}
