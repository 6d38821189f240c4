#include "sources/host/threads.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/machine.h"
#include "sources/host/blocked.h"

#include <math.h>
#include <stdlib.h>

/* Shares of a thread's time, in percent. */
enum { ACTIVE_PCT = 5, BUSY_PCT = 70, NEVER_ASLEEP_PCT = 95, UNEXPLAINED_PCT = 30 };
enum { FEWEST_READS = 6, LEISURELY_ROUND_TICKS = 16 };
enum { SWEEP_PERIOD_S = 20, LOOKS_FOR_SLEEP = 6, NOTABLE_BYTES_PER_S = 64 * 1024 };
static const double LOOK_PAUSE_S = 0.0002;
/* What a sighting of a sleeping thread counts for, each time that a newer one is made. */
static const double SIGHTING_DECAY = 0.7;

struct thread {
    int tid;
    char state;
    char name[16];
    bool ran; /* between its last two readings */
    bool ran_before;
    bool settled; /* it was seen asleep, and has not run since */
    unsigned read_tick;
    struct rate running, waiting, io_delay; /* in seconds */
    double sleeps_seen, storage_sleeps_seen;
    const char *storage;
    double children_forks; /* the reader's count when its children were last listed */
    struct cpu_set *cpus;  /* only once it has been active */
    struct kept_file schedule_file, stat_file;
};

/* What reading one process's threads needs at every step. */
struct visit {
    struct process *process;
    struct reader *reader;
    struct thread_pass *pass;
};

static double running_pct(const struct thread *thread)
{
    const double pct = 100 * rate_per_second(&thread->running);

    return pct > 100 ? 100 : pct;
}

/* Running or ready to. 0 until known. */
static double awake_pct(const struct thread *thread)
{
    return fmin(fmax(running_pct(thread), 0) + fmax(100 * rate_per_second(&thread->waiting), 0), 100);
}

/*
 * The time that a thread slept is known exactly. It is divided between storage and all else as the thread's sleep was
 * each time that it was sighted. Delay accounting is exact where it is on, but misses some network file systems.
 */
static double io_wait_pct(const struct thread *thread)
{
    const double asleep = 100 - awake_pct(thread);
    const double sighted = thread->sleeps_seen > 0 ? asleep * thread->storage_sleeps_seen / thread->sleeps_seen : 0;

    return isnan(running_pct(thread)) ? NAN
                                      : fmax(sighted, fmin(fmax(100 * rate_per_second(&thread->io_delay), 0), asleep));
}

static double storage_traffic(const struct process *process)
{
    return rate_per_second(&process->fetched) + rate_per_second(&process->stored);
}

static void thread_free(struct thread *thread, struct reader *reader)
{
    reader_release(reader, &thread->schedule_file);
    reader_release(reader, &thread->stat_file);
    free(thread->cpus);
}

void threads_free(struct thread_list *list, struct reader *reader)
{
    for (size_t i = 0; i < list->count; i++)
        thread_free(&list->threads[i], reader);
    free(list->threads);
}

static int compare_tids(const void *a, const void *b)
{
    const int left = ((const struct thread *)a)->tid, right = ((const struct thread *)b)->tid;

    return (left > right) - (left < right);
}

/* Lists the threads anew, and carries over what is known about those that were there before. */
static void list_threads(const struct visit *visit)
{
    struct thread_list *list = &visit->process->threads, old = *list;
    const int pid = visit->process->pid;
    struct os_dir *dir =
        visit->process->stat.threads == 1 ? NULL : os_dir_open(visit->reader->root, "/proc/%d/task", pid);

    list->threads = NULL;
    list->count = 0;
    for (const char *name = NULL; (name = os_dir_next(dir));)
        APPEND(list->threads, list->count)->tid = procfs_pid(name);
    os_dir_close(dir);
    if (list->count == 0)
        APPEND(list->threads, list->count)->tid = pid;
    qsort(list->threads, list->count, sizeof *list->threads, compare_tids);
    for (size_t i = 0; i < old.count; i++) {
        struct thread *same = bsearch(&old.threads[i], list->threads, list->count, sizeof *same, compare_tids);

        if (same)
            *same = old.threads[i];
        else
            thread_free(&old.threads[i], visit->reader);
    }
    free(old.threads);
}

/* Only an active thread's files are worth a descriptor. A dumped tree may hold a main thread's files only above task/.
 */
static bool read_file(const struct visit *visit, const struct thread *thread, struct kept_file *file, const char *name,
                      char *out, size_t size)
{
    const int pid = visit->process->pid;

    visit->pass->reads_left--;
    if (file && thread->tid != pid && awake_pct(thread) < ACTIVE_PCT && io_wait_pct(thread) < ACTIVE_PCT)
        reader_release(visit->reader, file);
    if (reader_read(visit->reader, file ? file : &(struct kept_file){ 0 }, out, size, "/proc/%d/task/%d/%s", pid,
                    thread->tid, name) >= 0)
        return true;
    return visit->reader->dumped && thread->tid == pid &&
           os_read(out, size, visit->reader->root, "/proc/%d/%s", pid, name) >= 0;
}

