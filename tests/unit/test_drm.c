/* The DRM source from one tick to the next. What a single report shows is tested end to end. */
#include "scratch.h"
#include "unit.h"

#include "model/alloc.h"
#include "os/file.h"
#include "os/perf.h"
#include "sources/drm/rest.h"
#include "sources/drm/sensors.h"
#include "sources/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#define CARD "/sys/class/drm/card0"
#define DEVICE CARD "/device"
#define PCI "0000:03:00.0"

static struct source_config config = { .root = scratch_root };
static void *source;
static struct snapshot *seen; /* the first card */
static size_t card_count;
static double earliest, latest; /* bounds on the time between the last two ticks */

static int start(void **state)
{
    source = drm_source.open(&config);
    return scratch_create(state);
}

static int finish(void **state)
{
    drm_source.close(source);
    snapshot_release(seen);
    seen = NULL;
    return scratch_remove(state);
}

static void tick(void)
{
    static double began, ended;
    const double now = os_monotonic();
    struct survey survey = { 0 };
    struct pulse pulse = { 0 };

    snapshot_release(seen);
    seen = snapshot_new();
    drm_source.survey(source, &survey, &pulse);
    card_count = survey.device_count;
    if (card_count > 0) {
        *snapshot_add_gpu(seen) = survey.devices[0].identity;
        if (survey.devices[0].handle)
            drm_source.read(source, survey.devices[0].handle, seen, &pulse);
    }
    free(survey.devices);
    earliest = now - ended;
    ended = os_monotonic();
    latest = ended - began;
    began = now;
}

static void next_tick(void)
{
    os_sleep(0.05);
    tick();
}

static double reading(enum gpu_metric metric)
{
    return seen->gpus[0].value[metric];
}

/* That a rate is some amount over the time between the last two ticks, however long that was. */
static void assert_rate(double rate, double amount)
{
    assert_true(rate >= amount / latest && rate <= amount / earliest);
}

static void add_card(const char *driver)
{
    scratch_write(DEVICE "/uevent", "DRIVER=%s\nPCI_SLOT_NAME=" PCI "\n", driver);
    scratch_write(DEVICE "/drm/renderD128/dev", "226:128\n");
}

static void set_client(int pid, int fd, int id, const char *lines)
{
    struct words path;

    TEXT_FORMAT(path.text, "/proc/%d/fd/%d", pid, fd);
    scratch_link(path.text, "/dev/dri/renderD128");
    TEXT_FORMAT(path.text, "/proc/%d/fdinfo/%d", pid, fd);
    scratch_write(path.text, "pos:\t0\ndrm-driver:\tany\ndrm-pdev:\t" PCI "\ndrm-client-id:\t%d\n%s", id, lines);
}

static void set_cycles(int pid, int fd, int id, int busy, int total)
{
    char lines[128];

    snprintf(lines, sizeof lines, "drm-cycles-ccs:\t%d\ndrm-total-cycles-ccs:\t%d\ndrm-engine-capacity-ccs:\t2\n", busy,
             total);
    set_client(pid, fd, id, lines);
}

TEST(a_client_counts_once_and_by_its_engines_capacity)
{
    add_card("xe");
    for (int step = 0; step < 2; step++) {
        set_cycles(100, 5, 1, 10 + 800 * step, 1000 * step);
        set_cycles(100, 6, 1, 10 + 800 * step, 1000 * step);
        set_cycles(101, 5, 1, 10 + 800 * step, 1000 * step);
        set_cycles(200, 5, 2, 10 + 200 * step, 1000 * step);
        next_tick();
        assert_true(isnan(reading(GPU_UTIL)) == (step == 0));
    }
    assert_int_equal(seen->proc_count, 2);
    assert_int_equal(seen->procs[0].pid, 100);
    assert_int_equal(seen->procs[0].kind, PROC_COMPUTE);
    assert_near(seen->procs[0].value[PROC_UTIL], 40, 1e-9);
    assert_near(reading(GPU_UTIL), 50, 1e-9);

    /* The child keeps the client when its parent ends, and a client that ends takes nothing from the others. */
    scratch_delete("/proc/100");
    scratch_delete("/proc/200");
    set_cycles(101, 5, 1, 1410, 2000);
    next_tick();
    assert_int_equal(seen->procs[0].pid, 101);
    assert_near(reading(GPU_UTIL), 30, 1e-9);
}

