#include "sources/drm/gpu_metrics.h"

#include "model/alloc.h"
#include "model/metric.h"

#include <math.h>
#include <stdint.h>

enum { HEADER_BYTES = 4, XGMI_LINKS = 8, HOTSPOT_BIT = 36 };
enum { EMERGENCY = THROTTLE_HW_SLOWDOWN | THROTTLE_HW_THERMAL };

static const double LEAST_APU_WATTS = 0.2;

/* Where a field lies. Several items, or several places for one field, are added up. */
struct place {
    enum firmware_field field;
    unsigned short offset;
    unsigned char width;
    double unit;          /* 0 means 1 */
    unsigned short items; /* 0 means 1 */
};

/* The bits of a throttle mask that stand for each kind of limit. */
struct throttle_bits {
    uint64_t power, heat, emergency;
};

static const struct throttle_bits common_bits = { .power = 0x0000000000ff00ff,
                                                  .heat = 0x00004fef00000000,
                                                  .emergency = 0x0000b00000000000 };
static const struct throttle_bits instinct_bits = { .power = 0x02, .heat = 0x1c, .emergency = 0x01 };
static const struct throttle_bits apu_bits = { .power = 0x198f, .heat = 0x0270, .emergency = 0x0400 };
static const struct throttle_bits chips_own_bits = { 0 };

#define AT(field_, offset_, width_, ...)                                       \
    {                                                                          \
        .field = (field_), .offset = (offset_), .width = (width_), __VA_ARGS__ \
    }
#define PLACES(...) ((const struct place[]){ __VA_ARGS__, { 0 } })

#define CARD_SENSORS(at)                                                                              \
    AT(FW_TEMP_EDGE, (at), 2), AT(FW_TEMP_JUNCTION, (at) + 2, 2), AT(FW_TEMP_MEM, (at) + 4, 2),       \
        AT(FW_ACTIVITY, (at) + 12, 2), AT(FW_MEM_ACTIVITY, (at) + 14, 2), AT(FW_POWER, (at) + 18, 2), \
        AT(FW_CLOCK, 54, 2), AT(FW_MEM_CLOCK, 58, 2), AT(FW_FAN_RPM, 72, 2)
#define LINK(at, width) AT(FW_LINK_WIDTH, (at), (width)), AT(FW_LINK_SPEED, (at) + (width), (width), .unit = 0.1)
#define INSTINCT(link, replays, xgmi, clocks)                                                                       \
    AT(FW_TEMP_JUNCTION, 4, 2), AT(FW_TEMP_MEM, 6, 2), AT(FW_POWER, 10, 2), AT(FW_ACTIVITY, 12, 2),                 \
        AT(FW_MEM_ACTIVITY, 14, 2), LINK((link), 2), AT(FW_REPLAYS, (replays), 8),                                  \
        AT(FW_XGMI_READ, (xgmi), 8, .items = XGMI_LINKS), AT(FW_XGMI_WRITTEN, (xgmi) + 64, 8, .items = XGMI_LINKS), \
        AT(FW_CLOCK, (clocks), 2), AT(FW_MEM_CLOCK, (clocks) + 40, 2)
#define INSTINCT_TICKS(at)                                                                     \
    AT(FW_TICKS, (at), 4), AT(FW_PROCHOT_TICKS, (at) + 4, 4), AT(FW_POWER_TICKS, (at) + 8, 4), \
        AT(FW_HEAT_TICKS, (at) + 12, 4, .items = 3)
#define APU(temp, power, clocks, activity_unit)                                                          \
    AT(FW_TEMP_EDGE, (temp), 2, .unit = 0.01), AT(FW_ACTIVITY, (temp) + 24, 2, .unit = (activity_unit)), \
        AT(FW_POWER, (power), 2, .unit = 0.001), AT(FW_CLOCK, (clocks), 2), AT(FW_MEM_CLOCK, (clocks) + 4, 2)

