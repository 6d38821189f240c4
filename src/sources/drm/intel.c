/* What i915 and xe tell beyond hwmon. Neither has a file that says how busy it is. */
#include "model/alloc.h"
#include "model/text.h"
#include "os/drm.h"
#include "os/perf.h"
#include "sources/drm/fdinfo.h"
#include "sources/drm/sensors.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EMERGENCY = THROTTLE_HW_SLOWDOWN | THROTTLE_HW_THERMAL };

/* The files of the first graphics unit. */
struct gt_files {
    const char *dir; /* under the card's */
    const char *actual, *allowed, *highest, *idle_ms, *throttled, *reason_prefix;
};

static const struct gt_files gt_layouts[] = {
    { "/device/tile0/gt0", "freq0/act_freq", "freq0/max_freq", "freq0/rp0_freq", "gtidle/idle_residency_ms",
      "freq0/throttle/status", "freq0/throttle/reason_" },
    { "/gt/gt0", "rps_act_freq_mhz", "rps_max_freq_mhz", "rps_RP0_freq_mhz", "rc6_residency_ms",
      "throttle_reason_status", "throttle_reason_" },
    { "", "gt_act_freq_mhz", "gt_max_freq_mhz", "gt_RP0_freq_mhz", "power/rc6_residency_ms", "throttle_reason_status",
      "throttle_reason_" },
};

static const struct {
    const char *name;
    unsigned reasons;
} throttle_files[] = {
    { "pl1", THROTTLE_POWER_CAP },
    { "pl2", THROTTLE_POWER_CAP },
    { "pl4", THROTTLE_POWER_CAP },
    { "vr_tdc", THROTTLE_POWER_CAP },
    { "thermal", THROTTLE_SW_THERMAL },
    { "ratl", THROTTLE_SW_THERMAL },
    { "vr_thermalert", THROTTLE_SW_THERMAL },
    { "prochot", EMERGENCY },
};

/* One engine's busy time, from the perf PMU. */
struct engine_counter {
    int fd;
    char kind[ENGINE_NAME_SIZE]; /* "vcs" for vcs0 and vcs1 */
    struct last_count busy;
    double share;
};

static void find_gt(struct sensors *sensors)
{
    const struct card *card = sensors->card;

    for (const struct gt_files *names = gt_layouts; names < gt_layouts + COUNT_OF(gt_layouts); names++) {
        sensors->intel.names = names;
        TEXT_FORMAT(sensors->intel.clocks, "%s%s", card->dir, names->dir);
        if (names->dir[0] && os_exists(card->root, "%s", sensors->intel.clocks))
            return;
    }
}

/* xe has such counters too, but while one is open, neither the card nor its graphics unit can power down. */
static void open_counters(struct sensors *sensors)
{
    const struct card *card = sensors->card;
    char pmu[OS_PATH_SIZE], text[64];

    TEXT_FORMAT(pmu, "/sys/bus/event_source/devices/i915_%s", card->identity.pci);
    for (char *colon = NULL; (colon = strchr(pmu, ':'));)
        *colon = '_';
    if (card->identity.value[GPU_INTEGRATED] == 1)
        TEXT_COPY(pmu, "/sys/bus/event_source/devices/i915");

    const double type = os_read_number(card->root, "%s/type", pmu), cpu = os_read_number(card->root, "%s/cpumask", pmu);
    struct os_dir *events = type >= 0 && type <= INT32_MAX ? os_dir_open(card->root, "%s/events", pmu) : NULL;

    for (const char *name = NULL; (name = os_dir_next(events));) {
        const char *dash = strchr(name, '-');

        if (!dash || !text_equal(dash, "-busy") ||
            !os_read_line(text, sizeof text, card->root, "%s/events/%s", pmu, name) || !text_after(text, "config="))
            continue;

        const int fd = os_perf_open((uint32_t)type, strtoull(text_after(text, "config="), NULL, 0),
                                    cpu >= 0 && cpu <= INT32_MAX ? (int)cpu : 0);

        if (fd < 0)
            break;

        struct engine_counter *counter = APPEND(sensors->intel.counters, sensors->intel.counter_count);

        counter->fd = fd;
        text_clean(counter->kind, sizeof counter->kind, name, strcspn(name, "0123456789-"));
    }
    os_dir_close(events);
}

