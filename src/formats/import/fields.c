#include "formats/import/fields.h"

#include "model/alloc.h"
#include "model/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FIELDS = 512, PART_RANK = 100, ERRORS_OF_A_DEAD_CARD = 3 };

/* nvidia-smi renamed its throttle reasons to event reasons. */
#define REASON(name) "clocks_event_reasons." name " clocks_throttle_reasons." name " "

/* Written as struct metric's aliases are. */
static const char *const other_aliases[FIELD_COUNT] = {
    [FIELD_FREE_MEMORY] = "memory.free FB_Memory_Usage/Free DCGM_FI_DEV_FB_FREE",
    [FIELD_MARGIN] = "temperature.gpu.tlimit GPU_T.Limit_Temp GPU_Current_T.Limit_Temp",
    [FIELD_LIMIT_MARGIN] = "GPU_Max_Operating_T.Limit_Temp GPU_Max_Operating_T.Limit_Temp_Specification",
    [FIELD_SLOWDOWN_MARGIN] = "GPU_Slowdown_T.Limit_Temp GPU_Slowdown_T.Limit_Temp_Specification",
    [FIELD_SHUTDOWN_MARGIN] = "GPU_Shutdown_T.Limit_Temp GPU_Shutdown_T.Limit_Temp_Specification",
    [FIELD_RESET_REQUIRED] = "reset_status.reset_required Reset_Required",
    [FIELD_THROTTLE_FLAG] = REASON("gpu_idle") REASON("idle"),
    REASON("applications_clocks_setting"),
    REASON("sw_power_cap"),
    REASON("hw_slowdown"),
    REASON("sync_boost"),
    REASON("sw_thermal_slowdown"),
    REASON("hw_thermal_slowdown"),
    REASON("hw_power_brake_slowdown"),
    REASON("display_clock_setting"),
    [FIELD_INDEX] = "index gpu gpu_index",
    [FIELD_UUID] = "uuid gpu_uuid",
    [FIELD_PCI] = "pci pci.bus_id gpu_bus_id",
    [FIELD_NAME] = "name gpu_name Product_Name modelName",
    [FIELD_DRIVER_VERSION] = "driver_version kmd_version DCGM_FI_DRIVER_VERSION",
    [FIELD_TIME] = "timestamp ts time",
    [FIELD_HOST] = "hostname host",
};

/* Words that stand for numbers; an id of -1 fits any field. */
static const struct {
    int id;
    const char *key;
    double number;
} named_numbers[] = {
    { -1, "yes", 1 },
    { -1, "no", 0 },
    { -1, "true", 1 },
    { -1, "false", 0 },
    { -1, "active", 1 },
    { -1, "notactive", 0 },
    { GPU_MIG, "enabled", 1 },
    { GPU_MIG, "disabled", 0 },
    { GPU_FABRIC_STATE, "notstarted", 1 },
    { GPU_FABRIC_STATE, "inprogress", 2 },
    { GPU_FABRIC_STATE, "completed", 3 },
    { GPU_FABRIC_STATUS, "success", 0 },
    { GPU_FABRIC_STATUS, "nvmlsuccess", 0 },
    { GPU_RECOVERY_ACTION, "none", 0 },
    { GPU_RECOVERY_ACTION, "reset", 1 },
    { GPU_RECOVERY_ACTION, "gpureset", 1 },
    { GPU_RECOVERY_ACTION, "reboot", 2 },
    { GPU_RECOVERY_ACTION, "nodereboot", 2 },
    { GPU_RECOVERY_ACTION, "drainp2p", 3 },
    { GPU_RECOVERY_ACTION, "drainandreset", 4 },
};

/* Tools write 0, or a huge number, for what they could not read. The first row that fits a metric applies. */
static const struct {
    enum gpu_metric first, last;
    double least, most;
} ranges[] = {
    { GPU_UTIL, GPU_DRAM_ACTIVE, 0, 100 },
    { GPU_VRAM_TOTAL, GPU_VRAM_TOTAL, 1, 1e8 },
    { GPU_VRAM_USED, GPU_SHARED_TOTAL, 0, 1e8 },
    { GPU_TEMP, GPU_TEMP_MEM_LIMIT, 1, 200 },
    { GPU_FAN, GPU_FAN, 0, 200 },
    { GPU_POWER, GPU_POWER_DEFAULT, 0.01, 1e4 },
    { GPU_CLOCK, GPU_MEM_CLOCK_MAX, 1, 1e5 },
    { GPU_PSTATE, GPU_PSTATE, 0, 15 },
    { GPU_PCIE_GEN, GPU_PCIE_WIDTH_MAX, 1, 32 },
    { GPU_ECC_UNCORRECTED, GPU_LAST_XID, 0, 0x7fffffef },
    { 0, GPU_METRIC_COUNT, 0, 1e18 },
};

static struct field fields[MAX_FIELDS];
static size_t field_count;

