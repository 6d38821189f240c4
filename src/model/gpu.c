#include "model/gpu.h"

#include "model/alloc.h"
#include "model/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

const char *const gpu_state_names[GPU_STATE_COUNT] = {
    [GPU_OK] = "ok",
    [GPU_ASLEEP] = "asleep",
    [GPU_STALE] = "stale",
    [GPU_LOST] = "lost",
};

const char *const gpu_fault_names[GPU_FAULT_COUNT] = {
    [FAULT_NONE] = "",
    [FAULT_HUNG] = "hung",
    [FAULT_OFF_BUS] = "off-bus",
    [FAULT_NEEDS_RESET] = "needs-reset",
    [FAULT_FAILING] = "failing",
    [FAULT_MISSING] = "missing",
    [FAULT_NO_POWER] = "no-power",
    [FAULT_BAD_INFOROM] = "bad-inforom",
};

void gpu_init(struct gpu *gpu)
{
    *gpu = (struct gpu){ 0 };
    metric_set_unknown(gpu->value, GPU_METRIC_COUNT);
}

bool gpu_same(const struct gpu *a, const struct gpu *b)
{
    const bool both_on_pci = a->pci[0] && b->pci[0];

    /* Shared reports often have every UUID masked alike, so two addresses always mean two cards. */
    if (both_on_pci && !text_equal(a->pci, b->pci))
        return false;
    if (a->uuid[0] && b->uuid[0])
        return text_equal(a->uuid, b->uuid);
    return both_on_pci || a->index == b->index;
}

const enum gpu_metric gpu_load_inputs[GPU_LOAD_INPUT_COUNT] = {
    GPU_UTIL, GPU_SM_ACTIVE, GPU_ENCODER, GPU_DECODER, GPU_POWER, GPU_POWER_LIMIT, GPU_POWER_DEFAULT,
};

double gpu_load(const struct gpu *gpu)
{
    return gpu_load_from(gpu->value);
}

double gpu_load_from(const double values[GPU_METRIC_COUNT])
{
    /* A card with a job loaded and nothing to do draws up to a quarter of its limit; a busy one, over 60%. */
    static const double idle_share = 0.25, busy_share = 0.65;
    const double *v = values;
    const double video = fmax(v[GPU_ENCODER], v[GPU_DECODER]);
    const double compute = isnan(v[GPU_UTIL]) ? v[GPU_SM_ACTIVE] : v[GPU_UTIL];

    if (!isnan(compute))
        return fmax(compute, video);

    const double share = v[GPU_POWER] / fmax(v[GPU_POWER_LIMIT], v[GPU_POWER_DEFAULT]);

    if (!isfinite(share))
        return video > 0 ? video : NAN;
    return fmax(video, 100 * fmin(1, fmax(0, (share - idle_share) / (busy_share - idle_share))));
}

const char *gpu_short_name(const struct gpu *gpu)
{
    static const char *const makers[] = { "NVIDIA ", "GeForce ", "Tesla ", "AMD ", "Intel(R) ", "Intel " };
    const char *name = gpu->name;

    for (size_t i = 0; i < COUNT_OF(makers); i++) {
        const char *rest = text_after(name, makers[i]);

        name = rest ? rest : name;
    }
    return name;
}

bool pci_normalize(char out[PCI_SIZE], const char *text)
{
    unsigned long part[3] = { 0 };
    size_t count = 0;
    char *end = NULL;

    do {
        if (!isxdigit((unsigned char)*text))
            return false;
        part[count++] = strtoul(text, &end, 16);
        text = end + 1;
    } while (*end == ':' && count < COUNT_OF(part));
    if (count < 2)
        return false;

    const unsigned long domain = count == 3 ? part[0] : 0, bus = part[count - 2], device = part[count - 1];
    const int function = *end == '.' && *text >= '0' && *text <= '7' ? *text - '0' : 0;

    if (domain > UINT32_MAX || bus > 0xff || device > 0x1f)
        return false;
    text_format(out, PCI_SIZE, "%04lx:%02lx:%02lx.%d", domain, bus, device, function);
    return true;
}

void gpu_set_add(struct gpu_set *set, int index)
{
    if (index >= 0 && index < MAX_GPUS)
        set->bits[index / 64] |= UINT64_C(1) << index % 64;
}

void gpu_set_merge(struct gpu_set *set, const struct gpu_set *other)
{
    for (size_t i = 0; i < COUNT_OF(set->bits); i++)
        set->bits[i] |= other->bits[i];
}

void gpu_set_remove(struct gpu_set *set, const struct gpu_set *other)
{
    for (size_t i = 0; i < COUNT_OF(set->bits); i++)
        set->bits[i] &= ~other->bits[i];
}

bool gpu_set_has(const struct gpu_set *set, int index)
{
    return index >= 0 && index < MAX_GPUS && (set->bits[index / 64] >> index % 64 & 1);
}

bool gpu_set_meets(const struct gpu_set *a, const struct gpu_set *b)
{
    for (size_t i = 0; i < COUNT_OF(a->bits); i++)
        if (a->bits[i] & b->bits[i])
            return true;
    return false;
}

size_t gpu_set_count(const struct gpu_set *set)
{
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(set->bits); i++)
        count += set->bits[i] ? (size_t)__builtin_popcountll(set->bits[i]) : 0;
    return count;
}

int gpu_set_next(const struct gpu_set *set, int after)
{
    for (int index = after + 1; index < MAX_GPUS; index = (index / 64 + 1) * 64) {
        const uint64_t rest = set->bits[index / 64] >> index % 64;

        if (rest)
            return index + __builtin_ctzll(rest);
    }
    return -1;
}

void gpu_set_format(const struct gpu_set *set, char *out, size_t size)
{
    out[0] = '\0';
    for (int first = gpu_set_next(set, -1), last = 0; first >= 0; first = gpu_set_next(set, last)) {
        for (last = first; gpu_set_has(set, last + 1);)
            last++;
        text_append(out, size, "%s%d", out[0] ? "," : "", first);
        if (last > first)
            text_append(out, size, "%c%d", last == first + 1 ? ',' : '-', last);
    }
}
