#include "sources/host/outsiders.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In percent of one CPU. */
enum { RESTING_PCT = 5, WAITING_PCT = 15, RIVAL_PCT = 15, UNEXPLAINED_PCT = 40, BURNING_PCT = 50 };
enum { REST_S = 5, LIBRARIES_PERIOD_S = 60, YOUNG_LIBRARIES_PERIOD_S = 5, LONGEST_MAPS = 4 * 1024 * 1024 };
/* A process that names a rival must account for this much of the foreign use of the job's CPUs. */
static const double RIVAL_SHARE = 0.25;

/* Until its second reading, the average over its life stands in for the rate of a process that is running. */
static double load_pct(const struct process *process, const struct reader *reader)
{
    const double pct = process_cpu_pct(process);

    if (!isnan(pct))
        return pct;
    return process->stat.state == 'R'
               ? fmax(100 * process->cpu_seconds.total / fmax(process_age(process, reader), 1), 0)
               : 0;
}

static bool mentions_any(const char *text, const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(text, parts[i]))
            return true;
    return false;
}

static bool maps_unused_gpu_libraries(const struct process *process, const struct reader *reader)
{
    static const char *const libraries[] = { "/libcuda.so", "/libcudart", "/libamdhip64", "/libhsa-runtime64" };
    /* A context maps these, whether or not the driver lists its process to us. */
    static const char *const devices[] = { "/dev/nvidia-uvm", "/dev/kfd", "/dev/dxg" };
    char *maps = alloc_resized(NULL, LONGEST_MAPS, 1);

    os_read(maps, LONGEST_MAPS, reader->root, "/proc/%d/maps", process->pid);
    pulse_beat(reader->pulse);

    const bool unused =
        mentions_any(maps, libraries, COUNT_OF(libraries)) && !mentions_any(maps, devices, COUNT_OF(devices));

    free(maps);
    return unused;
}

static bool falls_back_to_cpu(struct process *process, const struct reader *reader)
{
    const bool young = process_age(process, reader) < LIBRARIES_PERIOD_S;

    if (load_pct(process, reader) >= BURNING_PCT)
        process->burning_at = reader->now;
    if (process->burning_at == 0 || reader->now - process->burning_at > REST_S / 2.0)
        return false;
    if (process_memory_is_safe(process) &&
        reader_due(reader, &process->libraries_due, young ? YOUNG_LIBRARIES_PERIOD_S : LIBRARIES_PERIOD_S))
        process->unused_gpu_libraries = maps_unused_gpu_libraries(process, reader);
    return process->unused_gpu_libraries;
}

static void keep_busy_suspects(const struct process_table *table, const struct reader *reader)
{
    for (size_t i = 0; i < table->count; i++) {
        struct process *process = table->all[i];

        if (!(process_cpu_pct(process) < RESTING_PCT))
            process->busy_at = reader->now;
        process->suspect &= reader->now - process->busy_at < REST_S;
        process->wanted |= process->suspect;
    }
}

static enum census_need judge_need(const struct host *host)
{
    double unexplained = 100 * host->node.busy_cpus;

    for (size_t i = 0; i < host->processes.count; i++)
        if (host->processes.all[i]->job || host->processes.all[i]->suspect)
            unexplained -= load_pct(host->processes.all[i], &host->reader);
    if (host->rival_missing || host->jobs.children_unlisted)
        return CENSUS_FOR_A_JOB;
    /* A dumped tree may lack /proc/stat. */
    return unexplained >= UNEXPLAINED_PCT || (host->reader.dumped && !host->node.readable) ? CENSUS_FOR_CURIOSITY
                                                                                           : CENSUS_NOT_NEEDED;
}

/* Seeding follows parents, which moves the table, so this goes by pid. */
static struct process *next_process(const struct process_table *table, int after, size_t *hint)
{
    while (*hint < table->count && table->all[*hint]->pid <= after)
        ++*hint;
    return *hint < table->count ? table->all[*hint] : NULL;
}

void outsiders_search(struct host *host, bool gpu_users_hidden)
{
    struct process_table *table = &host->processes;
    size_t hint = 0;

    census_advance(&host->census, table, &host->reader, judge_need(host), host->jobs.children_unlisted);
    host->rival_missing = false;
    keep_busy_suspects(table, &host->reader);
    for (struct process *process = NULL;
         !gpu_users_hidden && (process = next_process(table, process ? process->pid : 0, &hint));) {
        const struct tracked_job *job = jobs_place(&host->jobs, table, process);
        const bool serves_gpu = job && job->lead->holds_gpu;

        if (serves_gpu || !(process->suspect || job) || !falls_back_to_cpu(process, &host->reader))
            continue;
        jobs_seed(&host->jobs, table, &host->reader, process)->burns_cpu = true;
    }
}

/* How much of the job's CPUs a process takes. One thread is where it last ran; several are spread over their mask. */
static double rival_pct(const struct process *process, const struct tracked_job *job, const struct reader *reader)
{
    if (process->job == job || !(process->job || process->suspect) || !process->ran)
        return 0;

    const struct cpu_set common = cpu_set_common(&process->identity.cpus, &job->cpus);
    const size_t allowed = cpu_set_count(&process->identity.cpus);

    if (allowed == 0)
        return process->stat.last_cpu < 0 || cpu_set_has(&job->cpus, process->stat.last_cpu) ? load_pct(process, reader)
                                                                                             : 0;
    if (process->stat.threads == 1 && cpu_set_has(&common, process->stat.last_cpu))
        return load_pct(process, reader);
    return load_pct(process, reader) * (double)cpu_set_count(&common) / (double)allowed;
}

/* Processes of one name count together, as a build's compilers do. */
struct rival {
    const struct process *busiest;
    double busiest_pct, total_pct;
};

static struct rival find_rival(const struct host *host, const struct tracked_job *job)
{
    struct rival *rivals = NULL, best = { 0 };
    size_t count = 0;

    for (size_t i = 0; i < host->processes.count; i++) {
        const struct process *process = host->processes.all[i];
        const double pct = rival_pct(process, job, &host->reader);
        size_t at = 0;

        if (!(pct > 0))
            continue;
        while (at < count && !text_equal(rivals[at].busiest->identity.name, process->identity.name))
            at++;

        struct rival *rival = at < count ? &rivals[at] : APPEND(rivals, count);

        if (!rival->busiest || pct > rival->busiest_pct) {
            rival->busiest = process;
            rival->busiest_pct = pct;
        }
        rival->total_pct += pct;
        if (rival->total_pct > best.total_pct)
            best = *rival;
    }
    free(rivals);
    return best;
}

void outsiders_name_rival(struct host *host, const struct tracked_job *tracked, struct job *job,
                          struct snapshot *snapshot)
{
    const double *value = job->value;
    const double foreign_pct = 100 * (value[JOB_CPUS_ALLOWED] - value[JOB_CPUS_IDLE]) - value[JOB_CPU];
    char name[128];

    if (!(value[JOB_CPU_WAIT] >= WAITING_PCT) || foreign_pct < RIVAL_PCT)
        return;

    struct rival rival = find_rival(host, tracked);

    if (!rival.busiest || rival.total_pct < fmax(RIVAL_PCT, RIVAL_SHARE * foreign_pct)) {
        host->rival_missing = true;
        return;
    }
    TEXT_FORMAT(name, "%s (pid %d)", rival.busiest->identity.name, rival.busiest->pid);
    job->rival = snapshot_text(snapshot, name);
}
