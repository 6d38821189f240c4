#include "sources/host/thread.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/machine.h"
#include "sources/host/blocked.h"

#include <math.h>
#include <stdlib.h>

enum { NEVER_ASLEEP_PCT = 95, LOOKS_FOR_SLEEP = 6 };
static const double LOOK_PAUSE_S = 0.0002;
/* What a sighting of a sleeping thread counts for, each time that a newer one is made. */
static const double SIGHTING_DECAY = 0.7;

double thread_running_pct(const struct thread *thread)
{
    const double pct = 100 * rate_per_second(&thread->running);

    return pct > 100 ? 100 : pct;
}

double thread_awake_pct(const struct thread *thread)
{
    const double running = thread_running_pct(thread), waiting = 100 * rate_per_second(&thread->waiting);
    const double awake = (running > 0 ? running : 0) + (waiting > 0 ? waiting : 0);

    return awake > 100 ? 100 : awake;
}

/*
 * The time that a thread slept is known exactly. It is divided between storage and all else as the thread's sleep was
 * each time that it was sighted. Delay accounting is exact where it is on, but misses some network file systems.
 */
double thread_io_wait_pct(const struct thread *thread)
{
    const double asleep = 100 - thread_awake_pct(thread), accounted = 100 * rate_per_second(&thread->io_delay);
    const double sighted = thread->sleeps_seen > 0 ? asleep * thread->storage_sleeps_seen / thread->sleeps_seen : 0;

    if (isnan(thread_running_pct(thread)))
        return NAN;
    return accounted > 0 ? fmax(sighted, fmin(accounted, asleep)) : sighted;
}

bool thread_is_active(const struct thread *thread)
{
    return thread_awake_pct(thread) >= ACTIVE_PCT || thread_io_wait_pct(thread) >= ACTIVE_PCT;
}

void thread_free(struct thread *thread, struct reader *reader)
{
    reader_release(reader, &thread->schedule_file);
    reader_release(reader, &thread->stat_file);
    free(thread->cpus);
}

/* Without a file to keep, it is opened and closed. */
static bool read_file(const struct thread *thread, const struct visit *visit, struct kept_file *file, const char *name,
                      char *out, size_t size)
{
    struct reader *reader = visit->reader;
    const int pid = visit->process->pid;
    struct kept_file once = { 0 };

    visit->pass->reads_left--;
    /* Only the files that are read in every tick are worth a descriptor. */
    if (file && thread->tid != pid && !thread_is_active(thread))
        reader_release(reader, file);
    if (reader_read(reader, file ? file : &once, out, size, "/proc/%d/task/%d/%s", pid, thread->tid, name) >= 0)
        return true;
    /* A dumped tree may hold the main thread's files only as the process's. */
    return reader->dumped && thread->tid == pid && os_read(out, size, reader->root, "/proc/%d/%s", pid, name) >= 0;
}

static bool read_stat(struct thread *thread, const struct visit *visit, struct task_stat *stat)
{
    char text[1024];

    return read_file(thread, visit, &thread->stat_file, "stat", text, sizeof text) && procfs_stat(text, stat);
}

void thread_read_times(struct thread *thread, const struct visit *visit)
{
    enum { RUNNING_NS, WAITING_NS, COLUMNS };
    double time[COLUMNS];
    char text[128];
    struct task_stat stat;

    read_file(thread, visit, &thread->schedule_file, "schedstat", text, sizeof text);
    procfs_numbers(text, time, COLUMNS);

    double running = time[RUNNING_NS] / 1e9, waiting = time[WAITING_NS] / 1e9;

    if (!(running + waiting > 0)) {
        /* The kernel keeps no scheduler statistics, or the thread has ended. */
        running = read_stat(thread, visit, &stat) ? stat.cpu_ticks / visit->reader->ticks_per_second : NAN;
        waiting = NAN;
        visit->process->threads.has_ended_thread |= isnan(running);
    }

    const double now = os_monotonic();

    /* A program that is run for each file never lives to a second reading, so its times are taken from its birth. */
    if (thread->running.at == 0 && visit->process->newborn)
        thread->running.at = thread->waiting.at =
            visit->reader->now - fmax(process_age(visit->process, visit->reader), 1 / visit->reader->ticks_per_second);
    thread->ran = running != thread->running.total || thread->running.at == 0;
    /* Clock ticks are too coarse to prove that it has not run. */
    thread->settled &= !thread->ran && !isnan(waiting) && !visit->reader->dumped;
    thread->may_have_forked |= !thread->settled;
    rate_update(&thread->running, running, now);
    rate_update(&thread->waiting, waiting, now);
}

