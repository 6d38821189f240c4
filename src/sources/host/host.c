#include "sources/host/host.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/machine.h"
#include "sources/host/measure.h"
#include "sources/host/names.h"
#include "sources/host/orphan.h"
#include "sources/host/outsiders.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_DESCRIPTORS = 768, DEVICE_CHECK_S = 2 };
/* The kernel gives the first PID namespace this fixed number. */
#define HOST_PID_NAMESPACE "pid:[4026531836]"

struct host *host_open(const struct source_config *config)
{
    struct host *host = alloc_zeroed(1, sizeof *host);

    host->reader.root = config->root ? config->root : "";
    host->reader.scratch = alloc_resized(NULL, SCRATCH_SIZE, 1);
    return host;
}

/* Finds out what kind of /proc the root has, and where gpuwhy stands in it. */
static void get_bearings(struct host *host)
{
    struct reader *reader = &host->reader;
    int proc = os_open(reader->root, "/proc");
    double nested_pids[2];
    char link[64];

    reader->dumped = !os_is_kernel_file(proc);
    os_close(&proc);
    reader->ticks_per_second = os_ticks_per_second();
    reader->page_bytes = os_page_bytes();
    reader->spare_descriptors = (size_t)fmin(os_descriptor_limit() / 2.0, MOST_DESCRIPTORS);
    host->cgroups.own = host->own_cgroups = jobs_find_self(&host->jobs, reader);
    cgroups_find_mounts(&host->cgroups, reader->root);
    host->in_pid_namespace =
        os_read_link(link, sizeof link, reader->root, "/proc/self/ns/pid") && !text_equal(link, HOST_PID_NAMESPACE);

    /* A second pid means that this /proc is an outer namespace's. */
    os_read(reader->scratch, SCRATCH_SIZE, reader->root, "/proc/self/status");
    procfs_numbers(procfs_field(reader->scratch, "NSpid:"), nested_pids, COUNT_OF(nested_pids));
    host->sees_whole_host = !host->in_pid_namespace || !isnan(nested_pids[1]);
    reader->our_pids = !reader->dumped && host->jobs.own_line[0] == os_own_pid() && isnan(nested_pids[1]);
}

static bool has_gpu_device_open(const char *root, int pid)
{
    static const char *const devices[] = { "/dev/nvidia", "/dev/dri/", "/dev/kfd", "/dev/dxg", "/dev/nvgpu" };
    struct os_dir *dir = os_dir_open(root, "/proc/%d/fd", pid);
    bool found = false;
    char path[64];

    for (const char *name = NULL; !found && (name = os_dir_next(dir));) {
        os_read_link(path, sizeof path, root, "/proc/%d/fd/%s", pid, name);
        for (size_t i = 0; i < COUNT_OF(devices); i++)
            found |= text_after(path, devices[i]) != NULL;
    }
    os_dir_close(dir);
    return found;
}

/* In a PID namespace a driver may give the host's pid, which an unrelated process can have here. */
static struct process *identify(struct host *host, int pid)
{
    struct process *process = processes_follow(&host->processes, &host->reader, pid);

    if (!process || !host->in_pid_namespace)
        return process;
    if (!process->opened_gpu && reader_due(&host->reader, &process->opened_gpu_due, DEVICE_CHECK_S))
        process->opened_gpu = has_gpu_device_open(host->reader.root, pid);
    return process->opened_gpu ? process : NULL;
}

/* Returns whether every GPU process could be seen. */
static bool seed_gpu_jobs(struct host *host, const struct snapshot *snapshot)
{
    bool all_seen = true;

    for (size_t i = 0; i < snapshot->proc_count; i++) {
        struct process *process = identify(host, snapshot->procs[i].pid);

        all_seen &= process != NULL;
        if (process && !process->holds_gpu) {
            process->holds_gpu = true;
            jobs_seed(&host->jobs, &host->processes, &host->reader, process);
        }
    }
    return all_seen;
}

static bool has_unreadable_gpu(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        if (snapshot->gpus[i].state == GPU_STALE || snapshot->gpus[i].state == GPU_LOST)
            return true;
    return false;
}

static void find_jobs(struct host *host, const struct snapshot *snapshot)
{
    processes_refresh(&host->processes, &host->reader);

    const bool all_seen = seed_gpu_jobs(host, snapshot);

    allocations_seed(host, snapshot);
    jobs_gather(&host->jobs, &host->processes, &host->reader, &host->cgroups);
    outsiders_search(host, (host->in_pid_namespace && !all_seen) || has_unreadable_gpu(snapshot));
    jobs_gather(&host->jobs, &host->processes, &host->reader, &host->cgroups);
    jobs_prune(&host->jobs);
}

static void add_jobs(struct host *host, struct snapshot *snapshot)
{
    for (size_t i = 0; i < host->jobs.count; i++) {
        struct tracked_job *tracked = host->jobs.all[i];

        names_find(tracked, &host->reader, &host->users);
        outsiders_name_rival(host, tracked, measure_job(host, tracked, snapshot), snapshot);
    }
}

