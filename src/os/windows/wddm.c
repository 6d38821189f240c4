#define COBJMACROS
#include "os/wddm.h"

#include "os/windows/win32.h"

#include <initguid.h>

#include <cfgmgr32.h>
#include <devpkey.h>
#include <dxgi.h>
#include <math.h>
#include <pdh.h>
#include <pdhmsg.h>
#include <wchar.h>

/* Calls a function of one of the system's libraries by its declared type, or gives `absent`. */
#define CALL(library, name, absent, ...) \
    (system_function(library, #name) ? ((__typeof__(&(name)))system_function(library, #name))(__VA_ARGS__) : (absent))

static LUID luid_of(uint64_t luid)
{
    return (LUID){ .LowPart = (DWORD)luid, .HighPart = (LONG)(luid >> 32) };
}

static void *open_factory(void)
{
    void *factory = NULL;

    return SUCCEEDED(CALL(L"dxgi.dll", CreateDXGIFactory1, E_FAIL, &IID_IDXGIFactory1, &factory)) ? factory : NULL;
}

static bool is_current(void *factory)
{
    return IDXGIFactory1_IsCurrent((IDXGIFactory1 *)factory);
}

static void *open_adapter(void *factory, unsigned position)
{
    IDXGIAdapter1 *adapter = NULL;

    return SUCCEEDED(IDXGIFactory1_EnumAdapters1((IDXGIFactory1 *)factory, position, &adapter)) ? adapter : NULL;
}

static bool describe(void *adapter, struct wddm_description *out)
{
    DXGI_ADAPTER_DESC1 given;

    if (FAILED(IDXGIAdapter1_GetDesc1((IDXGIAdapter1 *)adapter, &given)))
        return false;
    *out = (struct wddm_description){
        .vendor_id = given.VendorId,
        .device_id = given.DeviceId,
        .luid = (uint64_t)(DWORD)given.AdapterLuid.HighPart << 32 | given.AdapterLuid.LowPart,
        .dedicated_bytes = (double)given.DedicatedVideoMemory,
        .shared_bytes = (double)given.SharedSystemMemory,
        .software = given.Flags & DXGI_ADAPTER_FLAG_SOFTWARE,
    };
    narrow(out->name, sizeof out->name, given.Description,
           (int)wcsnlen(given.Description, ARRAYSIZE(given.Description)));
    return true;
}

static void release(void *object)
{
    IUnknown_Release((IUnknown *)object);
}

/* mingw-w64 has no header for DXCore or the graphics kernel. Of an interface, only what we call is spelled out. */
DEFINE_GUID(core_factory_id, 0x78ee5945, 0xc36e, 0x4b13, 0xa6, 0x69, 0x00, 0x5d, 0xd1, 0x1c, 0x0f, 0x06);
DEFINE_GUID(core_adapter_id, 0xf0db4c7f, 0xfe5a, 0x42a2, 0xbd, 0x62, 0xf2, 0xa6, 0xcf, 0x6f, 0xc8, 0x3e);

struct core_adapter {
    const struct {
        void *earlier[6];
        HRESULT(WINAPI *get_property)(struct core_adapter *self, uint32_t property, size_t size, void *value);
    } * methods;
};

struct core_factory {
    const struct {
        void *earlier[4];
        HRESULT(WINAPI *adapter_by_luid)(struct core_factory *self, const LUID *, const IID *, struct core_adapter **);
    } * methods;
};

struct kernel_opening {
    LUID luid;
    uint32_t handle;
};

struct kernel_question {
    uint32_t handle, question;
    void *answer;
    uint32_t size;
};

HRESULT WINAPI DXCoreCreateAdapterFactory(const IID *id, struct core_factory **factory);
LONG WINAPI D3DKMTOpenAdapterFromLuid(struct kernel_opening *opening);
LONG WINAPI D3DKMTQueryAdapterInfo(const struct kernel_question *question);
LONG WINAPI D3DKMTCloseAdapter(const uint32_t *handle);

static double is_integrated(uint64_t luid)
{
    enum { IS_INTEGRATED = 12 };
    const LUID wanted = luid_of(luid);
    struct core_factory *factory = NULL;
    struct core_adapter *adapter = NULL;
    double answer = NAN;
    bool flag = false;

    if (FAILED(CALL(L"dxcore.dll", DXCoreCreateAdapterFactory, E_FAIL, &core_factory_id, &factory)))
        return NAN;
    if (SUCCEEDED(factory->methods->adapter_by_luid(factory, &wanted, &core_adapter_id, &adapter))) {
        if (SUCCEEDED(adapter->methods->get_property(adapter, IS_INTEGRATED, sizeof flag, &flag)))
            answer = flag;
        release(adapter);
    }
    release(factory);
    return answer;
}

static uint32_t open_kernel(uint64_t luid)
{
    struct kernel_opening opening = { .luid = luid_of(luid) };

    return CALL(L"gdi32.dll", D3DKMTOpenAdapterFromLuid, -1, &opening) == 0 ? opening.handle : 0;
}

static bool ask_kernel(uint32_t handle, enum wddm_question question, void *answer, size_t size)
{
    const struct kernel_question asked = { handle, question, answer, (uint32_t)size };

    return CALL(L"gdi32.dll", D3DKMTQueryAdapterInfo, -1, &asked) == 0;
}

static void close_kernel(uint32_t handle)
{
    CALL(L"gdi32.dll", D3DKMTCloseAdapter, -1, &handle);
}

static bool read_property(DEVINST device, const DEVPROPKEY *key, void *out, ULONG size)
{
    DEVPROPTYPE type = 0;

    return CALL(L"cfgmgr32.dll", CM_Get_DevNode_PropertyW, CR_FAILURE, device, key, &type, out, &size, 0) == CR_SUCCESS;
}

static bool read_device(wchar_t *id, struct wddm_device *out)
{
    static const wchar_t prefix[] = L"PCI\\VEN_";
    CM_POWER_DATA power;
    DEVINST device = 0;
    uint32_t bus = 0, place = 0, status = 0;

    if (wcsncmp(id, prefix, wcslen(prefix)) != 0 ||
        CALL(L"cfgmgr32.dll", CM_Locate_DevNodeW, CR_FAILURE, &device, id, 0) != CR_SUCCESS ||
        !read_property(device, &DEVPKEY_Device_DevNodeStatus, &status, sizeof status) || !(status & DN_STARTED) ||
        !read_property(device, &DEVPKEY_Device_BusNumber, &bus, sizeof bus) ||
        !read_property(device, &DEVPKEY_Device_Address, &place, sizeof place))
        return false;
    *out = (struct wddm_device){ .address = { bus, HIWORD(place), LOWORD(place) },
                                 .vendor_id = wcstoul(id + wcslen(prefix), NULL, 16),
                                 .asleep = read_property(device, &DEVPKEY_Device_PowerData, &power, sizeof power) &&
                                           power.PD_MostRecentPowerState == PowerDeviceD3 };
    return true;
}

static size_t list_devices(struct wddm_device *out, size_t room)
{
    enum { OF_CLASS = 0x200, PRESENT = 0x100 };
    static const wchar_t display_class[] = L"{4d36e968-e325-11ce-bfc1-08002be10318}";
    wchar_t ids[4096] = L"";
    size_t count = 0;

    if (CALL(L"cfgmgr32.dll", CM_Get_Device_ID_ListW, CR_FAILURE, display_class, ids, ARRAYSIZE(ids) - 2,
             OF_CLASS | PRESENT) != CR_SUCCESS)
        return 0;
    for (wchar_t *id = ids; *id && count < room; id += wcslen(id) + 1)
        count += read_device(id, &out[count]);
    return count;
}

static bool has_battery(void)
{
    SYSTEM_POWER_STATUS status;

    return GetSystemPowerStatus(&status) && !(status.BatteryFlag & BATTERY_FLAG_NO_BATTERY);
}

static void *open_query(void)
{
    PDH_HQUERY query = NULL;

    return CALL(L"pdh.dll", PdhOpenQueryW, -1, NULL, 0, &query) == ERROR_SUCCESS ? query : NULL;
}

static void *add_english_counter(void *query, const char *path)
{
    PDH_HCOUNTER counter = NULL;

    return CALL(L"pdh.dll", PdhAddEnglishCounterW, -1, query, widen(path).text, 0, &counter) == 0 ? counter : NULL;
}

static bool collect(void *query)
{
    return CALL(L"pdh.dll", PdhCollectQueryData, -1, query) == ERROR_SUCCESS;
}

/* Wine's call ends the program. It is never reached there, since Wine has no GPU counter to add. */
static bool read_counter(void *counter, wddm_listener *heard, void *context)
{
    enum { MOST_TRIES = 4 };
    PDH_FMT_COUNTERVALUE_ITEM_W *items = NULL;
    DWORD status = PDH_MORE_DATA, size = 0, count = 0;

    /* Only a call without room tells the size reliably. */
    for (int i = 0; i < MOST_TRIES && status == PDH_MORE_DATA; i++) {
        status = (DWORD)CALL(L"pdh.dll", PdhGetFormattedCounterArrayW, -1, counter, PDH_FMT_DOUBLE | PDH_FMT_NOCAP100,
                             &size, &count, items);
        if (status != PDH_MORE_DATA)
            break;

        const bool had_room = items;

        free(items);
        items = had_room ? NULL : malloc(size);
        size = items ? size : 0;
    }
    for (DWORD i = 0; status == ERROR_SUCCESS && items && i < count; i++) {
        const PDH_FMT_COUNTERVALUE *value = &items[i].FmtValue;
        const bool valid = value->CStatus == PDH_CSTATUS_VALID_DATA || value->CStatus == PDH_CSTATUS_NEW_DATA;
        char name[256];

        narrow(name, sizeof name, items[i].szName ? items[i].szName : L"", -1);
        heard(context, name, valid ? value->doubleValue : NAN);
    }
    free(items);
    return status == ERROR_SUCCESS;
}

static void close_query(void *query)
{
    CALL(L"pdh.dll", PdhCloseQuery, -1, query);
}

const struct os_wddm_calls os_wddm_calls = {
    .open_factory = open_factory,
    .is_current = is_current,
    .open_adapter = open_adapter,
    .describe = describe,
    .release = release,
    .is_integrated = is_integrated,
    .open_kernel = open_kernel,
    .ask_kernel = ask_kernel,
    .close_kernel = close_kernel,
    .list_devices = list_devices,
    .has_battery = has_battery,
    .open_query = open_query,
    .add_english_counter = add_english_counter,
    .collect = collect,
    .read_counter = read_counter,
    .close_query = close_query,
};
