#include "sources/apple/chip.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/apple.h"

#include <math.h>
#include <string.h>

#define CHANNELS_KEY "IOReportChannels"

/* A step is a frequency in Hz and a voltage, of four bytes each. */
enum { STEP_BYTES = 8, SLOWEST_MHZ = 50, WORKING_PCT = 10 };

static bool is_named(const struct frameworks *api, cf_object channel, const char *name)
{
    char text[IO_NAME_SIZE] = "";

    if (cf_is_dictionary(api, channel))
        cf_text(api, api->IOReportChannelGetChannelName(channel), text, sizeof text);
    return text_equal(text, name);
}

/* A group can have hundreds of channels, and the kernel works for each one in every sample. */
static cf_object copy_narrowed(const struct frameworks *api, cf_object group, const char *name)
{
    cf_object all = cf_member(api, group, CHANNELS_KEY), narrowed = NULL;
    cf_object kept = cf_is_array(api, all) ? api->CFArrayCreateMutableCopy(NULL, 0, all) : NULL;
    cf_object key = cf_create_string(api, CHANNELS_KEY);

    for (cf_index i = cf_count(api, kept); i-- > 0;)
        if (!is_named(api, api->CFArrayGetValueAtIndex(kept, i), name))
            api->CFArrayRemoveValueAtIndex(kept, i);
    if (key && cf_count(api, kept) > 0)
        narrowed = api->CFDictionaryCreateMutableCopy(NULL, 0, group);
    if (narrowed)
        api->CFDictionarySetValue(narrowed, key, kept);
    cf_release(api, key);
    cf_release(api, kept);
    return narrowed;
}

static struct gauge subscribe(const struct frameworks *api, const char *group, const char *subgroup, const char *name)
{
    cf_object group_name = cf_create_string(api, group), subgroup_name = cf_create_string(api, subgroup);
    cf_object all = group_name ? api->IOReportCopyChannelsInGroup(group_name, subgroup_name, 0, 0, 0) : NULL;
    cf_object wanted = copy_narrowed(api, all, name);
    struct gauge gauge = { .name = name };

    if (wanted)
        gauge.subscription = api->IOReportCreateSubscription(NULL, wanted, &gauge.channels, 0, NULL);
    cf_release(api, wanted);
    cf_release(api, all);
    cf_release(api, subgroup_name);
    cf_release(api, group_name);
    return gauge;
}

/* What the channel gained since the previous call, for the caller to release; or NULL. */
static cf_object copy_gain(struct gauge *gauge, const struct frameworks *api, double *seconds)
{
    if (!gauge->subscription || !gauge->channels)
        return NULL;

    cf_object sample = api->IOReportCreateSamples(gauge->subscription, gauge->channels, NULL);
    cf_object gain = sample && gauge->sample ? api->IOReportCreateSamplesDelta(gauge->sample, sample, NULL) : NULL;
    const double now = os_apple.monotonic();

    *seconds = now - gauge->sampled_at;
    cf_release(api, gauge->sample);
    gauge->sample = sample;
    gauge->sampled_at = now;
    return gain;
}

static cf_object channel_in(const struct frameworks *api, cf_object sample, const char *name)
{
    cf_object channels = cf_member(api, sample, CHANNELS_KEY);

    for (cf_index i = 0; i < cf_count(api, channels); i++)
        if (is_named(api, api->CFArrayGetValueAtIndex(channels, i), name))
            return api->CFArrayGetValueAtIndex(channels, i);
    return NULL;
}

static double joules_in(const struct frameworks *api, cf_object channel)
{
    static const char *const units[] = { "J", "mJ", "uJ", "nJ" };
    char unit[16];

    cf_text(api, api->IOReportChannelGetUnitLabel(channel), unit, sizeof unit);
    unit[strcspn(unit, " ")] = '\0';

    const int thousandths = text_index(unit, units, COUNT_OF(units));
    const int64_t amount = api->IOReportSimpleGetIntegerValue(channel, NULL);

    return thousandths >= 0 && amount >= 0 ? (double)amount / pow(1000, thousandths) : NAN;
}

