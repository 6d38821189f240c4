#include "sources/host/process.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/machine.h"
#include "sources/host/threads.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Seconds for which a reading is trusted. */
enum { QUIET_STAT_S = 15, DOZING_DETAILS_S = 3 };
/* A process that uses less CPU than this only wakes to look around. */
static const double DOZING_PCT = 0.2;

static bool fetch_stat(struct process *process, struct reader *reader, struct task_stat *stat)
{
    char text[4096];

    if (reader_read(reader, &process->stat_file, text, sizeof text, "/proc/%d/stat", process->pid) >= 0 ||
        !reader->dumped)
        return procfs_stat(text, stat);
    /* A dumped tree may have any of the other files instead. */
    os_read(text, sizeof text, reader->root, "/proc/%d/status", process->pid);
    return procfs_stat_from_status(text, stat) || os_exists(reader->root, "/proc/%d/cmdline", process->pid);
}

static void read_stat(struct process *process, struct reader *reader)
{
    const bool first = !process->stat.state;
    struct task_stat stat;

    if (!fetch_stat(process, reader, &stat) || (!first && stat.start != process->stat.start)) {
        process->gone = true;
        return;
    }

    const bool execed = stat.state != 'Z' &&
                        (stat.arguments_at != process->stat.arguments_at || !text_equal(stat.comm, process->stat.comm));

    process->stat = stat;
    process->stat_due = reader->now + QUIET_STAT_S + process->pid % QUIET_STAT_S;
    if (first || execed)
        identity_read_anew(process, reader);
}

/* A sleeping process that has used no CPU time cannot have changed much, and its clock says so cheaply. */
static void refresh(struct process *process, struct reader *reader)
{
    double cpu_seconds = reader->our_pids ? os_process_cpu_seconds(process->pid) : NAN;
    const double now = os_monotonic();
    const char state = process->stat.state;

    process->ran = cpu_seconds != process->cpu_seconds.total;
    if (process->ran || !(state == 'S' || state == 'T') || reader->now >= process->stat_due)
        read_stat(process, reader);
    if (process->gone)
        return;
    if (isnan(cpu_seconds))
        cpu_seconds = process->stat.cpu_ticks / reader->ticks_per_second;
    process->newborn = process->cpu_seconds.at == 0 && reader->our_pids && reader->tick > 1 &&
                       process_age(process, reader) < reader->now - reader->previous;
    if (process->newborn)
        process->cpu_seconds = process->fetched = process->stored = process->read_calls =
            (struct rate){ .at = reader->previous };
    rate_update(&process->cpu_seconds, cpu_seconds, now);
    rate_update(&process->major_faults, process->stat.major_faults, now);
    if (process->ran)
        process->ran_tick = reader->tick;
    identity_keep_fresh(process, reader);
}

static void read_io(struct process *process, struct reader *reader)
{
    double fetched = process->fetched.total, stored = process->stored.total, read = process->read_calls.total;
    char text[512];

    if (process->io_tick < process->ran_tick) {
        process->io_tick = reader->tick;
        if (reader_read(reader, &process->io_file, text, sizeof text, "/proc/%d/io", process->pid) > 0)
            process->io_denied = false;
        else if (errno == EACCES || errno == EPERM)
            process->io_denied = true;
        fetched = procfs_number(text, "read_bytes:");
        stored = procfs_number(text, "write_bytes:");
        read = procfs_number(text, "rchar:");
    }
    rate_update(&process->fetched, fetched, reader->now);
    rate_update(&process->stored, stored, reader->now);
    rate_update(&process->read_calls, read, reader->now);
}

static bool is_dozing(const struct process *process, const struct reader *reader)
{
    return reader->our_pids && process->stat.state == 'S' && process_cpu_pct(process) < DOZING_PCT &&
           !(process_storage_traffic(process) > 0) && threads_are_calm(process);
}

void process_read_details(struct process *process, struct reader *reader, struct thread_pass *pass)
{
    if (process->ran && reader->now < process->details_due && is_dozing(process, reader))
        return;
    process->details_due = reader->now + DOZING_DETAILS_S - (process->pid % 4) / 4.0;
    read_io(process, reader);
    threads_read(process, reader, pass);
}

bool process_memory_is_safe(const struct process *process)
{
    return process->stat.state != 'D';
}

size_t process_read_environment(const struct process *process, struct reader *reader)
{
    if (!process_memory_is_safe(process))
        return 0;

    const long length = os_read(reader->scratch, SCRATCH_SIZE, reader->root, "/proc/%d/environ", process->pid);

    pulse_beat(reader->pulse);
    return length > 0 ? (size_t)length : 0;
}

double process_age(const struct process *process, const struct reader *reader)
{
    const double age = reader->uptime - (double)process->stat.start / reader->ticks_per_second;

    /* It may have started during this tick. */
    return age > -1 && !isnan(process->stat.cpu_ticks) ? fmax(age, 0) : NAN;
}

