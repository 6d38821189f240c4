#include "sources/host/jobs.h"

#include "model/alloc.h"
#include "model/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* What the threads of all jobs may cost in one tick, in files read and short sleeps. */
enum { THREAD_READS = 300, FEWEST_READS_A_PROCESS = 16, THREAD_PAUSES = 24 };
enum { LISTING_PERIOD_S = 5, DEEPEST_TREE = 64 };

char *jobs_find_self(struct job_table *jobs, struct reader *reader)
{
    char text[OS_PATH_SIZE];
    struct task_stat stat = { 0 };

    os_read_link(text, sizeof text, reader->root, "/proc/self");
    for (int pid = procfs_pid(text); pid > 0 && jobs->own_line_length < COUNT_OF(jobs->own_line); pid = stat.ppid) {
        jobs->own_line[jobs->own_line_length++] = pid;
        os_read(text, sizeof text, reader->root, "/proc/%d/stat", pid);
        if (!procfs_stat(text, &stat))
            break;
    }
    os_read(reader->scratch, SCRATCH_SIZE, reader->root, "/proc/self/cgroup");
    jobs->own_owner = owner_of_process(reader->scratch, text, sizeof text);
    return alloc_string(reader->scratch);
}

static bool is_in_own_line(const struct job_table *jobs, int pid)
{
    for (size_t i = 0; i < jobs->own_line_length; i++)
        if (jobs->own_line[i] == pid)
            return true;
    return false;
}

static bool is_owned(const struct job_table *jobs, const struct process *process)
{
    const struct owner *owner = &process->identity.owner;

    return owner->kind != JOB_PROCESS_TREE && !text_equal(owner->job_id, jobs->own_owner.job_id);
}

static bool have_one_owner(const struct process *a, const struct process *b)
{
    return text_equal(a->identity.owner.job_id, b->identity.owner.job_id);
}

/* Whether it starts unrelated programs. Whatever started gpuwhy does. */
static bool is_launcher(const struct job_table *jobs, const struct process *process)
{
    return process->pid == 1 || process->identity.role >= ROLE_LAUNCHER || is_in_own_line(jobs, process->pid);
}

static bool may_climb(const struct job_table *jobs, const struct process *child, const struct process *parent)
{
    const bool other_user = islessgreater(parent->identity.uid, child->identity.uid);

    if (!have_one_owner(parent, child))
        return false;
    return is_owned(jobs, child) || !(parent->identity.role == ROLE_SHELL || is_launcher(jobs, parent) || other_user);
}

/* A shell that a job runs works for it, unless it leads a session, as the one in a terminal window does. */
static bool may_descend(const struct job_table *jobs, const struct process *parent, const struct process *child)
{
    const bool new_terminal =
        child->identity.role == ROLE_SHELL && child->stat.session == child->pid && child->stat.has_terminal;

    return !is_launcher(jobs, parent) && !is_in_own_line(jobs, child->pid) && !new_terminal &&
           parent->stat.start <= child->stat.start;
}

struct tracked_job *jobs_find(const struct job_table *jobs, const char *id)
{
    for (size_t i = 0; i < jobs->count; i++)
        if (text_equal(jobs->all[i]->id, id))
            return jobs->all[i];
    return NULL;
}

static bool is_job_of(const struct job_table *jobs, const struct tracked_job *job, const struct process *top)
{
    if (is_owned(jobs, top))
        return text_equal(job->id, top->identity.owner.job_id);
    return job->owner.kind == JOB_PROCESS_TREE && job->root_pid == top->pid && job->root_start == top->stat.start;
}

static struct tracked_job *find_or_add_job(struct job_table *jobs, const struct process *top)
{
    /* Drivers list their processes in the same order in each tick, so the search starts after the last job found. */
    for (size_t tried = 0; tried < jobs->count; tried++) {
        jobs->last_found = (jobs->last_found + 1) % jobs->count;
        if (is_job_of(jobs, jobs->all[jobs->last_found], top))
            return jobs->all[jobs->last_found];
    }

    struct tracked_job *job = *APPEND(jobs->all, jobs->count) = alloc_zeroed(1, sizeof *job);
    const bool owned = is_owned(jobs, top);

    if (owned)
        TEXT_COPY(job->id, top->identity.owner.job_id);
    else
        TEXT_FORMAT(job->id, "process-%d-%" PRIu64, top->pid, top->stat.start);
    job->root_pid = top->pid;
    job->root_start = top->stat.start;
    job->owner = top->identity.owner;
    job->owner_path = alloc_string(top->identity.cgroup);
    job->owner_path[job->owner.path_length] = '\0';
    job->listed_forks = NAN;
    if (!owned)
        job->owner.kind = JOB_PROCESS_TREE;
    return job;
}

void jobs_begin_tick(struct job_table *jobs)
{
    for (size_t i = 0; i < jobs->count; i++) {
        jobs->all[i]->lead = jobs->all[i]->top = NULL;
        jobs->all[i]->member_count = 0;
        jobs->all[i]->burns_cpu = false;
        jobs->all[i]->allocated = (struct gpu_set){ 0 };
    }
    jobs->children_unlisted = false;
}