static bool read_stat(const struct visit *visit, struct thread *thread, struct task_stat *stat)
{
    char text[1024];

    return read_file(visit, thread, &thread->stat_file, "stat", text, sizeof text) && procfs_stat(text, stat);
}

static void read_times(const struct visit *visit, struct thread *thread)
{
    enum { RUNNING_NS, WAITING_NS, COLUMNS };
    double time[COLUMNS];
    char text[128];
    struct task_stat stat;

    read_file(visit, thread, &thread->schedule_file, "schedstat", text, sizeof text);
    procfs_numbers(text, time, COLUMNS);
    if (!(time[RUNNING_NS] > 0)) {
        /* The kernel keeps no scheduler statistics, or the thread has ended. */
        time[RUNNING_NS] =
            read_stat(visit, thread, &stat) ? 1e9 * stat.cpu_ticks / visit->reader->ticks_per_second : NAN;
        time[WAITING_NS] = NAN;
        visit->process->threads.has_ended_thread |= isnan(time[RUNNING_NS]);
    }

    const double now = os_monotonic();

    thread->ran = time[RUNNING_NS] / 1e9 != thread->running.total || visit->reader->dumped;
    rate_update(&thread->running, time[RUNNING_NS] / 1e9, now);
    rate_update(&thread->waiting, time[WAITING_NS] / 1e9, now);
}

static void count_sleep(const struct visit *visit, struct thread *thread)
{
    const double read_calls = rate_per_second(&visit->process->read_calls);
    char channel[64] = "";

    /* FUSE is waited for in an ordinary sleep. */
    if (thread->state == 'D' || (read_calls > NOTABLE_BYTES_PER_S && thread->ran))
        read_file(visit, thread, NULL, "wchan", channel, sizeof channel);

    const char *storage = blocked_on_storage(thread->state, channel, storage_traffic(visit->process));
    /* A thread that has not run has spent the whole time in this one sleep. */
    const double decay = thread->ran ? SIGHTING_DECAY : 0;

    thread->sleeps_seen = thread->sleeps_seen * decay + 1;
    thread->storage_sleeps_seen = thread->storage_sleeps_seen * decay + (storage != NULL);
    if (storage && (storage[0] || !thread->storage))
        thread->storage = storage;
    thread->settled = !thread->ran && thread->state != 'D';
}

static void sight(const struct visit *visit, struct thread *thread)
{
    struct task_stat stat = visit->process->stat;
    const bool does_io = storage_traffic(visit->process) > NOTABLE_BYTES_PER_S;
    /* A thread that does short reads is often caught between two, and says nothing about its sleep then. */
    int looks = does_io && thread->ran && awake_pct(thread) < NEVER_ASLEEP_PCT && visit->pass->pauses_left > 0
                    ? LOOKS_FOR_SLEEP
                    : 0;

    if (stat.threads != 1 && !read_stat(visit, thread, &stat))
        return;
    for (; stat.state == 'R' && looks > 0 && !visit->reader->dumped; looks--, visit->pass->pauses_left--) {
        os_sleep(LOOK_PAUSE_S);
        read_stat(visit, thread, &stat);
    }
    thread->state = stat.state;
    TEXT_COPY(thread->name, stat.comm);
    rate_update(&thread->io_delay, stat.io_delay_ticks / visit->reader->ticks_per_second, thread->running.at);
    if (stat.state != 'R')
        count_sleep(visit, thread);
}

static void read_affinity(const struct visit *visit, struct thread *thread)
{
    char status[4096];

    if (!thread->cpus)
        thread->cpus = alloc_zeroed(1, sizeof *thread->cpus);
    if (visit->reader->our_pids && os_thread_affinity(thread->tid, thread->cpus->bits, CPU_SET_WORDS))
        return;
    read_file(visit, thread, NULL, "status", status, sizeof status);

    const char *list = procfs_field(status, "Cpus_allowed_list:");

    *thread->cpus = list ? cpu_set_parse(list) : visit->process->identity.cpus;
}

static void read_children(const struct visit *visit, struct thread *thread)
{
    struct reader *reader = visit->reader;
    const char *list = reader->scratch;
    const int pid = visit->process->pid;

    thread->children_forks = reader->forks;
    visit->pass->reads_left--;
    if (os_read(reader->scratch, SCRATCH_SIZE, reader->root, "/proc/%d/task/%d/children", pid, thread->tid) < 0)
        visit->process->threads.children_unlisted |=
            thread->tid == pid && (reader->dumped || os_exists(reader->root, "/proc/%d", pid));
    for (int child = 0; (child = procfs_next_pid(&list));)
        *APPEND(visit->pass->children, visit->pass->child_count) = child;
}

