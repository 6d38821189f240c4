/* A job that waits for storage, or for host memory. */
#include "diagnose/starving.h"

enum { AT_LIMIT_PCT = 85, SCARCE_PCT = 5, FAULTS_A_SECOND = 100, NODE_IOWAIT_PCT = 10, SMALL_SHM_MB = 256 };
enum { LEVEL_WARNING = 1, LEVEL_CRITICAL = 2 };

static const double refault_rate = 4 * MIB, reading_rate = 1 * MIB;

static enum outcome check_storage(struct inquiry *q, const struct work *work)
{
    if (!work_is_starved(q, work))
        return QUIET;

    const double waiting = while_waiting(q, work, JOB_IO_WAIT), cpu = fmax(0, while_waiting(q, work, JOB_CPU));
    const double read = while_waiting(q, work, JOB_READ), written = while_waiting(q, work, JOB_WRITE);
    const double node_wait = q->scene->snapshot->node[NODE_CPU_IOWAIT];
    /* Without the threads' own figures, the node's count only for a job that is itself reading. */
    const bool by_node =
        isnan(waiting) && node_wait >= raise_or_keep(q, NODE_IOWAIT_PCT, NODE_IOWAIT_PCT / 2.0) && read > reading_rate;
    const bool saving = written > reading_rate && !(read > written) && share_part_busy(q, work) < 0.25;

    if (isnan(waiting) && !by_node)
        return work_outcome_unread(work);
    if (saving || work_purpose(q->scene, work) == PURPOSE_FRAMES)
        return QUIET;
    if (!by_node && !(above(q, waiting, T_IO_WAIT) && waiting >= raise_or_keep(q, 0.25, 0.12) * cpu))
        return QUIET;

    const char *on = work->job->waits_on;
    const bool remote = on[0] && !text_equal(on, "disk");
    struct finding *f = found_starved(q, work, "waits for storage", "its threads wait for %s%s",
                                      remote ? on : "the disk", remote ? " storage" : "");

    if (read > reading_rate)
        TEXT_APPEND(f->hint.summary, ", which delivers %s/s", words_for_bytes(read).text);
    ADVICE(f, "Copy the data to a local NVMe disk or to RAM first, pack small files into large shards (WebDataset, "
              "LMDB), and raise num_workers and prefetch_factor so that more reads are in flight.");
    cite_job(f, JOB_IO_WAIT, waiting, limit_of(q, T_IO_WAIT), "%.1f threads wait for storage, while %.1f run",
             waiting / 100, cpu / 100);
    cite_job(f, JOB_READ, read, NAN, "it reads %s/s", words_for_bytes(read).text);
    if (written > reading_rate)
        cite_job(f, JOB_WRITE, written, NAN, "it writes %s/s", words_for_bytes(written).text);
    if (by_node)
        cite_node(f, NODE_CPU_IOWAIT, node_wait, "the host's I/O wait is %.0f%%", node_wait);
    /* A server reserves its memory first and reads its weights then, so it is not seen to fill. */
    excuse_if_unused(f, work, work_purpose(q->scene, work) == PURPOSE_SERVING ? 0 : OTHER_BUSINESS_S);
    return cite_starvation(f, q, work);
}

const struct rule potential_io_bound_pipeline = {
    .name = "potential-io-bound-pipeline",
    .category = "io_bound",
    .confidence = 0.85,
    .check_job = check_storage,
    .hold_s = STARVING_HOLD_S,
    .absorbs = { &straggler_gpu, &single_thread_bound },
    .severity = "Warning; info when the GPU has had no work for minutes.",
    .fires_on = "The job's threads wait on a disk or a network file system while its GPU waits.",
    .quiet_on = "A GPU that is busy anyway; a CPU or memory limit that explains it; another job's I/O; a checkpoint; a "
                "model or a game that is loading.",
    .signals = "the job's io_wait_pct, read_bytes_per_s and waits_on; util_pct",
    .remedy = "Local fast storage, larger files, more reads in flight.",
    .thresholds = { T_IO_WAIT, T_STARVED },
};

static enum outcome check_pressure(struct inquiry *q, const struct work *work)
{
    if (!work_is_starved(q, work))
        return QUIET;

    const double *v = work->now, *node = q->scene->snapshot->node, ease = raise_or_keep(q, 1, 0.4);
    const double stalled = while_waiting(q, work, JOB_MEM_PRESSURE), faults = while_waiting(q, work, JOB_MAJOR_FAULTS);
    const double refaults = while_waiting(q, work, JOB_REFAULTS);
    const bool at_limit = 100 * series_max(work->recent, JOB_MEM_USED) >= AT_LIMIT_PCT * v[JOB_MEM_LIMIT];
    const double level = node[NODE_MEM_PRESSURE_LEVEL];
    const bool host_full =
        100 * node[NODE_MEM_AVAILABLE] < SCARCE_PCT / ease * node[NODE_MEM_TOTAL] || level >= LEVEL_WARNING;
    /* macOS compresses memory before it swaps, which stalls a job without a major fault. */
    const bool critical = level >= raise_or_keep(q, LEVEL_CRITICAL, LEVEL_WARNING);
    const bool faulting = faults >= FAULTS_A_SECOND * ease, swaps = faulting && v[JOB_SWAP] > 16 * MIB;

