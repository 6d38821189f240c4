/* A job that wants more CPU than it is given. */
#include "diagnose/starving.h"

enum { STEAL_PCT = 15, POOL_THREADS_A_RANK = 4 };

static const char *limit_holder(const struct job *job)
{
    static const char *const holders[JOB_KIND_COUNT] = {
        [JOB_PROCESS_TREE] = "its cgroup",
        [JOB_CONTAINER] = "its container",
        [JOB_POD] = "its container",
        [JOB_SLURM] = "its allocation",
    };

    return holders[job->kind];
}

static void advise_more_cpus(struct finding *f, const struct job *job, double wanted)
{
    if (job->kind == JOB_CONTAINER)
        ADVICE(f, "Raise the CPU limit to about %.0f (`%s update --cpus %.0f`)", wanted,
               text_equal(job->runtime, "podman") ? "podman" : "docker", wanted);
    else if (job->kind == JOB_POD)
        ADVICE(f, "Raise resources.limits.cpu to about %.0f", wanted);
    else if (job->kind == JOB_SLURM)
        ADVICE(f, "Ask for about %.0f CPUs in all (--cpus-per-task, --cpus-per-gpu)", wanted);
    else
        ADVICE(f, "Raise the CPU limit to about %.0f (cpu.max, or systemd's CPUQuota=%.0f%%)", wanted, 100 * wanted);
}

/* Threads that ran or wanted to. */
static double runnable(const struct inquiry *q, const struct work *work)
{
    const double measured = (while_waiting(q, work, JOB_CPU) + while_waiting(q, work, JOB_CPU_WAIT)) / 100;

    return isnan(measured) ? while_waiting(q, work, JOB_BUSY_THREADS) : measured;
}

static enum outcome check_quota(struct inquiry *q, const struct work *work)
{
    if (!work_is_starved(q, work))
        return QUIET;

    const double quota = work->now[JOB_CPU_QUOTA], throttled = while_waiting(q, work, JOB_THROTTLED);
    const double threads = runnable(q, work), used = while_waiting(q, work, JOB_CPU);

    if (isnan(throttled))
        return isnan(quota) && work->job->cgroup[0] ? QUIET : work_outcome_unread(work);
    /* A job that sleeps loses nothing when others use up a quota that it shares. */
    if (!above(q, throttled, T_THROTTLED) || (work->load < 1 && fmax(100 * threads, used) < 5))
        return QUIET;

    struct finding *f = found_starved(q, work, "waits for CPU quota", "%s gets %s and is throttled %.0f%% of the time",
                                      limit_holder(work->job), words_for_cpus(quota).text, throttled);
    const double wanted = fmin(enough_to_fill(work, quota), fmax(ceil(threads), floor(quota) + 1));

    advise_more_cpus(f, work->job, wanted);
    TEXT_APPEND(f->hint.advice, ", or cut num_workers and OMP_NUM_THREADS to %.0f.", fmax(1, floor(quota)));
    cite_job(f, JOB_THROTTLED, throttled, limit_of(q, T_THROTTLED), "stopped in %.0f%% of its quota periods",
             throttled);
    cite_job(f, JOB_CPU_QUOTA, quota, NAN, "a quota of %s%s%s", words_for_cpus(quota).text,
             work->job->quota_cgroup[0] ? ", set on " : "", work->job->quota_cgroup);
    cite_job(f, JOB_CPU, used, NAN,
             isnan(threads) ? "it uses %.0f%% CPU" : "it uses %.0f%% CPU, with %.1f threads ready to run", used,
             threads);
    return cite_starvation(f, q, work);
}

const struct rule cpu_quota_throttled = {
    .name = "cpu-quota-throttled",
    .category = "cpu_bound",
    .confidence = 0.97,
    .check_job = check_quota,
    .hold_s = STARVING_HOLD_S,
    .absorbs = { &cpu_affinity_narrow, &cpu_contention, &model_on_cpu, &potential_io_bound_pipeline,
                 &potential_cpu_bound_preprocessing, &periodic_stall, &straggler_gpu, &single_thread_bound },
    .severity = "warning",
    .fires_on = "The job's cgroup, or an ancestor, is throttled by its CPU quota while the GPU waits.",
    .quiet_on = "A GPU that is busy anyway.",
    .signals = "the job's cpu_throttled_pct and cpu_quota_cores; util_pct",
    .remedy = "Raise the CPU limit, or size the workers and thread pools to it.",
    .thresholds = { T_THROTTLED, T_STARVED },
};

