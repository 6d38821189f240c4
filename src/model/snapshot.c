#include "model/snapshot.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TEXT = 4096 };

struct text_block {
    struct text_block *next;
    size_t used;
    char bytes[LONGEST_TEXT];
};

const char *const source_state_names[SOURCE_STATE_COUNT] = {
    [SOURCE_OK] = "ok",         [SOURCE_PARTIAL] = "partial",   [SOURCE_ABSENT] = "absent", [SOURCE_DENIED] = "denied",
    [SOURCE_FAILED] = "failed", [SOURCE_STARTING] = "starting", [SOURCE_HUNG] = "hung",
};

const char *const source_fault_names[SOURCE_FAULT_COUNT] = {
    [SOURCE_FAULT_NONE] = "",
    [SOURCE_VERSION_MISMATCH] = "version-mismatch",
    [SOURCE_NOT_LOADED] = "not-loaded",
    [SOURCE_ACCESS_REVOKED] = "access-revoked",
    [SOURCE_DRIVER_STUCK] = "driver-stuck",
};

const char *const origin_names[ORIGIN_COUNT] = {
    [ORIGIN_LIVE] = "live", [ORIGIN_SYSROOT] = "sysroot", [ORIGIN_DEMO] = "demo",
    [ORIGIN_FILE] = "file", [ORIGIN_REMOTE] = "remote",
};

const char *const proc_kind_names[PROC_KIND_COUNT] = {
    [PROC_KIND_UNKNOWN] = "",
    [PROC_COMPUTE] = "compute",
    [PROC_GRAPHICS] = "graphics",
};

const char *const job_kind_names[JOB_KIND_COUNT] = {
    [JOB_PROCESS_TREE] = "process",
    [JOB_CONTAINER] = "container",
    [JOB_POD] = "pod",
    [JOB_SLURM] = "slurm",
};

struct snapshot *snapshot_new(void)
{
    struct snapshot *snapshot = alloc_zeroed(1, sizeof *snapshot);

    snapshot->references = 1;
    metric_set_unknown(snapshot->node, NODE_METRIC_COUNT);
    return snapshot;
}

struct snapshot *snapshot_retain(struct snapshot *snapshot)
{
    snapshot->references++;
    return snapshot;
}

void snapshot_release(struct snapshot *snapshot)
{
    if (!snapshot || --snapshot->references > 0)
        return;
    for (struct text_block *block = snapshot->texts, *next = NULL; block; block = next) {
        next = block->next;
        free(block);
    }
    marker_list_free(&snapshot->markers);
    free(snapshot->sources);
    free(snapshot->gpus);
    free(snapshot->migs);
    free(snapshot->procs);
    free(snapshot->jobs);
    free(snapshot->members);
    free(snapshot->ports);
    free(snapshot);
}

const char *snapshot_text(struct snapshot *snapshot, const char *text)
{
    char clean[LONGEST_TEXT];

    if (!text || !text[0])
        return "";
    TEXT_COPY(clean, text);

    const size_t size = strlen(clean) + 1;
    struct text_block *block = snapshot->texts;

    if (!block || block->used + size > sizeof block->bytes) {
        block = alloc_resized(NULL, 1, sizeof *block);
        block->next = snapshot->texts;
        block->used = 0;
        snapshot->texts = block;
    }
    block->used += size;
    return memcpy(block->bytes + block->used - size, clean, size);
}

struct source_status *snapshot_add_source(struct snapshot *snapshot, const char *name)
{
    struct source_status *source = APPEND(snapshot->sources, snapshot->source_count);

    TEXT_COPY(source->name, name);
    return source;
}

struct gpu *snapshot_add_gpu(struct snapshot *snapshot)
{
    struct gpu *gpu = APPEND(snapshot->gpus, snapshot->gpu_count);

    gpu_init(gpu);
    gpu->index = (int)snapshot->gpu_count - 1;
    return gpu;
}

struct mig *snapshot_add_mig(struct snapshot *snapshot, int gpu_index)
{
    struct mig *mig = APPEND(snapshot->migs, snapshot->mig_count);

    *mig = (struct mig){ .gpu_index = gpu_index, .vram_used_mb = NAN, .vram_total_mb = NAN, .sm_active_pct = NAN };
    return mig;
}

struct proc *snapshot_add_proc(struct snapshot *snapshot, int pid, int gpu_index)
{
    struct proc *proc = APPEND(snapshot->procs, snapshot->proc_count);

    *proc = (struct proc){ .pid = pid, .gpu_index = gpu_index, .mig_instance = -1 };
    proc->user = proc->cmd = proc->job_id = proc->container = proc->pod = proc->slurm_job = "";
    metric_set_unknown(proc->value, PROC_METRIC_COUNT);
    return proc;
}

