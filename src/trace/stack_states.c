#include "trace/stack_states.h"

#include "model/alloc.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/job.h"
#include "os/lineage.h"
#include "os/machine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A look at a thread takes some 20 microseconds. This much time goes by for each. */
static const double rest_for_a_look_s = 0.006, shortest_listing_s = 0.2;
enum { LIVELY_S = 5, MOST_PROCESSES = 4096, MOST_THREADS = 32768 };

struct watched_thread {
    int pid, tid;
    double looked_at, ran_at;
    double user_ticks, system_ticks;
};

struct thread_stat {
    char name[64], state;
    double user_ticks, system_ticks;
};

struct pid_list {
    int *pids;
    size_t count;
};

void states_free(struct state_watch *watch)
{
    free(watch->threads);
}

static bool read_stat(int pid, int tid, struct thread_stat *stat)
{
    enum { FIELDS_BEFORE_TIMES = 10 };
    char text[512];

    os_read(text, sizeof text, "", "/proc/%d/task/%d/stat", pid, tid);

    char *const open = strchr(text, '('), *at = strrchr(text, ')');

    if (!open || !at || at < open || strlen(at) < strlen(") S"))
        return false;
    text_clean(stat->name, sizeof stat->name, open + 1, (size_t)(at - open - 1));
    stat->state = at[2];
    at += strlen(") S");
    for (int i = 0; i < FIELDS_BEFORE_TIMES; i++)
        strtod(at, &at);
    stat->user_ticks = strtod(at, &at);
    stat->system_ticks = strtod(at, &at);
    return stat->state != 'Z' && stat->state != 'X';
}

static void add_pid(struct pid_list *list, int pid)
{
    if (pid > 0 && pid != os_own_pid() && list->count < MOST_PROCESSES)
        *APPEND(list->pids, list->count) = pid;
}

static void add_children(struct pid_list *list, int pid, int tid)
{
    char text[4096], *at = text;

    os_read(text, sizeof text, "", "/proc/%d/task/%d/children", pid, tid);
    for (long child = 0; (child = strtol(at, &at, 10)) > 0 && *at == ' ';)
        add_pid(list, (int)child);
}

/* For a kernel that does not list children. They mostly come after their parents. Returns the count of looks. */
static size_t search_descendants(struct pid_list *list)
{
    struct os_dir *dir = os_dir_open("", "/proc");
    struct os_lineage lineage;
    size_t looks = 0;

    for (const char *name = NULL; (name = os_dir_next(dir)); looks++) {
        const int pid = (int)strtol(name, NULL, 10);
        bool is_ours = false;

        if (pid <= 0 || !os_lineage(pid, &lineage))
            continue;
        for (size_t i = 0; i < list->count && !is_ours; i++)
            is_ours = list->pids[i] == lineage.parent;
        if (is_ours)
            add_pid(list, pid);
    }
    os_dir_close(dir);
    return looks;
}

static int by_tid(const void *a, const void *b)
{
    return ((const struct watched_thread *)a)->tid - ((const struct watched_thread *)b)->tid;
}

static struct watched_thread carry_over(const struct state_watch *watch, int pid, int tid, double now)
{
    /* A new one was born at some time since the last listing. */
    const struct watched_thread born = {
        .pid = pid, .tid = tid, .looked_at = (watch->listed_at + now) / 2, .ran_at = now
    };
    const struct watched_thread *known =
        watch->thread_count ? bsearch(&born, watch->threads, watch->thread_count, sizeof born, by_tid) : NULL;

    return known && known->pid == pid ? *known : born;
}

