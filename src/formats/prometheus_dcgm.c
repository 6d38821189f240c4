/* What dcgm-exporter serves by default, so that its dashboards and alerts keep working. */
#include "formats/exposition.h"
#include "formats/prometheus_report.h"
#include "model/alloc.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The figures that are not one metric. */
enum { VRAM_FREE = GPU_METRIC_COUNT, LAST_XID, NVLINK_TRAFFIC };

static const struct field {
    const char *name, *help;
    double scale;
    int figure;
    bool is_counter;
} fields[] = {
    { "DCGM_FI_DEV_SM_CLOCK", "Core clock, in MHz", 1, GPU_CLOCK, false },
    { "DCGM_FI_DEV_MEM_CLOCK", "Memory clock, in MHz", 1, GPU_MEM_CLOCK, false },
    { "DCGM_FI_DEV_MEMORY_TEMP", "Memory temperature, in C", 1, GPU_TEMP_MEM, false },
    { "DCGM_FI_DEV_GPU_TEMP", "Core temperature, in C", 1, GPU_TEMP, false },
    { "DCGM_FI_DEV_POWER_USAGE", "Power drawn, in W", 1, GPU_POWER, false },
    { "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "Energy used, in mJ", 1000, GPU_ENERGY, true },
    { "DCGM_FI_DEV_PCIE_REPLAY_COUNTER", "PCIe packets sent again", 1, GPU_PCIE_REPLAYS, true },
    { "DCGM_FI_DEV_GPU_UTIL", "Time with work running, in %", 1, GPU_UTIL, false },
    { "DCGM_FI_DEV_MEM_COPY_UTIL", "Time that memory was read or written, in %", 1, GPU_MEM_UTIL, false },
    { "DCGM_FI_DEV_ENC_UTIL", "Video encoder use, in %", 1, GPU_ENCODER, false },
    { "DCGM_FI_DEV_DEC_UTIL", "Video decoder use, in %", 1, GPU_DECODER, false },
    { "DCGM_FI_DEV_XID_ERRORS", "The number of the latest Xid, or 0", 1, LAST_XID, false },
    { "DCGM_FI_DEV_FB_FREE", "Device memory free, in MiB", 1, VRAM_FREE, false },
    { "DCGM_FI_DEV_FB_USED", "Device memory in use, in MiB", 1, GPU_VRAM_USED, false },
    { "DCGM_FI_DEV_FB_RESERVED", "Device memory that the driver keeps, in MiB", 1, GPU_VRAM_RESERVED, false },
    { "DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", "Rows replaced after an uncorrected error", 1, GPU_REMAP_UNCORRECTED,
      true },
    { "DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS", "Rows replaced after corrected errors", 1, GPU_REMAP_CORRECTED, true },
    { "DCGM_FI_DEV_ROW_REMAP_FAILURE", "1 when a bad row could not be replaced", 1, GPU_REMAP_FAILED, false },
    /* A rate, although dcgm-exporter declares it a counter. */
    { "DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL", "NVLink traffic both ways, in MiB/s", 1 / MIB, NVLINK_TRAFFIC, true },
    { "DCGM_FI_PROF_GR_ENGINE_ACTIVE", "Share of time with work running", 0.01, GPU_UTIL, false },
    { "DCGM_FI_PROF_SM_ACTIVE", "Share of the multiprocessors that had work", 0.01, GPU_SM_ACTIVE, false },
    { "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", "Share of time that tensor cores were in use", 0.01, GPU_TENSOR_ACTIVE,
      false },
    { "DCGM_FI_PROF_DRAM_ACTIVE", "Share of memory bandwidth in use", 0.01, GPU_DRAM_ACTIVE, false },
    { "DCGM_FI_PROF_PCIE_TX_BYTES", "PCIe traffic out of the GPU, in bytes a second", 1, GPU_PCIE_TX, false },
    { "DCGM_FI_PROF_PCIE_RX_BYTES", "PCIe traffic into the GPU, in bytes a second", 1, GPU_PCIE_RX, false },
};

/* One label set, which every field repeats: a GPU or one of its MIG instances, with one of its jobs. */
struct entity {
    const struct gpu *gpu;
    const struct mig *mig;
    struct buffer labels;
};

struct entities {
    struct entity *items;
    size_t count;
};

/* 0 only when the log can be read, and so would have told. */
static double last_xid(const struct report *report, const struct gpu *gpu)
{
    const struct source_status *log = snapshot_source(report->snapshot, SOURCE_NAME_KERNEL_LOG);

    for (size_t i = report->markers->count; i-- > 0;) {
        const struct marker *marker = &report->markers->items[i];

        if (marker->kind == MARKER_XID && marker->pci[0] && snapshot_gpu_at(report->snapshot, marker->pci) == gpu)
            return marker->code;
    }
    return isnan(gpu->value[GPU_LAST_XID]) && log && log->state == SOURCE_OK ? 0 : gpu->value[GPU_LAST_XID];
}

static double left_of(double total, double taken)
{
    return total < taken ? 0 : total - taken;
}

static double gpu_figure(const struct report *report, const struct gpu *gpu, int figure)
{
    const double *value = gpu->value;

    switch (figure) {
    case VRAM_FREE:
        return left_of(value[GPU_VRAM_TOTAL], value[GPU_VRAM_USED] + fmax(0, value[GPU_VRAM_RESERVED]));
    case LAST_XID:
        return last_xid(report, gpu);
    case NVLINK_TRAFFIC:
        return value[GPU_NVLINK_RX] + value[GPU_NVLINK_TX];
    default:
        return value[figure];
    }
}

/* Work and memory are each instance's own, while the rest is the card's and is repeated for each. */
static double mig_figure(const struct report *report, const struct entity *entity, int figure)
{
    switch (figure) {
    case GPU_SM_ACTIVE:
        return entity->mig->sm_active_pct;
    case GPU_VRAM_USED:
        return entity->mig->vram_used_mb;
    case VRAM_FREE:
        return left_of(entity->mig->vram_total_mb, entity->mig->vram_used_mb);
    default:
        return figure < GPU_TEMP ? NAN : gpu_figure(report, entity->gpu, figure);
    }
}

/* As NVML spells it: "00000000:1A:00.0". */
static void label_bus(struct buffer *labels, const char *pci)
{
    char id[PCI_SIZE + 4];

    TEXT_FORMAT(id, "%s%s", strcspn(pci, ":") == 4 && pci[4] ? "0000" : "", pci);
    for (char *at = id; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    label_add(labels, "pci_bus_id", id);
}

static struct buffer *add_entity(struct entities *all, const char *host, const struct gpu *gpu, const struct mig *mig)
{
    struct entity *entity = APPEND(all->items, all->count);
    struct buffer *labels = &entity->labels;
    char device[32];

    entity->gpu = gpu;
    entity->mig = mig;
    TEXT_FORMAT(device, "%s%d", gpu->vendor[0] ? gpu->vendor : "gpu", gpu->index);
    label_add_number(labels, "gpu", gpu->index);
    label_add(labels, "UUID", gpu->uuid);
    label_bus(labels, gpu->pci);
    label_add(labels, "device", device);
    label_add(labels, "modelName", gpu->name);
    if (mig) {
        label_add(labels, "GPU_I_PROFILE", mig->profile);
        label_add_number(labels, "GPU_I_ID", mig->instance);
    }
    /* dcgm-exporter has renamed the label, and there are dashboards for each spelling. */
    label_add(labels, "Hostname", host);
    label_add(labels, "hostname", host);
    label_add(labels, "DCGM_FI_DRIVER_VERSION", gpu->driver_version);
    return labels;
}

static bool job_has_mig(const struct snapshot *snapshot, const struct job *job, const struct mig *mig)
{
    for (size_t i = 0; i < snapshot->proc_count; i++) {
        const struct proc *proc = &snapshot->procs[i];

        if (proc->gpu_index == mig->gpu_index && proc->mig_instance == mig->instance &&
            text_equal(proc->job_id, job->id))
            return true;
    }
    return false;
}

static void add_entities(struct entities *all, const struct snapshot *snapshot, const struct gpu *gpu,
                         const struct mig *mig)
{
    const size_t before = all->count;

    for (size_t i = 0; i < snapshot->job_count && i < MOST_EXPOSED_JOBS; i++) {
        const struct job *job = &snapshot->jobs[i];

        if (mig ? !job_has_mig(snapshot, job, mig) : !job_has_gpu(job, gpu->index))
            continue;

        const struct workload workload = workload_of(snapshot, job);

        if (workload.pod[0] || workload.slurm_job[0]) {
            struct buffer *labels = add_entity(all, snapshot->host, gpu, mig);

            label_add(labels, "container", workload.pod[0] ? workload.container : "");
            label_add(labels, "namespace", workload.pod_namespace);
            label_add(labels, "pod", workload.pod);
            label_add(labels, "hpc_job", workload.slurm_job);
        }
    }
    if (all->count == before)
        add_entity(all, snapshot->host, gpu, mig);
}

static struct entities find_entities(const struct snapshot *snapshot)
{
    struct entities all = { 0 };

    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        const struct gpu *gpu = &snapshot->gpus[i];
        const size_t before = all.count;

        for (size_t m = 0; m < snapshot->mig_count; m++)
            if (snapshot->migs[m].gpu_index == gpu->index)
                add_entities(&all, snapshot, gpu, &snapshot->migs[m]);
        if (all.count == before)
            add_entities(&all, snapshot, gpu, NULL);
    }
    return all;
}

static void label_xid(struct buffer *labels, int code, xid_words *meaning)
{
    label_add_number(labels, "err_code", code);
    label_add(labels, "err_msg", code == 0 ? "No Error" : meaning ? meaning(code) : "");
}

void prometheus_dcgm_report(struct buffer *out, const struct report *report, xid_words *xid_meaning)
{
    const struct entities all = find_entities(report->snapshot);
    struct exposition to = { .out = out };
    struct buffer labels = { 0 };

    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        (field->is_counter ? expose_counter : expose_gauge)(&to, field->name, field->help);
        for (size_t i = 0; i < all.count; i++) {
            const struct entity *entity = &all.items[i];
            const double value = entity->mig ? mig_figure(report, entity, field->figure)
                                             : gpu_figure(report, entity->gpu, field->figure);

            labels_begin(&labels, &entity->labels);
            if (field->figure == LAST_XID && !isnan(value))
                label_xid(&labels, (int)value, xid_meaning);
            expose_sample(&to, &labels, value * field->scale);
        }
    }
    for (size_t i = 0; i < all.count; i++)
        buffer_free(&all.items[i].labels);
    free(all.items);
    buffer_free(&labels);
    exposition_free(&to);
}
