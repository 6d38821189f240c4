#include "sources/nvml/processes.h"

#include "model/alloc.h"
#include "model/text.h"
#include "sources/nvml/card.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A list can grow between two calls, so each gets more room than was asked for. */
enum { FIRST_ROOM = 32, MOST_ROOM = 1 << 16, SIZE_TRIES = 4 };
/* What drivers 535.43 to 535.86 write for each entry from the _v3 calls, whatever their header says. */
enum { LONGEST_ENTRY = 32 };
enum { WORKING_PCT = 10 };
/* A GPU without any process has no more than this in use, beyond the driver's own. */
static const double ownerless_mb = 1024;

void processes_forget(struct processes *processes)
{
    free(processes->items);
    *processes = (struct processes){ 0 };
}

static struct process *find(const struct processes *processes, unsigned pid)
{
    for (size_t i = 0; i < processes->count; i++)
        if (processes->items[i].pid == pid)
            return &processes->items[i];
    return NULL;
}

static bool grow_room(unsigned *room, unsigned needed)
{
    *room = 2 * (needed > *room && needed < MOST_ROOM ? needed : *room);
    return *room <= MOST_ROOM;
}

static nv_result call_list(struct caller *caller, struct nv_device *device, enum process_list list, int version,
                           unsigned *count, void *entries)
{
#define CALL_VERSION(symbol)                                            \
    (version == 3   ? CALL(caller, symbol##_v3, device, count, entries) \
     : version == 2 ? CALL(caller, symbol##_v2, device, count, entries) \
                    : CALL(caller, symbol, device, count, entries))
    if (list == LIST_COMPUTE)
        return CALL_VERSION(nvmlDeviceGetComputeRunningProcesses);
    if (list == LIST_GRAPHICS)
        return CALL_VERSION(nvmlDeviceGetGraphicsRunningProcesses);
    return CALL_VERSION(nvmlDeviceGetMPSComputeRunningProcesses);
#undef CALL_VERSION
}

static bool writes_long_entries(const char *driver_version)
{
    const char *minor = text_after(driver_version, "535.");
    const long number = minor ? strtol(minor, NULL, 10) : 0;

    return number >= 43 && number <= 86;
}

static void enter(struct processes *processes, enum process_list list, const struct nv_process *entry)
{
    struct process *process = find(processes, entry->pid);
    const double vram_mb = known64(NV_SUCCESS, entry->used_gpu_memory) / MIB;

    if (entry->pid == 0 || entry->pid > INT_MAX)
        return;
    if (!process) {
        process = APPEND(processes->items, processes->count);
        *process =
            (struct process){ entry->pid, .vram_mb = NAN, .util_pct = NAN, .encoder_pct = NAN, .decoder_pct = NAN };
        processes->fresh = true;
    }
    /* Each list gives the process's whole memory, so it is never added up. */
    if (!isnan(vram_mb) || !process->lists)
        process->vram_mb = vram_mb;
    process->lists |= 1U << list;
    process->instance = entry->gpu_instance_id > INT_MAX ? -1 : (int)entry->gpu_instance_id;
}

static nv_result fetch_version(struct card *card, struct nv_device *device, enum process_list list, int version)
{
    size_t stride = version == 1 ? sizeof(struct nv_process_v1) : sizeof(struct nv_process);
    unsigned room = FIRST_ROOM + 2 * (unsigned)card->at.processes.count, count = 0;
    nv_result result = NV_SUCCESS;
    char *entries = NULL;

    if (version == 3 && writes_long_entries(card->gpu.driver_version))
        stride = LONGEST_ENTRY;
    for (int try = 0; try < SIZE_TRIES; try++) {
        free(entries);
        entries = alloc_zeroed(room, LONGEST_ENTRY);
        count = room;
        result = call_list(&card->caller, device, list, version, &count, entries);
        if (result != NV_ERROR_INSUFFICIENT_SIZE || !grow_room(&room, count))
            break;
    }
    for (size_t i = 0; result == NV_SUCCESS && i < count && i < room; i++) {
        struct nv_process entry = { .gpu_instance_id = UINT_MAX };

        memcpy(&entry, entries + i * stride, stride < sizeof entry ? stride : sizeof entry);
        enter(&card->at.processes, list, &entry);
    }
    free(entries);
    return result;
}

static nv_result fetch(struct card *card, struct nv_device *device, enum process_list list)
{
    static const int usual[] = { 3, 2, 1 }, wary[] = { 2, 3, 1 };
    const int *versions = writes_long_entries(card->gpu.driver_version) ? wary : usual;
    unsigned *refused = &card->at.processes.refused[list];
    nv_result result = NV_ERROR_NOT_SUPPORTED;

    for (size_t i = 0; i < COUNT_OF(usual) && result_unsupported(result) && !result_denied(result); i++) {
        if (*refused >> i & 1)
            continue;
        result = fetch_version(card, device, list, versions[i]);
        if (result == NV_SUCCESS)
            *refused = (1U << i) - 1;
    }
    return result;
}

/* Without privilege, only the instances of a split GPU tell their processes. */
static nv_result fetch_by_instance(struct card *card, enum process_list list)
{
    nv_result outcome = NV_ERROR_NO_PERMISSION;

    for (size_t i = 0; i < card->at.migs.count; i++)
        if (fetch(card, card->at.migs.items[i].device, list) == NV_SUCCESS)
            outcome = NV_SUCCESS;
    return outcome;
}

nv_result processes_read(struct card *card, const struct query *query)
{
    struct processes *processes = &card->at.processes;
    const enum process_list list = query->argument;
    size_t kept = 0;

    for (size_t i = 0; i < processes->count; i++)
        processes->items[i].lists &= ~(1U << list);

    nv_result result = fetch(card, card->at.device, list);

    if (result_unsupported(result) && list == LIST_COMPUTE && card->at.migs.count)
        result = fetch_by_instance(card, list);
    if (list == LIST_COMPUTE)
        processes->hidden = result;
    for (size_t i = 0; i < processes->count; i++)
        if (processes->items[i].lists)
            processes->items[kept++] = processes->items[i];
    processes->count = kept;
    return result;
}

static void set_all_use(struct processes *processes, double percent)
{
    for (size_t i = 0; i < processes->count; i++)
        processes->items[i].util_pct = processes->items[i].encoder_pct = processes->items[i].decoder_pct = percent;
}

/* Whether any sample was of a process that we know. */
static bool take_samples(struct processes *processes, const struct nv_process_sample *samples, size_t count)
{
    const unsigned long long asked = processes->last_sample;
    bool any = false;

    for (size_t i = 0; i < count; i++) {
        const struct nv_process_sample *sample = &samples[i];
        struct process *process = find(processes, sample->pid);

        if (!process || sample->time_stamp < asked || sample->time_stamp < process->sampled || sample->sm_util > 100 ||
            sample->enc_util > 100 || sample->dec_util > 100)
            continue;
        process->util_pct = sample->sm_util;
        process->encoder_pct = sample->enc_util;
        process->decoder_pct = sample->dec_util;
        process->sampled = sample->time_stamp;
        if (sample->time_stamp > processes->last_sample)
            processes->last_sample = sample->time_stamp;
        any = true;
    }
    return any;
}

/* Samples bear the wall clock's time. When that is set back, every new one would seem to have been seen. */
static void follow_clock_back(struct processes *processes)
{
    const double now_us = os_wall_time() * 1e6, second_us = 1e6;

    if ((double)processes->last_sample <= now_us + second_us)
        return;
    processes->last_sample = (unsigned long long)fmax(now_us - second_us, 0);
    for (size_t i = 0; i < processes->count; i++)
        processes->items[i].sampled = 0;
}

nv_result processes_read_use(struct card *card, const struct query *query)
{
    struct processes *processes = &card->at.processes;
    unsigned room = 4 * FIRST_ROOM + 2 * (unsigned)processes->count, count = 0;
    struct nv_process_sample *samples = NULL;
    nv_result result = NV_SUCCESS;

    (void)query;
    processes->fresh = false;
    follow_clock_back(processes);
    for (int try = 0; try < SIZE_TRIES && processes->count; try++) {
        free(samples);
        samples = alloc_zeroed(room, sizeof *samples);
        count = room;
        result = ASK(card, nvmlDeviceGetProcessUtilization, samples, &count, processes->last_sample);
        if (result != NV_ERROR_INSUFFICIENT_SIZE || !grow_room(&room, count))
            break;
    }
    count = result != NV_SUCCESS ? 0 : count < room ? count : room;
    result = result == NV_ERROR_NOT_FOUND ? NV_SUCCESS : result;

    /* The driver leaves out those that did nothing. But if it names none of ours on a busy GPU, we cannot tell. */
    set_all_use(processes, 0);
    if (!take_samples(processes, samples, count) && (result != NV_SUCCESS || card->gpu.value[GPU_UTIL] >= WORKING_PCT))
        set_all_use(processes, NAN);
    free(samples);
    return result;
}

bool processes_any(const struct card *card)
{
    return card->at.processes.count > 0;
}

bool processes_are_new(const struct card *card)
{
    return card->at.processes.fresh;
}

bool processes_compute(const struct card *card)
{
    for (size_t i = 0; i < card->at.processes.count; i++)
        if (card->at.processes.items[i].lists != 1U << LIST_GRAPHICS)
            return true;
    return false;
}

/* Under WDDM, which shows in that no memory is told, every program with a window is on the compute list too. */
static bool only_draws(const struct process *process)
{
    return process->lists == 1U << LIST_GRAPHICS || (process->lists & 1U << LIST_GRAPHICS && isnan(process->vram_mb));
}

void processes_present(const struct card *card, struct snapshot *out)
{
    const struct processes *processes = &card->at.processes;
    struct gpu *gpu = &out->gpus[0];

    for (size_t i = 0; i < processes->count; i++) {
        const struct process *process = &processes->items[i];
        struct proc *proc = snapshot_add_proc(out, (int)process->pid, 0);

        proc->kind = only_draws(process) ? PROC_GRAPHICS : PROC_COMPUTE;
        proc->mig_instance = gpu->value[GPU_MIG] == 1 ? process->instance : -1;
        proc->value[PROC_VRAM] = process->vram_mb;
        proc->value[PROC_UTIL] = process->util_pct;
        proc->value[PROC_ENCODER] = process->encoder_pct;
        proc->value[PROC_DECODER] = process->decoder_pct;
    }
    if (result_denied(processes->hidden))
        TEXT_COPY(gpu->detail, "its processes are hidden from this user");
    else if (processes->hidden != NV_SUCCESS)
        TEXT_COPY(gpu->detail, "the driver does not list its processes");
    else if (processes->count == 0 && gpu->value[GPU_VRAM_USED] > ownerless_mb)
        TEXT_COPY(gpu->detail, "memory is in use but no process is listed: those of other containers are hidden");
}
