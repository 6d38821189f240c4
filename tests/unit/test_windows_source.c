/* The Windows source, over a made-up system that counts what is opened and released. */
#include "play.h"
#include "unit.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/wddm.h"
#include "sources/source.h"
#include "sources/windows/power.h"

#include <stdlib.h>
#include <string.h>

enum { NVIDIA = 0x10de, AMD = 0x1002, INTEL = 0x8086, ROOM = 64 };

struct fake_adapter {
    struct wddm_description description;
    struct wddm_address address;
    uint32_t kind;
    struct wddm_engine engine;
    struct wddm_sensors sensors;
    struct wddm_limits limits;
    bool asleep, mute, undescribed;
    int sensor_reads;
};

static struct {
    struct fake_adapter adapters[8];
    size_t adapter_count;
    struct {
        const char *object, *counter;
        char name[128];
        double value;
    } instances[ROOM];
    size_t instance_count;
    bool no_dxgi, no_kernel, no_pdh, no_counters, collect_fails, outdated, has_battery;
    int held, opened, queries, collections, counter_reads;
    double integrated;
} fake;

static void *hold(void *object)
{
    fake.held += object != NULL;
    fake.opened += object != NULL;
    return object;
}

static void let_go(void *object)
{
    assert_non_null(object);
    assert_true(fake.held-- > 0);
}

static void *open_factory(void)
{
    fake.outdated = false;
    return hold(fake.no_dxgi ? NULL : &fake);
}

static bool is_current(void *factory)
{
    return factory && !fake.outdated;
}

static void *open_adapter(void *factory, unsigned position)
{
    return hold(factory && position < fake.adapter_count ? &fake.adapters[position] : NULL);
}

static bool describe(void *object, struct wddm_description *out)
{
    const struct fake_adapter *adapter = object;

    *out = adapter->description;
    return !adapter->undescribed;
}

static double is_integrated(uint64_t luid)
{
    return luid ? fake.integrated : NAN;
}

static uint32_t open_kernel(uint64_t luid)
{
    for (uint32_t i = 0; !fake.no_kernel && i < fake.adapter_count; i++)
        if (fake.adapters[i].description.luid == luid && hold(&fake))
            return i + 1;
    return 0;
}

static bool ask_kernel(uint32_t handle, enum wddm_question question, void *answer, size_t size)
{
    static const uint64_t version = UINT64_C(32) << 48 | 15 << 16 | 6094;
    struct fake_adapter *adapter = &fake.adapters[handle - 1];
    const void *const answers[] = {
        [WDDM_ADDRESS] = &adapter->address, [WDDM_KIND] = &adapter->kind,       [WDDM_DRIVER_VERSION] = &version,
        [WDDM_ENGINE] = &adapter->engine,   [WDDM_SENSORS] = &adapter->sensors, [WDDM_LIMITS] = &adapter->limits,
    };

    adapter->sensor_reads += question >= WDDM_ENGINE;
    if (adapter->mute)
        memset(answer, 0x55, size);
    else
        memcpy(answer, answers[question], size);
    return !adapter->mute;
}

static void close_kernel(uint32_t handle)
{
    let_go(&fake.adapters[handle - 1]);
}

static size_t list_devices(struct wddm_device *out, size_t room)
{
    size_t count = 0;

    for (const struct fake_adapter *at = fake.adapters; count < fake.adapter_count && count < room; at++)
        out[count++] = (struct wddm_device){ at->address, at->description.vendor_id, at->asleep };
    return count;
}

static bool has_battery(void)
{
    return fake.has_battery;
}

static void *open_query(void)
{
    fake.queries++;
    return hold(fake.no_pdh ? NULL : &fake);
}

static void *add_english_counter(void *query, const char *path)
{
    return query && !fake.no_counters ? (void *)path : NULL;
}

static bool collect(void *query)
{
    fake.collections++;
    return query && !fake.collect_fails;
}

/* A rate needs two collections. */
static bool read_counter(void *counter, wddm_listener *heard, void *context)
{
    fake.counter_reads++;
    for (size_t i = 0; i < fake.instance_count; i++) {
        const bool early = fake.collections < 2 && strstr(counter, "Percentage");
        char path[128];

        TEXT_FORMAT(path, "\\GPU %s(*)\\%s", fake.instances[i].object, fake.instances[i].counter);
        if (text_equal(path, counter))
            heard(context, fake.instances[i].name, early ? NAN : fake.instances[i].value);
    }
    return true;
}

