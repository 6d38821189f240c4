/* IOReport. A channel is a dictionary with a name, a unit, and in a sample its counts. */
#include "fake_mac_objects.h"
#include "model/text.h"
#include "unit.h"

#define CHANNELS "IOReportChannels"

static struct fake_object *new_channel(const char *name, const char *unit)
{
    return fake_put(fake_put(fake_dictionary(), "name", fake_string(name)), "unit", fake_string(unit));
}

static struct fake_object *holding(struct fake_object *channel)
{
    return fake_put(fake_dictionary(), CHANNELS, fake_put(fake_array(), NULL, channel));
}

/* The program should ask for no more than it reads. */
static const struct fake_object *only_channel(cf_object channels)
{
    const struct fake_object *list = fake_get(channels, CHANNELS);

    assert_int_equal(list->length, 1);
    return list->members[0];
}

static cf_object copy_group(cf_object group, cf_object subgroup, UNUSED uint64_t a, UNUSED uint64_t b,
                            UNUSED uint64_t c)
{
    const char *name = fake_as(group, FAKE_STRING)->bytes;

    if (fake_fails())
        return NULL;

    struct fake_object *all = holding(new_channel("CPU Energy", "mJ")), *list = fake_get(all, CHANNELS);

    if (text_equal(name, "Energy Model") && fake_mac.energy_unit)
        fake_put(list, NULL, new_channel("GPU Energy", fake_mac.energy_unit));
    if (text_equal(name, "GPU Stats") &&
        (!subgroup || text_equal(fake_as(subgroup, FAKE_STRING)->bytes, "GPU Performance States")))
        fake_put(list, NULL, new_channel("GPUPH", "24Mticks"));
    fake_put(list, NULL, fake_number(7));
    return all;
}

static cf_object subscribe(UNUSED cf_object a, cf_object wanted, cf_object *granted, UNUSED uint64_t b,
                           UNUSED cf_object c)
{
    if (fake_fails())
        return NULL;
    *granted = fake_retain(fake_as(wanted, FAKE_DICTIONARY));
    return fake_new(FAKE_SUBSCRIPTION);
}

static cf_object name_of(cf_object channel)
{
    return fake_get(channel, "name");
}

static cf_object unit_of(cf_object channel)
{
    return fake_get(channel, "unit");
}

static struct fake_object *sample_like(cf_object channel, struct fake_object *counts)
{
    return holding(
        fake_put(new_channel(fake_get(channel, "name")->bytes, fake_get(channel, "unit")->bytes), "counts", counts));
}

static cf_object take_sample(cf_object subscription, cf_object channels, UNUSED cf_object a)
{
    const struct fake_object *channel = only_channel(channels);
    const bool of_states = text_equal(fake_get(channel, "name")->bytes, "GPUPH");

    fake_as(subscription, FAKE_SUBSCRIPTION);
    if (fake_fails())
        return NULL;

    struct fake_object *counts = fake_array();

    for (size_t i = 0; i < (of_states ? FAKE_STATE_COUNT : 1); i++)
        fake_put(counts, NULL, fake_number((double)(of_states ? fake_mac.residency[i] : fake_mac.energy)));
    return sample_like(channel, counts);
}

static int32_t state_count(cf_object channel)
{
    return (int32_t)fake_get(channel, "counts")->length;
}

static int64_t count_at(cf_object channel, int32_t at)
{
    assert_true(at >= 0 && at < state_count(channel));
    return (int64_t)fake_get(channel, "counts")->members[at]->number;
}

static cf_object subtract(cf_object before, cf_object after, UNUSED cf_object a)
{
    cf_object earlier = only_channel(before), later = only_channel(after);

    if (fake_fails())
        return NULL;

    struct fake_object *counts = fake_array();

    for (int32_t i = 0; i < state_count(later); i++)
        fake_put(counts, NULL, fake_number((double)(count_at(later, i) - count_at(earlier, i))));
    return sample_like(later, counts);
}

static int64_t only_count(cf_object channel, UNUSED int32_t *a) /* NOLINT(readability-non-const-parameter) */
{
    return count_at(channel, 0);
}

/* The channel owns the name. */
static cf_object state_name(cf_object channel, int32_t state)
{
    char name[16] = "OFF";

    if (state > 0)
        TEXT_FORMAT(name, "P%d", state);
    return fake_get(fake_put(fake_as(channel, FAKE_DICTIONARY), name, fake_string(name)), name);
}

void fake_ioreport(struct frameworks *api)
{
    api->IOReportCopyChannelsInGroup = copy_group;
    api->IOReportCreateSubscription = subscribe;
    api->IOReportCreateSamples = take_sample;
    api->IOReportCreateSamplesDelta = subtract;
    api->IOReportChannelGetChannelName = name_of;
    api->IOReportChannelGetUnitLabel = unit_of;
    api->IOReportSimpleGetIntegerValue = only_count;
    api->IOReportStateGetCount = state_count;
    api->IOReportStateGetNameForIndex = state_name;
    api->IOReportStateGetResidency = count_at;
}
