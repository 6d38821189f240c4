#include "diagnose/rules.h"
#include "fake_host.h"
#include "fake_mac.h"
#include "model/alloc.h"
#include "model/text.h"
#include "os/macos/process_arguments.h"
#include "play.h"
#include "sources/plain_host/plain_host.h"
#include "tui_rig.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

enum { WINDOW_SERVER = 100, PYTHON = 200, BROWSER = 300, LLAMA = 400 };

#define GPU_0 (latest->gpus[0].value)

static void *source;
static struct plain_host *host;
static struct play play;
static const struct snapshot *latest;
static struct fake_entry *agx, *pmgr;

static struct fake_entry *add_client(struct fake_entry *accelerator, const char *creator)
{
    struct fake_entry *client = fake_entry(accelerator, "AGXDeviceUserClient", NULL);

    fake_property(client, "IOUserClientCreator", fake_string(creator));
    return client;
}

/* Over two queues. */
static struct fake_entry *set_usage(struct fake_entry *client, double seconds)
{
    struct fake_object *usage = fake_array();

    for (int i = 0; i < 2; i++)
        fake_put(usage, NULL, fake_put(fake_dictionary(), "accumulatedGPUTime", fake_number(seconds * 1e9 / 2)));
    fake_property(client, "AppUsage", usage);
    return client;
}

static void set_busy(double pct)
{
    struct fake_object *statistics = fake_put(fake_dictionary(), "Device Utilization %", fake_number(pct));

    fake_put(statistics, "In use system memory (driver)", fake_number(1));
    fake_property(agx, "PerformanceStatistics", fake_put(statistics, "In use system memory", fake_number(0x1p31)));
}

static int begin(void **state)
{
    static const uint32_t steps[] = { 0, 400, 444000000, 600, 808000000, 700, 1110000000, 800, 1398000000, 900 };

    (void)state;
    fake_mac_begin();
    fake_mac.paths[1] = "/System/Library/PrivateFrameworks/SkyLight.framework/Resources/WindowServer";
    fake_mac.paths[2] = "/opt/Python.framework/Resources/Python.app/Contents/MacOS/Python";
    fake_mac.paths[3] = "/Applications/Firefox.app/Contents/MacOS/firefox";
    fake_mac.paths[4] = "/opt/homebrew/bin/llama-server";
    fake_host = (struct fake_host){ .processes = { { PYTHON, 1, "Python", .command = "Python|train.py" },
                                                   { BROWSER, 1, "firefox", .cpu_pct = 100 } } };
    pmgr = fake_entry(NULL, "pmgr", "AppleARMIODevice");
    fake_property(pmgr, "voltage-states9", fake_data(steps, sizeof steps));
    agx = fake_entry(fake_entry(NULL, "sgx", "AppleARMIODevice"), "AGXAcceleratorG14X", "IOAccelerator");
    fake_property(agx, "model", fake_string("Apple M2 Max"));
    fake_property(agx, "gpu-core-count", fake_number(38));
    set_busy(40);
    source = apple_source.open(NULL);
    host = plain_host_open(&fake_host_calls);
    play_begin(&play);
    return 0;
}

/* Every test ends with the count of references. */
static int end(void **state)
{
    (void)state;
    play_end(&play);
    plain_host_close(host);
    apple_source.close(source);
    assert_int_equal(fake_mac_end(), 0);
    return 0;
}

static void start_over(void)
{
    end(NULL);
    begin(NULL);
}

static void read_device(const struct device *device, struct snapshot *merged, struct pulse *pulse)
{
    struct snapshot *reading = snapshot_new();

    *snapshot_add_gpu(reading) = device->identity;
    apple_source.read(source, device->handle, reading, pulse);
    *snapshot_add_gpu(merged) = reading->gpus[0];
    for (size_t i = 0; i < reading->proc_count; i++)
        snapshot_copy_proc(merged, &reading->procs[i])->gpu_index = device->identity.index;
    snapshot_release(reading);
}