static double idle_cpus_of_node(const struct inquiry *q, const struct work *work)
{
    struct series node = work->recent;

    node.track = timeline_node(q->scene->timeline);

    const double busy =
        series_mean(node, NODE_CPU_USER) + series_mean(node, NODE_CPU_SYS) + fmax(0, series_mean(node, NODE_CPU_STEAL));

    return q->scene->snapshot->node[NODE_CPUS] * (1 - busy / 100);
}

/* The CPUs that other work keeps busy, among those that the job may use. */
static double taken_by_others(const struct inquiry *q, const struct work *work)
{
    return work->now[JOB_CPUS_ALLOWED] - while_waiting(q, work, JOB_CPUS_IDLE) - while_waiting(q, work, JOB_CPU) / 100;
}

static enum outcome check_affinity(struct inquiry *q, const struct work *work)
{
    if (!work_is_starved(q, work))
        return QUIET;

    const double allowed = work->now[JOB_CPUS_ALLOWED], all = q->scene->snapshot->node[NODE_CPUS];
    const double threads = runnable(q, work), used = while_waiting(q, work, JOB_CPU) / 100;

    if (isnan(allowed + all + threads))
        return work_outcome_unread(work);

    const double idle_elsewhere = idle_cpus_of_node(q, work) - fmax(0, while_waiting(q, work, JOB_CPUS_IDLE));

    if (allowed >= all || !above(q, 100 * (threads - allowed) / fmax(1, allowed / 2), T_CPU_WAIT) ||
        used < raise_or_keep(q, 0.7, 0.55) * allowed || idle_elsewhere < raise_or_keep(q, 0.4, 0.2))
        return QUIET;

    struct finding *f =
        found_starved(q, work, "pinned to too few CPUs", "%.0f threads share %s, while the host's other CPUs have room",
                      fmax(threads, allowed + 1), words_for_cpus(allowed).text);
    const double wanted = fmin(all, fmax(ceil(threads), allowed + 1));

    if (work->job->kind == JOB_SLURM)
        ADVICE(f, "Ask for about %.0f CPUs in all (--cpus-per-task, on srun too), or use --cpu-bind=none.", wanted);
    else if (work->job->kind != JOB_PROCESS_TREE)
        ADVICE(f,
               "Give it about %.0f CPUs (%s). If it has them already, its own mask is narrow: check taskset, "
               "OMP_PROC_BIND and KMP_AFFINITY.",
               wanted,
               work->job->kind == JOB_POD ? "resources.requests.cpu and limits.cpu" : "the container's --cpuset-cpus");
    else
        ADVICE(f,
               "Give it about %.0f CPUs: `taskset -a -cp 0-%.0f PID` on it and on each worker, or a wider cpuset. "
               "Libraries narrow the mask too: check OMP_PROC_BIND and KMP_AFFINITY.",
               wanted, all - 1);
    cite_job(f, JOB_CPUS_ALLOWED, allowed, threads, "it may run on %.0f of %.0f CPUs (%s)", allowed, all,
             work->job->cpu_list);
    cite_job(f, JOB_CPU_WAIT, while_waiting(q, work, JOB_CPU_WAIT), limit_of(q, T_CPU_WAIT),
             "%.1f threads wait for a CPU", threads - used);
    if (!isnan(idle_elsewhere))
        cite_fact(&f->hint, "idle_cpus", idle_elsewhere, "%.1f other CPUs are idle", idle_elsewhere);
    return cite_starvation(f, q, work);
}

