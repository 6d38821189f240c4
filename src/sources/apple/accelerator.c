#include "sources/apple/accelerator.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/apple.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PER_MIB 0x1p-20

enum { PRESSURE_HEAVY = 2, SATURATED_PCT = 70 };

/* Of the keys in PerformanceStatistics for one metric, the first that has a sound value counts. */
static const struct {
    enum gpu_metric metric;
    const char *key;
    double scale;
    double least, most; /* a sensor that is not fitted reads 0 */
} statistics[] = {
    { GPU_UTIL, "Device Utilization %", 1, 0, 100 },
    { GPU_UTIL, "GPU Activity(%)", 1, 0, 100 },
    { GPU_SHARED_USED, "In use system memory", PER_MIB, 0, INFINITY },
    { GPU_SHARED_USED, "inUseSysMemoryBytes", PER_MIB, 0, INFINITY },
    { GPU_SHARED_USED, "gartUsedBytes", PER_MIB, 0, INFINITY },
    { GPU_VRAM_USED, "inUseVidMemoryBytes", PER_MIB, 0, INFINITY },
    { GPU_VRAM_USED, "vramUsedBytes", PER_MIB, 0, INFINITY },
    { GPU_TEMP, "Temperature(C)", 1, 1, 150 },
    { GPU_POWER, "Total Power(W)", 1, 1, 2000 },
    { GPU_CLOCK, "Core Clock(MHz)", 1, 1, 10000 },
    { GPU_MEM_CLOCK, "Memory Clock(MHz)", 1, 1, 30000 },
    { GPU_FAN, "Fan Speed(%)", 1, 1, 100 },
    { GPU_FAN_RPM, "Fan Speed(RPM)", 1, 1, 20000 },
};

static bool is_apple_silicon(const struct gpu *gpu)
{
    return text_equal(gpu->vendor, "apple");
}

static const char *vendor_of(const char *class_name, double vendor_id)
{
    if (text_after(class_name, "AGX") || vendor_id == 0x106b)
        return "apple";
    if (text_after(class_name, "AMD") || vendor_id == 0x1002)
        return "amd";
    if (strstr(class_name, "Intel") || vendor_id == 0x8086)
        return "intel";
    return vendor_id == 0x10de ? "nvidia" : "";
}

/* "pcidebug" is the bus, device and function in decimal: "3:0:0". */
static void find_address(const struct frameworks *api, io_object device, struct gpu *gpu)
{
    char text[32], *at = text;
    unsigned long parts[3];

    io_text(api, device, "pcidebug", text, sizeof text);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *digits = at + (i > 0);

        if (i > 0 && *at != ':')
            return;
        parts[i] = strtoul(digits, &at, 10);
        if (at == digits || parts[i] > UINT8_MAX)
            return;
    }
    TEXT_FORMAT(gpu->pci, "0000:%02lx:%02lx.%lx", parts[0], parts[1], parts[2]);
}

static void find_name(const struct frameworks *api, io_object service, io_object device, struct gpu *gpu)
{
    const double cores = io_number(api, service, "gpu-core-count");

    io_text(api, service, "model", gpu->name, sizeof gpu->name);
    if (!gpu->name[0])
        io_text(api, device, "model", gpu->name, sizeof gpu->name);
    if (!gpu->name[0])
        TEXT_COPY(gpu->name, gpu->driver);
    if (cores > 0)
        TEXT_APPEND(gpu->name, " (%s)", words_for_count(cores, "core").text);
}