static void read_power(struct chip *chip, const struct frameworks *api, double *value)
{
    double seconds = 0;
    cf_object gain = copy_gain(&chip->energy, api, &seconds), channel = channel_in(api, gain, chip->energy.name);
    const double watts = channel && seconds > 0 ? joules_in(api, channel) / seconds : NAN;

    /* A counter that stands still while the GPU works is not being kept. */
    value[GPU_POWER] = watts == 0 && value[GPU_UTIL] >= WORKING_PCT ? NAN : watts;
    cf_release(api, gain);
}

static void weigh_states(const struct chip *chip, const struct frameworks *api, cf_object channel, double *value)
{
    static const char *const resting[] = { "OFF", "IDLE", "DOWN" };
    const int32_t count = api->IOReportStateGetCount(channel);
    double all = 0, active = 0, cycles = 0;
    size_t step = 0;

    for (int32_t state = 0; state < count; state++) {
        const double time = (double)api->IOReportStateGetResidency(channel, state);
        char name[16];

        cf_text(api, api->IOReportStateGetNameForIndex(channel, state), name, sizeof name);
        if (time < 0 || !name[0])
            return;
        all += time;
        if (text_index(name, resting, COUNT_OF(resting)) >= 0)
            continue;
        /* There are more states than steps, and the spare ones should go unused. */
        if (time > 0)
            cycles += time * (step < chip->step_count ? chip->step_mhz[step] : NAN);
        active += time;
        step++;
    }
    if (active > 0)
        value[GPU_CLOCK] = cycles / active;
    if (all > 0 && isnan(value[GPU_UTIL]))
        value[GPU_UTIL] = 100 * active / all;
}

void chip_read(struct chip *chip, const struct frameworks *api, double value[GPU_METRIC_COUNT])
{
    double seconds = 0;
    cf_object gain = copy_gain(&chip->states, api, &seconds), channel = channel_in(api, gain, chip->states.name);

    if (channel)
        weigh_states(chip, api, channel, value);
    cf_release(api, gain);
    for (size_t i = 0; i < chip->step_count; i++)
        value[GPU_CLOCK_MAX] = fmax(value[GPU_CLOCK_MAX], chip->step_mhz[i]);
    read_power(chip, api, value);
}

struct step_search {
    struct chip *chip;
    const struct frameworks *api;
};

/* The table is on "pmgr", or on later chips on "pmgr-child". It starts with a step of 0 Hz for the state OFF. */
static bool take_steps(void *context, io_object entry)
{
    const struct step_search *search = context;
    struct chip *chip = search->chip;
    char name[IO_NAME_SIZE] = "";
    size_t length = 0;

    if (chip->step_count > 0 || search->api->IORegistryEntryGetName(entry, name) != 0 || !text_after(name, "pmgr"))
        return false;

    cf_object table = io_copy_property(search->api, entry, "voltage-states9");
    const uint8_t *bytes = cf_bytes(search->api, table, &length);

    for (size_t at = 0; at + STEP_BYTES <= length && chip->step_count < MOST_CLOCK_STEPS; at += STEP_BYTES) {
        const double mhz = little_endian_32(bytes + at) / 1e6;

        if (mhz > 0 || chip->step_count > 0)
            chip->step_mhz[chip->step_count++] = mhz >= SLOWEST_MHZ ? mhz : NAN;
    }
    cf_release(search->api, table);
    return false;
}

void chip_open(struct chip *chip, const struct frameworks *api)
{
    if (api->missing[IOREPORT])
        return;
    chip->energy = subscribe(api, "Energy Model", NULL, "GPU Energy");
    chip->states = subscribe(api, "GPU Stats", "GPU Performance States", "GPUPH");
    io_visit_services(api, "AppleARMIODevice", take_steps, &(struct step_search){ chip, api });
}

static void close_gauge(struct gauge *gauge, const struct frameworks *api)
{
    cf_release(api, gauge->sample);
    cf_release(api, gauge->subscription);
    cf_release(api, gauge->channels);
}

void chip_close(struct chip *chip, const struct frameworks *api)
{
    close_gauge(&chip->energy, api);
    close_gauge(&chip->states, api);
}