const struct rule cpu_affinity_narrow = {
    .name = "cpu-affinity-narrow",
    .category = "cpu_bound",
    .confidence = 0.92,
    .check_job = check_affinity,
    .hold_s = STARVING_HOLD_S,
    .absorbs = { &cpu_contention, &model_on_cpu, &potential_io_bound_pipeline, &potential_cpu_bound_preprocessing,
                 &straggler_gpu, &single_thread_bound },
    .severity = "warning",
    .fires_on = "The job has more runnable threads than CPUs that it may use, while other CPUs idle.",
    .quiet_on = "A GPU that is busy anyway; a host with no CPU to spare.",
    .signals = "the job's cpus_allowed, cpu_pct and cpu_wait_pct; the node's idle time",
    .remedy = "Widen the affinity mask or cpuset, the workers' too.",
    .thresholds = { T_CPU_WAIT, T_STARVED },
};

static struct finding *found_rival(struct inquiry *q, const struct work *work, double taken, double stolen)
{
    const char *rival = work->job->rival[0] ? work->job->rival : "other work";
    const bool by_hypervisor = stolen >= STEAL_PCT && !work->job->rival[0];
    struct finding *f = found_starved(q, work, "competes for CPUs", "its threads wait for CPUs that %s holds",
                                      by_hypervisor ? "another virtual machine" : rival);

    if (by_hypervisor) {
        ADVICE(f, "The hypervisor gives this machine's CPUs to others. Move to dedicated CPUs, or to another host.");
        cite_node(f, NODE_CPU_STEAL, stolen, "%.0f%% of CPU time is stolen", stolen);
    } else {
        ADVICE(f, "Stop %s, lower its priority (`renice -n 19`), or keep it off this job's CPUs (taskset, a cpuset).",
               work->job->rival[0] ? rival : "the other work (`top` shows it)");
        cite_fact(&f->hint, "cpus_taken", taken, "work outside the job keeps %.1f of its %s busy", taken,
                  words_for_cpus(work->now[JOB_CPUS_ALLOWED]).text);
    }
    return f;
}

static struct finding *found_oversubscribed(struct inquiry *q, const struct work *work)
{
    const double allowed = work->now[JOB_CPUS_ALLOWED];
    struct finding *f = found_starved(q, work, "too many CPU threads", "its %zu ranks fight over %s with %.0f threads",
                                      work->ranks, words_for_cpus(allowed).text, work->now[JOB_THREADS]);

    ADVICE(f, "Each rank has sized its thread pool to the whole host. Set OMP_NUM_THREADS=%.0f.",
           fmax(1, fmin(8, floor(allowed / (double)work->ranks))));
    cite_job(f, JOB_THREADS, work->now[JOB_THREADS], 2 * allowed, "%.0f threads on %s", work->now[JOB_THREADS],
             words_for_cpus(allowed).text);
    return f;
}

/*
 * Each rank's own threads compute in a pool. That hurts when they queue for CPUs, and with pools as large as the whole
 * host it hurts well before: their threads spin for each other, and evict the ones that feed the GPUs.
 */
static bool pools_collide(const struct inquiry *q, const struct work *work)
{
    const double waiting = while_waiting(q, work, JOB_CPU_WAIT), used = while_waiting(q, work, JOB_CPU);
    const double own = used - while_waiting(q, work, JOB_WORKER_CPU), ease = raise_or_keep(q, 1, 0.5);
    const double allowed = work->now[JOB_CPUS_ALLOWED], ranks = (double)work->ranks;
    const bool host_sized = work->now[JOB_THREADS] >= ranks * allowed;
    const bool queue = above(q, waiting, T_CPU_WAIT) && waiting >= 0.1 * ease * used;

    if (ranks < 2 || !(work->now[JOB_THREADS] >= 2 * allowed))
        return false;
    if (own >= 100 * POOL_THREADS_A_RANK * ranks * raise_or_keep(q, 1, 0.75))
        return queue || host_sized;
    return host_sized && own >= raise_or_keep(q, 0.75, 0.6) * 100 * allowed && waiting >= 0.5 * ease * used;
}

static enum outcome check_contention(struct inquiry *q, const struct work *work)
{
    if (!work_is_starved(q, work))
        return QUIET;

