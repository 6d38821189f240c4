/* What amdgpu tells beyond hwmon. Never pcie_bw, which sleeps for a second, nor xgmi_error, which a read clears. */
#include "model/alloc.h"
#include "model/text.h"
#include "sources/drm/sensors.h"

#include <stdlib.h>
#include <string.h>

enum { TABLE_SIZE = 1024 };

static const double USUAL_JUNCTION_LIMIT_C = 110, NEAR_LIMIT_C = 7;
/* A limit that held for less of the time than this is a passing touch. */
static const double LEAST_LIMITED_SHARE = 0.05;

/* One of the pp_dpm_ tables, whose rows are "1: 900Mhz *" or "1: 8.0GT/s, x16 *". The star marks the level in use. */
struct levels {
    double current, highest;
    double current_width, widest;
};

static struct levels parse_levels(char *text)
{
    struct levels levels = { NAN, NAN, NAN, NAN };
    char *rest = NULL;

    for (char *row = strtok_r(text, "\n", &rest); row; row = strtok_r(NULL, "\n", &rest)) {
        const char *colon = strchr(row, ':'), *lanes = strstr(row, ", x");
        const double level = colon ? if_positive((double)strtol(colon + 1, NULL, 10)) : NAN;
        const double width = lanes ? if_positive((double)strtol(lanes + strlen(", x"), NULL, 10)) : NAN;

        levels.highest = fmax(levels.highest, level);
        levels.widest = fmax(levels.widest, width);
        if (strchr(row, '*')) {
            levels.current = level;
            levels.current_width = width;
        }
    }
    return levels;
}

static struct levels read_levels(struct sensors *sensors, const char *name)
{
    char text[TABLE_SIZE];

    kept_read(&sensors->files, sensors->card->device, name, text, sizeof text);
    return parse_levels(text);
}

/* Each block that can detect errors has a file with "ue: 0" and "ce: 0". */
static void read_ras(struct sensors *sensors, double *value)
{
    const struct card *card = sensors->card;
    struct os_dir *dir = os_dir_open(card->root, "%s/ras", card->device);

    for (const char *name = NULL; (name = os_dir_next(dir));) {
        const bool is_xgmi = text_after(name, "xgmi");
        char text[128];

        if (!strstr(name, "_err_count") || text_after(name, "pcie"))
            continue;
        os_read(text, sizeof text, card->root, "%s/ras/%s", card->device, name);
        tally_add(is_xgmi ? &sensors->amd.xgmi_errors : &sensors->amd.uncorrected, text, "ue:");
        tally_add(is_xgmi ? &sensors->amd.xgmi_errors : &sensors->amd.corrected, text, "ce:");
    }
    os_dir_close(dir);
    value[GPU_ECC_UNCORRECTED] = tally_take(&sensors->amd.uncorrected);
    value[GPU_ECC_CORRECTED] = tally_take(&sensors->amd.corrected);
    value[GPU_NVLINK_CRC] = tally_take(&sensors->amd.xgmi_errors);
}

/* The links to each card of the hive, as "00 01 01 02". */
static double count_xgmi_links(struct sensors *sensors)
{
    char text[TABLE_SIZE];
    double links = 0;
    char *end = NULL;

    kept_read(&sensors->files, sensors->card->device, "xgmi_num_links", text, sizeof text);
    for (const char *at = text;; at = end) {
        links += (double)strtoul(at, &end, 16);
        if (end == at)
            return text[0] && at != text ? links : NAN;
    }
}

void amdgpu_refresh(struct sensors *sensors, double *value)
{
    static const char *const held_levels[] = { "low", "profile_standard", "profile_min_sclk", "perf_determinism" };
    const struct card *card = sensors->card;
    const struct levels link = read_levels(sensors, "pp_dpm_pcie");
    char level[32];

    fill(&value[GPU_VRAM_TOTAL], if_positive(os_read_number(card->root, "%s/mem_info_vram_total", card->device)) / MIB);
    fill(&value[GPU_SHARED_TOTAL],
         if_positive(os_read_number(card->root, "%s/mem_info_gtt_total", card->device)) / MIB);
    fill(&value[GPU_CLOCK_MAX], read_levels(sensors, "pp_dpm_sclk").highest);
    fill(&value[GPU_MEM_CLOCK_MAX], read_levels(sensors, "pp_dpm_mclk").highest);
    fill(&value[GPU_PCIE_REPLAYS], os_read_number(card->root, "%s/pcie_replay_count", card->device));
    sensors->pcie.told_max = (struct link){ pcie_generation(link.highest), link.widest };
    read_ras(sensors, value);

    os_read_line(level, sizeof level, card->root, "%s/power_dpm_force_performance_level", card->device);
    if (text_index(level, held_levels, COUNT_OF(held_levels)) >= 0)
        sensors->held_reasons = THROTTLE_APPLICATION_CLOCKS;
}

