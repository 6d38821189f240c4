/* Temperatures, power, fan and clocks by the kernel's hwmon conventions, which every driver shares. */
#include "model/alloc.h"
#include "model/text.h"
#include "sources/drm/sensors.h"

#include <stdio.h>
#include <string.h>

enum { MOST_CHANNELS = 4, HOTTEST_BELIEVED_C = 200, FULL_PWM = 255, STANDING_FAN_RPM = 100 };

static const struct {
    const char *labels[2];
    enum gpu_metric reading, limit;
} sensor_kinds[SENSOR_COUNT] = {
    [SENSOR_CORE] = { { "edge", "pkg" }, GPU_TEMP, GPU_TEMP_LIMIT },
    [SENSOR_JUNCTION] = { { "junction", "hotspot" }, GPU_TEMP_JUNCTION, GPU_TEMP_JUNCTION_LIMIT },
    [SENSOR_MEMORY] = { { "mem", "vram" }, GPU_TEMP_MEM, GPU_TEMP_MEM_LIMIT },
};

/* A sensor that is not fitted reads 0, and one that cannot be reached reads all ones. */
static double celsius(double millidegrees)
{
    return millidegrees != 0 && fabs(millidegrees) < HOTTEST_BELIEVED_C * 1000 ? millidegrees / 1000 : NAN;
}

static double read_file(const struct sensors *sensors, const char *name)
{
    return if_positive(os_read_number(sensors->card->root, "%s/%s", sensors->hwmon.dir, name));
}

static double read_limit(const struct sensors *sensors, enum hwmon_sensor sensor, const char *name)
{
    const int channel = sensors->hwmon.channel[sensor];

    return channel ? celsius(os_read_number(sensors->card->root, "%s/temp%d_%s", sensors->hwmon.dir, channel, name))
                   : NAN;
}

static void find_channels(struct sensors *sensors)
{
    /* Without labels, the first is the core. amdgpu's always come in the order of enum hwmon_sensor. */
    const int known_by_number = sensors->card->driver == DRIVER_AMDGPU ? SENSOR_COUNT : 1;
    int *channel = sensors->hwmon.channel;

    memset(channel, 0, sizeof sensors->hwmon.channel);
    sensors->hwmon.finding_due = sensors->now + LAYOUT_PERIOD_S;
    for (int number = 1; number <= MOST_CHANNELS; number++) {
        char label[32];

        os_read_line(label, sizeof label, sensors->card->root, "%s/temp%d_label", sensors->hwmon.dir, number);
        if (!label[0] && number <= known_by_number &&
            os_exists(sensors->card->root, "%s/temp%d_input", sensors->hwmon.dir, number))
            channel[number - 1] = number;
        for (size_t sensor = 0; sensor < SENSOR_COUNT; sensor++)
            if (text_index(label, sensor_kinds[sensor].labels, COUNT_OF(sensor_kinds[sensor].labels)) >= 0)
                channel[sensor] = number;
    }
    /* The MI300 has no sensor at its edge. */
    if (!channel[SENSOR_CORE])
        channel[SENSOR_CORE] = channel[SENSOR_JUNCTION];
}

void hwmon_refresh(struct sensors *sensors, double *value)
{
    char dir[OS_PATH_SIZE];

    /* The directory gets a new number when the driver is bound again. */
    card_find_entry(sensors->card, "hwmon", "hwmon", dir, sizeof dir);
    if (!text_equal(dir, sensors->hwmon.dir)) {
        kept_close_all(&sensors->files);
        memset(&sensors->hwmon, 0, sizeof sensors->hwmon);
        TEXT_COPY(sensors->hwmon.dir, dir);
    }
    if (!dir[0])
        return;
    if (!sensors->hwmon.channel[SENSOR_CORE] || sensors->now >= sensors->hwmon.finding_due)
        find_channels(sensors);
    for (size_t sensor = 0; sensor < SENSOR_COUNT; sensor++)
        fill(&value[sensor_kinds[sensor].limit], read_limit(sensors, sensor, "crit"));
    fill(&value[GPU_TEMP_SHUTDOWN], read_limit(sensors, SENSOR_CORE, "emergency"));

    /* Intel's sustained limit is "max", and its "cap" is for bursts. */
    fill(&value[GPU_POWER_LIMIT], read_file(sensors, "power1_max") / 1e6);
    fill(&value[GPU_POWER_LIMIT], read_file(sensors, "power1_cap") / 1e6);
    fill(&value[GPU_POWER_DEFAULT], read_file(sensors, "power1_cap_default") / 1e6);
    fill(&value[GPU_POWER_DEFAULT], read_file(sensors, "power1_rated_max") / 1e6);
    if (card_is_intel(sensors->card) && isnan(value[GPU_POWER_LIMIT])) {
        value[GPU_POWER_LIMIT] = read_file(sensors, "power2_max") / 1e6;
        value[GPU_POWER_DEFAULT] = read_file(sensors, "power2_rated_max") / 1e6;
    }
}

static double read_kept(struct sensors *sensors, const char *name)
{
    const double reading = kept_number(&sensors->files, sensors->hwmon.dir, name);

    return reading >= 0 ? reading : NAN;
}

static double read_either(struct sensors *sensors, const char *better, const char *other)
{
    const double reading = read_kept(sensors, better);

    return isnan(reading) ? read_kept(sensors, other) : reading;
}

static void read_power(struct sensors *sensors, double *value)
{
    fill(&value[GPU_POWER], read_either(sensors, "power1_average", "power1_input") / 1e6);
    if (isnan(value[GPU_POWER])) {
        fill(&value[GPU_ENERGY], read_either(sensors, "energy1_input", "energy2_input") / 1e6);
        /* A card that is awake draws something, so a counter that stands still says nothing. */
        value[GPU_POWER] = if_positive(count_rate(&sensors->hwmon.energy, value[GPU_ENERGY], sensors->now));
    }
}

static void read_fan(struct sensors *sensors, double *value)
{
    const double rpm = read_kept(sensors, "fan1_input"), pwm = read_kept(sensors, "pwm1");

    fill(&value[GPU_FAN_RPM], rpm);
    /* Where the firmware runs the fan, the setting can read 0 while it spins. */
    if (pwm > 0 || !(rpm > STANDING_FAN_RPM))
        fill(&value[GPU_FAN],
             if_percent(text_equal(sensors->card->identity.driver, "nouveau") ? pwm : 100 * pwm / FULL_PWM));
}

void hwmon_read(struct sensors *sensors, double *value)
{
    for (size_t sensor = 0; sensor < SENSOR_COUNT; sensor++) {
        char name[32];

        snprintf(name, sizeof name, "temp%d_input", sensors->hwmon.channel[sensor]);
        if (sensors->hwmon.channel[sensor])
            fill(&value[sensor_kinds[sensor].reading], celsius(kept_number(&sensors->files, sensors->hwmon.dir, name)));
    }
    read_power(sensors, value);
    read_fan(sensors, value);
    fill(&value[GPU_VOLTAGE], if_positive(read_kept(sensors, "in0_input")));
    fill(&value[GPU_CLOCK], read_kept(sensors, "freq1_input") / 1e6);
    fill(&value[GPU_MEM_CLOCK], read_kept(sensors, "freq2_input") / 1e6);
}