double process_cpu_pct(const struct process *process)
{
    return 100 * rate_per_second(&process->cpu_seconds);
}

double process_storage_traffic(const struct process *process)
{
    return rate_per_second(&process->fetched) + rate_per_second(&process->stored);
}

double process_rss_mb(const struct process *process, const struct reader *reader)
{
    if (reader->dumped && !isnan(process->identity.rss_bytes))
        return process->identity.rss_bytes / MIB; /* the dumped machine's page size is unknown */
    return process->stat.rss_pages * reader->page_bytes / MIB;
}

static void process_free(struct process *process, struct reader *reader)
{
    threads_free(&process->threads, reader);
    reader_release(reader, &process->stat_file);
    reader_release(reader, &process->io_file);
    identity_free(&process->identity);
    free(process);
}

static void drop_gone(struct process_table *table, struct reader *reader)
{
    size_t kept = 0;

    for (size_t i = 0; i < table->count; i++) {
        if (table->all[i]->gone)
            process_free(table->all[i], reader);
        else
            table->all[kept++] = table->all[i];
    }
    table->count = kept;
}

/* A loader may run a short program for each sample. Such children show only in the time that their parent reaps. */
static void count_unseen_children(struct process *process, const struct reader *reader)
{
    const double reaped = process->stat.reaped_ticks / reader->ticks_per_second,
                 added = reaped - process->reaped_seconds;

    process->unseen_children_pct = fmax(100 * (added - process->counted_seconds) / (reader->now - reader->previous), 0);
    /* A child can be reaped between the reading of its parent and its own, so what is left over counts a tick later. */
    process->counted_seconds = fmax(process->counted_seconds - added, 0);
    process->reaped_seconds = reaped;
}

/* The kernel adds all of a child's time and I/O to the parent that reaps it. What was counted must not count again. */
static void hand_up_totals(const struct process *child, struct process *parent)
{
    parent->counted_seconds += child->cpu_seconds.total + child->reaped_seconds;
    parent->fetched.total += fmax(child->fetched.total, 0);
    parent->stored.total += fmax(child->stored.total, 0);
    parent->read_calls.total += fmax(child->read_calls.total, 0);
}

void processes_refresh(struct process_table *table, struct reader *reader)
{
    for (size_t i = 0; i < table->count; i++) {
        struct process *process = table->all[i];

        process->job = NULL;
        process->holds_gpu = process->above_gpu = process->descends_from_job = process->enrolled = process->wanted =
            false;
        refresh(process, reader);
    }
    /* A process gets a new parent without running. */
    for (size_t i = 0; i < table->count; i++) {
        struct process *process = table->all[i];
        struct process *parent = processes_find(table, process->stat.ppid);

        if (process->gone && parent)
            hand_up_totals(process, parent);
        if (!process->gone && parent && (parent->gone || parent->stat.state == 'Z'))
            read_stat(process, reader);
    }
    drop_gone(table, reader);
    for (size_t i = 0; i < table->count; i++)
        count_unseen_children(table->all[i], reader);
}

/* Where the pid is, or would go. */
static size_t position_of(const struct process_table *table, int pid)
{
    size_t low = 0;

    for (size_t high = table->count; low < high;) {
        const size_t middle = (low + high) / 2;

        if (table->all[middle]->pid < pid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct process *processes_find(const struct process_table *table, int pid)
{
    const size_t at = position_of(table, pid);

    return at < table->count && table->all[at]->pid == pid ? table->all[at] : NULL;
}

static struct process *add(struct process_table *table, struct reader *reader, int pid)
{
    struct process *process = alloc_zeroed(1, sizeof *process);
    const size_t at = position_of(table, pid);

    process->pid = pid;
    process->cpu_seconds.total = NAN;
    refresh(process, reader);
    if (process->gone) {
        process_free(process, reader);
        return NULL;
    }
    process->reaped_seconds = process->stat.reaped_ticks / reader->ticks_per_second;
    *APPEND(table->all, table->count) = NULL;
    memmove(&table->all[at + 1], &table->all[at], (table->count - 1 - at) * sizeof *table->all);
    return table->all[at] = process;
}

struct process *processes_follow(struct process_table *table, struct reader *reader, int pid)
{
    struct process *process = processes_find(table, pid);

    if (!process && pid > 0)
        process = add(table, reader, pid);
    if (process)
        process->wanted = true;
    return process;
}

struct process *processes_parent(struct process_table *table, struct reader *reader, const struct process *child)
{
    struct process *parent = processes_follow(table, reader, child->stat.ppid);

    return parent && parent != child && parent->stat.start <= child->stat.start ? parent : NULL;
}

void processes_prune(struct process_table *table, struct reader *reader)
{
    for (size_t i = 0; i < table->count; i++)
        table->all[i]->gone = !table->all[i]->wanted;
    drop_gone(table, reader);
}

void processes_free(struct process_table *table, struct reader *reader)
{
    for (size_t i = 0; i < table->count; i++)
        process_free(table->all[i], reader);
    free(table->all);
}
