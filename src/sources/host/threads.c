#include "sources/host/threads.h"

#include "model/alloc.h"
#include "sources/host/thread.h"

#include <math.h>
#include <stdlib.h>

/* Shares of a thread's time, in percent. */
enum { UNEXPLAINED_PCT = 10 };
enum { FEWEST_READS = 6, LEISURELY_ROUND_TICKS = 32, SWEEP_PERIOD_S = 20, FORK_CHECK_S = 5, LISTED_PER_S = 500 };

void threads_free(struct thread_list *list, struct reader *reader)
{
    for (size_t i = 0; i < list->count; i++)
        thread_free(&list->threads[i], reader);
    reader_release(reader, &list->children_file);
    free(list->threads);
}

static int compare_tids(const void *a, const void *b)
{
    const int left = ((const struct thread *)a)->tid, right = ((const struct thread *)b)->tid;

    return (left > right) - (left < right);
}

static struct thread *main_thread(const struct process *process)
{
    const struct thread_list *list = &process->threads;
    const struct thread key = { .tid = process->pid };

    return list->count ? bsearch(&key, list->threads, list->count, sizeof key, compare_tids) : NULL;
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

static double running_pct(const struct thread_list *list, unsigned read_since_tick)
{
    double sum = 0;

    for (size_t i = 0; i < list->count; i++)
        if (list->threads[i].read_tick >= read_since_tick && thread_running_pct(&list->threads[i]) > 0)
            sum += thread_running_pct(&list->threads[i]);
    return sum;
}

/* Goes round the threads from *next until the reads run out. */
static void read_round(const struct visit *visit, size_t *next, bool only_active, long reads_to_keep)
{
    const struct thread_list *list = &visit->process->threads;

    for (size_t done = 0; done < list->count && visit->pass->reads_left > reads_to_keep; done++) {
        struct thread *thread = &list->threads[*next % list->count];

        *next = (*next + 1) % list->count;
        if (thread->read_tick != visit->reader->tick && (!only_active || thread_is_active(thread)))
            thread_read(thread, visit);
    }
}

/* Finds the threads that have woken since their turn, at one read for each of the others. */
static void sweep(const struct visit *visit)
{
    const struct thread_list *list = &visit->process->threads;

    for (size_t i = 0; i < list->count; i++) {
        if (list->threads[i].read_tick != visit->reader->tick)
            thread_read_times(&list->threads[i], visit);
        pulse_beat(visit->reader->pulse);
    }
}

/* Nearly every fork makes the parent fault, on the pages that it now shares. A vfork does not, but its child ends. */
static double fork_traces(const struct process *process)
{
    return process->stat.minor_faults + process->stat.reaped_ticks;
}

static void note_forks(struct process *process, const struct reader *reader)
{
    struct thread_list *list = &process->threads;
    const bool faulted = fork_traces(process) != list->fork_traces || reader->dumped;

    list->may_have_forked = faulted || list->just_faulted || reader_due(reader, &list->fork_check_due, FORK_CHECK_S);
    list->just_faulted = faulted;
    list->fork_traces = fork_traces(process);
}

/* Whether the quieter threads may be doing something that matters. */
static bool should_hurry(const struct process *process, const struct reader *reader)
{
    const double unexplained = process_cpu_pct(process) - running_pct(&process->threads, reader->tick);

    return process->threads.readings < 2 || !(unexplained < ACTIVE_PCT) ||
           process_storage_traffic(process) > NOTABLE_BYTES_PER_S;
}

/*
 * The main and the active threads are read in every tick, and the others take turns with the reads that are left. All
 * are read at first sight, and when the process uses CPU time that the threads' last readings do not account for.
 */
void threads_read(struct process *process, struct reader *reader, struct thread_pass *pass)
{
    const struct visit visit = { process, reader, pass };
    struct thread_list *list = &process->threads;
    const bool changed = list->has_ended_thread || list->count != process->stat.threads;

    if (changed && reader_due(reader, &list->listing_due, floor((double)list->count / LISTED_PER_S))) {
        list->has_ended_thread = false;
        list_threads(&visit);
    }
    note_forks(process, reader);
    if (main_thread(process))
        thread_read(main_thread(process), &visit);
    read_round(&visit, &list->next_active, true, pass->reads_left / 4);

    const long leisurely_reads = FEWEST_READS + (long)list->count / LEISURELY_ROUND_TICKS;

    if (pass->reads_left > leisurely_reads && !should_hurry(process, reader))
        pass->reads_left = leisurely_reads;
    read_round(&visit, &list->next, false, 0);
    if (list->readings++ == 0 || (process_cpu_pct(process) - running_pct(list, 0) > UNEXPLAINED_PCT &&
                                  reader_due(reader, &list->sweep_due, SWEEP_PERIOD_S)))
        sweep(&visit);
    pulse_beat(reader->pulse);
}

bool threads_are_calm(const struct process *process)
{
    for (size_t i = 0; i < process->threads.count; i++)
        if (thread_is_active(&process->threads.threads[i]))
            return false;
    return process->threads.readings >= 2 && process->threads.count == process->stat.threads &&
           process->threads.fork_traces == fork_traces(process);
}

double threads_main_rest(const struct process *process)
{
    const struct thread *thread = main_thread(process);

    return thread && !thread->ran ? thread->running.total : NAN;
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
        const double running = thread_running_pct(thread), io_wait = thread_io_wait_pct(thread);

        if (isnan(running))
            continue;
        sum_known(&awake, thread_awake_pct(thread));
        if (!isnan(rate_per_second(&thread->waiting)))
            sum_known(&split->cpu_wait, thread_awake_pct(thread) - running);
        sum_known(&split->io_wait, io_wait);
        sum_known(&split->busy_threads, thread_awake_pct(thread) >= BUSY_PCT);
        if (!(running <= split->busiest)) {
            split->busiest = running;
            split->busiest_name = thread->name[0] ? thread->name : process->stat.comm;
        }
        if (io_wait > fmax(split->longest_io_wait, ACTIVE_PCT) && thread->storage && thread->storage[0]) {
            split->longest_io_wait = io_wait;
            split->waits_on = thread->storage;
        }
        if (thread_awake_pct(thread) >= ACTIVE_PCT && thread->cpus)
            cpu_set_merge(&split->active_cpus, thread->cpus);
    }
    return awake;
}