static bool is_older(const struct process *process, const struct process *than)
{
    return !than || process->stat.start < than->stat.start ||
           (process->stat.start == than->stat.start && process->pid < than->pid);
}

struct tracked_job *jobs_seed(struct job_table *jobs, struct process_table *table, struct reader *reader,
                              struct process *process)
{
    struct process *top = process;

    for (int depth = 0; depth < DEEPEST_TREE && (is_owned(jobs, top) || !is_launcher(jobs, top)); depth++) {
        struct process *parent = processes_parent(table, reader, top);

        if (!parent || !may_climb(jobs, top, parent))
            break;
        parent->above_gpu = true;
        top = parent;
    }

    struct tracked_job *job = process->job = top->job = find_or_add_job(jobs, top);

    if (!job->lead || (process->holds_gpu == job->lead->holds_gpu ? is_older(process, job->lead) : process->holds_gpu))
        job->lead = process;
    if (is_older(top, job->top))
        job->top = top;
    return job;
}

static struct tracked_job *place(struct job_table *jobs, struct process_table *table, struct process *process,
                                 int depth)
{
    if (process->job || depth == DEEPEST_TREE)
        return process->job;
    if (is_owned(jobs, process)) {
        struct tracked_job *job = jobs_find(jobs, process->identity.owner.job_id);

        return process->job = job && job->lead ? job : NULL;
    }

    struct process *parent = processes_find(table, process->stat.ppid);

    if (parent && have_one_owner(parent, process) && may_descend(jobs, parent, process))
        process->job = place(jobs, table, parent, depth + 1);
    return process->job;
}

struct tracked_job *jobs_place(struct job_table *jobs, struct process_table *table, struct process *process)
{
    return place(jobs, table, process, 0);
}

/* A container's processes need not be related: each "docker exec" and each Slurm step starts a tree of its own. */
static void list_owned_pids(struct tracked_job *job, struct reader *reader, const struct cgroups *cgroups,
                            struct thread_pass *pass)
{
    if (job->lead && job->owner.kind != JOB_PROCESS_TREE && job->listed_forks != reader->forks &&
        reader_due(reader, &job->listing_due, LISTING_PERIOD_S)) {
        job->listed_forks = reader->forks;
        cgroups_list_pids(cgroups, reader, job->owner_path, &pass->children, &pass->child_count);
    }
}

static void enrol(struct job_table *jobs, struct reader *reader, struct process *process, struct thread_pass *pass)
{
    const double threads = fmax(process->stat.threads, 1);
    const size_t listed = pass->child_count;

    process->wanted = process->enrolled = true;
    *APPEND(process->job->members, process->job->member_count) = process;
    pass->reads_left = lround(fmax(THREAD_READS * threads / fmax(jobs->thread_count, threads), FEWEST_READS_A_PROCESS));
    process_read_details(process, reader, pass);
    process->launches = !is_owned(jobs, process) && is_launcher(jobs, process);
    if (process->launches)
        pass->child_count = listed;
    else
        jobs->children_unlisted |= process->threads.children_unlisted;
}

void jobs_gather(struct job_table *jobs, struct process_table *table, struct reader *reader,
                 const struct cgroups *cgroups)
{
    struct thread_pass pass = { .pauses_left = THREAD_PAUSES };
    size_t followed = 0;

    for (size_t i = 0; i < jobs->count; i++)
        list_owned_pids(jobs->all[i], reader, cgroups, &pass);
    /* Each round goes one generation further down. */
    for (int depth = 0; depth < DEEPEST_TREE && followed != table->count; depth++) {
        followed = table->count;
        jobs->thread_count = 0;
        for (size_t i = 0; i < table->count; i++)
            if (jobs_place(jobs, table, table->all[i]) && table->all[i]->ran)
                jobs->thread_count += fmax(table->all[i]->stat.threads, 1);
        for (size_t i = 0; i < table->count; i++)
            if (table->all[i]->job && !table->all[i]->enrolled)
                enrol(jobs, reader, table->all[i], &pass);
        while (pass.child_count > 0)
            processes_follow(table, reader, pass.children[--pass.child_count]);
    }
    free(pass.children);
}

static void job_free(struct tracked_job *job)
{
    free(job->owner_path);
    free(job->members);
    free(job);
}

void jobs_prune(struct job_table *jobs)
{
    size_t kept = 0;

    for (size_t i = 0; i < jobs->count; i++) {
        if (jobs->all[i]->lead)
            jobs->all[kept++] = jobs->all[i];
        else
            job_free(jobs->all[i]);
    }
    jobs->count = kept;
}

void jobs_free(struct job_table *jobs)
{
    for (size_t i = 0; i < jobs->count; i++)
        job_free(jobs->all[i]);
    free(jobs->all);
}