TEST(a_counter_that_dips_is_held_until_it_catches_up)
{
    static const int busy[] = { 1000, 400, 1000, 1200 }, expected[] = { 0, 0, 0, 10 };

    add_card("xe");
    for (int step = 0; step < 4; step++) {
        set_cycles(100, 5, 1, busy[step], 1000 * step);
        next_tick();
        if (step > 0)
            assert_near(reading(GPU_UTIL), expected[step], 1e-9);
    }
}

TEST(nanoseconds_are_split_into_work_encoding_and_decoding)
{
    add_card("amdgpu");
    set_client(100, 5, 1, "drm-engine-gfx:\t1000 ns\ndrm-engine-dec:\t0 ns\n");
    tick();
    set_client(100, 5, 1, "drm-engine-gfx:\t10001000 ns\ndrm-engine-dec:\t20000000 ns\ndrm-engine-enc:\t5000000 ns\n");
    next_tick();
    assert_rate(seen->procs[0].value[PROC_UTIL], 1);
    assert_rate(seen->procs[0].value[PROC_DECODER], 2);
    assert_rate(reading(GPU_ENCODER), 0.5);
    assert_int_equal(seen->procs[0].kind, PROC_GRAPHICS);
}

TEST(cycles_count_against_the_highest_frequency)
{
    add_card("msm");
    set_client(100, 5, 1, "drm-cycles-gpu:\t0\ndrm-maxfreq-gpu:\t800 MHz\n");
    tick();
    set_client(100, 5, 1, "drm-cycles-gpu:\t8000000\ndrm-maxfreq-gpu:\t800 MHz\n");
    next_tick();
    assert_rate(reading(GPU_UTIL), 1);
}

TEST(new_processes_and_late_openers_are_found)
{
    add_card("i915");
    scratch_write("/proc/50/fdinfo/0", "pos:\t0\n");
    tick();
    assert_int_equal(seen->proc_count, 0);
    set_client(50, 5, 1, "drm-engine-render:\t5 ns\n");
    set_client(100, 5, 2, "drm-engine-render:\t5 ns\n");
    next_tick();
    assert_int_equal(seen->proc_count, 2);
}

TEST(among_many_processes_a_new_one_is_found_by_its_pid)
{
    struct words path;

    add_card("i915");
    for (int pid = 1000; pid < 4000; pid++) {
        TEXT_FORMAT(path.text, "/proc/%d", pid);
        scratch_write(path.text, "-");
    }
    scratch_write("/proc/loadavg", "0 0 0 1/1 99\n");
    tick();
    set_client(100, 5, 1, "drm-engine-render:\t5 ns\n");
    scratch_write("/proc/100/status", "Name:\tjob\nTgid:\t100\n");
    scratch_write("/proc/loadavg", "0 0 0 1/1 101\n");
    tick();
    assert_int_equal(seen->proc_count, 1);
}

static int watch_reads(const char *const *directories, size_t count)
{
    const int fd = inotify_init1(IN_NONBLOCK);

    for (size_t i = 0; i < count; i++)
        assert_true(inotify_add_watch(fd, scratch_path(directories[i]), IN_ACCESS) >= 0);
    return fd;
}

static bool was_read(int *watch)
{
    char events[4096];
    const bool any = read(*watch, events, sizeof events) > 0;

    os_close(watch);
    return any;
}

TEST(a_sleeping_card_and_other_descriptors_are_left_unread)
{
    static const char *const waking[] = { DEVICE "/hwmon/hwmon1/temp1_input", "/proc/100/fdinfo/5" };
    static const char *const unrelated[] = { "/proc/100/fdinfo/1" };

    add_card("xe");
    set_cycles(100, 5, 1, 10, 0);
    scratch_write(unrelated[0], "pos:\t0\n");
    scratch_link("/proc/100/fd/1", "/dev/null");
    scratch_write(waking[0], "50000\n");
    scratch_write(DEVICE "/power/runtime_status", "suspended\n");

    int watch = watch_reads(waking, COUNT_OF(waking));

    tick();
    assert_int_equal(seen->gpus[0].state, GPU_ASLEEP);
    assert_false(was_read(&watch));

    scratch_write(DEVICE "/power/runtime_status", "active\n");
    watch = watch_reads(unrelated, COUNT_OF(unrelated));
    next_tick();
    assert_near(reading(GPU_TEMP), 50, 0);
    assert_int_equal(seen->proc_count, 1);
    assert_false(was_read(&watch));
}