const struct os_wddm_calls os_wddm_calls = {
    .open_factory = open_factory,
    .is_current = is_current,
    .open_adapter = open_adapter,
    .describe = describe,
    .release = let_go,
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
    .close_query = let_go,
};

/* Its LUID has a high part, and its number for the low one. */
static struct fake_adapter *fit(const char *name, uint32_t vendor, uint32_t bus)
{
    struct fake_adapter *adapter = &fake.adapters[fake.adapter_count];

    *adapter = (struct fake_adapter){ .description = { .vendor_id = vendor,
                                                       .luid = UINT64_C(0x10000ab00) + fake.adapter_count++,
                                                       .dedicated_bytes = 16 * GIB,
                                                       .shared_bytes = 32 * GIB },
                                      .address = { .bus = bus } };
    TEXT_COPY(adapter->description.name, name);
    return adapter;
}

static void count(const char *object, const char *counter, const char *name, double value)
{
    fake.instances[fake.instance_count].object = object;
    fake.instances[fake.instance_count].counter = counter;
    fake.instances[fake.instance_count].value = value;
    TEXT_COPY(fake.instances[fake.instance_count].name, name);
    fake.instance_count++;
}

static void engine(int adapter, int pid, int number, const char *type, double percent)
{
    char name[128];

    TEXT_FORMAT(name, "pid_%d_luid_0x00000001_0x0000AB%02X_phys_0_eng_%d_engtype_%s", pid, adapter, number, type);
    count("Engine", "Utilization Percentage", name, percent);
}

/* Of the adapter itself when pid is 0. */
static void memory(int adapter, int pid, double dedicated_mb, double shared_mb)
{
    char name[128] = "";

    if (pid)
        TEXT_FORMAT(name, "pid_%d_", pid);
    TEXT_APPEND(name, "luid_0x00000001_0x0000ab%02x_phys_0", adapter);
    count(pid ? "Process Memory" : "Adapter Memory", "Dedicated Usage", name, dedicated_mb * MIB);
    count(pid ? "Process Memory" : "Adapter Memory", "Shared Usage", name, shared_mb * MIB);
}

static struct {
    void *self;
    struct snapshot *nvml, *shown; /* what NVML would have read, and the outcome */
    struct source_status status;
} rig;

static int start(void **state)
{
    static const struct source_config config = { .root = "" };

    (void)state;
    memset(&fake, 0, sizeof fake);
    fake.integrated = NAN;
    rig.self = windows_source.open(&config);
    rig.nvml = snapshot_new();
    rig.shown = NULL;
    return 0;
}

/* Every test ends with nothing held. */
static int finish(void **state)
{
    (void)state;
    windows_source.close(rig.self);
    snapshot_release(rig.nvml);
    snapshot_release(rig.shown);
    return fake.held;
}

static struct gpu *nvml_card(const char *name, const char *pci)
{
    struct gpu *gpu = snapshot_add_gpu(rig.nvml);

    TEXT_COPY(gpu->name, name);
    TEXT_COPY(gpu->pci, pci);
    TEXT_COPY(gpu->driver, "nvidia");
    TEXT_COPY(gpu->vendor, "nvidia");
    return gpu;
}

static void add_reading(struct snapshot *to, const struct snapshot *reading)
{
    const int first = (int)to->gpu_count;

    for (size_t i = 0; i < reading->gpu_count; i++) {
        struct gpu *gpu = snapshot_add_gpu(to);

        *gpu = reading->gpus[i];
        gpu->index = first + (int)i;
    }
    for (size_t i = 0; i < reading->proc_count; i++)
        snapshot_copy_proc(to, &reading->procs[i])->gpu_index += first;
}

static const struct snapshot *tick(void)
{
    struct survey survey = { 0 };
    struct pulse pulse = { 0 };

    snapshot_release(rig.shown);
    rig.shown = snapshot_new();
    add_reading(rig.shown, rig.nvml);
    windows_source.survey(rig.self, &survey, &pulse);
    for (size_t i = 0; i < survey.device_count; i++) {
        struct snapshot *reading = snapshot_new();

        *snapshot_add_gpu(reading) = survey.devices[i].identity;
        windows_source.read(rig.self, survey.devices[i].handle, reading, &pulse);
        add_reading(rig.shown, reading);
        snapshot_release(reading);
    }
    windows_source.join(rig.shown);
    rig.status = survey.status;
    free(survey.devices);
    return rig.shown;
}

static const struct snapshot *settle(void)
{
    tick();
    return tick();
}

