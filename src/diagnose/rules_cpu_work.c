/* A job whose own CPU work sets the pace. */
#include "diagnose/starving.h"

enum { MANY_CORES = 3, SURELY_WAITING_PCT = 70, LOW_POWER_PCT = 70, BURNING_PCT = 70 };

/* CPU use of the processes that hold the GPUs. */
static double own_cpu(const struct inquiry *q, const struct work *work)
{
    return while_waiting(q, work, JOB_CPU) - fmax(0, while_waiting(q, work, JOB_WORKER_CPU));
}

/* Under MIG the card's load says little about one instance, and busy CPUs alone are no sign of a wait. */
static bool own_load_is_unknown(const struct work *work)
{
    return work->sliced && isnan(work->slice_busy);
}

static enum outcome check_model_on_cpu(struct inquiry *q, const struct work *work)
{
    if (!work_is_starved(q, work))
        return QUIET;

    const double cores = own_cpu(q, work) / 100;
    const double many = fmax(1.5, fmin(MANY_CORES, 0.75 * work->now[JOB_CPUS_ALLOWED])) * (double)work->ranks;

    if (isnan(cores))
        return work_outcome_unread(work);
    if (cores < many * raise_or_keep(q, 1, 0.75) || !work_runs_a_model_server(q->scene, work))
        return QUIET;

    struct finding *f = found_in_job(q, work, SEVERITY_WARNING);

    WHY(f, "model partly on CPU");
    SUMMARY(f, "%s holds GPU memory, but computes on %.0f CPU cores: part of the model is not on the GPU",
            work->job->name, cores);
    ADVICE(f, "Get every layer onto the GPU: a smaller quantization, a shorter context, or a higher --n-gpu-layers. "
              "`ollama ps` shows the split. Even two layers on the CPU set the pace.");
    cite_job(f, JOB_CPU, 100 * cores, 100 * many, "it keeps %.1f cores busy", cores);
    cite_job(f, JOB_VRAM, work->now[JOB_VRAM], NAN, "it holds %s of GPU memory",
             words_for_bytes(work->now[JOB_VRAM] * MIB).text);
    excuse_if_unused(f, work, work->ranks > 1 || work->now[JOB_AGE] < OTHER_BUSINESS_S ? 0 : OTHER_BUSINESS_S);
    return cite_starvation(f, q, work);
}

const struct rule model_on_cpu = {
    .name = "model-on-cpu",
    .category = "cpu_bound",
    .confidence = 0.85,
    .check_job = check_model_on_cpu,
    .hold_s = STARVING_HOLD_S,
    .absorbs = { &potential_cpu_bound_preprocessing, &pcie_saturated, &single_thread_bound },
    .severity = "warning",
    .fires_on = "A known inference server holds GPU memory, but computes on many cores while the GPU waits.",
    .quiet_on = "A GPU that is busy anyway; a server that polls on one core.",
    .signals = "the job's cpu_pct and command; util_pct",
    .remedy = "A smaller quantization or context, so that every layer fits.",
    .thresholds = { T_STARVED },
};

static void advise_loaders(struct finding *f, const struct work *work, double busy, const char *setting)
{
    const double allowed = fmin(work->now[JOB_CPUS_ALLOWED], work->now[JOB_CPU_QUOTA]),
                 ranks = fmax(1, (double)work->ranks);
    const double wanted = fmin(enough_to_fill(work, busy), allowed - ranks);

    if (wanted >= busy + ranks)
        ADVICE(f, "Raise %s to about %.0f%s, or make each sample cheaper", setting, floor(wanted / ranks),
               ranks > 1 ? " a rank" : "");
    else
        ADVICE(f, "It has no CPU left for more workers. Give it more CPUs, or make each sample cheaper");
    TEXT_APPEND(f->hint.advice, ": decode and augment on the GPU (DALI), or preprocess once and cache.");
}

static enum outcome check_preprocessing(struct inquiry *q, const struct work *work)
{
    if (!work_is_starved(q, work))
        return QUIET;

    const double cpu = while_waiting(q, work, JOB_CPU), workers = while_waiting(q, work, JOB_WORKERS),
                 ranks = (double)work->ranks;
    const double busy = while_waiting(q, work, JOB_BUSY_WORKERS), worker_cpu = while_waiting(q, work, JOB_WORKER_CPU);
    const double threads = while_waiting(q, work, JOB_BUSY_THREADS), ease = raise_or_keep(q, 1, 0.6);
    const double room = 100 * fmin(work->now[JOB_CPUS_ALLOWED], q->scene->snapshot->node[NODE_CPUS]);