static void read_firmware(struct sensors *sensors, struct firmware_table *table)
{
    char bytes[GPU_METRICS_MOST_BYTES];
    const long length = kept_read(&sensors->files, sensors->card->device, "gpu_metrics", bytes, sizeof bytes);
    const enum gpu_metrics_result result =
        gpu_metrics_decode(table, (const unsigned char *)bytes, length > 0 ? (size_t)length : 0);

    if (result == GPU_METRICS_UNKNOWN_VERSION)
        TEXT_FORMAT(sensors->note, "gpu_metrics v%u.%u is an unknown version, and is skipped", table->format,
                    table->revision);
    else if (result == GPU_METRICS_DAMAGED && length > 0)
        TEXT_FORMAT(sensors->note, "gpu_metrics v%u.%u is damaged, and is skipped", table->format, table->revision);
}

/* The share of the time since the previous table that a limit held. Without a count of all ticks, all or nothing. */
static double limited_share(const double *now, const double *before, enum firmware_field field)
{
    const double limited = now[field] - before[field], all = now[FW_TICKS] - before[FW_TICKS];

    if (!(limited >= 0) || all <= 0)
        return NAN;
    return isnan(all) ? limited > 0 : fmin(limited / all, 1);
}

static void read_limited_time(struct sensors *sensors, const double *firmware, double *value)
{
    const double *before = sensors->amd.before.value;
    const double power = limited_share(firmware, before, FW_POWER_TICKS);
    const double heat = limited_share(firmware, before, FW_HEAT_TICKS);
    const double prochot = limited_share(firmware, before, FW_PROCHOT_TICKS);
    const double span_ns = (sensors->now - sensors->amd.before_time) * 1e9;

    if (!isnan(power) && !isnan(heat)) {
        fill(&value[GPU_THROTTLE],
             (power > LEAST_LIMITED_SHARE ? THROTTLE_POWER_CAP : 0) |
                 (heat > LEAST_LIMITED_SHARE ? THROTTLE_SW_THERMAL : 0) |
                 (prochot > LEAST_LIMITED_SHARE ? THROTTLE_HW_SLOWDOWN | THROTTLE_HW_THERMAL : 0));
        sensors->amd.power_ns += power * span_ns;
        sensors->amd.heat_ns += heat * span_ns;
    }
    if (!isnan(firmware[FW_TICKS])) {
        fill(&value[GPU_VIOLATION_POWER], sensors->amd.power_ns);
        fill(&value[GPU_VIOLATION_THERMAL], sensors->amd.heat_ns);
    }
}

/* RDNA 3 and 4 blame the hotspot even when they are cold. */
static double throttle_of(const double *firmware, const double *value)
{
    const double limit =
        isnan(value[GPU_TEMP_JUNCTION_LIMIT]) ? USUAL_JUNCTION_LIMIT_C : value[GPU_TEMP_JUNCTION_LIMIT];
    const double junction = fmax(value[GPU_TEMP_JUNCTION], firmware[FW_TEMP_JUNCTION]);

    if (firmware[FW_HOTSPOT_FLAG] == 1 && junction >= limit - NEAR_LIMIT_C)
        return throttle_bits(firmware[FW_THROTTLE]) | THROTTLE_SW_THERMAL;
    return firmware[FW_THROTTLE];
}