TEST(an_idle_card_gets_pauses_that_grow_rarer)
{
    struct card card = { .root = scratch_root, .node = "card0", .dir = CARD, .device = DEVICE };
    struct rest rest = { 0 };

    scratch_write(DEVICE "/power/autosuspend_delay_ms", "5000\n");
    scratch_write(DEVICE "/power/control", "auto\n");
    assert_false(rest_is_due(&rest, true, 100));
    assert_false(rest_is_due(&rest, true, 104));
    assert_true(rest_is_due(&rest, true, 110));
    rest_begin(&rest, rest_needed(&card), NAN, 110);
    assert_true(rest.until > 115);
    assert_false(rest_is_due(&rest, true, 120));
    assert_false(rest_is_due(&rest, true, 130));
    assert_false(rest_is_due(&rest, false, 1000));
    assert_false(rest_is_due(&rest, true, 1001));
    assert_true(rest_is_due(&rest, true, 1010));

    scratch_write(CARD "/card0-DP-1/enabled", "enabled\n");
    assert_unknown(rest_needed(&card));
    scratch_delete(CARD "/card0-DP-1");
    scratch_write(DEVICE "/power/control", "on\n");
    assert_unknown(rest_needed(&card));
}

static void wait_for_pause(void)
{
    scratch_write(DEVICE "/power/autosuspend_delay_ms", "30000\n");
    scratch_write(DEVICE "/power/control", "auto\n");
    scratch_write(DEVICE "/hwmon/hwmon1/temp1_input", "50000\n");
    for (int tries = 0; tries < 1000 && (tries == 0 || !isnan(reading(GPU_TEMP))); tries++)
        next_tick();
    assert_non_null(strstr(seen->gpus[0].detail, "left unread"));
}

TEST(a_pause_shows_memory_and_ends_when_that_grows)
{
    add_card("amdgpu");
    scratch_write(DEVICE "/gpu_busy_percent", "0\n");
    scratch_write(DEVICE "/mem_info_vram_used", "%d\n", 100 << 20);
    set_client(100, 5, 1, "drm-engine-compute:\t5 ns\n");
    wait_for_pause();
    assert_unknown(reading(GPU_UTIL));
    assert_near(reading(GPU_VRAM_USED), 100, 0);

    scratch_write(DEVICE "/gpu_busy_percent", "99\n");
    scratch_write(DEVICE "/mem_info_vram_used", "%d\n", 900 << 20);
    tick();
    assert_near(reading(GPU_UTIL), 99, 0);
}

TEST(a_pause_keeps_the_processes_and_ends_when_the_card_is_needed)
{
    add_card("xe");
    set_cycles(100, 5, 1, 10, 0);
    wait_for_pause();
    tick();
    assert_int_equal(seen->proc_count, 1);
    assert_unknown(seen->procs[0].value[PROC_UTIL]);

    scratch_write(DEVICE "/power/runtime_usage", "1\n");
    for (int step = 0; step < 2; step++) {
        tick();
        assert_near(reading(GPU_TEMP), 50, 0);
    }
}

TEST(no_rate_spans_a_sleep)
{
    add_card("xe");
    for (int step = 0; step < 3; step++) {
        scratch_write(DEVICE "/power/runtime_status", step == 1 ? "suspended\n" : "active\n");
        scratch_write(DEVICE "/tile0/gt0/gtidle/idle_residency_ms", "%d\n", step * 3600000);
        scratch_write(DEVICE "/hwmon/hwmon1/energy1_input", "%d\n", 1000 + step);
        next_tick();
    }
    assert_unknown(reading(GPU_UTIL));
    assert_unknown(reading(GPU_POWER));
    scratch_write(DEVICE "/tile0/gt0/gtidle/idle_residency_ms", "%d\n", 3 * 3600000);
    next_tick();
    assert_near(reading(GPU_UTIL), 0, 0);
}

