#include "sources/plain_host/tally.h"

#include "model/alloc.h"
#include "model/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { IDLE_PCT = 1, THREADS_MATTER_PCT = 10, MOST_THREADS = 1024, MOST_MEMBERS_LISTED = 512 };

double tally_cpu_pct(const struct relative *process)
{
    return 100 * rate_per_second(&process->life.cpu);
}

double tally_rss_mb(const struct relative *process)
{
    return process->use.resident_bytes / (1024 * 1024);
}

/* Idle shells and supervisors would make it seem that some workers have time to spare. */
static bool is_worker(const struct relative *process)
{
    const bool housekeeper = process->life.role != ROLE_PROGRAM || strstr(process->life.command, "resource_tracker");

    return !process->holds_gpu && !process->above_gpu && process->use.state != 'Z' &&
           !(housekeeper && !(tally_cpu_pct(process) >= IDLE_PCT));
}

static struct rate earlier_rate(const struct biography *life, uint64_t id)
{
    for (size_t i = 0; i < life->thread_count; i++)
        if (life->threads[i].id == id)
            return life->threads[i].cpu;
    return (struct rate){ 0 };
}

static void add_threads(const struct family *family, struct relative *process, struct job *job,
                        struct snapshot *snapshot)
{
    struct os_thread_use *threads = alloc_zeroed(MOST_THREADS, sizeof *threads);
    const size_t count = family->calls->read_threads(process->listed.pid, threads, MOST_THREADS);
    struct strand *strands = alloc_zeroed(count, sizeof *strands);

    for (size_t i = 0; i < count; i++) {
        strands[i] = (struct strand){ threads[i].id, earlier_rate(&process->life, threads[i].id) };
        rate_update(&strands[i].cpu, threads[i].cpu_s, family->now);

        const double pct = 100 * rate_per_second(&strands[i].cpu);

        if (isnan(pct))
            continue;
        sum_known(&job->value[JOB_BUSY_THREADS], pct >= RELATIVE_BUSY_PCT);
        if (!(fmin(pct, 100) <= job->value[JOB_BUSIEST_THREAD])) {
            job->value[JOB_BUSIEST_THREAD] = fmin(pct, 100);
            job->busiest_thread = snapshot_text(snapshot, threads[i].name);
        }
    }
    free(process->life.threads);
    process->life.threads = strands;
    process->life.thread_count = count;
    free(threads);
}

static void add_process(const struct relative *process, double *value, double wall_time)
{
    const struct biography *life = &process->life;
    const double cpu = tally_cpu_pct(process);
    const bool loads = is_worker(process) && !command_compiles(life->command, life->program);

    sum_known(&value[JOB_RSS], tally_rss_mb(process));
    sum_known(&value[JOB_THREADS], process->use.threads);
    sum_known(&value[JOB_CPU], cpu);
    sum_known(&value[JOB_MAJOR_FAULTS], rate_per_second(&life->major_faults));
    sum_known(&value[JOB_READ], rate_per_second(&life->fetched));
    sum_known(&value[JOB_WRITE], rate_per_second(&life->stored));
    sum_known(&value[JOB_WORKERS], loads);
    if (!isnan(cpu)) {
        sum_known(&value[JOB_WORKER_CPU], is_worker(process) ? cpu : 0);
        sum_known(&value[JOB_BUSY_WORKERS], loads && cpu >= RELATIVE_BUSY_PCT);
    }
    if (process->holds_gpu)
        value[JOB_AGE] = fmin(value[JOB_AGE], fmax(0, wall_time - (double)process->use.start / 1e6));
    value[JOB_CPUS_ALLOWED] = fmax(value[JOB_CPUS_ALLOWED], process->use.cpus_allowed);
}

static void list_member(const struct relative *process, const struct job *job, struct snapshot *snapshot)
{
    struct member *member = snapshot_add_member(snapshot, job, process->listed.pid);

    member->ppid = process->listed.ppid;
    member->start = process->use.start;
    member->state = process->use.state;
    member->name = snapshot_text(snapshot, process->life.name);
    member->cpu_pct = tally_cpu_pct(process);
    member->rss_mb = tally_rss_mb(process);
    member->threads = process->use.threads;
}

/* Its oldest GPU process names it; but a process that multiprocessing started has no script, and its parent does. */
static const struct relative *namesake(struct family *family, const struct relative *top)
{
    struct relative *lead = NULL;

    for (struct relative *process = family->all; process < family->all + family->count; process++)
        if (process->top == top && process->holds_gpu && (!lead || process->use.start < lead->use.start))
            lead = process;
    if (!lead)
        return top;

    const struct relative *parent = family_parent(family, lead);

    return command_is_worker(lead->life.command) && parent && parent->top == top ? parent : lead;
}

struct job *tally_job(struct family *family, const struct relative *top, struct snapshot *snapshot)
{
    const struct biography *named = &namesake(family, top)->life;
    size_t listed = 0;
    char id[48];

    TEXT_FORMAT(id, "process-%d-%" PRIu64, top->listed.pid, top->use.start);

    struct job *job = snapshot_add_job(snapshot, id);

    job->kind = JOB_PROCESS_TREE;
    job->pid = top->listed.pid;
    job->name = snapshot_text(snapshot, named->name);
    job->user = snapshot_text(snapshot, named->user);
    for (struct relative *process = family->all; process < family->all + family->count; process++) {
        if (process->top != top)
            continue;
        add_process(process, job->value, snapshot->ts);
        /* Each thread costs a call, and a desktop has thousands that do next to nothing. */
        if (family->calls->read_threads && tally_cpu_pct(process) >= THREADS_MATTER_PCT)
            add_threads(family, process, job, snapshot);
        if (listed++ < MOST_MEMBERS_LISTED || process->holds_gpu)
            list_member(process, job, snapshot);
    }
    return job;
}
