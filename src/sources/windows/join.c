#include "sources/windows/join.h"

#include "model/alloc.h"
#include "model/text.h"
#include "sources/windows/adapters.h"

#include <math.h>
#include <string.h>

struct joining {
    struct snapshot *snapshot;
    struct gpu_set paired, gone; /* by index */
};

typedef bool likeness(const struct gpu *card, const struct gpu *adapter);

static bool is_adapter(const struct gpu *gpu)
{
    return text_equal(gpu->driver, WDDM_DRIVER);
}

static bool have_addresses(const struct gpu *card, const struct gpu *adapter)
{
    return card->pci[0] && adapter->pci[0];
}

/* Windows does not tell the PCI domain. */
static bool by_address(const struct gpu *card, const struct gpu *adapter)
{
    return have_addresses(card, adapter) && text_equal(strchr(card->pci, ':'), strchr(adapter->pci, ':'));
}

static bool by_elimination(const struct gpu *card, const struct gpu *adapter)
{
    return !have_addresses(card, adapter) || by_address(card, adapter);
}

static bool by_name(const struct gpu *card, const struct gpu *adapter)
{
    return by_elimination(card, adapter) && text_equal(gpu_short_name(card), gpu_short_name(adapter));
}

static bool may_pair(const struct joining *j, const struct gpu *card, const struct gpu *adapter, likeness *alike)
{
    return !is_adapter(card) && is_adapter(adapter) && text_equal(adapter->vendor, "nvidia") &&
           !gpu_set_has(&j->paired, card->index) && !gpu_set_has(&j->paired, adapter->index) && alike(card, adapter);
}

static bool has_rival(const struct joining *j, const struct gpu *card, const struct gpu *adapter, likeness *alike)
{
    for (size_t i = 0; i < j->snapshot->gpu_count; i++) {
        const struct gpu *other = &j->snapshot->gpus[i];

        if (other != card && other != adapter &&
            (may_pair(j, other, adapter, alike) || may_pair(j, card, other, alike)))
            return true;
    }
    return false;
}

static void fill_unknown(double *values, const double *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = isnan(values[i]) ? from[i] : values[i];
}

static struct proc *find_proc(struct snapshot *snapshot, int pid, int gpu_index)
{
    for (size_t i = 0; i < snapshot->proc_count; i++)
        if (snapshot->procs[i].pid == pid && snapshot->procs[i].gpu_index == gpu_index)
            return &snapshot->procs[i];
    return NULL;
}

/* Under WDDM, NVML knows no process's memory, and only samples their use. So for processes the counters come first. */
static void fold_procs(struct snapshot *snapshot, struct gpu *card, const struct gpu *adapter)
{
    for (size_t i = 0; i < snapshot->proc_count; i++) {
        struct proc *counted = &snapshot->procs[i];

        if (counted->gpu_index != adapter->index)
            continue;

        struct proc *listed = find_proc(snapshot, counted->pid, card->index);

        if (listed) {
            fill_unknown(counted->value, listed->value, PROC_METRIC_COUNT);
            counted->kind = listed->kind == PROC_COMPUTE ? PROC_COMPUTE : counted->kind;
            listed->gpu_index = adapter->index;
            listed->pid = 0;
        }
        if (card->state != GPU_OK)
            metric_set_unknown(counted->value, PROC_METRIC_COUNT);
        else if (counted->pid)
            card->detail[0] = '\0';
        counted->gpu_index = counted->pid ? card->index : adapter->index;
    }
}

static void fold(struct snapshot *snapshot, struct gpu *card, const struct gpu *adapter)
{
    /* NVML is shut down to let an idle card sleep. Until it does, the counters go on. */
    if (card->state == GPU_ASLEEP && adapter->state == GPU_OK) {
        card->state = GPU_OK;
        card->detail[0] = '\0';
    }
    if (!card->name[0] || !card->uuid[0])
        TEXT_COPY(card->name, adapter->name);
    if (!card->pci[0])
        TEXT_COPY(card->pci, adapter->pci);
    if (card->state == GPU_OK)
        fill_unknown(card->value, adapter->value, GPU_METRIC_COUNT);
    fold_procs(snapshot, card, adapter);
}

/* Where twins cannot be told apart, the adapter is dropped unread: its figures could go to the wrong card. */
static void pair_all(struct joining *j, likeness *alike, bool even_in_doubt)
{
    const size_t count = j->snapshot->gpu_count;

    for (size_t c = 0; c < count; c++) {
        for (size_t a = 0; a < count; a++) {
            struct gpu *card = &j->snapshot->gpus[c];
            const struct gpu *adapter = &j->snapshot->gpus[a];

            if (!may_pair(j, card, adapter, alike) || (!even_in_doubt && has_rival(j, card, adapter, alike)))
                continue;
            if (!even_in_doubt)
                fold(j->snapshot, card, adapter);
            gpu_set_add(&j->paired, card->index);
            gpu_set_add(&j->paired, adapter->index);
            gpu_set_add(&j->gone, adapter->index);
        }
    }
}

static void close_ranks(struct snapshot *snapshot, const struct gpu_set *gone)
{
    int renumbered[MAX_GPUS], next = 0;
    size_t kept = 0;

    /* They stand in order of their indexes, and so stay. */
    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        struct gpu *gpu = &snapshot->gpus[i];

        if (gpu_set_has(gone, gpu->index))
            continue;
        next = is_adapter(gpu) ? next : gpu->index;
        gpu->index = renumbered[gpu->index] = next++;
        snapshot->gpus[kept++] = *gpu;
    }
    snapshot->gpu_count = kept;
    kept = 0;
    for (size_t i = 0; i < snapshot->proc_count; i++) {
        struct proc proc = snapshot->procs[i];

        if (gpu_set_has(gone, proc.gpu_index))
            continue;
        proc.gpu_index = renumbered[proc.gpu_index];
        snapshot->procs[kept++] = proc;
    }
    snapshot->proc_count = kept;
}

void join_adapters(struct snapshot *snapshot)
{
    struct joining joining = { .snapshot = snapshot };

    pair_all(&joining, by_address, false);
    pair_all(&joining, by_name, false);
    pair_all(&joining, by_elimination, false);
    pair_all(&joining, by_elimination, true);
    close_ranks(snapshot, &joining.gone);
}