/* Lets so many seconds pass, and does what the sampler does. */
static void tick(double seconds)
{
    struct snapshot *snapshot = snapshot_new();
    struct survey survey = { .status.name = SOURCE_NAME_APPLE };
    struct pulse pulse = { 0 };

    snapshot->ts = snapshot->clock = fake_host.seconds = fake_mac.clock += seconds;
    apple_source.survey(source, &survey, &pulse);
    *snapshot_add_source(snapshot, "") = survey.status;
    for (size_t i = 0; i < survey.device_count; i++)
        read_device(&survey.devices[i], snapshot, &pulse);
    free(survey.devices);
    plain_host_annotate(host, snapshot, &pulse);
    play_add(&play, snapshot);
    latest = play.report->snapshot;
}

static double use_of(int pid)
{
    assert_non_null(snapshot_proc(latest, pid));
    return snapshot_proc(latest, pid)->value[PROC_UTIL];
}

/* Half a minute in which a client keeps the GPU that busy, in that state. */
static void work(struct fake_entry *client, double pct, int state)
{
    set_busy(pct);
    for (int i = 0; i < 30; i++) {
        set_usage(client, fake_mac.clock * pct / 100);
        fake_mac.residency[state] += 1000;
        fake_mac.energy += 9000000000;
        tick(1);
    }
}

TEST(apple_silicon_is_named_and_has_unified_memory)
{
    tick(1);
    assert_int_equal(latest->sources[0].state, SOURCE_OK);
    assert_string_equal(latest->gpus[0].name, "Apple M2 Max (38 cores)");
    assert_string_equal(latest->gpus[0].vendor, "apple");
    assert_near(GPU_0[GPU_UTIL], 40, 0);
    assert_near(GPU_0[GPU_UNIFIED_MEMORY], 1, 0);
    assert_near(GPU_0[GPU_SHARED_USED], 2048, 0);
    assert_near(GPU_0[GPU_SHARED_TOTAL], 32768, 0);
    assert_near(GPU_0[GPU_CLOCK_MAX], 1398, 0);
    assert_unknown(GPU_0[GPU_VRAM_USED]);
    assert_unknown(GPU_0[GPU_TEMP]);
    assert_unknown(GPU_0[GPU_POWER]);
    assert_unknown(GPU_0[GPU_CLOCK]);
}

TEST(power_follows_the_unit_that_is_given)
{
    static const struct {
        const char *unit;
        double watts;
    } cases[] = { { "mJ", 2e7 }, { "uJ ", 2e4 }, { "nJ", 20 }, { "ticks", NAN }, { NULL, NAN } };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start_over();
        fake_mac.energy_unit = cases[i].unit;
        tick(1);
        fake_mac.energy += 40000000000;
        tick(2);
        assert_true(isnan(cases[i].watts) ? isnan(GPU_0[GPU_POWER]) : GPU_0[GPU_POWER] == cases[i].watts);
    }
}

TEST(an_energy_counter_that_stops_or_falls_is_unknown)
{
    tick(1);
    tick(1);
    assert_unknown(GPU_0[GPU_POWER]);
    set_busy(0);
    tick(1);
    assert_near(GPU_0[GPU_POWER], 0, 0);
    fake_mac.energy = -5;
    tick(1);
    assert_unknown(GPU_0[GPU_POWER]);
}

TEST(the_clock_is_the_mean_of_the_active_states)
{
    tick(1);
    fake_mac.residency[0] += 600;
    fake_mac.residency[1] += 100;
    fake_mac.residency[3] += 100;
    fake_property(agx, "PerformanceStatistics", NULL);
    tick(1);
    assert_near(GPU_0[GPU_CLOCK], 777, 0);
    assert_near(GPU_0[GPU_UTIL], 25, 0);
    fake_mac.residency[0] += 100;
    tick(1);
    assert_unknown(GPU_0[GPU_CLOCK]);
    /* A state beyond the table. */
    fake_mac.residency[5] += 100;
    tick(1);
    assert_unknown(GPU_0[GPU_CLOCK]);
}

