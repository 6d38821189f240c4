#include "sources/host/allocations.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/machine.h"
#include "sources/host/json_file.h"
#include "sources/host/state.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KUBELET_CHECKPOINT "/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"

enum { LISTING_PERIOD_S = 15, DEEPEST_OWNER = 5, MOST_PROCESSES_ASKED = 16 };

struct allocation {
    char job_id[JOB_ID_SIZE];
    int pid; /* a process that speaks for the job */
    struct gpu_set gpus;
};

struct listing {
    struct host *host;
    const struct snapshot *snapshot;
    json_t *checkpoint;
    struct allocations found;
};

/* By UUID or PCI address. The device plugin adds "::N" to the id of a time-sliced GPU. */
static void add_named_gpu(struct gpu_set *gpus, const struct snapshot *snapshot, const char *id)
{
    for (size_t i = 0; id && i < snapshot->gpu_count; i++) {
        const struct gpu *gpu = &snapshot->gpus[i];
        const char *rest = gpu->uuid[0] ? text_after(id, gpu->uuid) : NULL;

        if ((rest && !isalnum((unsigned char)*rest)) || (gpu->pci[0] && text_equal(id, gpu->pci)))
            gpu_set_add(gpus, gpu->index);
    }
}

static void add_named_gpus(struct gpu_set *gpus, const struct snapshot *snapshot, const json_t *ids)
{
    for (size_t i = 0; i < json_array_size(ids); i++)
        add_named_gpu(gpus, snapshot, json_string_value(json_array_get(ids, i)));
}

static struct gpu_set gpus_of_pod(const struct listing *listing, const char *uid)
{
    const json_t *entries = json_object_get(json_object_get(listing->checkpoint, "Data"), "PodDeviceEntries");
    struct gpu_set gpus = { 0 };

    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        json_t *ids = json_object_get(entry, "DeviceIDs");

        if (!text_equal(json_file_text(entry, "PodUID"), uid))
            continue;
        /* A list before Kubernetes 1.20, and a list for each NUMA node since. */
        add_named_gpus(&gpus, listing->snapshot, ids);
        for (void *node = json_object_iter(ids); node; node = json_object_iter_next(ids, node))
            add_named_gpus(&gpus, listing->snapshot, json_object_iter_value(node));
    }
    return gpus;
}

/* Slurm numbers each MIG slice as a GPU, so its numbers are then not the cards'. */
static bool has_split_gpu(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        if (snapshot->gpus[i].value[GPU_MIG] == 1)
            return true;
    return false;
}

/* These count over the whole node. CUDA_VISIBLE_DEVICES does not: it starts from 0 in a job confined to its GPUs. */
static struct gpu_set gpus_of_slurm_process(const struct listing *listing, const struct process *process)
{
    struct reader *reader = &listing->host->reader;
    const size_t length = process_read_environment(process, reader);
    const char *list = procfs_variable(reader->scratch, length, "SLURM_JOB_GPUS");
    const struct cpu_set numbers =
        cpu_set_parse(list ? list : procfs_variable(reader->scratch, length, "SLURM_STEP_GPUS"));
    struct gpu_set gpus = { 0 };

    for (int index = cpu_set_next(&numbers, -1); index >= 0; index = cpu_set_next(&numbers, index))
        if (snapshot_gpu(listing->snapshot, index))
            gpu_set_add(&gpus, index);
    return gpus;
}

static struct allocation *find(const struct allocations *allocations, const char *job_id)
{
    for (size_t i = 0; i < allocations->count; i++)
        if (text_equal(allocations->held[i].job_id, job_id))
            return &allocations->held[i];
    return NULL;
}

/* Each step of a Slurm job knows only its own GPUs, so the job's are those of all its processes. */
static void ask_process(struct listing *listing, const struct process *process)
{
    const struct owner *owner = &process->identity.owner, *own = &listing->host->jobs.own_owner;
    struct gpu_set gpus = { 0 };

    if (owner->kind == JOB_POD && !text_equal(owner->job_id, own->job_id))
        gpus = gpus_of_pod(listing, owner->pod_uid);
    /* Inside a Slurm job, gpuwhy's own GPUs may be numbered differently from the node's. */
    else if (owner->kind == JOB_SLURM && own->kind != JOB_SLURM && !has_split_gpu(listing->snapshot))
        gpus = gpus_of_slurm_process(listing, process);
    if (gpu_set_count(&gpus) == 0)
        return;

    struct allocation *allocation = find(&listing->found, owner->job_id);

    if (!allocation) {
        allocation = APPEND(listing->found.held, listing->found.count);
        memcpy(allocation->job_id, owner->job_id, JOB_ID_SIZE);
    }
    /* A pod's sandbox says nothing about its user. */
    if (!allocation->pid || !text_equal(process->stat.comm, "pause"))
        allocation->pid = process->pid;
    gpu_set_merge(&allocation->gpus, &gpus);
}