    if (isnan(faults) && isnan(stalled))
        return work_outcome_unread(work);
    /* Pressure can be a shared cgroup's, and faults a mapped data set's, so each needs memory to be short as well. */
    if (!swaps && !critical &&
        !((at_limit || host_full) &&
          (faulting || refaults >= refault_rate * ease || above(q, stalled, T_MEM_PRESSURE))) &&
        !(faulting && above(q, stalled, T_MEM_PRESSURE)))
        return QUIET;

    const char *doing = swaps                   ? "swaps"
                        : critical && !faulting ? "waits while the system compresses and swaps memory"
                                                : "keeps evicting pages that it needs again";
    struct finding *f = at_limit
                            ? found_starved(q, work, "short of host memory", "it is at its memory limit of %s, and %s",
                                            words_for_bytes(v[JOB_MEM_LIMIT]).text, doing)
                            : found_starved(q, work, "short of host memory", "host memory is short, and it %s", doing);

    ADVICE(f, "%s, or use fewer loader workers and less prefetching. %s",
           at_limit ? "Raise its memory limit (docker --memory, resources.limits.memory, Slurm's --mem)"
                    : "Close other programs",
           work->cards[0]->now[GPU_UNIFIED_MEMORY] > 0
               ? "The GPU shares this memory, so a smaller model, batch or context helps too."
               : "This is host RAM, not GPU memory.");
    cite_node(f, NODE_MEM_PRESSURE_LEVEL, level, "the system rates memory pressure as %s",
              level >= LEVEL_CRITICAL  ? "critical"
              : level >= LEVEL_WARNING ? "high"
                                       : "normal");
    cite_job(f, JOB_MEM_PRESSURE, stalled, limit_of(q, T_MEM_PRESSURE), "stalled for memory %.0f%% of the time",
             stalled);
    cite_job(f, JOB_MAJOR_FAULTS, faults, FAULTS_A_SECOND, "%.0f major faults a second", faults);
    cite_job(f, JOB_REFAULTS, refaults, refault_rate, "%s/s read back soon after eviction",
             words_for_bytes(refaults).text);
    if (swaps)
        cite_job(f, JOB_SWAP, v[JOB_SWAP], NAN, "%s of it is in swap", words_for_bytes(v[JOB_SWAP]).text);
    return cite_starvation(f, q, work);
}

const struct rule host_memory_pressure = {
    .name = "host-memory-pressure",
    .category = "io_bound",
    .confidence = 0.88,
    .check_job = check_pressure,
    .hold_s = STARVING_HOLD_S,
    .absorbs = { &model_on_cpu, &potential_io_bound_pipeline, &potential_cpu_bound_preprocessing, &straggler_gpu,
                 &single_thread_bound },
    .severity = "warning",
    .fires_on =
        "The job swaps, or is reclaimed and refaults at its memory limit or on a full host, while its GPU waits.",
    .quiet_on = "A full page cache; a GPU that is busy anyway.",
    .signals = "the job's mem_pressure_pct, major_faults_per_s, refault_bytes_per_s, swap_bytes and mem_limit_bytes; "
               "mem_pressure_level",
    .remedy = "Raise the memory limit, or use fewer workers.",
    .thresholds = { T_MEM_PRESSURE, T_STARVED },
};

static enum outcome check_shm(struct inquiry *q, const struct work *work)
{
    const double used = series_max(work->recent, JOB_SHM_USED), size = work->now[JOB_SHM_TOTAL];

    if (!(size > 0))
        return BLIND;
    if (!work->computes || !above(q, 100 * used / size, T_SHM_FULL))
        return QUIET;

    const bool hurts = work_is_starved(q, work);
    struct finding *f = found_in_job(q, work, hurts ? SEVERITY_WARNING : SEVERITY_INFO);

    f->proven = q->scene->watched_s == 0;
    WHY(f, "/dev/shm nearly full");
    SUMMARY(f, "The /dev/shm of %s is %.0f%% full, at %s: loader workers %s", work->job->name, 100 * used / size,
            words_for_bytes(size).text, hurts ? "hang or die of SIGBUS without it" : "will hang or die if it fills");
    if (work->job->kind == JOB_POD)
        ADVICE(f, "Mount an emptyDir with `medium: Memory` at /dev/shm, or use fewer workers.");
    else if (work->job->kind == JOB_CONTAINER || size <= SMALL_SHM_MB * MIB)
        ADVICE(f, "Start the container with --shm-size=16g or --ipc=host, or use fewer workers.");
    else
        ADVICE(
            f,
            "Delete what dead jobs left in /dev/shm, enlarge it (`mount -o remount,size=...`), or use fewer workers.");
    cite_job(f, JOB_SHM_USED, used, size * limit_of(q, T_SHM_FULL) / 100, "%s used of %s", words_for_bytes(used).text,
             words_for_bytes(size).text);
    return hurts ? cite_starvation(f, q, work) : FOUND;
}

const struct rule shm_full = {
    .name = "shm-full",
    .category = "stability",
    .confidence = 0.9,
    .check_job = check_shm,
    .hold_s = 2,
    .demotes = { &collective_stall, &straggler_gpu },
    .absorbs = { &gpu_parked },
    .severity = "Warning; info while the GPU is busy anyway.",
    .fires_on = "The /dev/shm that the job sees is nearly full.",
    .quiet_on = "A small /dev/shm that is hardly used.",
    .signals = "the job's shm_used_bytes and shm_total_bytes",
    .remedy = "--shm-size, --ipc=host, or a memory-backed emptyDir.",
    .thresholds = { T_SHM_FULL },
};