TEST(processes_are_joined_on_the_pid_and_come_busiest_first)
{
    struct fake_entry *a = set_usage(add_client(agx, "pid 200, Python"), 50);
    struct fake_entry *b = set_usage(add_client(agx, "pid 200, Python"), 7);
    struct fake_entry *other = set_usage(add_client(agx, "pid 201, Python"), 900);

    fake_property(add_client(agx, "pid 202, Python"), "AppUsage", fake_array());
    tick(1);
    assert_unknown(use_of(PYTHON));
    set_usage(a, 50.4);
    set_usage(b, 7.2);
    set_usage(other, 901);
    tick(2);
    assert_int_equal(latest->proc_count, 2);
    assert_int_equal(latest->procs[0].pid, 201);
    assert_near(use_of(201), 50, 0);
    assert_near(use_of(PYTHON), 30, 0);
    set_usage(a, 52);
    set_usage(b, 9);
    tick(1);
    assert_near(use_of(PYTHON), 100, 0);
    assert_near(use_of(201), 0, 0);
}

TEST(clients_come_and_go)
{
    struct fake_entry *stays = set_usage(add_client(agx, "pid 200, Python"), 10);
    struct fake_entry *leaves = set_usage(add_client(agx, "pid 200, Python"), 500);

    tick(1);
    fake_detach(leaves, true);
    set_usage(stays, 10.25);
    tick(1);
    assert_near(use_of(PYTHON), 25, 0);
    set_usage(add_client(agx, "pid 400, llama-server"), 0.5);
    tick(1);
    assert_near(use_of(LLAMA), 50, 0);
    /* It was only missed, so its 500 s are not new. */
    fake_detach(leaves, false);
    tick(1);
    assert_unknown(use_of(PYTHON));
    /* A queue closed. */
    set_usage(stays, 3);
    tick(1);
    assert_unknown(use_of(PYTHON));
    set_usage(stays, 3.1);
    tick(1);
    assert_near(use_of(PYTHON), 10, 0);
}

TEST(without_app_usage_processes_are_unknown_and_not_idle)
{
    add_client(agx, "pid 200, Python");
    tick(1);
    tick(1);
    assert_unknown(use_of(PYTHON));
    assert_contains(latest->gpus[0].detail, "does not say how much");
}

TEST(a_creator_without_a_sound_pid_is_no_process)
{
    static const char *const creators[] = {
        "", "pid", "pid , a", "pid -4, a", "pid 0, kernel_task", "pid 12x", "pid 4294967496, a", "Python"
    };

    for (size_t i = 0; i < COUNT_OF(creators); i++)
        set_usage(add_client(agx, creators[i]), 1);
    tick(1);
    assert_int_equal(latest->proc_count, 0);
}

static struct fake_object *one_of_each(int which)
{
    switch (which) {
    case 0:
        return fake_string("9");
    case 1:
        return fake_data("999", 3);
    case 2:
        return fake_put(fake_array(), NULL, fake_number(9));
    case 3:
        return fake_dictionary();
    default:
        return fake_number(-9);
    }
}

TEST(a_value_of_the_wrong_type_is_unknown)
{
    for (int which = 0; which < 5; which++) {
        start_over();
        fake_property(pmgr, "voltage-states9", one_of_each(which));
        fake_property(agx, "model", one_of_each(which));
        fake_property(agx, "gpu-core-count", one_of_each(which));
        fake_property(agx, "PerformanceStatistics", one_of_each(which));
        fake_property(add_client(agx, "pid 200, Python"), "AppUsage", one_of_each(which));
        fake_property(add_client(agx, ""), "IOUserClientCreator", one_of_each(which));
        tick(1);
        tick(1);
        assert_unknown(GPU_0[GPU_UTIL]);
        assert_unknown(GPU_0[GPU_CLOCK_MAX]);
        assert_unknown(use_of(PYTHON));
        assert_null(strstr(latest->gpus[0].name, "core"));
        fake_property(agx, "PerformanceStatistics",
                      fake_put(fake_dictionary(), "Device Utilization %", one_of_each(which)));
        tick(1);
        assert_unknown(GPU_0[GPU_UTIL]);
    }
}