    const double waiting = while_waiting(q, work, JOB_CPU_WAIT), used = while_waiting(q, work, JOB_CPU);
    const double allowed = work->now[JOB_CPUS_ALLOWED], taken = taken_by_others(q, work);
    const double stolen = q->scene->snapshot->node[NODE_CPU_STEAL];

    if (isnan(waiting))
        return work_outcome_unread(work);
    if (while_waiting(q, work, JOB_THROTTLED) >= limit_of(q, T_THROTTLED))
        return QUIET;

    /* Threads that sleep on storage queue for a CPU after each read, but the storage still sets their pace. */
    const bool mostly_storage = while_waiting(q, work, JOB_IO_WAIT) > raise_or_keep(q, 1, 2) * waiting;
    const bool has_rival = above(q, waiting, T_CPU_WAIT) && waiting >= raise_or_keep(q, 0.3, 0.15) * used &&
                           taken >= raise_or_keep(q, 0.28, 0.18) * allowed && !mostly_storage;

    if (!has_rival && !pools_collide(q, work))
        return QUIET;

    struct finding *f = has_rival ? found_rival(q, work, taken, stolen) : found_oversubscribed(q, work);

    cite_job(f, JOB_CPU_WAIT, waiting, has_rival ? limit_of(q, T_CPU_WAIT) : NAN,
             "%.1f threads wait for a CPU, while %.1f run", waiting / 100, used / 100);
    return cite_starvation(f, q, work);
}

const struct rule cpu_contention = {
    .name = "cpu-contention",
    .category = "cpu_bound",
    .confidence = 0.88,
    .check_job = check_contention,
    .hold_s = STARVING_HOLD_S,
    .absorbs = { &potential_io_bound_pipeline, &potential_cpu_bound_preprocessing, &straggler_gpu,
                 &single_thread_bound },
    .severity = "warning",
    .fires_on = "The job's threads wait for CPUs that other work holds, which it names; or its ranks each run a thread "
                "pool the size of the host.",
    .quiet_on =
        "A GPU that is busy anyway; a busy host where the job's own threads do not wait, or wait longer for storage.",
    .signals = "the job's cpu_wait_pct, cpus_idle, threads and rival",
    .remedy = "Stop, renice or fence off the other work; set OMP_NUM_THREADS.",
    .thresholds = { T_CPU_WAIT, T_STARVED },
};

static enum outcome check_numa(struct inquiry *q, const struct work *work)
{
    const double held_on = work->now[JOB_NUMA_NODE];

    if (!(held_on >= 0) || work->load < IDLE_PCT || !work_is_starved(q, work))
        return QUIET;
    /* A job with GPUs on several nodes has no right one. */
    for (size_t i = 0; i < work->card_count; i++)
        if (!(work->cards[i]->now[GPU_NUMA_NODE] >= 0) || work->cards[i]->now[GPU_NUMA_NODE] == held_on)
            return QUIET;

    struct finding *f = found_in_job(q, work, SEVERITY_INFO);
    const double near = work->cards[0]->now[GPU_NUMA_NODE];

    WHY(f, "on a far NUMA node");
    SUMMARY(f, "%s is held on NUMA node %.0f, but its GPU is on node %.0f, which slows copies to and from the host",
            work->job->name, held_on, near);
    ADVICE(f, "If it moves much data, start it with `numactl --cpunodebind=%.0f --membind=%.0f`.", near, near);
    cite_job(f, JOB_NUMA_NODE, held_on, near, "it runs on CPUs %s", work->job->cpu_list);
    return cite_starvation(f, q, work);
}

const struct rule numa_remote = {
    .name = "numa-remote",
    .category = "cpu_bound",
    .confidence = 0.8,
    .check_job = check_numa,
    .hold_s = 2,
    .severity = "info",
    .fires_on = "The job is held on another NUMA node than its GPU.",
    .quiet_on = "A host with one node; a job that may run anywhere; a GPU that is busy anyway.",
    .signals = "numa_node of the job and of its GPUs",
    .remedy = "Bind it to the GPU's node with numactl.",
    .thresholds = { T_STARVED },
};