static void ask_pid(struct listing *listing, int pid)
{
    const struct process *process = processes_follow(&listing->host->processes, &listing->host->reader, pid);

    if (process)
        ask_process(listing, process);
}

static void ask_cgroup(struct listing *listing, const char *path, const struct owner *owner)
{
    const struct gpu_set pod_gpus = gpus_of_pod(listing, owner->pod_uid);
    int *pids = NULL;
    size_t count = 0;

    if (owner->kind == JOB_SLURM || gpu_set_count(&pod_gpus) > 0)
        cgroups_list_pids(&listing->host->cgroups, &listing->host->reader, path, &pids, &count);
    for (size_t i = 0; i < count; i += 1 + count / MOST_PROCESSES_ASKED)
        ask_pid(listing, pids[i]);
    free(pids);
}

static bool may_lead_to_owner(const char *name)
{
    static const char *const parts[] = { "slurm", "uid_", "kube", "burstable", "besteffort", "system.slice" };

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

/* Returns how many pods and Slurm jobs there are below path. */
static size_t walk(struct listing *listing, const char *mount, const char *path, int depth)
{
    struct os_dir *dir = os_dir_open(listing->host->reader.root, "%s%s", mount, path);
    char child[OS_PATH_SIZE];
    size_t owners = 0;

    for (const char *name = NULL; (name = os_dir_next_folder(dir));) {
        if ((size_t)snprintf(child, sizeof child, "%s/%s", path, name) >= sizeof child)
            continue;

        const struct owner owner = owner_of_path(child);

        if (owner.kind == JOB_POD || owner.kind == JOB_SLURM) {
            ask_cgroup(listing, child, &owner);
            owners++;
        } else if (depth > 1 && may_lead_to_owner(name)) {
            owners += walk(listing, mount, child, depth - 1);
        }
    }
    os_dir_close(dir);
    return owners;
}

/* A dumped tree may have each process's cgroup file, but not the cgroups themselves. */
static void ask_all_owned(struct listing *listing)
{
    struct reader *reader = &listing->host->reader;
    struct os_dir *dir = os_dir_open(reader->root, "/proc");
    char path[OS_PATH_SIZE];

    for (const char *name = NULL; (name = os_dir_next_folder(dir));) {
        os_read(reader->scratch, SCRATCH_SIZE, reader->root, "/proc/%s/cgroup", name);
        pulse_beat(reader->pulse);

        const enum job_kind kind = owner_of_process(reader->scratch, path, sizeof path).kind;

        if (kind == JOB_POD || kind == JOB_SLURM)
            ask_pid(listing, procfs_pid(name));
    }
    os_dir_close(dir);
}

static void list_allocations(struct host *host, const struct snapshot *snapshot)
{
    const char *const *mounts = host->cgroups.mounts;
    struct listing listing = { host, snapshot, json_file_read(host->reader.root, KUBELET_CHECKPOINT), { 0 } };
    size_t owners = 0;

    for (size_t i = 0; i < CONTROLLER_COUNT && owners == 0; i++)
        owners = mounts[i] ? walk(&listing, mounts[i], "", DEEPEST_OWNER) : 0;
    if (host->reader.dumped && listing.found.count == 0)
        ask_all_owned(&listing);
    for (size_t i = 0; i < host->jobs.count; i++)
        if (host->jobs.all[i]->lead)
            ask_process(&listing, host->jobs.all[i]->lead);
    json_decref(listing.checkpoint);
    free(host->allocations.held);
    host->allocations.held = listing.found.held;
    host->allocations.count = listing.found.count;
    host->allocations.gpu_count = snapshot->gpu_count;
}

/* A job that uses no GPU is followed through the process that speaks for it. NULL once that has ended. */
static struct tracked_job *job_of(struct host *host, const struct allocation *allocation)
{
    struct tracked_job *job = jobs_find(&host->jobs, allocation->job_id);

    if (job && job->lead)
        return job;

    struct process *process = processes_follow(&host->processes, &host->reader, allocation->pid);

    if (!process || !text_equal(process->identity.owner.job_id, allocation->job_id))
        return NULL;
    return jobs_seed(&host->jobs, &host->processes, &host->reader, process);
}

static bool seed_all(struct host *host)
{
    bool all_found = true;

    for (size_t i = 0; i < host->allocations.count; i++) {
        struct tracked_job *job = job_of(host, &host->allocations.held[i]);

        if (job)
            job->allocated = host->allocations.held[i].gpus;
        else
            all_found = false;
    }
    return all_found;
}

void allocations_seed(struct host *host, const struct snapshot *snapshot)
{
    const bool due = reader_due(&host->reader, &host->allocations.due, LISTING_PERIOD_S);

    if (snapshot->gpu_count > 0 && (due || host->allocations.gpu_count != snapshot->gpu_count || !seed_all(host))) {
        list_allocations(host, snapshot);
        seed_all(host);
    }
}

void allocations_free(struct allocations *allocations)
{
    free(allocations->held);
}