TEST(a_missing_library_or_function_is_named)
{
    static const char *const required[] = { "CoreFoundation", "IOKit", "CFNumberGetValue", "IOIteratorNext" };

    fake_mac.lacks = "IOReportStateGetCount";
    work(add_client(agx, "pid 200, Python"), 90, 4);
    assert_int_equal(latest->sources[0].state, SOURCE_PARTIAL);
    assert_contains(latest->sources[0].detail, "IOReportStateGetCount");
    assert_unknown(GPU_0[GPU_POWER]);
    assert_near(use_of(PYTHON), 90, 0);
    assert_int_equal(play.report->status, STATUS_OK);
    for (size_t i = 0; i < COUNT_OF(required); i++) {
        start_over();
        fake_mac.lacks = required[i];
        tick(1);
        assert_int_equal(latest->sources[0].state, SOURCE_FAILED);
        assert_int_equal(play.report->status, STATUS_UNKNOWN);
    }
}

TEST(any_call_may_fail_without_a_crash_or_a_leak)
{
    long failing = 0;

    while (fake_mac.calls_to_failure == 0) {
        start_over();
        set_usage(add_client(agx, "pid 200, Python"), 500);
        fake_mac.calls_to_failure = ++failing;
        for (int i = 0; i < 3; i++) {
            tick(2);
            assert_false(latest->proc_count > 0 && use_of(PYTHON) > 0);
        }
    }
    assert_true(failing > 100);
}

static struct fake_entry *add_card(const char *class_name, const char *model, const char *address, double memory_mb)
{
    struct fake_entry *device = fake_entry(NULL, "display", NULL);

    fake_property(device, "model", fake_data(model, strlen(model) + 1));
    fake_property(device, "pcidebug", fake_string(address));
    fake_property(device, "VRAM,totalMB", fake_number(memory_mb));
    return fake_entry(device, class_name, "IOAccelerator");
}

TEST(an_intel_mac_shows_both_its_gpus)
{
    struct fake_entry *radeon = add_card("AMDRadeonX6000_AMDNavi14GraphicsAccelerator", "Radeon Pro", "19:0:0", 4080);
    struct fake_object *statistics = fake_put(fake_dictionary(), "GPU Activity(%)", fake_number(12));

    fake_put(statistics, "inUseVidMemoryBytes", fake_number(0x1p30));
    fake_put(statistics, "Temperature(C)", fake_number(51));
    fake_property(radeon, "PerformanceStatistics", fake_put(statistics, "Fan Speed(RPM)", fake_number(0)));
    add_card("IntelAccelerator", "Intel UHD Graphics 630", "0:2:0", 1536);
    fake_detach(agx, true);
    tick(1);
    assert_int_equal(latest->gpu_count, 2);
    assert_string_equal(latest->gpus[0].name, "Radeon Pro");
    assert_string_equal(latest->gpus[0].vendor, "amd");
    assert_string_equal(latest->gpus[0].pci, "0000:13:00.0");
    assert_near(GPU_0[GPU_UTIL], 12, 0);
    assert_near(GPU_0[GPU_VRAM_USED], 1024, 0);
    assert_near(GPU_0[GPU_VRAM_TOTAL], 4080, 0);
    assert_near(GPU_0[GPU_TEMP], 51, 0);
    assert_unknown(GPU_0[GPU_FAN_RPM]);
    assert_unknown(latest->gpus[1].value[GPU_VRAM_TOTAL]);
    assert_near(latest->gpus[1].value[GPU_SHARED_TOTAL], 1536, 0);
    fake_property(radeon, "AGCInfo", fake_put(fake_dictionary(), "poweredOffByAGC", fake_number(1)));
    tick(1);
    assert_int_equal(latest->gpus[0].state, GPU_ASLEEP);
    assert_unknown(GPU_0[GPU_TEMP]);
    fake_detach(radeon, true);
    tick(5);
    assert_int_equal(latest->gpu_count, 1);
}

