#include "sources/plain_host/plain_host.h"

#include "model/alloc.h"
#include "model/text.h"
#include "sources/plain_host/tally.h"

#include <math.h>
#include <stdlib.h>

struct plain_host {
    struct family family;
    struct rate user_time, system_time, idle_time;
};

struct plain_host *plain_host_open(const struct os_host_calls *calls)
{
    struct plain_host *host = alloc_zeroed(1, sizeof *host);

    host->family.calls = calls;
    return host;
}

void plain_host_close(struct plain_host *host)
{
    if (!host)
        return;
    family_free(&host->family);
    free(host);
}

static void measure_cpus(struct plain_host *host, const struct os_node *node, struct snapshot *snapshot)
{
    rate_update(&host->user_time, node->user_time, snapshot->clock);
    rate_update(&host->system_time, node->system_time, snapshot->clock);
    rate_update(&host->idle_time, node->idle_time, snapshot->clock);

    const double user = rate_per_second(&host->user_time), system = rate_per_second(&host->system_time);
    const double all = user + system + rate_per_second(&host->idle_time);

    if (all > 0) {
        snapshot->node[NODE_CPU_USER] = 100 * user / all;
        snapshot->node[NODE_CPU_SYS] = 100 * system / all;
    }
}

static void read_node(struct plain_host *host, struct snapshot *snapshot)
{
    struct os_node node = { .cpus = NAN,
                            .load = NAN,
                            .user_time = NAN,
                            .system_time = NAN,
                            .idle_time = NAN,
                            .memory_bytes = NAN,
                            .available_bytes = NAN,
                            .swap_bytes = NAN,
                            .swap_used_bytes = NAN,
                            .memory_pressure = NAN,
                            .uptime_s = NAN,
                            .suspended_s = NAN };
    double *value = snapshot->node;

    host->family.calls->read_node(&node);
    TEXT_COPY(snapshot->host, node.name);
    measure_cpus(host, &node, snapshot);
    value[NODE_CPUS] = node.cpus;
    value[NODE_LOAD] = node.load;
    value[NODE_MEM_TOTAL] = node.memory_bytes;
    value[NODE_MEM_AVAILABLE] = node.available_bytes;
    value[NODE_SWAP_TOTAL] = node.swap_bytes;
    value[NODE_SWAP_USED] = node.swap_used_bytes;
    value[NODE_MEM_PRESSURE_LEVEL] = node.memory_pressure;
    value[NODE_UPTIME] = node.uptime_s;
    value[NODE_SUSPENDED] = node.suspended_s;
}

static struct job *job_of(struct family *family, const struct relative *top, struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->job_count; i++)
        if (snapshot->jobs[i].pid == top->listed.pid)
            return &snapshot->jobs[i];
    return tally_job(family, top, snapshot);
}

static void complete_proc(struct family *family, struct relative *process, struct proc *proc, struct snapshot *snapshot)
{
    const struct relative *parent = family_parent(family, process);
    struct job *job = job_of(family, process->top, snapshot);
    /* Where no init adopts a process, its parent's pid is left dangling. */
    const bool adopted = parent ? parent->listed.pid == 1 : !family_find(family, process->listed.ppid);

    proc->start = process->use.start;
    proc->state = process->use.state;
    proc->orphan = adopted && command_is_worker(process->life.command);
    proc->user = snapshot_text(snapshot, process->life.user);
    proc->cmd = snapshot_text(snapshot, process->life.command);
    proc->job_id = job->id;
    proc->value[PROC_CPU] = tally_cpu_pct(process);
    proc->value[PROC_RSS] = tally_rss_mb(process);
    proc->value[PROC_IO_READ] = process->use.fetched_bytes;
    proc->value[PROC_IO_WRITE] = process->use.stored_bytes;
    gpu_set_add(&job->gpus, proc->gpu_index);
    sum_known(&job->value[JOB_VRAM], proc->value[PROC_VRAM]);
}

/* Returns how many of the GPU processes keep their readings from us. */
static size_t complete_procs(struct family *family, struct snapshot *snapshot, struct pulse *pulse)
{
    size_t hidden = 0;

    for (size_t i = 0; i < snapshot->proc_count; i++)
        family_seed(family, snapshot->procs[i].pid);
    family_gather(family);
    for (struct proc *proc = snapshot->procs; proc < snapshot->procs + snapshot->proc_count; proc++) {
        struct relative *process = family_find(family, proc->pid);

        if (!process)
            continue;
        if (process->holds_gpu)
            complete_proc(family, process, proc, snapshot);
        else
            proc->cmd = snapshot_text(snapshot, process->listed.name);
        /* The desktop's own processes are always another user's, and are nobody's job. */
        hidden += isnan(process->use.cpu_s) && proc->kind != PROC_GRAPHICS;
        pulse_beat(pulse);
    }
    return hidden;
}

void plain_host_annotate(struct plain_host *host, struct snapshot *snapshot, struct pulse *pulse)
{
    read_node(host, snapshot);

    const bool listed = snapshot->proc_count == 0 || family_list(&host->family, snapshot->clock);
    const size_t hidden = complete_procs(&host->family, snapshot, pulse);
    struct source_status *status = snapshot_add_source(snapshot, SOURCE_NAME_HOST);

    status->state = listed && hidden == 0 ? SOURCE_OK : SOURCE_PARTIAL;
    if (!listed) {
        TEXT_COPY(status->detail, "the system would not list its processes");
    } else if (hidden > 0) {
        TEXT_COPY(status->detail, "the CPU use and commands of other users' GPU processes cannot be read");
        TEXT_COPY(status->remedy, "Run gpuwhy as their user, or as an administrator.");
    } else {
        TEXT_COPY(status->detail, "CPUs, memory and process trees");
    }
}
