#include "sources/host/measure.h"

#include "model/text.h"
#include "sources/host/blocked.h"

#include <math.h>
#include <string.h>

enum { IDLE_PCT = 1, WAITING_PCT = 20, SWAPPING_FAULTS_PER_S = 10, CLOSE_WATCH_S = 3, MOST_MEMBERS_LISTED = 512 };

/* Idle shells and supervisors would make it seem that some workers have time to spare. */
static bool is_bystander(const struct process *process)
{
    const bool housekeeper =
        process->identity.role != ROLE_PROGRAM || strstr(process->identity.command, "resource_tracker");

    return process->stat.state == 'Z' ||
           (housekeeper && !(process_cpu_pct(process) + process->unseen_children_pct >= IDLE_PCT));
}

static bool is_worker(const struct process *process)
{
    return !process->holds_gpu && !process->above_gpu && process != process->job->lead && !is_bystander(process);
}

/* Returns the CPU use that is of short-lived programs. */
static double add_process(double *value, struct time_split *split, const struct process *process,
                          const struct reader *reader)
{
    const double cpu = process_cpu_pct(process), awake = threads_add_time(process, split);
    const bool compiles = command_compiles(process->identity.command, process->stat.comm);
    const bool lasts = is_worker(process) && !process->newborn && !compiles;

    sum_known(&value[JOB_RSS], process_rss_mb(process, reader));
    sum_known(&value[JOB_SWAP], process->identity.swap_bytes);
    sum_known(&value[JOB_THREADS], process->stat.threads);
    sum_known(&value[JOB_CPU], cpu);
    sum_known(&value[JOB_MAJOR_FAULTS], rate_per_second(&process->major_faults));
    sum_known(&value[JOB_READ], rate_per_second(&process->fetched));
    sum_known(&value[JOB_WRITE], rate_per_second(&process->stored));
    sum_known(&value[JOB_WORKERS], lasts);
    if (isnan(cpu))
        return 0;

    /* What a launcher reaps is other jobs'. */
    const double unseen = process->launches ? 0 : process->unseen_children_pct;
    const double helping = unseen + (is_worker(process) ? cpu : 0);

    value[JOB_CPU] += unseen;
    sum_known(&value[JOB_WORKER_CPU], helping);
    sum_known(&value[JOB_BUSY_WORKERS], lasts && fmax(awake, cpu) + unseen >= BUSY_PCT);
    return lasts || compiles ? 0 : helping;
}

static struct time_split measure_time(const struct tracked_job *tracked, const struct reader *reader, double *value)
{
    struct time_split split = time_split_unknown();
    double fleeting_pct = 0;

    for (size_t i = 0; i < tracked->member_count; i++)
        fleeting_pct += add_process(value, &split, tracked->members[i], reader);

    /* Short programs that follow each other without a break are one busy worker. */
    const double fleeting_workers = floor((fleeting_pct + 100 - BUSY_PCT) / 100);

    value[JOB_WORKERS] += fleeting_workers;
    value[JOB_BUSY_WORKERS] += fleeting_workers;
    value[JOB_CPU_WAIT] = split.cpu_wait;
    value[JOB_IO_WAIT] = split.io_wait;
    value[JOB_BUSY_THREADS] = split.busy_threads;
    value[JOB_BUSIEST_THREAD] = split.busiest;
    return split;
}

static bool is_principal(const struct process *process)
{
    return process->holds_gpu || process == process->job->lead;
}

/* The readings that only the GPU processes have a say in. Returns the CPUs that those may run on. */
static struct cpu_set measure_principals(struct host *host, const struct tracked_job *tracked, double *value)
{
    struct cpu_set cpus = { 0 };
    int memory_node = tracked->lead->identity.memory_node;

    for (size_t i = 0; i < tracked->member_count; i++) {
        struct process *process = tracked->members[i];

        if (!is_principal(process))
            continue;
        cpu_set_merge(&cpus, &process->identity.cpus);
        if (process->identity.memory_node != memory_node)
            memory_node = -1;
        value[JOB_INTERACTIVE] = fmax(value[JOB_INTERACTIVE], blocked_on_terminal(process, &host->reader));
        value[JOB_AGE] = fmin(value[JOB_AGE], process_age(process->holds_gpu ? process : tracked->top, &host->reader));
    }
    value[JOB_GPU_LIBRARIES] = !tracked->lead->holds_gpu && tracked->burns_cpu;
    value[JOB_NUMA_NODE] = node_confining_numa(&host->node, &host->reader, &cpus, memory_node);
    return cpus;
}

static void measure_cpus(const struct node *node, struct tracked_job *tracked, struct job *job,
                         struct snapshot *snapshot)
{
    /* A mask also has the bits of CPUs that are not fitted. */
    const struct cpu_set online = cpu_set_common(&tracked->cpus, &node->online);
    char list[256];

    if (cpu_set_count(&online) > 0)
        tracked->cpus = online;
    if (cpu_set_count(&tracked->cpus) == 0)
        return;
    job->value[JOB_CPUS_ALLOWED] = cpu_set_count(&tracked->cpus);
    job->value[JOB_CPUS_IDLE] = node_idle_cpus(node, &tracked->cpus);
    cpu_set_format(&tracked->cpus, list, sizeof list);
    job->cpu_list = snapshot_text(snapshot, list);
}