TEST(a_card_that_never_powers_down_is_not_idle_while_others_are_hidden)
{
    enum { NOBODY = 65534 };
    const bool is_root = geteuid() == 0;

    add_card("xe");
    scratch_write(DEVICE "/tile0/gt0/gtidle/idle_residency_ms", "5\n");
    scratch_write("/proc/200/fdinfo/5", "-");
    assert_int_equal(chmod(scratch_path("/proc/200/fdinfo"), 0) | chmod(scratch_root, 0755), 0);
    for (int step = 0; step < 2; step++) {
        set_cycles(100, 5, 1, 10, 1000 * step);
        assert_true(!is_root || seteuid(NOBODY) == 0);
        next_tick();
        assert_true(!is_root || seteuid(0) == 0);
    }
    assert_int_equal(chmod(scratch_path("/proc/200/fdinfo"), 0755), 0);
    assert_near(seen->procs[0].value[PROC_UTIL], 0, 0);
    assert_unknown(reading(GPU_UTIL));
    assert_non_null(strstr(seen->gpus[0].detail, "another user"));
}

TEST(an_old_process_is_looked_for_once_an_intel_gpu_stays_awake)
{
    struct words path;

    add_card("i915");
    scratch_write(CARD "/gt/gt0/rc6_residency_ms", "0\n");
    for (int pid = 1000; pid < 2900; pid++) {
        TEXT_FORMAT(path.text, "/proc/%d", pid);
        scratch_write(path.text, "-");
    }
    scratch_write("/proc/50/fdinfo/0", "pos:\t0\n");
    tick();
    set_client(50, 5, 1, "drm-engine-render:\t5 ns\n");
    /* At its usual pace the sweep would take 190 such ticks. */
    for (int step = 0; step < 75 && seen->proc_count == 0; step++)
        next_tick();
    assert_int_equal(seen->proc_count, 1);
}

TEST(a_client_that_was_read_in_part_is_unknown_and_makes_no_spike)
{
    static const char *const reads[] = { "drm-engine-gfx:\t900000000000 ns\n", "",
                                         "drm-engine-gfx:\t900000000000 ns\n" };

    add_card("amdgpu");
    for (size_t step = 0; step < COUNT_OF(reads); step++) {
        set_client(100, 5, 1, reads[step]);
        next_tick();
        assert_unknown(seen->procs[0].value[PROC_UTIL]);
    }
    next_tick();
    assert_near(seen->procs[0].value[PROC_UTIL], 0, 0);
}

TEST(a_sum_of_counters_is_unknown_while_a_part_is_missing)
{
    static const char *const memory[] = { "ue: 0\nce: 500\n", "Query currently inaccessible\n", "", "ce: 501\n" };
    struct tally tally = { 0 };

    assert_unknown(tally_take(&tally));
    for (size_t step = 0; step < COUNT_OF(memory); step++) {
        tally_add(&tally, "ue: 0\nce: 4\n", "ce:");
        tally_add(&tally, memory[step], "ce:");
        if (step == 1 || step == 2)
            assert_unknown(tally_take(&tally));
        else
            assert_near(tally_take(&tally), step == 0 ? 504 : 505, 0);
    }
}

TEST(a_card_whose_link_stops_answering_is_lost_until_it_answers)
{
    static const int widths[] = { 63, 63, 16, 63, 63, 16 };

    add_card("amdgpu");
    scratch_write(DEVICE "/mem_info_vram_used", "1000\n");
    for (size_t step = 0; step < COUNT_OF(widths); step++) {
        scratch_write(DEVICE "/current_link_width", "%d\n", widths[step]);
        tick();
        assert_int_equal(seen->gpus[0].state, step == 4 ? GPU_LOST : GPU_OK);
        assert_true(!isnan(reading(GPU_VRAM_USED)) == (step != 4));
    }
}

TEST(cards_and_files_come_and_go)
{
    tick();
    assert_int_equal(card_count, 0);
    for (int round = 0; round < 2; round++) {
        add_card("amdgpu");
        scratch_write(DEVICE "/gpu_busy_percent", "%d\n", 10 + round);
        tick();
        assert_string_equal(seen->gpus[0].pci, PCI);
        assert_near(reading(GPU_UTIL), 10 + round, 0);
        scratch_edit(DEVICE "/gpu_busy_percent", "w", "");
        tick();
        assert_unknown(reading(GPU_UTIL));
        scratch_delete(CARD);
        tick();
        assert_int_equal(card_count, 0);
    }
}