static void add_fields(int id, const char *aliases, int rank)
{
    char copy[1024], *words[32];

    TEXT_COPY(copy, aliases);
    for (size_t i = 0, count = split_words(copy, words, COUNT_OF(words)); i < count && field_count < MAX_FIELDS; i++) {
        char *times = strchr(words[i], '*');
        struct field *field = &fields[field_count++];

        if (times)
            *times = '\0';
        *field = (struct field){ .key = key_of(words[i]), .id = id, .is_part = words[i][0] == '+' };
        field->factor = times ? strtod(times + 1, NULL) : 1;
        field->rank = field->is_part ? PART_RANK : rank++;
    }
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const struct key *)a)->text, ((const struct key *)b)->text);
}

const struct field *field_find(const struct key *key)
{
    if (field_count == 0) {
        for (int id = 0; id < FIELD_COUNT; id++) {
            if (id < GPU_METRIC_COUNT)
                add_fields(id, gpu_metrics.rows[id].name, 0);
            add_fields(id, id < GPU_METRIC_COUNT ? gpu_metrics.rows[id].aliases : other_aliases[id], 1);
        }
        qsort(fields, field_count, sizeof *fields, by_key);
    }
    return bsearch(key, fields, field_count, sizeof *fields, by_key);
}

void reading_init(struct reading *reading)
{
    *reading = (struct reading){ 0 };
    gpu_init(&reading->gpu);
    reading->gpu.index = -1;
    strcpy(reading->gpu.vendor, "nvidia");
    strcpy(reading->gpu.driver, "nvidia");
    metric_set_unknown(reading->numbers, NUMBER_FIELD_COUNT);
}

void gpu_set_lost(struct gpu *gpu, enum gpu_fault fault, const char *detail)
{
    gpu->state = GPU_LOST;
    gpu->fault = fault;
    TEXT_COPY(gpu->detail, detail);
    metric_set_unknown(gpu->value, GPU_METRIC_COUNT);
}

static bool is_in_range(int id, double number)
{
    for (size_t i = 0; id < GPU_METRIC_COUNT && i < COUNT_OF(ranges); i++)
        if (id >= (int)ranges[i].first && id <= (int)ranges[i].last)
            return number >= ranges[i].least && number <= ranges[i].most;
    return isfinite(number);
}

bool reading_set_number(struct reading *reading, const struct field *field, double number)
{
    if (field && field->id == FIELD_INDEX) {
        reading->gpu.index = number >= 0 && number < 1e9 ? (int)number : -1;
        return reading->gpu.index >= 0;
    }
    if (!field || field->id >= NUMBER_FIELD_COUNT || !is_in_range(field->id, number * field->factor))
        return true;

    double *kept = &reading->numbers[field->id];

    if (isnan(*kept) || field->rank < reading->ranks[field->id]) {
        *kept = number * field->factor;
        reading->ranks[field->id] = field->rank;
    } else if (field->is_part && reading->ranks[field->id] == PART_RANK) {
        *kept += number * field->factor;
    }
    return true;
}

bool is_no_value(const char *text)
{
    static const char *const starts[] = {
        "n/a",       "#n/a",         "nan",       "null",     "not supp", "not avail",
        "not found", "insufficient", "requested", "function", "unknown",  "deprecated"
    };

    text += *text == '[';
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (spelled_after(text, starts[i]))
            return true;
    return !text[strspn(text, "-")] || text_equal(text, "NA");
}

/* Takes the words that nvidia-smi prints in place of a value when the driver fails. */
static bool take_failure(struct reading *reading, const char *text)
{
    text += *text == '[';
    if (spelled_after(text, "GPU is lost"))
        gpu_set_lost(&reading->gpu, FAULT_OFF_BUS, "nvidia-smi says that it is lost");
    else if (spelled_after(text, "GPU requires reset"))
        gpu_set_lost(&reading->gpu, FAULT_NEEDS_RESET, "nvidia-smi says that it requires a reset");
    else if (spelled_after(text, "ERR!") || spelled_after(text, "Unknown Error"))
        reading->errors++;
    else
        return false;
    return true;
}

static bool set_text(struct reading *reading, int id, const char *text)
{
    struct gpu *gpu = &reading->gpu;

    if (id == FIELD_UUID)
        TEXT_COPY(gpu->uuid, text);
    else if (id == FIELD_NAME)
        TEXT_COPY(gpu->name, text);
    else if (id == FIELD_DRIVER_VERSION && isdigit((unsigned char)*text))
        text_clean(gpu->driver_version, sizeof gpu->driver_version, text, strcspn(text, " "));
    return id != FIELD_PCI || pci_normalize(gpu->pci, text);
}