/* No layout is a prefix of another, so only these exact versions are decoded. */
static const struct layout {
    unsigned short format, revision;
    unsigned size; /* at least */
    const struct place *places;
    const struct throttle_bits *bits;
    unsigned mask_offset, mask_width;
} layouts[] = {
    { 1, 0, 76, PLACES(CARD_SENSORS(16), LINK(74, 1)), &chips_own_bits, 68, 4 },
    { 1, 1, 96, PLACES(CARD_SENSORS(4), LINK(74, 2)), &chips_own_bits, 68, 4 },
    { 1, 2, 104, PLACES(CARD_SENSORS(4), LINK(74, 2)), &chips_own_bits, 68, 4 },
    { 1, 3, 120, PLACES(CARD_SENSORS(4), LINK(74, 2), AT(FW_VOLTAGE, 106, 2)), &common_bits, 112, 8 },
    { 1, 4, 288, PLACES(INSTINCT(48, 88, 104, 240)), &instinct_bits, 40, 4 },
    { 1, 5, 360, PLACES(INSTINCT(112, 152, 176, 312)), &instinct_bits, 104, 4 },
    { 1, 6, 312, PLACES(INSTINCT(60, 104, 128, 264), INSTINCT_TICKS(32)), NULL, 0, 0 },
    { 1, 7, 344,
      PLACES(INSTINCT(68, 112, 136, 296), INSTINCT_TICKS(40), AT(FW_XGMI_LINKS_UP, 264, 2, .items = XGMI_LINKS)), NULL,
      0, 0 },
    { 1, 8, 344,
      PLACES(INSTINCT(68, 112, 136, 296), INSTINCT_TICKS(40), AT(FW_XGMI_LINKS_UP, 264, 2, .items = XGMI_LINKS)), NULL,
      0, 0 },
    { 2, 0, 120, PLACES(APU(16, 44, 80, 1)), &apu_bits, 112, 4 },
    { 2, 1, 120, PLACES(APU(4, 40, 76, 0.01)), &apu_bits, 108, 4 },
    { 2, 2, 128, PLACES(APU(4, 40, 76, 1)), &common_bits, 120, 8 },
    { 2, 3, 152, PLACES(APU(4, 40, 76, 1)), &common_bits, 120, 8 },
    { 2, 4, 164, PLACES(APU(4, 40, 76, 0.01)), &common_bits, 120, 8 },
    { 3, 0, 260,
      PLACES(AT(FW_TEMP_EDGE, 4, 2, .unit = 0.01), AT(FW_ACTIVITY, 42, 2), AT(FW_POWER, 112, 4, .unit = 0.001),
             AT(FW_CLOCK, 174, 2), AT(FW_MEM_CLOCK, 186, 2), AT(FW_PROCHOT_TICKS, 228, 4),
             AT(FW_POWER_TICKS, 232, 4, .items = 3), AT(FW_HEAT_TICKS, 244, 4, .items = 3)),
      NULL, 0, 0 },
};

/* Version 1.9 has no layout, but a list of attributes: each an id, a type and a count, then its values. */
static const struct attribute {
    unsigned id;
    enum firmware_field field;
    double unit;
    bool added_up; /* else only its first value counts */
} attributes[] = {
    { 0, FW_TEMP_JUNCTION, 1, false },  { 1, FW_TEMP_MEM, 1, false },      { 3, FW_POWER, 1, false },
    { 4, FW_ACTIVITY, 1, false },       { 5, FW_MEM_ACTIVITY, 1, false },  { 9, FW_TICKS, 1, false },
    { 10, FW_PROCHOT_TICKS, 1, false }, { 11, FW_POWER_TICKS, 1, false },  { 12, FW_HEAT_TICKS, 1, false },
    { 13, FW_HEAT_TICKS, 1, false },    { 14, FW_HEAT_TICKS, 1, false },   { 16, FW_LINK_WIDTH, 1, false },
    { 17, FW_LINK_SPEED, 0.1, false },  { 25, FW_REPLAYS, 1, false },      { 29, FW_XGMI_READ, 1, true },
    { 30, FW_XGMI_WRITTEN, 1, true },   { 31, FW_XGMI_LINKS_UP, 1, true }, { 33, FW_CLOCK, 1, false },
    { 37, FW_MEM_CLOCK, 1, false },
};

static uint64_t little_endian(const unsigned char *bytes, size_t width)
{
    uint64_t number = 0;

    while (width--)
        number = number << 8 | bytes[width];
    return number;
}

/* The kernel fills the table with ones before the firmware's values go in. */
static bool is_filled_in(uint64_t number, size_t width)
{
    return number != (width < sizeof number ? (UINT64_C(1) << 8 * width) - 1 : UINT64_MAX);
}

static void add(double *sum, double number)
{
    *sum = isnan(*sum) ? number : *sum + number;
}