/* Leaves the name of the first warning after ten seconds of it, or "". */
static struct words first_warning(void)
{
    struct words name = { "" };
    struct play play;

    play_begin(&play);
    for (int second = 0; second < 10; second++) {
        tick();
        rig.shown->clock = rig.shown->ts = play.clock;
        play_add(&play, snapshot_retain(rig.shown));
    }
    if (play.report->hint_count > 0 && play.report->hints[0].severity != SEVERITY_INFO)
        TEXT_COPY(name.text, play.report->hints[0].name);
    play_end(&play);
    return name;
}

TEST(every_card_is_listed_once_and_no_software_adapter)
{
    fit("AMD Radeon RX 7800 XT", AMD, 3);
    fit("Microsoft Basic Render Driver", 0x1414, 0)->description.device_id = 0x8c;
    fit("WARP", 0, 0)->description.software = true;
    fit("AMD Radeon RX 7800 XT", AMD, 0)->kind = WDDM_INDIRECT;
    fit("AMD Radeon RX 7800 XT", AMD, 3);
    fit("unreadable", AMD, 9)->undescribed = true;
    fit("Intel(R) Arc(TM) B580\033[2J", INTEL, 0x1a);
    engine(1, 77, 0, "3D", 90);

    const struct snapshot *s = settle();

    assert_int_equal(s->gpu_count, 2);
    assert_string_equal(s->gpus[0].vendor, "amd");
    assert_string_equal(s->gpus[0].driver_version, "32.0.15.6094");
    assert_string_equal(s->gpus[1].pci, "0000:1a:00.0");
    assert_null(strchr(s->gpus[1].name, '\033'));
    assert_int_equal(s->proc_count, 0);
    assert_unknown(s->gpus[0].value[GPU_UTIL]);
}

TEST(processes_add_within_an_engine_and_the_busiest_engine_counts)
{
    fit("A", AMD, 3);
    fit("B", AMD, 4);
    engine(0, 10, 0, "3D", 30);
    engine(0, 20, 0, "3D", 25);
    engine(0, 20, 1, "3D", 40);
    engine(0, 20, 4, "VideoEncode", 12);
    engine(1, 10, 7, "High Priority Something", 70);
    engine(1, 20, 7, "High Priority Something", 45);

    const struct snapshot *s = tick();

    assert_near(s->gpus[0].value[GPU_UTIL], 55, 0);
    assert_near(s->gpus[0].value[GPU_ENCODER], 12, 0);
    assert_unknown(s->gpus[0].value[GPU_DECODER]);
    assert_near(s->gpus[1].value[GPU_UTIL], 100, 0);
    assert_near(snapshot_proc(s, 20)->value[PROC_UTIL], 40, 0);
    assert_int_equal(s->proc_count, 4);
    assert_int_equal(fake.queries, 1);
}

TEST(no_instance_counts_twice_and_nonsense_not_at_all)
{
    static const char percentage[] = "Utilization Percentage";

    fit("A", AMD, 3);
    engine(0, 10, 0, "3D", 30);
    engine(0, 10, 0, "3D#1", 30);
    count("Engine", percentage, "PID_10_LUID_0X00000001_0X0000ab00_PHYS_0_ENG_0_ENGTYPE_3d", 30);
    count("Engine", percentage, "pid_11_luid_0x00000001_0x0000ab00_phys_1_eng_0_engtype_3D", 20);
    count("Engine", percentage, "pid_12_luid_0x00000000_0x0000ab00_phys_0_eng_0_engtype_3D", 50);
    count("Engine", percentage, "pid_-1_luid_0x00000001_0x0000ab00_phys_0_eng_0_engtype_3D", 50);
    count("Engine", percentage, "pid_99999999999_luid_0x00000001_0x0000ab00_phys_0_eng_0_engtype_3D", 50);
    count("Engine", percentage, "pid_13_luid_0x00000001", 50);
    count("Engine", percentage, "_Total", 50);
    engine(0, 14, 0, "3D", 1.8e14);
    engine(0, 15, 0, "3D", -4);
    memory(0, 0, 1000, 10);
    memory(0, 0, 1000, 10);
    memory(0, 14, 5000, 0);

    const struct snapshot *s = settle();

    assert_near(s->gpus[0].value[GPU_UTIL], 30, 0);
    assert_near(s->gpus[0].value[GPU_VRAM_USED], 1000, 0);
    assert_int_equal(s->proc_count, 3);
    assert_unknown(snapshot_proc(s, 14)->value[PROC_UTIL]);
    assert_near(snapshot_proc(s, 14)->value[PROC_VRAM], 1000, 0);
}