static double number_named(int id, const char *text)
{
    /* NVML's code for an unknown error: the words of a failed registration vary. */
    static const double some_failure = 999;
    const struct key key = key_of(text);

    for (size_t i = 0; i < COUNT_OF(named_numbers); i++)
        if ((named_numbers[i].id == id || named_numbers[i].id < 0) && key_is(&key, named_numbers[i].key))
            return named_numbers[i].number;
    return id == GPU_FABRIC_STATUS ? some_failure : NAN;
}

/* The factor for the unit after a number, relative to the one that its tool uses; NaN for what is no unit. */
static double unit_factor(const char *text)
{
    static const char *const usual[] = { "", "mib", "mb", "w", "c", "mhz", "x", "us", "kbs", "mbs", "mv", "rpm" };
    const struct key unit = key_of(text);

    if (*text && !isalpha((unsigned char)*text) && *text != '%' && !text_after(text, "°"))
        return NAN;
    if (key_is(&unit, "gib") || key_is(&unit, "ghz"))
        return key_is(&unit, "gib") ? KIB : 1000;
    return text_index(unit.text, usual, COUNT_OF(usual)) >= 0 ? 1 : NAN;
}

static double number_of(const struct reading *reading, int id, const char *text)
{
    const bool whole = id != GPU_VOLTAGE && !(id < GPU_METRIC_COUNT && gpu_metrics.rows[id].decimals > 0);
    const enum grouping grouping = reading->groups_by_point ? GROUPS_BY_EITHER : GROUPS_BY_COMMA;
    const char *unit = NULL;

    text += id == GPU_PSTATE && tolower((unsigned char)*text) == 'p';

    const double number = spelled_number(text, whole ? grouping : GROUPS_NEVER, &unit);

    return isnan(number) ? number_named(id, text) : number * unit_factor(unit);
}

bool reading_set(struct reading *reading, const struct field *field, const char *text)
{
    if (!field || (!isdigit((unsigned char)*text) && (take_failure(reading, text) || is_no_value(text))))
        return true;
    if (field->id > FIELD_INDEX)
        return set_text(reading, field->id, text);

    const double number = number_of(reading, field->id, text);

    return !isnan(number) && reading_set_number(reading, field, number);
}

bool reading_set_named(struct reading *reading, const char *name, const char *text)
{
    const struct key key = key_of(name);

    return reading_set(reading, field_find(&key), text);
}

static double throttle_of_flags(const double *flags)
{
    double bits = NAN;

    for (int bit = 0; bit < THROTTLE_REASON_COUNT; bit++)
        if (!isnan(flags[bit]))
            bits = fmax(bits, 0) + (flags[bit] != 0 ? 1 << bit : 0);
    return bits;
}

static void fill(double *values, enum gpu_metric metric, double number)
{
    if (isnan(values[metric]) && is_in_range(metric, number))
        values[metric] = number;
}

const struct gpu *reading_finish(struct reading *reading)
{
    struct gpu *gpu = &reading->gpu;
    const double *n = reading->numbers;
    double *v = gpu->value;

    if (reading->errors >= ERRORS_OF_A_DEAD_CARD && gpu->state == GPU_OK && isnan(n[GPU_TEMP] + n[GPU_PSTATE]) &&
        !(n[GPU_UTIL] > 0))
        gpu_set_lost(gpu, FAULT_FAILING, "nvidia-smi shows errors in place of its readings");
    if (gpu->state != GPU_OK)
        return gpu;
    if (reading->errors > 0)
        TEXT_FORMAT(gpu->detail, "nvidia-smi failed to get %s", words_for_count(reading->errors, "reading").text);

    memcpy(v, n, sizeof gpu->value);
    fill(v, GPU_THROTTLE, throttle_of_flags(&n[FIELD_THROTTLE_FLAG]));
    fill(v, GPU_VRAM_TOTAL, n[GPU_VRAM_USED] + n[FIELD_FREE_MEMORY] + fmax(0, n[GPU_VRAM_RESERVED]));
    fill(v, GPU_VRAM_USED, n[GPU_VRAM_TOTAL] - n[FIELD_FREE_MEMORY] - fmax(0, n[GPU_VRAM_RESERVED]));
    fill(v, GPU_RECOVERY_ACTION, n[FIELD_RESET_REQUIRED] > 0 ? 1 : NAN);

    /* A T.Limit value is a margin that falls as the GPU warms; clocks start to drop where it reaches 0. */
    const double margin_ends_at = n[GPU_TEMP] + n[FIELD_MARGIN];

    fill(v, GPU_TEMP_LIMIT, margin_ends_at - (isnan(n[FIELD_LIMIT_MARGIN]) ? 0 : n[FIELD_LIMIT_MARGIN]));
    fill(v, GPU_TEMP_SLOWDOWN, margin_ends_at - n[FIELD_SLOWDOWN_MARGIN]);
    fill(v, GPU_TEMP_SHUTDOWN, margin_ends_at - n[FIELD_SHUTDOWN_MARGIN]);
    return gpu;
}
