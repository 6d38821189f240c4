#include "sources/windows/adapters.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ADAPTERS = 64, MICROSOFT = 0x1414, BASIC_RENDER_DRIVER = 0x8c };

static const double retry_s = 30;
/* An integrated GPU with no more than this set aside works in shared memory. No card has so little. */
static const double token_memory_mb = 512;

static const char *vendor_name(uint32_t id)
{
    static const struct {
        uint32_t id;
        const char *name;
    } vendors[] = {
        { 0x10de, "nvidia" },   { 0x1002, "amd" },          { 0x8086, "intel" },
        { 0x5143, "qualcomm" }, { 0x4d4f4351, "qualcomm" }, { MICROSOFT, "microsoft" },
    };

    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        if (vendors[i].id == id)
            return vendors[i].name;
    return "";
}

static bool ask(const struct adapter *adapter, enum wddm_question question, void *answer, size_t size)
{
    return adapter->kernel && os_wddm_calls.ask_kernel(adapter->kernel, question, answer, size);
}

/* Drivers answer 0 for what they do not measure. */
static double measured(double value, double most)
{
    return value > 0 && value <= most ? value : NAN;
}

/* An adapter that is not on a PCI bus answers with all ones, or with the address of the host bridge. */
bool address_spell(char out[PCI_SIZE], struct wddm_address at)
{
    if (at.bus > 0xff || at.device > 0x1f || at.function > 7 || (at.bus == 0 && at.device == 0))
        return false;
    text_format(out, PCI_SIZE, "0000:%02x:%02x.%x", at.bus, at.device, at.function);
    return true;
}

static double judge_integrated(const struct adapter *adapter, uint32_t kind)
{
    const double told = os_wddm_calls.is_integrated(adapter->luid);

    if (!isnan(told))
        return told;
    if (kind & (WDDM_HYBRID_INTEGRATED | WDDM_HYBRID_DISCRETE))
        return (kind & WDDM_HYBRID_INTEGRATED) != 0;
    return adapter->vram_total_mb > token_memory_mb ? NAN : 1;
}

static void identify(struct adapter *adapter, const struct wddm_description *description, uint32_t kind)
{
    struct wddm_address address;
    struct gpu *gpu = &adapter->identity;
    uint64_t version = 0;

    gpu_init(gpu);
    TEXT_COPY(gpu->name, description->name);
    TEXT_COPY(gpu->vendor, vendor_name(description->vendor_id));
    TEXT_COPY(gpu->driver, WDDM_DRIVER);
    if (ask(adapter, WDDM_ADDRESS, &address, sizeof address))
        address_spell(gpu->pci, address);
    if (ask(adapter, WDDM_DRIVER_VERSION, &version, sizeof version) && version)
        TEXT_FORMAT(gpu->driver_version, "%d.%d.%d.%d", (uint16_t)(version >> 48), (uint16_t)(version >> 32),
                    (uint16_t)(version >> 16), (uint16_t)version);

    adapter->vram_total_mb = measured(description->dedicated_bytes / MIB, INFINITY);
    adapter->shared_total_mb = measured(description->shared_bytes / MIB, INFINITY);
    gpu->value[GPU_INTEGRATED] = judge_integrated(adapter, kind);
    gpu->value[GPU_UNIFIED_MEMORY] = gpu->value[GPU_INTEGRATED];
    if (gpu->value[GPU_INTEGRATED] == 1 && !(adapter->vram_total_mb > token_memory_mb))
        adapter->vram_total_mb = NAN;
}

static void free_adapter(struct adapter *adapter)
{
    if (adapter->kernel)
        os_wddm_calls.close_kernel(adapter->kernel);
    usage_free(&adapter->usage);
    free(adapter);
}

static bool is_address_listed(const struct adapters *adapters, const char *pci)
{
    for (size_t i = 0; pci[0] && i < adapters->count; i++)
        if (adapters->all[i]->listed && text_equal(adapters->all[i]->identity.pci, pci))
            return true;
    return false;
}

