#include "sources/host/census.h"

#include "model/alloc.h"
#include "os/machine.h"

#include <math.h>
#include <stdlib.h>

/* In looks at a process's CPU clock. Reading its stat file costs as much as several. */
enum { STAT_COST = 6 };
static const struct {
    double slice, most, per_second;
} allowances[] = {
    [CENSUS_NOT_NEEDED] = { 0, 0, 40 },
    [CENSUS_FOR_CURIOSITY] = { 1500, 3000, 40 },
    [CENSUS_FOR_A_JOB] = { 3000, 9000, 1000 },
};
enum { NEWEST_PIDS = 256 };
enum { MOST_SUSPECTS = 128, LONGEST_REST_S = 20 };
/* Less CPU time than this, in all or since the last round, is not worth a closer look. */
static const double NOTABLE_CPU_S = 0.05;
static const double BUSY_SHARE = 0.1;

struct sighting {
    int pid, ppid;
    double cpu_seconds, at;
};

static int compare_pids(const void *a, const void *b)
{
    const int left = ((const struct sighting *)a)->pid, right = ((const struct sighting *)b)->pid;

    return (left > right) - (left < right);
}

static const struct sighting *last_sighting(const struct census *census, int pid)
{
    const struct sighting key = { .pid = pid };

    return census->previous_count ? bsearch(&key, census->previous, census->previous_count, sizeof key, compare_pids)
                                  : NULL;
}

static bool read_stat(struct census *census, const struct reader *reader, int pid, struct task_stat *stat)
{
    char text[1024];
    int fd = os_open(reader->root, "/proc/%d/stat", pid);

    os_reread(fd, text, sizeof text);
    os_close(&fd);
    pulse_beat(reader->pulse);
    census->spent += STAT_COST;
    return procfs_stat(text, stat);
}

/* At first sight, a process is judged by its state and its whole life. */
static bool looks_busy(const struct sighting *now, const struct sighting *before, const struct task_stat *stat,
                       const struct reader *reader)
{
    const double age = reader->uptime - (double)stat->start / reader->ticks_per_second;

    if (stat->state == 'R')
        return true;
    return before ? now->cpu_seconds - before->cpu_seconds >= BUSY_SHARE * (now->at - before->at)
                  : now->cpu_seconds >= BUSY_SHARE * age;
}

static size_t count_suspects(const struct process_table *table)
{
    size_t count = 0;

    for (size_t i = 0; i < table->count; i++)
        count += table->all[i]->suspect;
    return count;
}

static void suspect(struct process_table *table, struct reader *reader, int pid)
{
    struct process *process = count_suspects(table) < MOST_SUSPECTS ? processes_follow(table, reader, pid) : NULL;

    if (process)
        process->suspect = true;
}

static void look_at(struct census *census, struct process_table *table, struct reader *reader, int pid,
                    bool find_children)
{
    const struct sighting *before = last_sighting(census, pid);
    struct sighting *now = APPEND(census->current, census->current_count);
    struct task_stat stat;

    *now = (struct sighting){ pid, before ? before->ppid : 0, reader->our_pids ? os_process_cpu_seconds(pid) : NAN,
                              reader->now };
    census->spent++;

    const bool idle = fabs(now->cpu_seconds - (before ? before->cpu_seconds : 0)) < NOTABLE_CPU_S;

    if ((!idle || (find_children && now->ppid == 0)) && read_stat(census, reader, pid, &stat)) {
        now->ppid = stat.ppid;
        if (!reader->our_pids)
            now->cpu_seconds = stat.cpu_ticks / reader->ticks_per_second;
        if (!idle && looks_busy(now, before, &stat, reader))
            suspect(table, reader, pid);
    }
}

/* Pids wrap round, so a child may be listed before its parent. */
static void follow_children(const struct sighting *sightings, size_t count, struct process_table *table,
                            struct reader *reader)
{
    for (bool again = true; again;) {
        again = false;
        for (size_t i = 0; i < count; i++) {
            const struct process *parent = processes_find(table, sightings[i].ppid);

            if (!parent || !(parent->job || parent->descends_from_job) || processes_find(table, sightings[i].pid))
                continue;

            struct process *child = processes_follow(table, reader, sightings[i].pid);

            if (child)
                again = child->descends_from_job = true;
        }
    }
}

/* On a crowded machine a round takes long, and the newest processes come last in it. Those are the likeliest. */
static void look_at_newest(struct census *census, struct process_table *table, struct reader *reader)
{
    const size_t listed = census->current_count;

    for (int pid = reader->newest_pid; pid > 0 && pid > reader->newest_pid - NEWEST_PIDS; pid--)
        if (os_process_cpu_seconds(pid) >= NOTABLE_CPU_S)
            look_at(census, table, reader, pid, false);
    census->current_count = listed;
}

static void end_round(struct census *census)
{
    os_dir_close(census->listing);
    free(census->previous);
    if (census->current_count > 0)
        qsort(census->current, census->current_count, sizeof *census->current, compare_pids);
    census->previous = census->current;
    census->previous_count = census->current_count;
    census->listing = NULL;
    census->current = NULL;
    census->current_count = 0;
}

/*
 * One busy tick is no reason to look, unless it is the first that can be judged. Short-lived processes, such as a
 * build's, are never all found, so each round that leaves CPU use unexplained is followed by a longer rest.
 */
static bool is_worth_a_slice(struct census *census, const struct reader *reader, enum census_need need)
{
    if (need != CENSUS_FOR_CURIOSITY) {
        census->curious_ticks = census->curious_rounds = 0;
        census->rest_until = 0;
        return need == CENSUS_FOR_A_JOB;
    }
    return (++census->curious_ticks > 1 || reader->tick <= 2) && reader->now >= census->rest_until;
}

void census_advance(struct census *census, struct process_table *table, struct reader *reader, enum census_need need,
                    bool find_children)
{
    const double slice = allowances[need].slice, most = allowances[need].most;

    census->spent = fmax(census->spent - (reader->now - census->spent_at) * allowances[need].per_second, 0);
    census->spent_at = reader->now;
    /* Saves up, since a few larger slices cost less than many thin ones. */
    if (!is_worth_a_slice(census, reader, need) || census->spent > most - slice / 4)
        return;

    const double stop_at = fmin(census->spent + slice, most);
    const size_t first = census->current_count;
    const char *name = "";

    if (!census->listing)
        census->listing = os_dir_open(reader->root, "/proc");
    while (census->spent < stop_at && (name = os_dir_next(census->listing)))
        if (procfs_pid(name) > 0)
            look_at(census, table, reader, procfs_pid(name), find_children);
    if (find_children && census->current_count > first)
        follow_children(census->current + first, census->current_count - first, table, reader);
    if (name && reader->our_pids)
        look_at_newest(census, table, reader);
    if (!name) {
        end_round(census);
        census->rest_until = reader->now + fmin(census->curious_rounds++, LONGEST_REST_S);
    }
}

void census_free(struct census *census)
{
    os_dir_close(census->listing);
    free(census->previous);
    free(census->current);
}