    if (isnan(cpu) || own_load_is_unknown(work))
        return work_outcome_unread(work);

    /* Pools for validation, compiling and logging idle beside the loaders, so a large enough number counts too. */
    const bool workers_full = busy >= 0.75 * ease && (busy >= 0.45 * ease * workers || busy >= 4 * ease * ranks);
    /* A rank's main thread spins while it waits for the GPU, and among several ranks so does its network thread. */
    const double spinners = ranks > 1 ? 2 * ranks : ranks;
    const bool threads_full =
        threads - fmax(0, busy) >= spinners + ease && own_cpu(q, work) >= 100 * spinners + 50 * ease;
    const bool cpus_full = cpu >= 100 * ranks + 50 && cpu >= raise_or_keep(q, 0.85, 0.7) * room;

    if (!workers_full && !threads_full && !cpus_full)
        return QUIET;

    const enum purpose purpose = work_purpose(q->scene, work);
    struct finding *f = NULL;

    if (workers_full) {
        f = found_starved(q, work, "waits for CPU workers", "its %s flat out, and cannot prepare data fast enough",
                          busy < 1.5 ? "one busy worker is" : "workers are");
        advise_loaders(f, work, round(busy), "num_workers");
        cite_job(f, JOB_BUSY_WORKERS, busy, 0.45 * workers, "%.0f of %s busy all the time", busy,
                 words_for_count(workers, "worker").text);
        cite_job(f, JOB_WORKER_CPU, worker_cpu, NAN, "the workers use %.0f%% CPU", worker_cpu);
    } else {
        f = found_starved(q, work, "waits for CPU work", "it computes on %.1f CPUs while the GPU waits", cpu / 100);
        advise_loaders(f, work, round(cpu / 100), "the input pipeline's parallelism");
        cite_job(f, JOB_CPU, cpu, NAN, "it uses %.0f%% CPU", cpu);
    }
    if (!workers_full || purpose == PURPOSE_FRAMES)
        excuse_if_paced(f, q, work);
    excuse_if_unused(f, work, workers_full && purpose == PURPOSE_BATCH ? OTHER_BUSINESS_S : 0);
    return cite_starvation(f, q, work);
}

const struct rule potential_cpu_bound_preprocessing = {
    .name = "potential-cpu-bound-preprocessing",
    .category = "cpu_bound",
    .confidence = 0.85,
    .check_job = check_preprocessing,
    .hold_s = STARVING_HOLD_S,
    .absorbs = { &periodic_stall, &straggler_gpu, &single_thread_bound },
    .severity = "Warning; info when the GPU gets no work at all, or requests or a frame rate may set the pace.",
    .fires_on = "The job's workers, processes or threads, are all busy computing while its GPU waits.",
    .quiet_on =
        "A GPU that is busy anyway; a quota, affinity or competing load that explains it; another job's CPU use.",
    .signals = "the job's busy_workers, workers, busy_threads and cpu_pct; util_pct",
    .remedy = "More workers and CPUs, or cheaper samples: decode on the GPU, preprocess once.",
    .thresholds = { T_STARVED },
};

/* A thread that never sleeps is pegged, also where a little other work keeps it off its CPU now and then. */
static double busiest_awake_pct(const struct inquiry *q, const struct work *work)
{
    const double running = while_waiting(q, work, JOB_BUSIEST_THREAD);
    const double its_share = running / fmax(running, while_waiting(q, work, JOB_CPU));

    return running >= 50 ? fmin(100, running + its_share * fmax(0, while_waiting(q, work, JOB_CPU_WAIT))) : running;
}

static enum outcome check_single_thread(struct inquiry *q, const struct work *work)
{
    if (!work_is_starved(q, work) || work->takes_turns)
        return QUIET;

    const double busiest = busiest_awake_pct(q, work), cpu = while_waiting(q, work, JOB_CPU);
    const bool unused = work_is_unused(work);

