/* The three process lists in their three versions, and each process's utilization. */
#include "script.h"

#include <limits.h>
#include <math.h>
#include <string.h>

static bool is_listed(const struct call *call, const struct process *process, enum process_list list)
{
    return (process->lists & list) && (!call->mig || process->instance == (int)call->mig->instance);
}

static size_t entry_size(const struct script *script, int version)
{
    /* These releases wrote longer entries than their header declares. */
    const bool overlong = strcmp(script->version, "535.43") >= 0 && strcmp(script->version, "535.87") < 0 &&
                          strncmp(script->version, "535.1", 5) != 0;

    if (version == 1)
        return sizeof(struct nv_process_v1);
    return version == 3 && overlong ? 32 : sizeof(struct nv_process);
}

static nv_result list_processes(const char *name, struct nv_device *device, enum process_list list, int version,
                                unsigned *count, void *out)
{
    const struct call call = call_device(name, device);
    const unsigned room = out ? *count : 0;

    if (call.result != NV_SUCCESS)
        return call.result;

    const size_t size = entry_size(call.script, version);

    *count = 0;
    for (size_t i = 0; i < call.gpu->process_count; i++) {
        const struct process *process = &call.gpu->processes[i];

        if (!is_listed(&call, process, list) || (*count)++ >= room)
            continue;

        const struct nv_process entry[2] = { {
            .pid = process->pid,
            .used_gpu_memory = isnan(process->vram_mb) ? ULLONG_MAX : (unsigned long long)(process->vram_mb * MIB),
            .gpu_instance_id = (unsigned)process->instance,
            .compute_instance_id = process->instance < 0 ? UINT_MAX : 0,
        } };

        memcpy((char *)out + (*count - 1) * size, entry, size);
        if (call.all_ones)
            memset((char *)out + (*count - 1) * size, 0xff, size);
    }
    return *count > room ? NV_ERROR_INSUFFICIENT_SIZE : NV_SUCCESS;
}

#define LIST_CALLS(symbol, list)                                                             \
    nv_result symbol(struct nv_device *device, unsigned *count, struct nv_process_v1 *out)   \
    {                                                                                        \
        return list_processes(__func__, device, list, 1, count, out);                        \
    }                                                                                        \
    nv_result symbol##_v2(struct nv_device *device, unsigned *count, struct nv_process *out) \
    {                                                                                        \
        return list_processes(__func__, device, list, 2, count, out);                        \
    }                                                                                        \
    nv_result symbol##_v3(struct nv_device *device, unsigned *count, struct nv_process *out) \
    {                                                                                        \
        return list_processes(__func__, device, list, 3, count, out);                        \
    }

LIST_CALLS(nvmlDeviceGetComputeRunningProcesses, LIST_COMPUTE)
LIST_CALLS(nvmlDeviceGetGraphicsRunningProcesses, LIST_GRAPHICS)
LIST_CALLS(nvmlDeviceGetMPSComputeRunningProcesses, LIST_MPS)

/* A process without a figure of its own has an equal share of the GPU's. */
static unsigned share(const struct call *call, double own, enum reading whole)
{
    const double value = isnan(own) ? call_reading(call, whole) / (double)call->gpu->process_count : own;

    return call->all_ones ? UINT_MAX : isnan(value) ? 0 : (unsigned)lround(value);
}

nv_result nvmlDeviceGetProcessUtilization(struct nv_device *device, struct nv_process_sample *out, unsigned *count,
                                          unsigned long long last_seen)
{
    const struct call call = call_device(__func__, device);
    const nv_result result = call_outcome(&call, call_reading(&call, R_util_pct));
    const unsigned room = out ? *count : 0;
    const unsigned long long now = wall_microseconds();

    if (result != NV_SUCCESS)
        return result;
    *count = 0;
    for (size_t i = 0; i < call.gpu->process_count && now > last_seen; i++) {
        const struct process *process = &call.gpu->processes[i];
        const struct nv_process_sample sample = {
            .pid = process->pid,
            .time_stamp = now,
            .sm_util = share(&call, process->util_pct, R_util_pct),
            .enc_util = share(&call, process->enc_util_pct, R_enc_util_pct),
            .dec_util = share(&call, process->dec_util_pct, R_dec_util_pct),
        };

        if ((sample.sm_util || sample.enc_util || sample.dec_util) && (*count)++ < room)
            out[*count - 1] = sample;
    }
    if (*count == 0)
        return NV_ERROR_NOT_FOUND;
    return *count > room ? NV_ERROR_INSUFFICIENT_SIZE : NV_SUCCESS;
}