static void read_place(double *value, const unsigned char *bytes, const struct place *place)
{
    for (size_t item = 0; item == 0 || item < place->items; item++) {
        const uint64_t number = little_endian(bytes + place->offset + item * place->width, place->width);

        if (!is_filled_in(number, place->width))
            continue;
        if (place->field == FW_XGMI_LINKS_UP) {
            add(&value[FW_XGMI_LINKS], 1);
            add(&value[FW_XGMI_LINKS_UP], number == 1);
        } else {
            add(&value[place->field], (double)number * (place->unit != 0 ? place->unit : 1));
        }
    }
}

static void read_throttle(double *value, const unsigned char *bytes, const struct layout *layout)
{
    const struct throttle_bits *bits = layout->bits;
    const uint64_t mask = little_endian(bytes + layout->mask_offset, layout->mask_width);

    /* On Instinct parts the kernel writes 0 whatever the chip does. */
    if (!is_filled_in(mask, layout->mask_width) || bits == (mask ? &chips_own_bits : &instinct_bits))
        return;
    value[FW_THROTTLE] = (mask & bits->power ? THROTTLE_POWER_CAP : 0) | (mask & bits->heat ? THROTTLE_SW_THERMAL : 0) |
                         (mask & bits->emergency ? EMERGENCY : 0);
    value[FW_HOTSPOT_FLAG] = mask >> HOTSPOT_BIT & 1;
}

static void read_layout(double *value, const unsigned char *bytes, const struct layout *layout)
{
    for (const struct place *place = layout->places; place->width; place++)
        read_place(value, bytes, place);
    if (layout->bits)
        read_throttle(value, bytes, layout);
    /* Some APUs count in hundredths of a percent, and their header is the same. */
    if (layout->format == 2 && value[FW_ACTIVITY] > 100)
        value[FW_ACTIVITY] /= 100;
    /* Likewise, Renoir counts in watts and the others in milliwatts. */
    if (layout->format == 2 && value[FW_POWER] < LEAST_APU_WATTS)
        value[FW_POWER] *= 1000;
}

/* False unless the list fills the table, which is the only check that it was understood. */
static bool read_attributes(double *value, const unsigned char *bytes, size_t size)
{
    enum { COUNT_BYTES = 4, TAG_BYTES = 8, TYPE_COUNT = 8 };
    size_t at = HEADER_BYTES + COUNT_BYTES;

    if (size < at + TAG_BYTES)
        return false;
    for (uint64_t left = little_endian(bytes + HEADER_BYTES, COUNT_BYTES); left > 0; left--) {
        if (size - at < TAG_BYTES)
            return false;

        const uint64_t tag = little_endian(bytes + at, TAG_BYTES);
        const size_t type = tag >> 20 & 0xf, id = tag >> 10 & 0x3ff, items = tag & 0x3ff, width = 1U << type / 2;

        at += TAG_BYTES;
        if (type >= TYPE_COUNT || items == 0 || size - at < items * width)
            return false;
        for (const struct attribute *known = attributes; known < attributes + COUNT_OF(attributes); known++)
            if (known->id == id)
                read_place(value, bytes + at,
                           &(struct place)AT(known->field, 0, width, .unit = known->unit,
                                             .items = known->added_up ? items : 1));
        at += items * width;
    }
    return size - at < TAG_BYTES;
}

enum gpu_metrics_result gpu_metrics_decode(struct firmware_table *table, const unsigned char *bytes, size_t length)
{
    table->format = table->revision = 0;
    metric_set_unknown(table->value, FW_FIELD_COUNT);
    if (length < HEADER_BYTES)
        return GPU_METRICS_DAMAGED;

    const size_t size = little_endian(bytes, 2);

    table->format = bytes[2];
    table->revision = bytes[3];
    if (size < HEADER_BYTES)
        return GPU_METRICS_DAMAGED;
    for (const struct layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++) {
        if (layout->format != table->format || layout->revision != table->revision)
            continue;
        if (size < layout->size || size > length)
            return GPU_METRICS_DAMAGED;
        read_layout(table->value, bytes, layout);
        return GPU_METRICS_OK;
    }
    if (table->format == 1 && table->revision == 9 && size <= length && read_attributes(table->value, bytes, size))
        return GPU_METRICS_OK;
    metric_set_unknown(table->value, FW_FIELD_COUNT);
    return GPU_METRICS_UNKNOWN_VERSION;
}
