#include "sources/drm/fdinfo.h"

#include "model/alloc.h"
#include "model/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A region's use is given in up to three ways. The earlier is the better. */
static const char *const memory_keys[] = { "drm-resident-", "drm-memory-", "drm-total-" };

/* Longer prefixes come before those that they start with. */
static const struct {
    const char *prefix;
    size_t member;
} engine_keys[] = {
    { "drm-engine-capacity-", offsetof(struct engine_counters, capacity) },
    { "drm-engine-", offsetof(struct engine_counters, busy_ns) },
    { "drm-total-cycles-", offsetof(struct engine_counters, total_cycles) },
    { "drm-cycles-", offsetof(struct engine_counters, cycles) },
    { "drm-maxfreq-", offsetof(struct engine_counters, max_hz) },
};

struct memory_sums {
    double device[COUNT_OF(memory_keys)], host[COUNT_OF(memory_keys)];
};

/* A whole number and its unit, in bytes, hertz or nanoseconds. */
static double quantity(char *text)
{
    static const struct {
        const char *name;
        double factor;
    } units[] = { { "", 1 },      { "ns", 1 }, { "KiB", KIB }, { "kB", KIB },  { "MiB", MIB },
                  { "GiB", GIB }, { "Hz", 1 }, { "KHz", 1e3 }, { "kHz", 1e3 }, { "MHz", 1e6 } };
    char *end = NULL;

    if (!isdigit((unsigned char)*text))
        return NAN;

    const double number = (double)strtoull(text, &end, 10);

    end += strspn(end, " ");
    end[strcspn(end, " ")] = '\0';
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_equal(end, units[i].name))
            return number * units[i].factor;
    return NAN;
}

static struct engine_counters *engine_named(struct fdinfo *info, const char *name)
{
    struct engine_counters fresh = { .busy_ns = NAN, .cycles = NAN, .total_cycles = NAN, .max_hz = NAN, .capacity = 1 };

    TEXT_COPY(fresh.name, name);
    for (size_t i = 0; i < info->engine_count; i++)
        if (text_equal(info->engines[i].name, fresh.name))
            return &info->engines[i];
    if (info->engine_count == MAX_ENGINES)
        return NULL;
    info->engines[info->engine_count] = fresh;
    return &info->engines[info->engine_count++];
}

static bool read_engine_key(struct fdinfo *info, const char *key, char *value)
{
    for (size_t i = 0; i < COUNT_OF(engine_keys); i++) {
        const char *name = text_after(key, engine_keys[i].prefix);
        struct engine_counters *engine = name ? engine_named(info, name) : NULL;

        if (engine) {
            memcpy((char *)engine + engine_keys[i].member, &(double){ quantity(value) }, sizeof(double));
            engine->capacity = fmax(engine->capacity, 1);
        }
        if (name)
            return true;
    }
    return false;
}

static void read_memory_key(struct memory_sums *sums, const char *key, char *value)
{
    for (size_t way = 0; way < COUNT_OF(memory_keys); way++) {
        const char *region = text_after(key, memory_keys[way]);

        /* "cpu" is memory that the GPU cannot reach, and "stolen" is the firmware's. */
        if (!region || text_equal(region, "cpu") || text_after(region, "stolen"))
            continue;

        double *sum = text_after(region, "vram") || text_after(region, "local") ? &sums->device[way] : &sums->host[way];
        const double bytes = quantity(value);

        if (!isnan(bytes))
            *sum = fmax(*sum, 0) + bytes;
    }
}

static void read_line(struct fdinfo *info, struct memory_sums *sums, char *line)
{
    char *value = strchr(line, ':');

    if (!value)
        return;
    *value++ = '\0';
    value += strspn(value, " ");
    if (text_equal(line, "drm-driver")) {
        text_clean(info->driver, sizeof info->driver, value, strcspn(value, " "));
    } else if (text_equal(line, "drm-pdev")) {
        pci_normalize(info->pci, value);
    } else if (text_equal(line, "drm-client-id")) {
        info->has_id = isdigit((unsigned char)*value);
        info->client_id = strtoull(value, NULL, 10);
    } else if (text_equal(line, "amd-evicted-vram")) {
        info->evicted_bytes = quantity(value);
    } else if (!read_engine_key(info, line, value)) {
        read_memory_key(sums, line, value);
    }
}

static double best_of(const double sums[COUNT_OF(memory_keys)])
{
    for (size_t way = 0; way < COUNT_OF(memory_keys); way++)
        if (!isnan(sums[way]))
            return sums[way];
    return NAN;
}

bool fdinfo_parse(struct fdinfo *info, const char *text)
{
    struct memory_sums sums = { { NAN, NAN, NAN }, { NAN, NAN, NAN } };

    *info = (struct fdinfo){ .evicted_bytes = NAN };
    while (*text) {
        const size_t length = strcspn(text, "\n");
        char line[160];

        text_clean(line, sizeof line, text, length);
        read_line(info, &sums, line);
        text += length + (text[length] == '\n');
    }
    info->device_bytes = best_of(sums.device);
    info->host_bytes = best_of(sums.host);
    return info->driver[0];
}

enum engine_class engine_class_of(const char *name)
{
    /* Intel's video engines both encode and decode, and do not say which. */
    static const struct {
        const char *prefix;
        enum engine_class class;
    } classes[] = {
        { "compute", ENGINE_COMPUTE }, { "ccs", ENGINE_COMPUTE }, { "csd", ENGINE_COMPUTE }, { "npu", ENGINE_COMPUTE },
        { "copy", ENGINE_COPY },       { "bcs", ENGINE_COPY },    { "dma", ENGINE_COPY },    { "enc", ENGINE_ENCODE },
        { "dec", ENGINE_DECODE },      { "jpeg", ENGINE_DECODE }, { "vpe", ENGINE_DECODE },  { "video", ENGINE_DECODE },
        { "vcs", ENGINE_DECODE },      { "vecs", ENGINE_DECODE },
    };

    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (text_after(name, classes[i].prefix))
            return classes[i].class;
    return ENGINE_GRAPHICS;
}