TEST(heat_is_blamed_only_when_it_holds_back_a_saturated_gpu)
{
    struct fake_entry *client = add_client(agx, "pid 200, Python");

    work(client, 99, 1);
    assert_int_equal(play.report->hint_count, 0);
    fake_mac.thermal_pressure = 2;
    work(client, 99, 4);
    work(client, 40, 1);
    assert_null(play_hint(&play, "confirmed-throttle"));
    work(client, 99, 2);
    assert_int_equal(play.report->status, STATUS_WARNING);
    assert_contains(play.report->headline, "too hot");
    assert_contains(play.report->headline, "42% below");
    assert_contains(play.report->advice, "Mac");
}

TEST(heat_is_not_blamed_before_the_clock_is_known)
{
    set_usage(add_client(agx, "pid 200, Python"), 1);
    set_busy(99);
    fake_mac.thermal_pressure = 2;
    for (int i = 0; i < 5; i++) {
        fake_mac.residency[4] += 1000;
        tick(1);
        assert_null(play_hint(&play, "confirmed-throttle"));
    }
}

TEST(pressure_on_unified_memory_is_blamed)
{
    fake_host.memory_pressure = 2;
    work(add_client(agx, "pid 200, Python"), 30, 2);
    assert_string_equal(play.report->hints[0].name, "host-memory-pressure");
    assert_contains(play.report->advice, "The GPU shares this memory");
}

TEST(a_busy_application_is_no_starved_job)
{
    set_usage(add_client(agx, "pid 100, WindowServer"), 1000);
    work(add_client(agx, "pid 300, firefox"), 20, 1);
    assert_int_equal(play.report->hint_count, 0);
    assert_int_equal(snapshot_source(latest, SOURCE_NAME_HOST)->state, SOURCE_OK);
    assert_true(diagnoser_is_blind(play.diagnoser, rule_find("gpu-ecc-errors")));
    assert_false(diagnoser_is_blind(play.diagnoser, rule_find("confirmed-throttle")));
}

TEST(the_process_table_is_sorted_by_use)
{
    struct rig *rig = rig_new(1, false);

    rig_add_proc(rig, 11, 0, "ann", "quiet", NAN)->value[PROC_UTIL] = 2;
    rig_add_proc(rig, 12, 0, "ann", "eager", NAN)->value[PROC_UTIL] = 80;

    const char *screen = rig_screen(rig);

    assert_contains(screen, "BUSY▾");
    assert_true(strstr(screen, "eager") < strstr(screen, "quiet"));
    rig_free(rig);
}

TEST(arguments_never_run_into_the_environment)
{
    static const char block[] = "\2\0\0\0/bin/python\0\0\0\0\0\0a.py\0TOKEN=secret";
    char out[32];

    assert_int_equal(process_arguments(out, sizeof out, block, sizeof block), 6);
    assert_memory_equal(out, "\0a.py", 6);
    for (size_t length = 0; length < sizeof block; length++)
        assert_true(process_arguments(out, 4, block, length) < 4);
}

#define ON_A_MAC(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_MAC(apple_silicon_is_named_and_has_unified_memory),
        ON_A_MAC(power_follows_the_unit_that_is_given),
        ON_A_MAC(an_energy_counter_that_stops_or_falls_is_unknown),
        ON_A_MAC(the_clock_is_the_mean_of_the_active_states),
        ON_A_MAC(processes_are_joined_on_the_pid_and_come_busiest_first),
        ON_A_MAC(clients_come_and_go),
        ON_A_MAC(without_app_usage_processes_are_unknown_and_not_idle),
        ON_A_MAC(a_creator_without_a_sound_pid_is_no_process),
        ON_A_MAC(a_value_of_the_wrong_type_is_unknown),
        ON_A_MAC(a_missing_library_or_function_is_named),
        ON_A_MAC(any_call_may_fail_without_a_crash_or_a_leak),
        ON_A_MAC(an_intel_mac_shows_both_its_gpus),
        ON_A_MAC(heat_is_blamed_only_when_it_holds_back_a_saturated_gpu),
        ON_A_MAC(heat_is_not_blamed_before_the_clock_is_known),
        ON_A_MAC(pressure_on_unified_memory_is_blamed),
        ON_A_MAC(a_busy_application_is_no_starved_job),
        ON_A_MAC(the_process_table_is_sorted_by_use),
        ON_A_MAC(arguments_never_run_into_the_environment),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
