/*
 * Windows' display driver model: adapters from DXGI, sensors from the graphics kernel (D3DKMT), and use from the
 * performance counters (PDH). A library or call that is absent looks like one that fails.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct wddm_description {
    char name[128];
    uint32_t vendor_id, device_id;
    uint64_t luid; /* the high part above the low */
    double dedicated_bytes, shared_bytes;
    bool software;
};

/* D3DKMTQueryAdapterInfo's numbers. The answers follow, laid out as in d3dkmthk.h. */
enum wddm_question {
    WDDM_ADDRESS = 6,
    WDDM_KIND = 15,           /* a uint32_t of the bits below */
    WDDM_DRIVER_VERSION = 18, /* a uint64_t of four numbers */
    WDDM_ENGINE = 61,
    WDDM_SENSORS = 62,
    WDDM_LIMITS = 63,
};

enum { WDDM_SOFTWARE = 1 << 2, WDDM_HYBRID_DISCRETE = 1 << 4, WDDM_HYBRID_INTEGRATED = 1 << 5, WDDM_INDIRECT = 1 << 6 };

/* There is no PCI domain. */
struct wddm_address {
    uint32_t bus, device, function;
};

struct wddm_device {
    struct wddm_address address;
    uint32_t vendor_id;
    bool asleep;
};

struct wddm_engine {
    uint32_t engine, chip;
    uint64_t hz, max_hz, overclocked_hz;
    uint32_t mv, max_mv, overclocked_mv;
    uint64_t latency;
};

struct wddm_sensors {
    uint32_t chip;
    uint64_t memory_hz, max_memory_hz, overclocked_memory_hz, memory_bytes, pcie_bytes;
    uint32_t fan_rpm, power_permille, decidegrees;
    uint8_t powered;
};

struct wddm_limits {
    uint32_t chip;
    uint64_t memory_bytes, pcie_bytes;
    uint32_t fan_rpm, damage_decidegrees, throttle_decidegrees;
};

_Static_assert(sizeof(struct wddm_engine) == 56 && sizeof(struct wddm_sensors) == 64 &&
                   sizeof(struct wddm_limits) == 40,
               "the kernel refuses any other size");

/* value is NaN where the counter has no valid one, as for a rate that has been collected only once. */
typedef void wddm_listener(void *context, const char *instance, double value);

/* Each open gives NULL or 0 on failure; what it gives otherwise must be released or closed. */
struct os_wddm_calls {
    void *(*open_factory)(void);
    /* False once adapters have come or gone, which only a new factory shows. */
    bool (*is_current)(void *factory);
    /* NULL after the last. */
    void *(*open_adapter)(void *factory, unsigned position);
    bool (*describe)(void *adapter, struct wddm_description *out);
    void (*release)(void *factory_or_adapter);
    /* 1, 0 or NaN. */
    double (*is_integrated)(uint64_t luid);

    uint32_t (*open_kernel)(uint64_t luid);
    bool (*ask_kernel)(uint32_t handle, enum wddm_question question, void *answer, size_t size);
    void (*close_kernel)(uint32_t handle);

    /* The running display devices on the PCI bus, by the system's own record: none is woken. Returns the count. */
    size_t (*list_devices)(struct wddm_device *out, size_t room);
    bool (*has_battery)(void);

    void *(*open_query)(void);
    /* The path is in English, whatever the system's language. The counter belongs to the query. */
    void *(*add_english_counter)(void *query, const char *path);
    bool (*collect)(void *query);
    bool (*read_counter)(void *counter, wddm_listener *heard, void *context);
    void (*close_query)(void *query);
};

/* Windows' own. Tests define one in its place. */
extern const struct os_wddm_calls os_wddm_calls;