static void read_memory(const struct card *card, double *value)
{
    struct os_gpu_memory memory = { NAN, NAN };
    int fd = card->render_node[0] ? os_open(card->root, "/dev/dri/%s", card->render_node) : -1;

    if (fd >= 0)
        memory = card->driver == DRIVER_XE ? os_xe_memory(fd) : os_i915_memory(fd);
    os_close(&fd);
    fill(&value[GPU_VRAM_TOTAL], if_positive(memory.total) / MIB);
    /* The driver itself always uses some, so 0 is the answer to those who may not know. */
    fill(&value[GPU_VRAM_USED], if_positive(memory.used) / MIB);
    fill(&value[GPU_VRAM_TOTAL],
         if_positive(os_read_number(card->root, "%s/tile0/physical_vram_size_bytes", card->device)) / MIB);
}

void intel_refresh(struct sensors *sensors, double *value)
{
    const struct card *card = sensors->card;

    find_gt(sensors);

    const double highest = os_read_number(card->root, "%s/%s", sensors->intel.clocks, sensors->intel.names->highest);
    const double allowed = os_read_number(card->root, "%s/%s", sensors->intel.clocks, sensors->intel.names->allowed);

    fill(&value[GPU_CLOCK_MAX], if_positive(highest));
    fill(&value[GPU_CLOCK_MAX], if_positive(allowed));
    if (if_positive(allowed) < highest)
        sensors->held_reasons = THROTTLE_APPLICATION_CLOCKS;
    if (card->identity.value[GPU_INTEGRATED] != 1)
        read_memory(card, value);
    if (card->driver == DRIVER_I915 && !sensors->intel.counters_tried)
        open_counters(sensors);
    sensors->intel.counters_tried = true;
}

static double read_throttle(struct sensors *sensors)
{
    const struct gt_files *names = sensors->intel.names;
    const double throttled = kept_number(&sensors->files, sensors->intel.clocks, names->throttled);
    unsigned reasons = 0;

    for (size_t i = 0; throttled != 0 && i < COUNT_OF(throttle_files); i++) {
        char name[64];

        snprintf(name, sizeof name, "%s%s", names->reason_prefix, throttle_files[i].name);
        if (kept_number(&sensors->files, sensors->intel.clocks, name) == 1)
            reasons |= throttle_files[i].reasons;
    }
    return reasons || throttled == 0 ? reasons : NAN;
}

/* Engines of one kind are averaged, as their capacity is in fdinfo. */
static void read_counters(struct sensors *sensors, double *value)
{
    struct engine_counter *counters = sensors->intel.counters;
    const size_t count = sensors->intel.counter_count;

    for (size_t i = 0; i < count; i++)
        counters[i].share = count_rate(&counters[i].busy, os_perf_read(counters[i].fd) / 1e9, sensors->now);
    for (size_t i = 0; i < count; i++) {
        double *busiest = &value[engine_class_of(counters[i].kind) == ENGINE_DECODE ? GPU_DECODER : GPU_UTIL];
        double sum = 0, engines = 0;

        for (size_t other = 0; other < count; other++) {
            if (text_equal(counters[i].kind, counters[other].kind)) {
                sum += counters[other].share;
                engines++;
            }
        }
        *busiest = fmax(*busiest, sum > engines ? 100 : 100 * sum / engines);
    }
}

void intel_read(struct sensors *sensors, double *value)
{
    const struct gt_files *names = sensors->intel.names;
    const double idle_ms = kept_number(&sensors->files, sensors->intel.clocks, names->idle_ms);

    /* The clock reads 0 in the gaps between work, when the unit is powered down. That is not a slow clock. */
    fill(&value[GPU_CLOCK], if_positive(kept_number(&sensors->files, sensors->intel.clocks, names->actual)));
    fill(&value[GPU_THROTTLE], read_throttle(sensors));
    read_counters(sensors, value);
    sensors->awake_pct = 100 * (1 - count_rate(&sensors->intel.idle, idle_ms / 1000, sensors->now));
}

void intel_interrupt(struct sensors *sensors)
{
    for (size_t i = 0; i < sensors->intel.counter_count; i++)
        sensors->intel.counters[i].busy = (struct last_count){ 0 };
}

void intel_close(struct sensors *sensors)
{
    for (size_t i = 0; i < sensors->intel.counter_count; i++)
        os_close(&sensors->intel.counters[i].fd);
    free(sensors->intel.counters);
}