/* Workers can have a cgroup of their own. Members that share one usually follow each other. */
static void measure_limits(struct host *host, const struct tracked_job *tracked, struct job *job,
                           struct snapshot *snapshot)
{
    const char *quota_cgroup = cgroups_measure(&host->cgroups, &host->reader, tracked->lead, job->value);
    const struct process *previous = tracked->lead;

    for (size_t i = 0; i < tracked->member_count; i++) {
        struct process *process = tracked->members[i];
        /* The limits of a pod's sidecars are not the job's. */
        const bool related = process->holds_gpu ||
                             text_equal(process->identity.owner.container, tracked->lead->identity.owner.container);

        if (!related || text_equal(process->identity.cgroups, previous->identity.cgroups))
            continue;

        const char *binding = cgroups_measure(&host->cgroups, &host->reader, process, job->value);

        quota_cgroup = binding ? binding : quota_cgroup;
        previous = process;
    }
    job->quota_cgroup = snapshot_text(snapshot, quota_cgroup);
    /*
     * Where the cgroup is the job's alone, its stalls are a floor under the threads' sampled waits. But the kernel
     * counts an idle io_uring and a wait for an Intel GPU among them, and those move no data.
     */
    if (tracked->owner.kind != JOB_PROCESS_TREE) {
        const double stalled = cgroups_io_stall_pct(&host->cgroups, &host->reader, tracked->lead);

        if (job->value[JOB_READ] + job->value[JOB_WRITE] != 0)
            job->value[JOB_IO_WAIT] = fmax(job->value[JOB_IO_WAIT], stalled);
    }
}

/* A process that multiprocessing started has no script on its command line, but its parent does. */
static const char *program_name(const struct process_table *processes, const struct tracked_job *tracked)
{
    const struct process *process = tracked->lead, *parent = processes_find(processes, process->stat.ppid);
    const bool nameless = command_is_worker(process->identity.command) && text_after(process->identity.name, "python");

    return nameless && parent && parent->job == tracked ? parent->identity.name : process->identity.name;
}

static void describe(struct host *host, const struct tracked_job *tracked, struct job *job, struct snapshot *snapshot)
{
    const struct identity *lead = &tracked->lead->identity;
    const bool owned = tracked->owner.kind != JOB_PROCESS_TREE;
    char name[160];

    if (owned) {
        const char *runtime = tracked->owner.kind == JOB_CONTAINER ? tracked->owner.runtime : "";

        TEXT_FORMAT(name, "%s/%s", runtime[0] ? runtime : job_kind_names[tracked->owner.kind], tracked->owner_name);
        job->runtime = lead->owner.runtime;
        job->pod_namespace = snapshot_text(snapshot, tracked->pod_namespace);
        job->pod_container = snapshot_text(snapshot, tracked->pod_container);
    }
    job->name = snapshot_text(snapshot, owned ? name : program_name(&host->processes, tracked));
    job->kind = tracked->owner.kind;
    job->pid = tracked->top->pid;
    job->user = snapshot_text(snapshot, users_name(&host->users, host->reader.root, lead->uid));
    job->cgroup = snapshot_text(snapshot, lead->cgroup);
    job->allocated = tracked->allocated;
}

static void list_members(const struct tracked_job *tracked, const struct reader *reader, const struct job *job,
                         struct snapshot *snapshot)
{
    for (size_t i = 0; i < tracked->member_count; i++) {
        const struct process *process = tracked->members[i];

        if (i >= MOST_MEMBERS_LISTED && !process->holds_gpu)
            continue;

        struct member *member = snapshot_add_member(snapshot, job, process->pid);

        member->ppid = process->stat.ppid;
        member->start = process->stat.start;
        member->state = process->stat.state;
        member->name =
            snapshot_text(snapshot, process->stat.never_execed ? process->stat.comm : process->identity.name);
        member->cpu_pct = process_cpu_pct(process);
        member->rss_mb = process_rss_mb(process, reader);
        member->threads = process->stat.threads;
    }
}

/* A struggling job may just have been given another cgroup or mask, and its use of swap is changing. */
static void watch_closely(const struct tracked_job *tracked, struct reader *reader, const double *value)
{
    if (value[JOB_CPU_WAIT] >= WAITING_PCT || value[JOB_MAJOR_FAULTS] >= SWAPPING_FAULTS_PER_S)
        for (size_t i = 0; i < tracked->member_count; i++)
            if (tracked->members[i]->ran)
                identity_freshen(tracked->members[i], reader, CLOSE_WATCH_S);
}

struct job *measure_job(struct host *host, struct tracked_job *tracked, struct snapshot *snapshot)
{
    struct job *job = snapshot_add_job(snapshot, tracked->id);
    const struct time_split split = measure_time(tracked, &host->reader, job->value);

    tracked->position = snapshot->job_count - 1;
    job->busiest_thread = snapshot_text(snapshot, split.busiest > 0 ? split.busiest_name : "");
    job->waits_on = split.waits_on;
    watch_closely(tracked, &host->reader, job->value);
    tracked->cpus = measure_principals(host, tracked, job->value);
    if (cpu_set_count(&split.active_cpus) > 0)
        tracked->cpus = split.active_cpus;
    measure_cpus(&host->node, tracked, job, snapshot);
    measure_limits(host, tracked, job, snapshot);
    surroundings_measure(&host->surroundings, &host->reader, tracked->lead, job->value);
    describe(host, tracked, job, snapshot);
    list_members(tracked, &host->reader, job, snapshot);
    pulse_beat(host->reader.pulse);
    return job;
}