TEST(power_comes_from_energy)
{
    add_card("i915");
    scratch_write(DEVICE "/hwmon/hwmon1/energy1_input", "5000000\n");
    tick();
    assert_unknown(reading(GPU_POWER));
    scratch_write(DEVICE "/hwmon/hwmon1/energy1_input", "8000000\n");
    next_tick();
    assert_rate(reading(GPU_POWER), 3);
    scratch_write(DEVICE "/hwmon/hwmon1/energy1_input", "1000\n");
    next_tick();
    assert_unknown(reading(GPU_POWER));
}

/* Version 1.7, whose limits are counts of ticks. */
static void set_instinct_ticks(uint32_t all, uint32_t power, uint32_t heat, uint64_t read_kib)
{
    unsigned char table[2208] = { sizeof table & 0xff, sizeof table >> 8, 1, 7 };

    memcpy(table + 40, (uint32_t[]){ all, 0, power, 0, 0, heat }, 24);
    memcpy(table + 144, &read_kib, 8);
    memcpy(table + 264, (uint16_t[]){ 0xffff, 1, 1, 1, 1, 1, 1, 0 }, 16);
    scratch_write_bytes(DEVICE "/gpu_metrics", table, sizeof table);
}

TEST(residency_counters_become_reasons_while_they_grow)
{
    add_card("amdgpu");
    set_instinct_ticks(1000, 900, 900, 0);
    tick();
    assert_unknown(reading(GPU_THROTTLE));
    set_instinct_ticks(2000, 901, 1400, 10);
    next_tick();
    assert_near(reading(GPU_THROTTLE), THROTTLE_SW_THERMAL, 0);
    assert_true(reading(GPU_VIOLATION_THERMAL) > 0);
    assert_rate(reading(GPU_NVLINK_RX), 10 * KIB);
    assert_near(reading(GPU_NVLINK_TOTAL), 7, 0);
    assert_near(reading(GPU_NVLINK_ACTIVE), 6, 0);
    set_instinct_ticks(3000, 1901, 1400, 10);
    next_tick();
    assert_near(reading(GPU_THROTTLE), THROTTLE_POWER_CAP, 0);
}

/* The kernel's own cpu-clock counts nanoseconds as an engine that never rests would. */
TEST(the_pmu_is_used_where_it_is_permitted)
{
    enum { SOFTWARE_PMU = 1, CPU_CLOCK = 0 };
    int fd = os_perf_open(SOFTWARE_PMU, CPU_CLOCK, 0);
    const bool permitted = fd >= 0;

    os_close(&fd);
    add_card("i915");
    scratch_write("/sys/bus/event_source/devices/i915_0000_03_00.0/type", "%d\n", SOFTWARE_PMU);
    scratch_write("/sys/bus/event_source/devices/i915_0000_03_00.0/events/rcs0-busy", "config=0x%x\n", CPU_CLOCK);
    tick();
    next_tick();
    if (!permitted) {
        assert_unknown(reading(GPU_UTIL));
        skip();
    }
    assert_true(reading(GPU_UTIL) >= 99 * earliest / latest);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_client_counts_once_and_by_its_engines_capacity),
        CASE(a_counter_that_dips_is_held_until_it_catches_up),
        CASE(nanoseconds_are_split_into_work_encoding_and_decoding),
        CASE(cycles_count_against_the_highest_frequency),
        CASE(new_processes_and_late_openers_are_found),
        CASE(among_many_processes_a_new_one_is_found_by_its_pid),
        CASE(a_sleeping_card_and_other_descriptors_are_left_unread),
        CASE(an_idle_card_gets_pauses_that_grow_rarer),
        CASE(a_pause_shows_memory_and_ends_when_that_grows),
        CASE(a_pause_keeps_the_processes_and_ends_when_the_card_is_needed),
        CASE(no_rate_spans_a_sleep),
        CASE(a_card_that_never_powers_down_is_not_idle_while_others_are_hidden),
        CASE(an_old_process_is_looked_for_once_an_intel_gpu_stays_awake),
        CASE(a_client_that_was_read_in_part_is_unknown_and_makes_no_spike),
        CASE(a_sum_of_counters_is_unknown_while_a_part_is_missing),
        CASE(a_card_whose_link_stops_answering_is_lost_until_it_answers),
        CASE(cards_and_files_come_and_go),
        CASE(power_comes_from_energy),
        CASE(residency_counters_become_reasons_while_they_grow),
        CASE(the_pmu_is_used_where_it_is_permitted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