    /* The threads of a job that hardly runs may go unread, and none of them can be pegged. */
    if (isnan(busiest) && cpu < limit_of(q, T_PEGGED) / 2)
        return QUIET;
    if (isnan(busiest) || own_load_is_unknown(work))
        return work_outcome_unread(work);
    /* A thread that waits for the GPU is pegged too, so pauses must not count. */
    if (!above(q, busiest, T_PEGGED) || cpu > raise_or_keep(q, 160, 200) * (double)work->ranks ||
        !(unused || share_part_busy(q, work) >= raise_or_keep(q, 0.7, 0.3)))
        return QUIET;
    /* With little time to spare, only low power shows that the GPU is waiting. */
    if (work->load >= raise_or_keep(q, SURELY_WAITING_PCT, 100) && !(card_power_pct(work->cards[0]) < LOW_POWER_PCT))
        return QUIET;

    struct finding *f =
        found_starved(q, work, "waits for one thread", "one thread is pegged, and cannot launch work fast enough");

    ADVICE(f,
           "Move data loading to workers (num_workers above 0), use larger batches, and cut launch overhead with "
           "torch.compile%s. `py-spy top --pid %d` shows what the thread does.",
           text_equal(work->cards[0]->gpu->vendor, "apple") ? "" : " or CUDA graphs", f->hint.pids[0]);
    excuse_if_paced(f, q, work);
    excuse_if_unused(f, work, 0);
    cite_job(f, JOB_BUSIEST_THREAD, busiest, limit_of(q, T_PEGGED), "its busiest thread%s%s is busy %.0f%% of the time",
             work->job->busiest_thread[0] ? " " : "", work->job->busiest_thread, busiest);
    cite_job(f, JOB_CPU, cpu, NAN, "the whole job uses %.0f%% CPU", cpu);
    return cite_starvation(f, q, work);
}

const struct rule single_thread_bound = {
    .name = "single-thread-bound",
    .category = "cpu_bound",
    .confidence = 0.8,
    .check_job = check_single_thread,
    .hold_s = STARVING_HOLD_S,
    .severity = "Warning; info when the GPU gets no work at all, or requests or a frame rate may set the pace.",
    .fires_on = "One thread of each rank is pegged, the rest of the job idles, and the GPU waits.",
    .quiet_on = "A pegged thread beside a busy GPU; a pause; a model split over GPUs that take turns.",
    .signals = "the job's busiest_thread_pct and cpu_pct; util_pct, power_w",
    .remedy = "Loader workers, larger batches, torch.compile or CUDA graphs.",
    .thresholds = { T_PEGGED, T_STARVED },
};

static enum outcome check_cpu_fallback(struct inquiry *q, const struct work *work)
{
    const double cpu = series_mean(work->recent, JOB_CPU), suspended = q->scene->snapshot->node[NODE_SUSPENDED];

    if (!(work->now[JOB_GPU_LIBRARIES] > 0) || work->ranks > 0 ||
        cpu < raise_or_keep(q, BURNING_PCT, BURNING_PCT / 2.0))
        return QUIET;

    struct finding *f = found_in_job(q, work, SEVERITY_INFO);

    f->proven = q->scene->watched_s < RECENT_S;
    SUMMARY(f, "%s (pid %d) has GPU libraries loaded and burns CPU, but uses no GPU", work->job->name, work->job->pid);
    ADVICE(f,
           "If it should, look in its log for a failed CUDA start, and check CUDA_VISIBLE_DEVICES and that its build "
           "suits the driver.%s",
           suspended > 1 ? " This machine has been suspended, which can break CUDA until nvidia_uvm is reloaded." : "");
    cite_job(f, JOB_GPU_LIBRARIES, 1, NAN, "a GPU runtime is mapped into it");
    cite_job(f, JOB_CPU, cpu, BURNING_PCT, "it uses %.0f%% CPU", cpu);
    return FOUND;
}

const struct rule cpu_fallback = {
    .name = "cpu-fallback",
    .category = "cpu_bound",
    .confidence = 0.6,
    .check_job = check_cpu_fallback,
    .hold_s = 10,
    .severity = "info",
    .fires_on = "A process has GPU libraries loaded, burns CPU, and holds no GPU.",
    .quiet_on = "Ordinary CPU work; a GPU job's loader workers.",
    .signals = "the job's gpu_libraries_unused and cpu_pct",
    .remedy = "Find out why CUDA did not start: its log, CUDA_VISIBLE_DEVICES, a recent suspend.",
};