struct job *snapshot_add_job(struct snapshot *snapshot, const char *id)
{
    struct job *job = APPEND(snapshot->jobs, snapshot->job_count);

    job->id = snapshot_text(snapshot, id);
    job->id_hash = text_hash(job->id);
    job->name = job->user = job->runtime = job->pod_namespace = job->cgroup = job->quota_cgroup = "";
    job->pod_container = "";
    job->cpu_list = job->busiest_thread = job->rival = job->waits_on = "";
    metric_set_unknown(job->value, JOB_METRIC_COUNT);
    return job;
}

struct member *snapshot_add_member(struct snapshot *snapshot, const struct job *job, int pid)
{
    struct member *member = APPEND(snapshot->members, snapshot->member_count);

    *member =
        (struct member){ .job_id = job->id, .pid = pid, .name = "", .cpu_pct = NAN, .rss_mb = NAN, .threads = NAN };
    return member;
}

struct port *snapshot_add_port(struct snapshot *snapshot, const char *name)
{
    struct port *port = APPEND(snapshot->ports, snapshot->port_count);

    TEXT_COPY(port->name, name);
    metric_set_unknown(port->value, PORT_METRIC_COUNT);
    return port;
}

struct proc *snapshot_copy_proc(struct snapshot *snapshot, const struct proc *proc)
{
    struct proc *copy = APPEND(snapshot->procs, snapshot->proc_count);
    const char **texts[] = { &copy->user, &copy->cmd, &copy->job_id, &copy->container, &copy->pod, &copy->slurm_job };

    *copy = *proc;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = snapshot_text(snapshot, *texts[i]);
    return copy;
}

void snapshot_round(struct snapshot *snapshot)
{
    snapshot->ts = round(snapshot->ts * 1000) / 1000;
    snapshot->clock = round(snapshot->clock * 1000) / 1000;
    metric_round(&node_metrics, snapshot->node);
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        metric_round(&gpu_metrics, snapshot->gpus[i].value);
    for (size_t i = 0; i < snapshot->proc_count; i++)
        metric_round(&proc_metrics, snapshot->procs[i].value);
    for (size_t i = 0; i < snapshot->job_count; i++)
        metric_round(&job_metrics, snapshot->jobs[i].value);
    for (size_t i = 0; i < snapshot->port_count; i++)
        metric_round(&port_metrics, snapshot->ports[i].value);
}

bool snapshot_is_settled(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->source_count; i++)
        if (snapshot->sources[i].state == SOURCE_STARTING)
            return false;
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        if (snapshot->gpus[i].state == GPU_STALE)
            return false;
    return true;
}

bool snapshot_is_import(const struct snapshot *snapshot)
{
    return snapshot->origin == ORIGIN_FILE && !snapshot->recorded;
}

const struct gpu *snapshot_gpu(const struct snapshot *snapshot, int index)
{
    if (index >= 0 && (size_t)index < snapshot->gpu_count && snapshot->gpus[index].index == index)
        return &snapshot->gpus[index];
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        if (snapshot->gpus[i].index == index)
            return &snapshot->gpus[i];
    return NULL;
}

const struct gpu *snapshot_gpu_at(const struct snapshot *snapshot, const char *pci)
{
    for (size_t i = 0; pci[0] && i < snapshot->gpu_count; i++)
        if (text_equal(snapshot->gpus[i].pci, pci))
            return &snapshot->gpus[i];
    return NULL;
}

const struct gpu *snapshot_same_gpu(const struct snapshot *snapshot, const struct gpu *gpu)
{
    const struct gpu *likely = snapshot_gpu(snapshot, gpu->index);

    if (likely && gpu_same(likely, gpu))
        return likely;
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        if (gpu_same(&snapshot->gpus[i], gpu))
            return &snapshot->gpus[i];
    return NULL;
}

const struct proc *snapshot_proc(const struct snapshot *snapshot, int pid)
{
    for (size_t i = 0; i < snapshot->proc_count; i++)
        if (snapshot->procs[i].pid == pid)
            return &snapshot->procs[i];
    return NULL;
}

const struct job *snapshot_job(const struct snapshot *snapshot, const char *id)
{
    const unsigned hash = text_hash(id);

    for (size_t i = 0; id[0] && i < snapshot->job_count; i++) {
        const struct job *job = &snapshot->jobs[i];

        if ((job->id_hash == hash || job->id_hash == 0) && text_equal(job->id, id))
            return job;
    }
    return NULL;
}

const struct source_status *snapshot_source(const struct snapshot *snapshot, const char *name)
{
    for (size_t i = 0; i < snapshot->source_count; i++)
        if (text_equal(snapshot->sources[i].name, name))
            return &snapshot->sources[i];
    return NULL;
}