static void read_thread(const struct visit *visit, struct thread *thread)
{
    const bool first = thread->read_tick == 0;

    thread->read_tick = visit->reader->tick;
    if (visit->process->ran || first) {
        read_times(visit, thread);
    } else {
        thread->ran = false;
        rate_update(&thread->running, thread->running.total, visit->reader->now);
        rate_update(&thread->waiting, thread->waiting.total, visit->reader->now);
    }
    if (thread->ran)
        thread->settled = false;
    if (!thread->settled && (!first || visit->process->stat.threads == 1))
        sight(visit, thread);
    if (awake_pct(thread) >= ACTIVE_PCT)
        read_affinity(visit, thread);
    /* The count of forks was taken before the thread was read, so a child of the last moment shows a tick later. */
    if ((thread->ran || thread->ran_before) && thread->children_forks != visit->reader->forks)
        read_children(visit, thread);
    thread->ran_before = thread->ran;
}

static bool is_active(const struct thread *thread)
{
    return awake_pct(thread) >= ACTIVE_PCT || io_wait_pct(thread) >= ACTIVE_PCT;
}

/* Goes round the threads from *next until the reads run out. Returns the CPU use of those read in this tick. */
static double read_round(const struct visit *visit, size_t *next, bool only_active, long reads_to_keep)
{
    const struct thread_list *list = &visit->process->threads;
    double running = 0;

    for (size_t done = 0; done < list->count && visit->pass->reads_left > reads_to_keep; done++) {
        struct thread *thread = &list->threads[*next % list->count];

        *next = (*next + 1) % list->count;
        if (thread->read_tick != visit->reader->tick && (!only_active || is_active(thread))) {
            read_thread(visit, thread);
            running += fmax(running_pct(thread), 0);
        }
    }
    return running;
}

/* Finds the threads that have woken since their turn, without the cost of a full reading for the others. */
static void sweep(const struct visit *visit)
{
    const struct thread_list *list = &visit->process->threads;

    for (size_t i = 0; i < list->count; i++) {
        struct thread *thread = &list->threads[i];

        if (thread->read_tick == visit->reader->tick)
            continue;
        if (thread->read_tick == 0)
            read_thread(visit, thread);
        else
            read_times(visit, thread);
        thread->settled &= !thread->ran;
        thread->ran_before |= thread->ran;
    }
}

/*
 * Active threads are read in every tick, and the others take turns with the reads that are left. All are read at first
 * sight, and when the process uses CPU time that those do not account for.
 */
void threads_read(struct process *process, struct reader *reader, struct thread_pass *pass)
{
    const struct visit visit = { process, reader, pass };
    struct thread_list *list = &process->threads;
    const bool first = list->count == 0;

    if (first || (process->ran && (list->has_ended_thread || list->count != process->stat.threads))) {
        list->has_ended_thread = false;
        list_threads(&visit);
    }

    double explained = read_round(&visit, &list->next_active, true, pass->reads_left / 4);

    const bool hurry = list->readings++ < 2 || !(process_cpu_pct(process) - explained < ACTIVE_PCT) || !process->ran ||
                       storage_traffic(process) > NOTABLE_BYTES_PER_S;
    const long leisurely_reads = FEWEST_READS + (long)list->count / LEISURELY_ROUND_TICKS;

    if (!hurry && pass->reads_left > leisurely_reads)
        pass->reads_left = leisurely_reads;
    explained += read_round(&visit, &list->next, false, 0);
    if (first || (process_cpu_pct(process) - explained > UNEXPLAINED_PCT &&
                  reader_due(reader, &list->sweep_due, SWEEP_PERIOD_S)))
        sweep(&visit);
    pulse_beat(reader->pulse);
}

struct time_split time_split_unknown(void)
{
    return (struct time_split){
        .cpu_wait = NAN, .io_wait = NAN, .busy_threads = NAN, .busiest = NAN, .busiest_name = "", .waits_on = ""
    };
}

double threads_add_time(const struct process *process, struct time_split *split)
{
    double awake = NAN;

    /* Without its threads' own files, the one that stands for them holds the time of all. */
    if (process->threads.count == 1 && process->stat.threads > 1)
        return process_cpu_pct(process);
    for (size_t i = 0; i < process->threads.count; i++) {
        const struct thread *thread = &process->threads.threads[i];
        const double running = running_pct(thread), io_wait = io_wait_pct(thread);

        if (isnan(running))
            continue;
        sum_known(&awake, awake_pct(thread));
        if (!isnan(rate_per_second(&thread->waiting)))
            sum_known(&split->cpu_wait, awake_pct(thread) - running);
        sum_known(&split->io_wait, io_wait);
        sum_known(&split->busy_threads, awake_pct(thread) >= BUSY_PCT);
        if (!(running <= split->busiest)) {
            split->busiest = running;
            split->busiest_name = thread->name[0] ? thread->name : process->stat.comm;
        }
        if (io_wait > fmax(split->longest_io_wait, ACTIVE_PCT) && thread->storage && thread->storage[0]) {
            split->longest_io_wait = io_wait;
            split->waits_on = thread->storage;
        }
        if (awake_pct(thread) >= ACTIVE_PCT && thread->cpus)
            cpu_set_merge(&split->active_cpus, thread->cpus);
    }
    return awake;
}