static void list_threads(struct state_watch *watch, double now)
{
    const int top = watch->reaper ? watch->reaper : watch->pid;
    const bool lists_children = os_exists("", "/proc/%d/task/%d/children", top, top);
    struct watched_thread *threads = NULL;
    struct pid_list list = { 0 };
    size_t count = 0;

    *APPEND(list.pids, list.count) = top;

    const size_t looks = lists_children ? 0 : search_descendants(&list);

    for (size_t i = 0; i < list.count; i++) {
        const int pid = list.pids[i];
        struct os_dir *dir = os_dir_open("", "/proc/%d/task", pid);

        for (const char *name = NULL; count < MOST_THREADS && (name = os_dir_next(dir));) {
            const int tid = (int)strtol(name, NULL, 10);

            if (lists_children)
                add_children(&list, pid, tid);
            if (pid != watch->reaper)
                *APPEND(threads, count) = carry_over(watch, pid, tid, now);
        }
        os_dir_close(dir);
    }
    if (count > 1)
        qsort(threads, count, sizeof *threads, by_tid);
    free(list.pids);
    free(watch->threads);
    watch->threads = threads;
    watch->thread_count = count;
    watch->listed_at = now;
    watch->listing_due = now + fmax(shortest_listing_s, (double)(2 * count + looks) * rest_for_a_look_s);
}

static void add_sample(struct state_watch *watch, const struct watched_thread *thread, const char *thread_name,
                       enum stack_state state, const char *label, double seconds)
{
    const struct kept_sample sample = { (int64_t)(os_wall_time() * 1e9), thread->pid, thread->tid, 0, (float)seconds };
    const struct frame frame = { NO_FILE, store_text(watch->store, label) };

    store_add(watch->store, sample, state, store_text(watch->store, thread_name), &frame, 1);
}

static void add_wait(struct state_watch *watch, const struct watched_thread *thread, const struct thread_stat *stat,
                     double seconds)
{
    const bool is_stopped = stat->state == 'T' || stat->state == 't';
    char channel[64], label[96];

    os_read_line(channel, sizeof channel, "", "/proc/%d/task/%d/wchan", thread->pid, thread->tid);
    channel[is_stopped || channel[0] == '0' ? 0 : strcspn(channel, ".")] = '\0';
    TEXT_FORMAT(label, "[%s%s%s]",
                is_stopped           ? "stopped"
                : stat->state == 'D' ? "blocked"
                                     : "sleeping",
                channel[0] ? ": " : "", channel);

    const bool matters = stat->state == 'D' || (thread->tid == thread->pid && !text_equal(channel, "do_wait"));

    add_sample(watch, thread, stat->name, matters ? STACK_WAITS : STACK_RESTS, label, seconds);
}

static bool is_lively(const struct watched_thread *thread, double now)
{
    return thread->tid == thread->pid || now - thread->ran_at < LIVELY_S;
}

static void look_at(struct state_watch *watch, struct watched_thread *thread, double now)
{
    const double seconds = now - thread->looked_at;
    struct thread_stat stat;

    if (!read_stat(thread->pid, thread->tid, &stat) || text_equal(stat.name, OS_WITNESS_NAME))
        return;

    const double kernel_s = (stat.system_ticks - thread->system_ticks) / os_ticks_per_second();

    if (stat.state == 'R' || stat.state == 'D' || kernel_s > 0 || stat.user_ticks > thread->user_ticks)
        thread->ran_at = now;
    if (watch->has_stacks && kernel_s > 0)
        add_sample(watch, thread, stat.name, STACK_RUNS, "[in the kernel]", kernel_s);
    if (stat.state == 'R' && !watch->has_stacks)
        add_sample(watch, thread, stat.name, STACK_RUNS, "[running]", seconds);
    if (stat.state != 'R' && is_lively(thread, now))
        add_wait(watch, thread, &stat, seconds);
    thread->looked_at = now;
    thread->user_ticks = stat.user_ticks;
    thread->system_ticks = stat.system_ticks;
}

void states_sample(struct state_watch *watch)
{
    const double now = os_monotonic();
    const bool lists = now >= watch->listing_due;
    size_t looks = 0;

    if (!lists && now < watch->look_due)
        return;
    if (watch->listed_at == 0)
        watch->listed_at = now;
    if (lists)
        list_threads(watch, now);
    for (struct watched_thread *thread = watch->threads; thread < watch->threads + watch->thread_count; thread++) {
        looks += is_lively(thread, now);
        if (lists || is_lively(thread, now))
            look_at(watch, thread, now);
    }
    watch->look_due = now + (double)looks * rest_for_a_look_s;
}