TEST(totals_are_the_adapters_and_a_process_is_listed_only_where_it_works)
{
    fit("A", AMD, 3);
    fit("B", AMD, 4);
    memory(0, 0, 3000, 200);
    memory(0, 10, 2500, 100);
    memory(0, 20, 2000, 150);
    memory(1, 10, 0, 0.2);
    engine(0, 10, 2, "Compute 0", 80);
    engine(1, 10, 0, "3D", 0);

    const struct snapshot *s = settle();

    assert_near(s->gpus[0].value[GPU_VRAM_USED], 3000, 0);
    assert_near(s->gpus[0].value[GPU_VRAM_TOTAL], 16384, 0);
    assert_near(s->gpus[0].value[GPU_SHARED_USED], 200, 0);
    assert_int_equal(s->proc_count, 2);
    assert_near(snapshot_proc(s, 20)->value[PROC_SHARED], 150, 0);
    assert_near(snapshot_proc(s, 20)->value[PROC_UTIL], 0, 0);
    assert_int_equal(snapshot_proc(s, 20)->kind, PROC_GRAPHICS);

    fake.instances[8].value = 0;
    assert_int_equal(snapshot_proc(tick(), 10)->kind, PROC_COMPUTE);
    fake.instance_count = 2;
    assert_int_equal(tick()->proc_count, 0);
}

TEST(sensors_are_converted_and_what_is_not_measured_is_unknown)
{
    struct fake_adapter *card = fit("A", AMD, 3);

    card->sensors = (struct wddm_sensors){ .decidegrees = 655, .memory_hz = 2500000000, .power_permille = 800 };
    card->engine = (struct wddm_engine){ .hz = 2100000000, .max_hz = 2400000000, .mv = 950 };
    card->limits = (struct wddm_limits){ .fan_rpm = 3300, .throttle_decidegrees = 900 };
    fit("silent", AMD, 4);
    fit("refusing", AMD, 5)->mute = true;

    const struct snapshot *s = settle();

    assert_near(s->gpus[0].value[GPU_TEMP], 65.5, 0);
    assert_near(s->gpus[0].value[GPU_TEMP_LIMIT], 90, 0);
    assert_near(s->gpus[0].value[GPU_CLOCK], 2100, 0);
    assert_near(s->gpus[0].value[GPU_MEM_CLOCK], 2500, 0);
    assert_near(s->gpus[0].value[GPU_FAN_RPM], 0, 0);
    assert_unknown(s->gpus[0].value[GPU_POWER]);
    for (size_t i = 1; i < 3; i++)
        for (size_t metric = 0; metric < GPU_METRIC_COUNT; metric++)
            assert_true(isnan(s->gpus[i].value[metric]) || metric == GPU_VRAM_TOTAL || metric == GPU_SHARED_TOTAL);
    assert_string_equal(s->gpus[2].pci, "");
}

TEST(a_sleeping_card_is_not_asked)
{
    fit("A", AMD, 3)->asleep = true;
    assert_int_equal(settle()->gpus[0].state, GPU_ASLEEP);
    assert_int_equal(fake.adapters[0].sensor_reads, 0);
    engine(0, 10, 0, "3D", 30);
    assert_int_equal(tick()->gpus[0].state, GPU_OK);
}

TEST(only_on_a_hybrid_laptop_does_nvml_make_way_for_sleep)
{
    struct bus bus = { 0 };

    fit("NVIDIA GeForce RTX 4070 Laptop GPU", NVIDIA, 1)->asleep = true;
    fit("Intel(R) UHD Graphics", INTEL, 0)->address.device = 2;
    power_scan_bus(&bus);
    assert_int_equal(bus.count, 0);
    fake.has_battery = true;
    power_scan_bus(&bus);
    assert_int_equal(bus.count, 1);
    assert_true(bus.cards[0].may_sleep && power_is_asleep(bus.cards[0].pci));

    nvml_card("NVIDIA GPU", bus.cards[0].pci)->state = GPU_ASLEEP;
    assert_int_equal(tick()->gpus[0].state, GPU_ASLEEP);
    assert_contains(rig.shown->gpus[0].name, "4070");
    fake.adapters[0].asleep = false;
    engine(0, 10, 0, "3D", 30);
    assert_near(tick()->gpus[0].value[GPU_UTIL], 30, 0);
    bus_free(&bus);
}

