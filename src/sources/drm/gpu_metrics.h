/* amdgpu's binary gpu_metrics file, in all its versions. It does no I/O. */
#pragma once

#include <stddef.h>

enum { GPU_METRICS_MOST_BYTES = 8192 };

enum firmware_field {
    FW_TEMP_EDGE, /* C */
    FW_TEMP_JUNCTION,
    FW_TEMP_MEM,
    FW_ACTIVITY, /* % */
    FW_MEM_ACTIVITY,
    FW_POWER, /* W */
    FW_CLOCK, /* MHz */
    FW_MEM_CLOCK,
    FW_VOLTAGE, /* mV */
    FW_FAN_RPM,
    FW_LINK_WIDTH,
    FW_LINK_SPEED, /* GT/s */
    FW_REPLAYS,
    FW_XGMI_READ, /* KiB so far, over all links */
    FW_XGMI_WRITTEN,
    FW_XGMI_LINKS,
    FW_XGMI_LINKS_UP,
    FW_THROTTLE,     /* as enum throttle_reason, leaving out the hotspot */
    FW_HOTSPOT_FLAG, /* 1 when the hotspot is given as a reason, which some chips always do */
    /* Newer chips count the ticks that each limit held, in place of flags. */
    FW_TICKS,
    FW_PROCHOT_TICKS,
    FW_POWER_TICKS,
    FW_HEAT_TICKS,
    FW_FIELD_COUNT
};

enum gpu_metrics_result { GPU_METRICS_OK, GPU_METRICS_DAMAGED, GPU_METRICS_UNKNOWN_VERSION };

struct firmware_table {
    unsigned format, revision;    /* formats 2 and 3 are those of APUs */
    double value[FW_FIELD_COUNT]; /* NaN where the version or the chip has none, and unless the result is OK */
};

enum gpu_metrics_result gpu_metrics_decode(struct firmware_table *table, const unsigned char *bytes, size_t length);