static void use_firmware(struct sensors *sensors, const double *firmware, double *value)
{
    static const struct {
        enum gpu_metric metric;
        enum firmware_field field;
        bool zero_means_none;
    } copies[] = {
        { GPU_TEMP, FW_TEMP_EDGE, true },
        { GPU_TEMP, FW_TEMP_JUNCTION, true },
        { GPU_TEMP_JUNCTION, FW_TEMP_JUNCTION, true },
        { GPU_TEMP_MEM, FW_TEMP_MEM, true },
        { GPU_POWER, FW_POWER, true },
        { GPU_VOLTAGE, FW_VOLTAGE, true },
        { GPU_CLOCK, FW_CLOCK, false },
        { GPU_MEM_CLOCK, FW_MEM_CLOCK, true },
        { GPU_FAN_RPM, FW_FAN_RPM, false },
        { GPU_PCIE_REPLAYS, FW_REPLAYS, false },
        { GPU_NVLINK_TOTAL, FW_XGMI_LINKS, false },
        { GPU_NVLINK_ACTIVE, FW_XGMI_LINKS_UP, false },
    };

    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        const double reading = firmware[copies[i].field];

        fill(&value[copies[i].metric], copies[i].zero_means_none ? if_positive(reading) : reading);
    }
    fill(&value[GPU_UTIL], if_percent(firmware[FW_ACTIVITY]));
    fill(&value[GPU_MEM_UTIL], if_percent(firmware[FW_MEM_ACTIVITY]));
    fill(&value[GPU_NVLINK_RX], count_rate(&sensors->amd.xgmi_read, firmware[FW_XGMI_READ] * KIB, sensors->now));
    fill(&value[GPU_NVLINK_TX], count_rate(&sensors->amd.xgmi_written, firmware[FW_XGMI_WRITTEN] * KIB, sensors->now));
    fill(&value[GPU_THROTTLE], throttle_of(firmware, value));
    read_limited_time(sensors, firmware, value);
    sensors->pcie.told = (struct link){ pcie_generation(firmware[FW_LINK_SPEED]), firmware[FW_LINK_WIDTH] };
}

static double read_mib(struct sensors *sensors, const char *name)
{
    const double bytes = kept_number(&sensors->files, sensors->card->device, name);

    return bytes >= 0 ? bytes / MIB : NAN;
}

void amdgpu_read_memory(struct sensors *sensors, double *value)
{
    fill(&value[GPU_VRAM_USED], read_mib(sensors, "mem_info_vram_used"));
    fill(&value[GPU_SHARED_USED], read_mib(sensors, "mem_info_gtt_used"));
}

/* For kernels and chips that have neither the hwmon file nor gpu_metrics. */
static void use_levels(struct sensors *sensors, double *value)
{
    if (isnan(value[GPU_CLOCK]))
        value[GPU_CLOCK] = read_levels(sensors, "pp_dpm_sclk").current;
    if (isnan(value[GPU_MEM_CLOCK]))
        value[GPU_MEM_CLOCK] = read_levels(sensors, "pp_dpm_mclk").current;
    if (isnan(sensors->pcie.told.gen) && !isnan(sensors->pcie.told_max.gen) && !sensors->pcie.behind_switch) {
        const struct levels link = read_levels(sensors, "pp_dpm_pcie");

        sensors->pcie.told = (struct link){ pcie_generation(link.current), link.current_width };
    }
}

void amdgpu_read(struct sensors *sensors, double *value)
{
    const char *device = sensors->card->device;
    struct firmware_table table;

    fill(&value[GPU_UTIL], if_percent(kept_number(&sensors->files, device, "gpu_busy_percent")));
    fill(&value[GPU_MEM_UTIL], if_percent(kept_number(&sensors->files, device, "mem_busy_percent")));
    amdgpu_read_memory(sensors, value);

    read_firmware(sensors, &table);
    use_firmware(sensors, table.value, value);
    sensors->amd.before = table;
    sensors->amd.before_time = sensors->now;
    if (!sensors->note[0] && table.format >= 2)
        value[GPU_INTEGRATED] = value[GPU_UNIFIED_MEMORY] = 1;

    use_levels(sensors, value);
    if (isnan(value[GPU_NVLINK_ACTIVE]))
        value[GPU_NVLINK_TOTAL] = value[GPU_NVLINK_ACTIVE] = count_xgmi_links(sensors);
}