TEST(without_dxgi_there_is_no_gpu_and_no_counter_is_opened)
{
    fake.no_dxgi = true;
    assert_int_equal(settle()->gpu_count, 0);
    assert_int_equal(rig.status.state, SOURCE_ABSENT);
    assert_int_equal(fake.queries, 0);
}

/* As under Wine, where reading a counter would end the program. */
TEST(counters_that_cannot_be_added_are_never_read)
{
    fake.no_counters = fake.no_kernel = true;
    fit("A", AMD, 3);
    engine(0, 10, 0, "3D", 30);
    assert_unknown(settle()->gpus[0].value[GPU_UTIL]);
    assert_int_equal(rig.status.state, SOURCE_PARTIAL);
    assert_int_equal(fake.counter_reads + fake.collections, 0);
    assert_int_equal(fake.queries, 1);
}

TEST(an_absent_counter_library_leaves_the_sensors)
{
    fake.no_pdh = true;
    fit("A", AMD, 3)->sensors.decidegrees = 500;
    assert_near(settle()->gpus[0].value[GPU_TEMP], 50, 0);
    assert_unknown(rig.shown->gpus[0].value[GPU_VRAM_USED]);
}

TEST(a_failed_collection_shows_nothing_old)
{
    fit("A", AMD, 3);
    engine(0, 10, 0, "3D", 30);
    settle();
    fake.collect_fails = true;
    assert_unknown(tick()->gpus[0].value[GPU_UTIL]);
    assert_int_equal(rig.shown->proc_count, 0);
}

TEST(adapters_are_listed_again_only_after_a_change)
{
    fit("A", AMD, 3);
    tick();

    const int opened = fake.opened;

    tick();
    assert_int_equal(fake.opened, opened);
    fake.adapters[0].description.luid += 0x20; /* a restarted driver */
    fit("B", AMD, 4);
    fake.outdated = true;
    engine(0x20, 10, 0, "3D", 30);
    assert_int_equal(tick()->gpu_count, 2);
    assert_near(rig.shown->gpus[0].value[GPU_UTIL], 30, 0);
}

TEST(twins_are_matched_to_nvml_by_address_and_not_by_order)
{
    fit("Intel(R) UHD Graphics 770", INTEL, 0)->address.device = 2;
    fit("NVIDIA GeForce RTX 4090", NVIDIA, 0x41);
    fit("NVIDIA GeForce RTX 4090", NVIDIA, 0x01)->sensors.decidegrees = 990;
    nvml_card("NVIDIA GeForce RTX 4090", "0000:01:00.0")->value[GPU_TEMP] = 61;
    nvml_card("NVIDIA GeForce RTX 4090", "000f:41:00.0");
    nvml_card("NVIDIA A100", "0000:81:00.0");
    snapshot_add_proc(rig.nvml, 10, 0)->kind = PROC_COMPUTE;
    snapshot_add_proc(rig.nvml, 30, 2)->value[PROC_VRAM] = 700;
    memory(2, 0, 9000, 100);
    memory(2, 10, 8000, 50);
    memory(1, 0, 500, 7);
    memory(0, 20, 100, 0);
    engine(2, 10, 0, "3D", 97);

    const struct snapshot *s = settle();

    assert_int_equal(s->gpu_count, 4);
    assert_near(s->gpus[0].value[GPU_TEMP], 61, 0);
    assert_near(s->gpus[0].value[GPU_SHARED_USED], 100, 0);
    assert_near(s->gpus[1].value[GPU_SHARED_USED], 7, 0);
    assert_unknown(s->gpus[2].value[GPU_SHARED_USED]);
    assert_string_equal(snapshot_gpu(s, 3)->vendor, "intel");
    assert_int_equal(s->proc_count, 3);
    assert_int_equal(snapshot_proc(s, 10)->gpu_index, 0);
    assert_int_equal(snapshot_proc(s, 10)->kind, PROC_COMPUTE);
    assert_near(snapshot_proc(s, 10)->value[PROC_VRAM], 8000, 0);
    assert_int_equal(snapshot_proc(s, 20)->gpu_index, 3);
    assert_near(snapshot_proc(s, 30)->value[PROC_VRAM], 700, 0);
}

