/* Starting and stopping, handles, identity and MIG instances. */
#include "script.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static atomic_uint users, loads_at_init;

EXPORTED const char *nvmlErrorString(nv_result result);

const char *nvmlErrorString(nv_result result)
{
    return result == NV_SUCCESS ? "Success" : "Scripted error";
}

struct call call_system(const char *name, int gpu)
{
    struct call call = call_begin(name, gpu);

    if (call.result == NV_SUCCESS && users == 0)
        call.result = NV_ERROR_UNINITIALIZED;
    if (call.result == NV_SUCCESS && loads_at_init != call.script->loads)
        call.result = NV_ERROR_UNKNOWN;
    return call;
}

static nv_result start(const char *name)
{
    const struct call call = call_begin(name, NO_GPU);

    if (call.result == NV_SUCCESS && users++ == 0)
        loads_at_init = call.script->loads;
    return call.result;
}

nv_result nvmlInit_v2(void)
{
    return start(__func__);
}

nv_result nvmlInit(void)
{
    return start(__func__);
}

nv_result nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    return start(__func__);
}

nv_result nvmlShutdown(void)
{
    const struct call call = call_begin(__func__, NO_GPU);

    if (users == 0)
        return NV_ERROR_UNINITIALIZED;
    users--;
    return call.result;
}

static nv_result fitted(int length, unsigned size)
{
    return (unsigned)length < size ? NV_SUCCESS : NV_ERROR_INSUFFICIENT_SIZE;
}

nv_result nvmlSystemGetDriverVersion(char *out, unsigned size)
{
    const struct call call = call_system(__func__, NO_GPU);

    return call.result ? call.result : fitted(snprintf(out, size, "%s", call.script->version), size);
}

/* Needs no initialization. The driver's version follows that of CUDA. */
nv_result nvmlSystemGetNVMLVersion(char *out, unsigned size)
{
    const struct call call = call_begin(__func__, NO_GPU);

    return call.result ? call.result : fitted(snprintf(out, size, "13.%s", call.script->version), size);
}

static nv_result count_gpus(const char *name, unsigned *count)
{
    const struct call call = call_system(name, NO_GPU);

    if (call.result == NV_SUCCESS)
        *count = call.all_ones ? ALL_ONES : (unsigned)call.script->gpu_count;
    return call.result;
}

nv_result nvmlDeviceGetCount_v2(unsigned *count)
{
    return count_gpus(__func__, count);
}

nv_result nvmlDeviceGetCount(unsigned *count)
{
    return count_gpus(__func__, count);
}

static nv_result find_gpu(const char *name, unsigned index, struct nv_device **device)
{
    const struct call call = call_system(name, (int)(index % MAX_GPUS));

    if (call.result != NV_SUCCESS)
        return call.result;
    if (index >= call.script->gpu_count)
        return NV_ERROR_INVALID_ARGUMENT;
    *device = device_handle((int)index, -1);
    return NV_SUCCESS;
}

nv_result nvmlDeviceGetHandleByIndex_v2(unsigned index, struct nv_device **device)
{
    return find_gpu(__func__, index, device);
}

nv_result nvmlDeviceGetHandleByIndex(unsigned index, struct nv_device **device)
{
    return find_gpu(__func__, index, device);
}

nv_result nvmlDeviceGetName(struct nv_device *device, char *out, unsigned size)
{
    const struct call call = call_device(__func__, device);

    if (call.result != NV_SUCCESS)
        return call.result;
    if (call.all_ones) {
        memset(out, 0xff, size);
        return NV_SUCCESS;
    }
    if (call.mig)
        return fitted(snprintf(out, size, "%s MIG %s", call.gpu->name, call.mig->profile), size);
    return fitted(snprintf(out, size, "%s", call.gpu->name), size);
}

nv_result nvmlDeviceGetUUID(struct nv_device *device, char *out, unsigned size)
{
    const struct call call = call_device(__func__, device);

    if (call.result != NV_SUCCESS)
        return call.result;
    if (call.mig)
        return fitted(snprintf(out, size, "MIG-%08x%s", call.mig->instance, call.gpu->uuid + 12), size);
    return fitted(snprintf(out, size, "%s", call.gpu->uuid), size);
}

/* Before version 3, the struct ends ahead of the long address. */
static nv_result locate(const char *name, struct nv_device *device, struct nv_pci *out, size_t size)
{
    const struct call call = call_device(name, device);

    if (call.result != NV_SUCCESS)
        return call.result;

    struct nv_pci pci = { .domain = call.gpu->domain, .bus = call.gpu->bus, .device = call.gpu->device };

    pci.pci_device_id = 0x233010de;
    snprintf(pci.bus_id_legacy, sizeof pci.bus_id_legacy, "%04X:%02X:%02X.0", pci.domain & 0xffff, pci.bus & 0xff,
             pci.device & 0xff);
    snprintf(pci.bus_id, sizeof pci.bus_id, "%08X:%02X:%02X.0", pci.domain, pci.bus, pci.device);
    memcpy(out, &pci, size);
    return NV_SUCCESS;
}

nv_result nvmlDeviceGetPciInfo_v3(struct nv_device *device, struct nv_pci *out)
{
    return locate(__func__, device, out, sizeof *out);
}

nv_result nvmlDeviceGetPciInfo_v2(struct nv_device *device, struct nv_pci *out)
{
    return locate(__func__, device, out, offsetof(struct nv_pci, bus_id));
}

nv_result nvmlDeviceGetPciInfo(struct nv_device *device, struct nv_pci *out)
{
    return locate(__func__, device, out, offsetof(struct nv_pci, bus_id));
}

nv_result nvmlDeviceGetMaxMigDeviceCount(struct nv_device *device, unsigned *count)
{
    const struct call call = call_device(__func__, device);

    *count = call.all_ones ? ALL_ONES : call_reading(&call, R_mig_enabled) >= 0 ? MAX_MIGS : 0;
    return call.result;
}

nv_result nvmlDeviceGetMigDeviceHandleByIndex(struct nv_device *device, unsigned slot, struct nv_device **out)
{
    const struct call call = call_device(__func__, device);

    if (call.result != NV_SUCCESS)
        return call.result;
    if (slot >= MAX_MIGS || !call.gpu->migs[slot].present)
        return slot >= MAX_MIGS ? NV_ERROR_INVALID_ARGUMENT : NV_ERROR_NOT_FOUND;
    *out = device_handle(call.gpu->index, (int)slot);
    return NV_SUCCESS;
}

nv_result nvmlDeviceGetGpuInstanceId(struct nv_device *device, unsigned *id)
{
    const struct call call = call_device(__func__, device);

    if (call.result != NV_SUCCESS || !call.mig)
        return call.result ? call.result : NV_ERROR_NOT_SUPPORTED;
    *id = call.mig->instance;
    return NV_SUCCESS;
}

nv_result nvmlDeviceGetComputeInstanceId(struct nv_device *device, unsigned *id)
{
    const struct call call = call_device(__func__, device);

    *id = 0;
    return call.result || call.mig ? call.result : NV_ERROR_NOT_SUPPORTED;
}