static void complete_proc(struct host *host, struct process *process, struct proc *proc, struct snapshot *snapshot)
{
    const struct tracked_job *tracked = process->job;
    struct job *job = &snapshot->jobs[tracked->position];

    proc->start = process->stat.start;
    proc->state = process->stat.state;
    proc->orphan = orphan_check(process, &host->processes, &host->reader, !host->sees_whole_host);
    proc->user = snapshot_text(snapshot, users_name(&host->users, host->reader.root, process->identity.uid));
    proc->cmd = snapshot_text(snapshot, process->identity.command);
    proc->job_id = job->id;
    proc->container = snapshot_text(snapshot, process->identity.owner.container);
    proc->pod = snapshot_text(snapshot, tracked->owner.pod_uid[0] ? tracked->owner_name : "");
    proc->slurm_job = snapshot_text(snapshot, tracked->slurm_number);
    proc->value[PROC_CPU] = process_cpu_pct(process);
    proc->value[PROC_RSS] = process_rss_mb(process, &host->reader);
    proc->value[PROC_IO_READ] = process->fetched.total;
    proc->value[PROC_IO_WRITE] = process->stored.total;
    gpu_set_add(&job->gpus, proc->gpu_index);
    sum_known(&job->value[JOB_VRAM], proc->value[PROC_VRAM]);
}

/* The GPU processes that could not be seen, or not wholly. */
struct blind_spots {
    size_t unseen, denied;
};

static struct blind_spots complete_procs(struct host *host, struct snapshot *snapshot)
{
    struct blind_spots blind = { 0 };

    for (size_t i = 0; i < snapshot->proc_count; i++) {
        struct process *process = processes_find(&host->processes, snapshot->procs[i].pid);

        if (process && process->holds_gpu) {
            complete_proc(host, process, &snapshot->procs[i], snapshot);
            blind.denied += process->io_denied;
        } else {
            blind.unseen++;
        }
    }
    return blind;
}

static void set_status(struct source_status *status, enum source_state state, const char *detail, const char *remedy)
{
    status->state = state;
    TEXT_COPY(status->detail, detail);
    TEXT_COPY(status->remedy, remedy);
}

static void report_status(const struct host *host, struct blind_spots blind, struct snapshot *snapshot)
{
    struct source_status *status = snapshot_add_source(snapshot, SOURCE_NAME_HOST);
    const char *root = host->reader.root;

    if (!host->node.readable && !os_exists(root, "/proc/")) {
        set_status(status, SOURCE_ABSENT, "",
                   root[0] ? "Give --sysroot the folder that holds proc and sys." : "Mount /proc.");
        TEXT_FORMAT(status->detail, "there is no %s/proc", root);
    } else if (blind.unseen > 0 && !host->sees_whole_host) {
        set_status(status, SOURCE_PARTIAL, "gpuwhy runs in a PID namespace, which hides some GPU processes",
                   "Run it on the host, or share the host's: --pid=host for Docker, hostPID: true for a pod.");
    } else if (blind.unseen > 0) {
        set_status(status, SOURCE_PARTIAL, "some GPU processes are not in /proc: they have ended, or are hidden",
                   "If /proc is mounted with hidepid, run gpuwhy as root or as their user.");
    } else if (blind.denied > 0) {
        set_status(status, SOURCE_PARTIAL, "other users' I/O counts, environment and /dev/shm cannot be read",
                   "Run gpuwhy as root, or as the job's user.");
    } else if (!host->node.readable) {
        set_status(status, SOURCE_PARTIAL, "/proc/stat cannot be read, so the node's CPU use is unknown",
                   "Mount /proc without subset=pid, or add the file to the dumped tree.");
    } else {
        set_status(status, SOURCE_OK, "processes, threads and cgroups", "");
    }
}

static void begin_tick(struct host *host, struct pulse *pulse)
{
    struct reader *reader = &host->reader;

    reader->pulse = pulse;
    reader->previous = reader->now;
    reader->now = os_monotonic();
    if (++reader->tick == 1)
        get_bearings(host);
    jobs_begin_tick(&host->jobs);
    users_forget_old(&host->users, reader->now);
}

static void end_tick(struct host *host)
{
    processes_prune(&host->processes, &host->reader);
    cgroups_prune(&host->cgroups, &host->reader);
    surroundings_prune(&host->surroundings, &host->reader);
}

void host_annotate(struct host *host, struct snapshot *snapshot, struct pulse *pulse)
{
    struct reader *reader = &host->reader;

    begin_tick(host, pulse);
    node_read(&host->node, reader, snapshot);
    snapshot->node[NODE_PID_NAMESPACE] = !host->sees_whole_host;
    find_jobs(host, snapshot);
    add_jobs(host, snapshot);
    ports_read(&host->ports, reader, snapshot);
    peer_path_read(&host->peer_path, reader, snapshot);
    report_status(host, complete_procs(host, snapshot), snapshot);
    end_tick(host);
}

void host_close(struct host *host)
{
    if (!host)
        return;
    jobs_free(&host->jobs);
    processes_free(&host->processes, &host->reader);
    cgroups_free(&host->cgroups, &host->reader);
    surroundings_free(&host->surroundings, &host->reader);
    node_free(&host->node, &host->reader);
    allocations_free(&host->allocations);
    census_free(&host->census);
    ports_free(&host->ports);
    users_free(&host->users);
    free(host->own_cgroups);
    free(host->reader.scratch);
    free(host);
}
