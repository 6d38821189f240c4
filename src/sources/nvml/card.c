#include "sources/nvml/card.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <string.h>

/* A working card must fail for this long to be lost: one bad moment is not a fault. */
static const double failing_limit_s = 1.5;
static const double renaming_period_s = 10;
enum { ATTACH_TRIES = 3 };

void card_blank_gpu(struct gpu *gpu)
{
    gpu_init(gpu);
    TEXT_COPY(gpu->vendor, "nvidia");
    TEXT_COPY(gpu->driver, "nvidia");
}

void card_init(struct card *card, int index, const char *root)
{
    *card = (struct card){ .root = root, .failing_since = NAN };
    card_blank_gpu(&card->gpu);
    card->gpu.index = index;
}

void card_detach(struct card *card, const struct api *api, struct pulse *pulse)
{
    card->caller = (struct caller){ .api = api, .pulse = pulse };
    gpm_free(&card->at.gpm, &card->caller);
    migs_free(&card->at.migs, &card->caller);
    processes_forget(&card->at.processes);
    card->at = (struct attachment){ 0 };
    metric_set_unknown(card->gpu.value, GPU_METRIC_COUNT);
}

static nv_result read_address(struct card *card, struct nv_device *device)
{
    struct nv_pci pci = { 0 };
    nv_result result;

    CALL_EITHER(result, &card->caller, nvmlDeviceGetPciInfo_v3, nvmlDeviceGetPciInfo_v2, device, &pci);
    if (result_unsupported(result))
        result = CALL(&card->caller, nvmlDeviceGetPciInfo, device, &pci);
    pci.bus_id[sizeof pci.bus_id - 1] = pci.bus_id_legacy[sizeof pci.bus_id_legacy - 1] = '\0';
    if (result == NV_SUCCESS && !pci_normalize(card->gpu.pci, pci.bus_id) &&
        !pci_normalize(card->gpu.pci, pci.bus_id_legacy))
        TEXT_FORMAT(card->gpu.pci, "%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);
    return result;
}

/* Whether every part of the identity that the card has was read. */
static bool read_identity(struct card *card, struct nv_device *device)
{
    char name[NV_DEVICE_NAME_V2_BUFFER_SIZE + 1] = "", uuid[NV_DEVICE_UUID_V2_BUFFER_SIZE + 1] = "";
    const nv_result placed = read_address(card, device);
    nv_result named = CALL(&card->caller, nvmlDeviceGetName, device, name, sizeof name - 1);
    const nv_result numbered = CALL(&card->caller, nvmlDeviceGetUUID, device, uuid, sizeof uuid - 1);

    /* A name that fills its buffer is not one. */
    if (named == NV_SUCCESS && name[sizeof name - 2])
        named = NV_ERROR_UNKNOWN;
    if (named == NV_SUCCESS)
        TEXT_COPY(card->gpu.name, name);
    if (numbered == NV_SUCCESS)
        TEXT_COPY(card->gpu.uuid, uuid);
    return (!placed || result_unsupported(placed)) && (!named || result_unsupported(named)) &&
           (!numbered || result_unsupported(numbered));
}

static void read_kind(struct card *card)
{
    /* These share the host's memory even where the driver reports it as their own. */
    static const char *const chips[] = { "GB10", "Thor", "Orin", "Xavier" };
    unsigned mode = 0;

    card->gpu.value[GPU_UNIFIED_MEMORY] = card->gpu.value[GPU_UNIFIED_MEMORY] == 1;
    for (size_t i = 0; i < COUNT_OF(chips); i++) {
        const char *found = strstr(card->gpu.name, chips[i]);

        if (found && strchr(" ", found[strlen(chips[i])]))
            card->gpu.value[GPU_UNIFIED_MEMORY] = 1;
    }
    card->at.virtual = CALL(&card->caller, nvmlDeviceGetVirtualizationMode, card->at.device, &mode) == NV_SUCCESS &&
                       mode == NV_GPU_VIRTUALIZATION_MODE_VGPU;
}

/* Without persistence mode, the first call for a handle may be what starts the GPU. */
static nv_result get_handle(struct card *card, struct nv_device **device)
{
    struct pulse *pulse = card->caller.pulse;
    const bool first = pulse->start_s == 0 && !card->is_started;
    nv_result result;

    if (first)
        pulse->start_s = INFINITY;
    CALL_EITHER(result, &card->caller, nvmlDeviceGetHandleByIndex_v2, nvmlDeviceGetHandleByIndex,
                (unsigned)card->gpu.index, device);
    if (first)
        pulse->start_s = result == NV_SUCCESS ? os_monotonic() - card->now : 0;
    return result;
}

bool card_is_known(const struct card *card)
{
    return card->at.device && card->at.renaming_due == 0;
}

static void complete_identity(struct card *card)
{
    card->at.renaming_due = read_identity(card, card->at.device) ? 0 : card->now + renaming_period_s;
    read_kind(card);
}

nv_result card_attach(struct card *card, const struct api *api, struct pulse *pulse)
{
    struct nv_device *device = NULL;
    nv_result result = NV_SUCCESS;
    bool is_named = false;

    card->caller = (struct caller){ .api = api, .pulse = pulse };
    card->now = os_monotonic();
    if (card->at.renaming_due > 0 && card->now >= card->at.renaming_due)
        complete_identity(card);
    if (card->at.device)
        return NV_SUCCESS;
    for (int try = 0; try < ATTACH_TRIES && !is_named && !result_unsupported(result); try++) {
        result = get_handle(card, &device);
        is_named = result == NV_SUCCESS && read_identity(card, device);
    }
    if (result == NV_SUCCESS) {
        card->now = os_monotonic();
        card->at.device = device;
        card->at.renaming_due = is_named ? 0 : card->now + renaming_period_s;
        read_kind(card);
    }
    return result;
}

void card_count_link_errors(struct card *card, enum gpu_metric metric, unsigned link, double count)
{
    struct link_total *total = &card->at.link_errors[metric - GPU_NVLINK_CRC];

    total->part[link] = count;
    card->gpu.value[metric] = 0;
    for (size_t i = 0; i < COUNT_OF(total->part); i++)
        card->gpu.value[metric] += total->part[i];
}

static void forget(struct gpu *gpu, enum gpu_metric first, enum gpu_metric last)
{
    metric_set_unknown(&gpu->value[first], last - first + 1);
}

static void present_shared_memory(const struct card *card, struct snapshot *out)
{
    struct gpu *gpu = &out->gpus[0];
    double held = card->at.processes.hidden ? NAN : 0;

    for (size_t i = 0; i < out->proc_count; i++)
        held += out->procs[i].value[PROC_VRAM];
    forget(gpu, GPU_VRAM_USED, GPU_VRAM_RESERVED);
    gpu->value[GPU_SHARED_USED] = held;
    TEXT_COPY(gpu->detail, "it shares the host's memory, so it has no VRAM to report");
}

static void present(const struct card *card, struct snapshot *out)
{
    struct gpu *gpu = &out->gpus[0];
    double *v = gpu->value;

    processes_present(card, out);
    migs_present(&card->at.migs, out);
    if (v[GPU_MIG] == 1 && isnan(v[GPU_UTIL]) && !gpu->detail[0])
        TEXT_COPY(gpu->detail, "the driver reports no utilization for a GPU that is split with MIG");
    if (v[GPU_UNIFIED_MEMORY] == 1)
        present_shared_memory(card, out);
    /* Such a GPU reports a PCIe link that carries none of its data. */
    if (v[GPU_UNIFIED_MEMORY] == 1 || card->at.virtual)
        forget(gpu, GPU_PCIE_GEN, GPU_PCIE_TX);
    if (!(v[GPU_NVLINK_TOTAL] > 0)) {
        forget(gpu, GPU_NVLINK_TOTAL, GPU_NVLINK_RECOVERIES);
        forget(gpu, GPU_NVLINK_RX, GPU_NVLINK_TX);
    }
    if (card->at.bad_inforom) {
        gpu->fault = FAULT_BAD_INFOROM;
        TEXT_COPY(gpu->detail, "the driver says that its infoROM is corrupted");
    }
}

static void set_trouble(struct gpu *gpu, enum gpu_fault fault, const char *detail)
{
    gpu->state = fault == FAULT_NONE ? GPU_STALE : GPU_LOST;
    gpu->fault = fault;
    TEXT_COPY(gpu->detail, detail);
}

static void explain_failure(const struct card *card, nv_result failure, struct gpu *gpu)
{
    if (failure == NV_ERROR_GPU_IS_LOST) {
        set_trouble(gpu, FAULT_OFF_BUS, "the driver says that it has fallen off the bus");
    } else if (failure == NV_ERROR_RESET_REQUIRED) {
        set_trouble(gpu, FAULT_NEEDS_RESET, "the driver says that it needs a reset");
    } else if (failure == NV_ERROR_INSUFFICIENT_POWER) {
        set_trouble(gpu, FAULT_NO_POWER, "the driver says that its power cables are not properly attached");
    } else if (result_ends_session(failure)) {
        set_trouble(gpu, FAULT_NONE, "the driver was unloaded or replaced");
    } else if (result_denied(failure)) {
        set_trouble(gpu, FAULT_NONE, "this user may not open it");
    } else {
        const bool lasting = !card->has_worked || card->now - card->failing_since >= failing_limit_s;

        set_trouble(gpu, lasting ? FAULT_FAILING : FAULT_NONE, "");
        TEXT_FORMAT(gpu->detail, "calls to the driver fail for it, with NVML error %u", failure);
    }
}

void card_read(struct card *card, nv_result attached, struct snapshot *out)
{
    nv_result failure = attached == NV_SUCCESS ? schedule_run(card) : attached;
    struct gpu *gpu = &out->gpus[0];

    failure = card->caller.fatal ? card->caller.fatal : failure;
    card->failure = failure;
    card->at.bad_inforom |= card->caller.bad_inforom;
    if (failure == NV_SUCCESS) {
        card->has_worked = true;
        card->failing_since = NAN;
        *gpu = card->gpu;
        present(card, out);
        return;
    }
    card->failing_since = fmin(card->failing_since, card->now);
    card_detach(card, card->caller.api, card->caller.pulse);
    *gpu = card->gpu;
    explain_failure(card, failure, gpu);
}