TEST(without_addresses_twins_appear_once_and_share_no_figures)
{
    fake.no_kernel = true;
    for (int i = 0; i < 3; i++) {
        fit(i ? "NVIDIA L4" : "NVIDIA T4", NVIDIA, 0);
        nvml_card(i < 2 ? "NVIDIA L4" : "Tesla T4", i ? i > 1 ? "0000:03:00.0" : "0000:02:00.0" : "0000:01:00.0");
        memory(i, 0, 100, 10 + i);
    }

    const struct snapshot *s = settle();

    assert_int_equal(s->gpu_count, 3);
    assert_unknown(s->gpus[0].value[GPU_SHARED_USED]);
    assert_unknown(s->gpus[1].value[GPU_SHARED_USED]);
    assert_near(s->gpus[2].value[GPU_SHARED_USED], 10, 0);
}

TEST(a_card_that_nvml_has_lost_is_named_but_stays_lost)
{
    fit("NVIDIA L4", NVIDIA, 1);
    nvml_card("", "")->state = GPU_LOST;
    engine(0, 10, 0, "3D", 97);

    const struct snapshot *s = settle();

    assert_int_equal(s->gpu_count, 1);
    assert_int_equal(s->gpus[0].state, GPU_LOST);
    assert_string_equal(s->gpus[0].name, "NVIDIA L4");
    assert_unknown(s->gpus[0].value[GPU_UTIL]);
    assert_unknown(snapshot_proc(s, 10)->value[PROC_UTIL]);
}

TEST(a_full_card_that_spills_into_shared_memory_is_named)
{
    fit("A", AMD, 3);
    engine(0, 10, 2, "Compute_0", 99);
    memory(0, 10, 16000, 0);
    memory(0, 0, 16200, 100);
    assert_string_equal(first_warning().text, "");
    fake.instances[4].value = 5 * GIB;
    assert_string_equal(first_warning().text, "vram-spill");
}

TEST(an_integrated_gpu_lives_in_shared_memory_and_does_not_spill)
{
    fit("Intel(R) Iris(R) Xe Graphics", INTEL, 0)->description.dedicated_bytes = 128 * MIB;
    fit("AMD Radeon 780M", AMD, 0x64)->description.dedicated_bytes = 2 * GIB;
    fake.integrated = 1;
    for (int i = 0; i < 2; i++) {
        engine(i, 10 + i, 0, "3D", 99);
        memory(i, 10 + i, i * 2000, 6000);
        memory(i, 0, i * 2040, 6100);
    }
    assert_string_equal(first_warning().text, "");
    assert_unknown(rig.shown->gpus[0].value[GPU_VRAM_USED]);
    assert_near(snapshot_proc(rig.shown, 10)->value[PROC_VRAM], 6000, 0);
    assert_near(rig.shown->gpus[1].value[GPU_VRAM_TOTAL], 2048, 0);
}

TEST(a_card_at_its_temperature_limit_with_a_low_clock_is_throttled)
{
    struct fake_adapter *card = fit("A", AMD, 3);

    card->limits.throttle_decidegrees = 900;
    card->sensors.decidegrees = 700;
    card->engine = (struct wddm_engine){ .hz = 2350000000, .max_hz = 2400000000 };
    engine(0, 10, 2, "Compute_0", 99);
    assert_string_equal(first_warning().text, "");
    card->sensors.decidegrees = 915;
    card->engine.hz = 1100000000;
    assert_string_equal(first_warning().text, "confirmed-throttle");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(every_card_is_listed_once_and_no_software_adapter),
        CASE(processes_add_within_an_engine_and_the_busiest_engine_counts),
        CASE(no_instance_counts_twice_and_nonsense_not_at_all),
        CASE(totals_are_the_adapters_and_a_process_is_listed_only_where_it_works),
        CASE(sensors_are_converted_and_what_is_not_measured_is_unknown),
        CASE(a_sleeping_card_is_not_asked),
        CASE(only_on_a_hybrid_laptop_does_nvml_make_way_for_sleep),
        CASE(without_dxgi_there_is_no_gpu_and_no_counter_is_opened),
        CASE(counters_that_cannot_be_added_are_never_read),
        CASE(an_absent_counter_library_leaves_the_sensors),
        CASE(a_failed_collection_shows_nothing_old),
        CASE(adapters_are_listed_again_only_after_a_change),
        CASE(twins_are_matched_to_nvml_by_address_and_not_by_order),
        CASE(without_addresses_twins_appear_once_and_share_no_figures),
        CASE(a_card_that_nvml_has_lost_is_named_but_stays_lost),
        CASE(a_full_card_that_spills_into_shared_memory_is_named),
        CASE(an_integrated_gpu_lives_in_shared_memory_and_does_not_spill),
        CASE(a_card_at_its_temperature_limit_with_a_low_clock_is_throttled),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