/* A remote or virtual display is listed as a second copy of the card that draws for it. */
static void admit(struct adapters *adapters, const struct wddm_description *description)
{
    if (description->software || (description->vendor_id == MICROSOFT && description->device_id == BASIC_RENDER_DRIVER))
        return;
    for (size_t i = 0; i < adapters->count; i++) {
        if (adapters->all[i]->luid == description->luid) {
            adapters->all[i]->listed = true;
            return;
        }
    }

    struct adapter *adapter = alloc_zeroed(1, sizeof *adapter);
    uint32_t kind = 0;

    adapter->luid = description->luid;
    adapter->kernel = os_wddm_calls.open_kernel(adapter->luid);
    if (!ask(adapter, WDDM_KIND, &kind, sizeof kind))
        kind = 0;
    identify(adapter, description, kind);
    if (kind & (WDDM_SOFTWARE | WDDM_INDIRECT) || is_address_listed(adapters, adapter->identity.pci)) {
        free_adapter(adapter);
        return;
    }
    adapter->listed = true;
    *APPEND(adapters->all, adapters->count) = adapter;
}

void adapters_tend(struct adapters *adapters, struct pulse *pulse)
{
    const struct os_wddm_calls *calls = &os_wddm_calls;

    if (adapters->factory ? calls->is_current(adapters->factory) : os_monotonic() < adapters->next_try)
        return;
    if (adapters->factory)
        calls->release(adapters->factory);
    adapters->factory = calls->open_factory();
    adapters->next_try = os_monotonic() + retry_s;
    for (size_t i = 0; i < adapters->count; i++)
        adapters->all[i]->listed = false;
    for (unsigned position = 0; adapters->factory && position < MOST_ADAPTERS; position++) {
        void *object = calls->open_adapter(adapters->factory, position);
        struct wddm_description description;

        if (!object)
            break;
        if (calls->describe(object, &description))
            admit(adapters, &description);
        calls->release(object);
        pulse_beat(pulse);
    }
}

void adapters_free(struct adapters *adapters)
{
    for (size_t i = 0; i < adapters->count; i++)
        free_adapter(adapters->all[i]);
    free(adapters->all);
    if (adapters->factory)
        os_wddm_calls.release(adapters->factory);
}

/* Power is left out: it comes as a share of a limit that is not told. */
void adapter_read_sensors(struct adapter *adapter, double value[GPU_METRIC_COUNT], struct pulse *pulse)
{
    static const double hottest_c = 200, fastest_mhz = 1e5, most_rpm = 5e4, most_mv = 5000;
    struct wddm_sensors sensors = { 0 };
    struct wddm_engine engine = { 0 };

    if (!adapter->has_limits)
        adapter->has_limits = ask(adapter, WDDM_LIMITS, &adapter->limits, sizeof adapter->limits);
    if (adapter->has_limits) {
        value[GPU_TEMP_LIMIT] = measured(adapter->limits.throttle_decidegrees / 10.0, hottest_c);
        value[GPU_TEMP_SHUTDOWN] = measured(adapter->limits.damage_decidegrees / 10.0, hottest_c);
    }
    pulse_beat(pulse);
    if (ask(adapter, WDDM_SENSORS, &sensors, sizeof sensors)) {
        const bool fan_rests = sensors.fan_rpm == 0 && adapter->has_limits && adapter->limits.fan_rpm > 0;

        value[GPU_TEMP] = measured(sensors.decidegrees / 10.0, hottest_c);
        value[GPU_FAN_RPM] = fan_rests ? 0 : measured(sensors.fan_rpm, most_rpm);
        value[GPU_MEM_CLOCK] = measured((double)sensors.memory_hz / 1e6, fastest_mhz);
        value[GPU_MEM_CLOCK_MAX] = measured((double)sensors.max_memory_hz / 1e6, fastest_mhz);
    }
    pulse_beat(pulse);
    /* The first engine is the one that draws and computes. */
    if (ask(adapter, WDDM_ENGINE, &engine, sizeof engine)) {
        value[GPU_CLOCK] = measured((double)engine.hz / 1e6, fastest_mhz);
        value[GPU_CLOCK_MAX] = measured((double)engine.max_hz / 1e6, fastest_mhz);
        value[GPU_VOLTAGE] = measured(engine.mv, most_mv);
    }
    pulse_beat(pulse);
}