static void count_sleep(struct thread *thread, const struct visit *visit)
{
    const double read_calls = rate_per_second(&visit->process->read_calls);
    char channel[64] = "";

    /* FUSE is waited for in an ordinary sleep, and Lustre in the idle state. */
    if (thread->state == 'D' || thread->state == 'I' || read_calls > NOTABLE_BYTES_PER_S)
        read_file(thread, visit, NULL, "wchan", channel, sizeof channel);

    const char *storage = blocked_on_storage(thread->state, channel, process_storage_traffic(visit->process));
    /* A thread that has not run has spent the whole time in this one sleep. */
    const double decay = thread->ran ? SIGHTING_DECAY : 0;

    thread->sleeps_seen = thread->sleeps_seen * decay + 1;
    thread->storage_sleeps_seen = thread->storage_sleeps_seen * decay + (storage != NULL);
    if (storage && (storage[0] || !thread->storage))
        thread->storage = storage;
    thread->settled = !thread->ran && thread->state != 'D';
}

/* A thread that does short reads is often caught between two, which says nothing about its sleep. */
static int looks_allowed(const struct thread *thread, const struct visit *visit)
{
    const bool does_io = process_storage_traffic(visit->process) > NOTABLE_BYTES_PER_S;
    const bool sleeps = thread->ran && thread_awake_pct(thread) < NEVER_ASLEEP_PCT;

    return does_io && sleeps && visit->pass->pauses_left > 0 && !visit->reader->dumped ? LOOKS_FOR_SLEEP : 0;
}

static void sight(struct thread *thread, const struct visit *visit)
{
    struct task_stat stat = visit->process->stat;

    if (stat.threads > 1 && !read_stat(thread, visit, &stat))
        return;
    for (int looks = looks_allowed(thread, visit); stat.state == 'R' && looks > 0; looks--) {
        visit->pass->pauses_left--;
        os_sleep(LOOK_PAUSE_S);
        read_stat(thread, visit, &stat);
    }
    thread->state = stat.state;
    TEXT_COPY(thread->name, stat.comm);
    rate_update(&thread->io_delay, stat.io_delay_ticks / visit->reader->ticks_per_second, thread->running.at);
    /* The kernel also accounts waits that move no data, such as an idle io_uring's. */
    if (process_storage_traffic(visit->process) == 0)
        thread->io_delay.growth = 0;
    if (stat.state != 'R')
        count_sleep(thread, visit);
}

/* A thread that only stirs, in a process that does no I/O, is not waiting for storage. */
static bool is_worth_sighting(const struct thread *thread, const struct visit *visit)
{
    if (thread->settled || !(visit->process->stat.threads > 1))
        return !thread->settled;
    if (isnan(thread_running_pct(thread)))
        return false;
    return !thread->ran || thread_is_active(thread) || process_storage_traffic(visit->process) != 0;
}

static void read_affinity(struct thread *thread, const struct visit *visit)
{
    char status[4096];

    if (!thread->cpus)
        thread->cpus = alloc_zeroed(1, sizeof *thread->cpus);
    if (visit->reader->our_pids && os_thread_affinity(thread->tid, thread->cpus->bits, CPU_SET_WORDS))
        return;
    read_file(thread, visit, NULL, "status", status, sizeof status);

    const char *list = procfs_field(status, "Cpus_allowed_list:");

    *thread->cpus = list ? cpu_set_parse(list) : visit->process->identity.cpus;
}

static void read_children(struct thread *thread, const struct visit *visit)
{
    struct reader *reader = visit->reader;
    struct process *process = visit->process;
    const bool is_main = thread->tid == process->pid;
    const char *list = reader->scratch;

    if (!process->threads.may_have_forked || (!is_main && visit->pass->reads_left <= 0))
        return;
    /* The count of forks was taken before the thread was read, so one that has just run is looked at once more. */
    thread->may_have_forked = thread->ran;
    if (thread->children_forks == reader->forks)
        return;
    thread->children_forks = reader->forks;
    if (!read_file(thread, visit, is_main ? &process->threads.children_file : NULL, "children", reader->scratch,
                   SCRATCH_SIZE) &&
        is_main)
        process->threads.children_unlisted = reader->dumped || !os_exists(reader->root, "/proc/thread-self/children");
    for (int child = 0; (child = procfs_next_pid(&list));)
        *APPEND(visit->pass->children, visit->pass->child_count) = child;
}

void thread_read(struct thread *thread, const struct visit *visit)
{
    /* Its times cannot have changed unless its process has run since they were read. */
    if (thread->read_tick < visit->process->ran_tick) {
        thread_read_times(thread, visit);
    } else {
        thread->ran = false;
        rate_update(&thread->running, thread->running.total, visit->reader->now);
        rate_update(&thread->waiting, thread->waiting.total, visit->reader->now);
    }
    thread->read_tick = visit->reader->tick;
    if (is_worth_sighting(thread, visit))
        sight(thread, visit);
    if (thread_awake_pct(thread) >= ACTIVE_PCT)
        read_affinity(thread, visit);
    if (thread->may_have_forked)
        read_children(thread, visit);
}
