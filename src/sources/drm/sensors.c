#include "sources/drm/sensors.h"

#include "model/alloc.h"
#include "os/clock.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A refresh comes this often, in seconds, and less often where the firmware makes it slow. */
static const double QUICKEST_REFRESH = 1.9, SLOWEST_REFRESH = 30, REFRESH_TIME_SHARE = 0.005;

struct sensors *sensors_new(const struct card *card)
{
    struct sensors *sensors = alloc_zeroed(1, sizeof *sensors);

    sensors->card = card;
    sensors->files.root = card->root;
    sensors_interrupt(sensors);
    return sensors;
}

void sensors_free(struct sensors *sensors)
{
    intel_close(sensors);
    kept_close_all(&sensors->files);
    free(sensors);
}

double count_rate(struct last_count *last, double count, double now)
{
    const bool usable = last->time > 0 && now > last->time && count >= last->count;
    const double rate = usable ? (count - last->count) / (now - last->time) : NAN;

    *last = (struct last_count){ .count = count, .time = now };
    return rate;
}

void tally_add(struct tally *tally, const char *text, const char *key)
{
    const char *found = strstr(text, key), *number = found ? found + strlen(key) : "";

    number += strspn(number, " \t");
    if (isdigit((unsigned char)*number)) {
        tally->sum += (double)strtoull(number, NULL, 10);
        tally->parts++;
    }
}

double tally_take(struct tally *tally)
{
    const bool whole = tally->parts > 0 && tally->parts >= tally->most_parts;
    const double sum = whole ? tally->sum : NAN;

    *tally = (struct tally){ .most_parts = whole ? tally->parts : tally->most_parts };
    return sum;
}

static void other_refresh(struct sensors *sensors, double *value)
{
    const struct card *card = sensors->card;

    if (card_find_entry(card, "devfreq", "", sensors->devfreq, sizeof sensors->devfreq))
        fill(&value[GPU_CLOCK_MAX], if_positive(os_read_number(card->root, "%s/max_freq", sensors->devfreq)) / 1e6);
}

/* The GPUs of Arm boards scale their clocks through devfreq. Intel's NPU counts its busy time. */
static void other_read(struct sensors *sensors, double *value)
{
    const double busy_us = kept_number(&sensors->files, sensors->card->device, "npu_busy_time_us");
    const double share = count_rate(&sensors->busy_time, busy_us / 1e6, sensors->now);

    fill(&value[GPU_CLOCK], if_positive(kept_number(&sensors->files, sensors->devfreq, "cur_freq")) / 1e6);
    fill(&value[GPU_UTIL], share > 1 ? 100 : 100 * share);
}

static const struct {
    void (*refresh)(struct sensors *sensors, double *value);
    void (*read)(struct sensors *sensors, double *value);
} drivers[] = {
    [DRIVER_AMDGPU] = { amdgpu_refresh, amdgpu_read }, [DRIVER_RADEON] = { other_refresh, other_read },
    [DRIVER_I915] = { intel_refresh, intel_read },     [DRIVER_XE] = { intel_refresh, intel_read },
    [DRIVER_OTHER] = { other_refresh, other_read },
};

static void refresh(struct sensors *sensors)
{
    metric_set_unknown(sensors->slow, GPU_METRIC_COUNT);
    sensors->held_reasons = 0;
    sensors->pcie.told_max = (struct link){ NAN, NAN };
    hwmon_refresh(sensors, sensors->slow);
    drivers[sensors->card->driver].refresh(sensors, sensors->slow);
    pcie_refresh(sensors, sensors->slow);

    /* One slow refresh may only have waited for a CPU. */
    const double took = os_monotonic() - sensors->now, pause = fmin(took, sensors->refresh_took) / REFRESH_TIME_SHARE;

    sensors->refresh_took = took;
    sensors->next_refresh = sensors->now + fmin(fmax(pause, QUICKEST_REFRESH), SLOWEST_REFRESH);
}

void sensors_read(struct sensors *sensors, double *value)
{
    sensors->now = os_monotonic();
    sensors->note[0] = '\0';
    sensors->pcie.told = (struct link){ NAN, NAN };
    if (sensors->now >= sensors->next_refresh) {
        refresh(sensors);
        sensors->now = os_monotonic();
    }
    for (size_t i = 0; i < GPU_METRIC_COUNT; i++)
        fill(&value[i], sensors->slow[i]);
    hwmon_read(sensors, value);
    drivers[sensors->card->driver].read(sensors, value);
    pcie_read(sensors, value);

    if (sensors->held_reasons)
        value[GPU_THROTTLE] = throttle_bits(value[GPU_THROTTLE]) | sensors->held_reasons;
}

void sensors_peek(struct sensors *sensors, double *value)
{
    value[GPU_VRAM_TOTAL] = sensors->slow[GPU_VRAM_TOTAL];
    value[GPU_SHARED_TOTAL] = sensors->slow[GPU_SHARED_TOTAL];
    if (sensors->card->driver == DRIVER_AMDGPU)
        amdgpu_read_memory(sensors, value);
}

void sensors_interrupt(struct sensors *sensors)
{
    sensors->hwmon.energy = sensors->intel.idle = sensors->busy_time = (struct last_count){ 0 };
    sensors->amd.xgmi_read = sensors->amd.xgmi_written = (struct last_count){ 0 };
    metric_set_unknown(sensors->amd.before.value, FW_FIELD_COUNT);
    sensors->awake_pct = NAN;
    sensors->pcie.dead_reads = 0;
    intel_interrupt(sensors);
}

/* One such read may have met the card as it powered down. */
bool sensors_off_bus(const struct sensors *sensors)
{
    return sensors->pcie.dead_reads > 1;
}
