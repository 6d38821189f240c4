#include "sources/windows/counters.h"

#include "model/alloc.h"
#include "os/wddm.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const paths[COUNTER_COUNT] = {
    [COUNTER_ENGINE] = "\\GPU Engine(*)\\Utilization Percentage",
    [COUNTER_PROCESS_DEDICATED] = "\\GPU Process Memory(*)\\Dedicated Usage",
    [COUNTER_PROCESS_SHARED] = "\\GPU Process Memory(*)\\Shared Usage",
    [COUNTER_ADAPTER_DEDICATED] = "\\GPU Adapter Memory(*)\\Dedicated Usage",
    [COUNTER_ADAPTER_SHARED] = "\\GPU Adapter Memory(*)\\Shared Usage",
};

static const double retry_s = 30;
/* A rate needs two collections, and a single report should have one. */
static const double first_span_s = 0.15;
/* A long kernel is booked all at once, which can pass 100%. Far beyond that, the counter has wrapped. */
static const double most_percent = 1e4, most_bytes = 0x1p50;

static bool take_word(const char **text, const char *word)
{
    if (strncasecmp(*text, word, strlen(word)) != 0)
        return false;
    *text += strlen(word);
    return true;
}

static bool take_number(const char **text, const char *label, int base, uint32_t *out)
{
    char *end = NULL;

    if (!take_word(text, label) || !isxdigit((unsigned char)**text))
        return false;

    const unsigned long long number = strtoull(*text, &end, base);
    const bool taken = end > *text && number <= UINT32_MAX;

    *out = (uint32_t)number;
    *text = end;
    return taken;
}

/* The names are each driver's own, so one that is not known here still counts as an engine. */
static enum engine_kind kind_named(const char *name)
{
    static const struct {
        const char *part;
        enum engine_kind kind;
    } kinds[] = {
        { "encode", KIND_ENCODE }, { "decode", KIND_DECODE },    { "compute", KIND_COMPUTE }, { "cuda", KIND_COMPUTE },
        { "3d", KIND_DRAWING },    { "graphics", KIND_DRAWING }, { "video", KIND_DRAWING },
    };

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcasestr(name, kinds[i].part))
            return kinds[i].kind;
    return KIND_OTHER;
}

bool instance_parse(struct instance *instance, enum counter counter, const char *name)
{
    const bool of_process = counter != COUNTER_ADAPTER_DEDICATED && counter != COUNTER_ADAPTER_SHARED;
    uint32_t high = 0, low = 0;

    *instance = (struct instance){ .counter = counter };
    if (of_process && !(take_number(&name, "pid_", 10, &instance->pid) && take_word(&name, "_")))
        return false;
    if (instance->pid > INT_MAX || !take_number(&name, "luid_0x", 16, &high) || !take_number(&name, "_0x", 16, &low) ||
        !take_number(&name, "_phys_", 10, &instance->chip))
        return false;
    instance->luid = (uint64_t)high << 32 | low;
    /* A name that repeats gets "#1" and so on. */
    if (counter != COUNTER_ENGINE)
        return !*name || *name == '#';
    if (!take_number(&name, "_eng_", 10, &instance->engine))
        return false;
    instance->kind = kind_named(name);
    return true;
}

struct hearing {
    struct counters *counters;
    enum counter counter;
};

static void hear(void *context, const char *name, double value)
{
    const struct hearing *hearing = context;
    struct instance instance;

    if (!instance_parse(&instance, hearing->counter, name))
        return;
    instance.value =
        value >= 0 && value <= (instance.counter == COUNTER_ENGINE ? most_percent : most_bytes) ? value : NAN;
    *APPEND(hearing->counters->instances, hearing->counters->count) = instance;
}

static int by_identity(const void *first, const void *second)
{
    const struct instance *a = first, *b = second;
    const uint64_t left[] = { a->luid, a->pid, a->counter, a->chip, a->engine };
    const uint64_t right[] = { b->luid, b->pid, b->counter, b->chip, b->engine };

    for (size_t i = 0; i < COUNT_OF(left); i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return 0;
}

static void drop_repeats(struct counters *counters)
{
    struct instance *all = counters->instances;
    size_t kept = 0;

    if (counters->count > 1)
        qsort(all, counters->count, sizeof *all, by_identity);
    for (size_t i = 0; i < counters->count; i++) {
        if (kept > 0 && by_identity(&all[kept - 1], &all[i]) == 0)
            all[kept - 1].value = fmax(all[kept - 1].value, all[i].value);
        else
            all[kept++] = all[i];
    }
    counters->count = kept;
}

static void close_query(struct counters *counters)
{
    if (counters->query)
        os_wddm_calls.close_query(counters->query);
    counters->query = NULL;
}

static void open_query(struct counters *counters, struct pulse *pulse)
{
    bool any = false;

    counters->next_try = os_monotonic() + retry_s;
    counters->query = os_wddm_calls.open_query();
    for (size_t i = 0; counters->query && i < COUNTER_COUNT; i++) {
        counters->handles[i] = os_wddm_calls.add_english_counter(counters->query, paths[i]);
        any |= counters->handles[i] != NULL;
        pulse_beat(pulse);
    }
    if (!any)
        close_query(counters);
    else if (os_wddm_calls.collect(counters->query))
        os_sleep(first_span_s);
}

bool counters_collect(struct counters *counters, struct pulse *pulse)
{
    counters->count = 0;
    if (!counters->query && os_monotonic() >= counters->next_try)
        open_query(counters, pulse);
    if (!counters->query || !os_wddm_calls.collect(counters->query))
        return false;
    pulse_beat(pulse);
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        const size_t before = counters->count;

        if (counters->handles[i] &&
            !os_wddm_calls.read_counter(counters->handles[i], hear, &(struct hearing){ counters, (enum counter)i }))
            counters->count = before;
    }
    drop_repeats(counters);
    return true;
}

void counters_free(struct counters *counters)
{
    close_query(counters);
    free(counters->instances);
}