/* On an Intel Mac, most facts are on the PCI device above the accelerator. */
static void identify(const struct frameworks *api, io_object service, io_object device, struct gpu *gpu)
{
    const double memory_mb = fmax(io_number(api, service, "VRAM,totalMB"), io_number(api, device, "VRAM,totalMB"));
    char class_name[IO_NAME_SIZE] = "";

    gpu_init(gpu);
    api->IOObjectGetClass(service, class_name);
    TEXT_COPY(gpu->driver, class_name);
    TEXT_COPY(gpu->vendor, vendor_of(class_name, io_number(api, device, "vendor-id")));
    io_text(api, service, "IOSourceVersion", gpu->driver_version, sizeof gpu->driver_version);
    find_name(api, service, device, gpu);
    find_address(api, device, gpu);
    if (!gpu->vendor[0])
        return;

    const bool integrated = is_apple_silicon(gpu) || text_equal(gpu->vendor, "intel");

    gpu->value[GPU_INTEGRATED] = gpu->value[GPU_UNIFIED_MEMORY] = integrated;
    if (is_apple_silicon(gpu))
        gpu->value[GPU_SHARED_TOTAL] = os_apple.memory_bytes() * PER_MIB;
    else if (memory_mb > 0)
        gpu->value[integrated ? GPU_SHARED_TOTAL : GPU_VRAM_TOTAL] = memory_mb;
}

struct accelerator *accelerator_open(const struct frameworks *api, io_object service, uint64_t id)
{
    struct accelerator *card = alloc_zeroed(1, sizeof *card);
    io_object device = 0;

    card->service = service;
    card->id = id;
    if (api->IORegistryEntryGetParentEntry(service, IO_SERVICE_PLANE, &device) != 0)
        device = 0;
    identify(api, service, device, &card->identity);
    if (device)
        api->IOObjectRelease(device);
    if (is_apple_silicon(&card->identity))
        chip_open(&card->chip, api);
    return card;
}

/* A MacBook with two GPUs switches the discrete one off. */
static bool is_switched_off(const struct accelerator *card, const struct frameworks *api)
{
    cf_object switching = is_apple_silicon(&card->identity) ? NULL : io_copy_property(api, card->service, "AGCInfo");
    const bool off = cf_number(api, cf_member(api, switching, "poweredOffByAGC")) > 0;

    cf_release(api, switching);
    return off;
}

static void read_statistics(const struct accelerator *card, const struct frameworks *api, double *value)
{
    cf_object all = io_copy_property(api, card->service, "PerformanceStatistics");

    for (size_t i = 0; i < COUNT_OF(statistics); i++) {
        const double number = cf_number(api, cf_member(api, all, statistics[i].key));

        if (isnan(value[statistics[i].metric]) && number >= statistics[i].least && number <= statistics[i].most)
            value[statistics[i].metric] = number * statistics[i].scale;
    }
    if (value[GPU_UNIFIED_MEMORY] > 0)
        value[GPU_VRAM_USED] = NAN;
    cf_release(api, all);
}

/*
 * Pressure is the whole machine's, and macOS relieves it by slowing the processor that the GPU is part of. A GPU with
 * time to spare would have a low clock anyway, so only a saturated one is held back.
 */
static void read_heat(double *value)
{
    const double pressure = value[GPU_THERMAL_PRESSURE] = os_apple.thermal_pressure();
    /* A first reading has no clock yet, and alone the pressure would blame a GPU that runs at full speed. */
    const bool awaits_clock = pressure >= PRESSURE_HEAVY && isnan(value[GPU_CLOCK]) && !isnan(value[GPU_CLOCK_MAX]);

    if (value[GPU_INTEGRATED] > 0 && !isnan(pressure) && !awaits_clock)
        value[GPU_THROTTLE] = pressure >= PRESSURE_HEAVY && value[GPU_UTIL] >= SATURATED_PCT ? THROTTLE_SW_THERMAL : 0;
}

void accelerator_read(struct accelerator *card, const struct frameworks *api, struct snapshot *out, struct pulse *pulse)
{
    struct gpu *gpu = out->gpus;

    if (is_switched_off(card, api)) {
        gpu->state = GPU_ASLEEP;
        apple_clients_free(&card->clients);
        return;
    }
    read_statistics(card, api, gpu->value);
    pulse_beat(pulse);
    if (is_apple_silicon(gpu))
        chip_read(&card->chip, api, gpu->value);
    read_heat(gpu->value);
    pulse_beat(pulse);
    apple_clients_read(&card->clients, api, card->service, out, pulse);
}

void accelerator_close(struct accelerator *card, const struct frameworks *api)
{
    chip_close(&card->chip, api);
    apple_clients_free(&card->clients);
    api->IOObjectRelease(card->service);
    free(card);
}
