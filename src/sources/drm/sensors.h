/*
 * A card's own readings. Each part reads in two steps: `refresh` finds files and reads what is costly or seldom
 * changes, and `read` runs on every tick. Both fill a GPU's values, and leave alone those that are already known, so
 * the better source goes first.
 */
#pragma once

#include "os/file.h"
#include "sources/drm/card.h"
#include "sources/drm/gpu_metrics.h"
#include "sources/drm/kept_files.h"

#include <math.h>

enum hwmon_sensor { SENSOR_CORE, SENSOR_JUNCTION, SENSOR_MEMORY, SENSOR_COUNT };

/* The previous reading of a counter. */
struct last_count {
    double count, time;
};

/* A sum of the counters in several files. */
struct tally {
    double sum;
    unsigned parts, most_parts;
};

struct link {
    double gen, width;
};

/* Which file tells what does not change, but is looked up this often, lest one failed read be believed for good. */
enum { LAYOUT_PERIOD_S = 60 };

struct sensors {
    const struct card *card;
    struct kept_files files;
    double now;                    /* of this read, on os_monotonic */
    double next_refresh;           /* likewise */
    double refresh_took;           /* in seconds, the last time */
    double slow[GPU_METRIC_COUNT]; /* what the latest refresh found */
    char note[80];                 /* what could not be understood in this read */
    unsigned held_reasons;         /* throttle reasons that an operator's setting causes */
    double awake_pct;              /* of the time since the previous read, which its use cannot exceed; or NaN */

    struct {
        char dir[OS_PATH_SIZE];
        int channel[SENSOR_COUNT]; /* the N of tempN_input, or 0 */
        double finding_due;
        struct last_count energy;
    } hwmon;

    struct {
        double locating_due;
        bool behind_switch;         /* the card has a switch of its own, and `end` is that */
        char end[OS_PATH_SIZE];     /* the card's end of the link to the slot */
        char port[OS_PATH_SIZE];    /* the slot's end, or empty */
        struct link card, slot;     /* the most that each can do */
        struct link told, told_max; /* by the firmware */
        bool was_up;                /* the link has been seen to work */
        unsigned dead_reads;        /* in a row since then */
        struct tally corrected, uncorrected;
    } pcie;

    struct {
        struct firmware_table before;
        struct last_count xgmi_read, xgmi_written;
        double before_time, heat_ns, power_ns;
        struct tally corrected, uncorrected, xgmi_errors;
    } amd;

    struct {
        char clocks[CARD_PATH_SIZE * 2];
        const struct gt_files *names;
        struct last_count idle;
        bool counters_tried;
        struct engine_counter *counters;
        size_t counter_count;
    } intel;

    char devfreq[OS_PATH_SIZE];
    struct last_count busy_time;
};

struct sensors *sensors_new(const struct card *card);
void sensors_free(struct sensors *sensors);
/* Reads an awake card. It may block. */
void sensors_read(struct sensors *sensors, double *value);
/* Reads only what the kernel answers from its memory. */
void sensors_peek(struct sensors *sensors, double *value);
/* Says that reads were left out. A rate over such a gap would pass the card's sleep off as its present state. */
void sensors_interrupt(struct sensors *sensors);
/* Whether a card that has not suspended has stopped answering on its bus. */
bool sensors_off_bus(const struct sensors *sensors);

/* The parts */

static inline void fill(double *value, double reading)
{
    *value = isnan(*value) ? reading : *value;
}

/* For files in which 0 means "none". */
static inline double if_positive(double reading)
{
    return reading > 0 ? reading : NAN;
}

static inline double if_percent(double reading)
{
    return reading >= 0 && reading <= 100 ? reading : NAN;
}

/* A counter's growth per second. Unknown at first, after a gap in its readings, and when it went back. */
double count_rate(struct last_count *last, double count, double now);

/* Adds the number that follows key in text, if there is one. */
void tally_add(struct tally *tally, const char *text, const char *key);
/* Gives the sum and starts the next. It is unknown while a part is missing, whose return would look like growth. */
double tally_take(struct tally *tally);

void hwmon_refresh(struct sensors *sensors, double *value);
void hwmon_read(struct sensors *sensors, double *value);

void amdgpu_refresh(struct sensors *sensors, double *value);
void amdgpu_read(struct sensors *sensors, double *value);
void amdgpu_read_memory(struct sensors *sensors, double *value);

void intel_refresh(struct sensors *sensors, double *value);
void intel_read(struct sensors *sensors, double *value);
void intel_interrupt(struct sensors *sensors);
void intel_close(struct sensors *sensors);

/* The generation that runs at so many gigatransfers a second, or NaN. */
double pcie_generation(double speed);
void pcie_refresh(struct sensors *sensors, double *value);
void pcie_read(struct sensors *sensors, double *value);
/* Moves a device's path to the bridge above it. False, with the path empty, when there is none. */
bool pcie_climb(char path[OS_PATH_SIZE]);
