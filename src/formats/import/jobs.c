#include "formats/import/jobs.h"

#include "formats/secrets.h"
#include "model/text.h"

#include <math.h>
#include <string.h>

enum { NAME_SIZE = 64, HELD_MB = 1024 };

/* The script that a command runs, else its program. Hints repeat the name, so it is taken from the masked command. */
static void name_command(char out[NAME_SIZE], const char *unmasked)
{
    struct buffer masked = { 0 };

    secrets_mask(&masked, unmasked);

    const char *command = masked.bytes, *script = strstr(command, ".py");
    const char *end = script ? script + 3 : command + strcspn(command, " "), *start = end;

    while (start > command && !strchr(" /\\", start[-1]))
        start--;
    text_clean(out, NAME_SIZE, start, (size_t)(end - start));
    buffer_free(&masked);
}

static struct job *job_of(struct snapshot *snapshot, const struct proc *proc)
{
    char id[NAME_SIZE], name[NAME_SIZE];

    if (proc->container[0])
        TEXT_FORMAT(id, "container/%s", proc->container);
    else
        TEXT_FORMAT(id, "pid/%d", proc->pid);

    const struct job *known = snapshot_job(snapshot, id);

    if (known)
        return &snapshot->jobs[known - snapshot->jobs];

    struct job *job = snapshot_add_job(snapshot, id);

    name_command(name, proc->cmd);
    job->name = name[0] ? snapshot_text(snapshot, name) : job->id;
    job->kind = proc->container[0] ? JOB_CONTAINER : JOB_PROCESS_TREE;
    job->user = proc->user;
    job->pid = proc->pid;
    return job;
}

static void add_known(double *sum, double value)
{
    if (!isnan(value))
        *sum = fmax(*sum, 0) + value;
}

/* A process has an entry for each of its GPUs. */
static const struct proc *first_entry(const struct snapshot *snapshot, int pid)
{
    for (size_t i = 0; snapshot && i < snapshot->proc_count; i++)
        if (snapshot->procs[i].pid == pid)
            return &snapshot->procs[i];
    return NULL;
}

static double rate_of(const struct proc *now, const struct proc *before, enum proc_metric counter, double seconds)
{
    const double growth = before ? now->value[counter] - before->value[counter] : NAN;

    return growth >= 0 && seconds > 0 ? growth / seconds : NAN;
}

static void add_process(struct job *job, const struct proc *proc, const struct proc *before, double seconds)
{
    add_known(&job->value[JOB_CPU], proc->value[PROC_CPU]);
    add_known(&job->value[JOB_RSS], proc->value[PROC_RSS]);
    add_known(&job->value[JOB_READ], rate_of(proc, before, PROC_IO_READ, seconds));
    add_known(&job->value[JOB_WRITE], rate_of(proc, before, PROC_IO_WRITE, seconds));
}

/* A job that is only known to have been given a GPU is using it if memory is held there. */
static void use_allocations(struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->job_count; i++)
        for (size_t g = 0; g < snapshot->gpu_count; g++)
            if (gpu_set_has(&snapshot->jobs[i].allocated, snapshot->gpus[g].index) &&
                snapshot->gpus[g].value[GPU_VRAM_USED] > HELD_MB)
                gpu_set_add(&snapshot->jobs[i].gpus, snapshot->gpus[g].index);
}

void jobs_derive(struct snapshot *snapshot, const struct snapshot *previous)
{
    use_allocations(snapshot);
    for (size_t i = 0; i < snapshot->proc_count; i++) {
        struct proc *proc = &snapshot->procs[i];

        if (isnan(proc->value[PROC_CPU]))
            continue;

        struct job *job = job_of(snapshot, proc);

        proc->job_id = job->id;
        gpu_set_add(&job->gpus, proc->gpu_index);
        add_known(&job->value[JOB_VRAM], proc->value[PROC_VRAM]);
        if (first_entry(snapshot, proc->pid) == proc)
            add_process(job, proc, first_entry(previous, proc->pid), previous ? snapshot->ts - previous->ts : NAN);
    }
}
