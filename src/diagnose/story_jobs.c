#include "diagnose/story_jobs.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <string.h>

enum { MAX_JOBS = 200 };

/* Makes room, by adding the smallest job of the older half to the first entry, which stands for all such. */
static void fold_a_job(struct story *story)
{
    struct story_job *jobs = story->jobs, *others = &jobs[0];
    size_t least = 1;

    if (!text_equal(others->id, STORY_OTHER_JOBS)) {
        *APPEND(story->jobs, story->job_count) = *others;
        jobs = story->jobs;
        others = &jobs[0];
        *others = (struct story_job){ .id = STORY_OTHER_JOBS, .name = STORY_OTHER_JOBS, .usage = USAGE_NONE };
    }
    for (size_t i = 2; i < story->job_count / 2; i++)
        least = usage_seconds(&jobs[i].usage) < usage_seconds(&jobs[least].usage) ? i : least;
    usage_add(&others->usage, &jobs[least].usage, 1);
    gpu_set_merge(&others->gpus, &jobs[least].gpus);
    story->job_count--;
    for (size_t i = least; i < story->job_count; i++)
        jobs[i] = jobs[i + 1];
}

static void charge(struct story *story, const struct job *job, int gpu_index, const struct usage *usage, double share)
{
    struct story_job *found = NULL;

    for (size_t i = story->job_count; i-- > 0 && !found;)
        found = strncmp(story->jobs[i].id, job->id, JOB_ID_SIZE - 4) == 0 ? &story->jobs[i] : NULL;
    if (!found) {
        if (story->job_count >= MAX_JOBS)
            fold_a_job(story);
        found = APPEND(story->jobs, story->job_count);
        found->usage = (struct usage)USAGE_NONE;
        TEXT_COPY(found->id, job->id);
    }
    /* A job's name may be learnt a moment after the job is seen. */
    if (job->name[0] && !text_equal(found->name, job->name))
        TEXT_COPY(found->name, job->name);
    if (!found->user[0])
        TEXT_COPY(found->user, job->user);
    gpu_set_add(&found->gpus, gpu_index);
    usage_add(&found->usage, usage, share);
}

/* Other tools' files list processes, but no jobs. The name stops short of the options, where secrets are. */
static void charge_process(struct story *story, const struct proc *proc, const struct usage *usage, double share)
{
    const char *options = strstr(proc->cmd, " -");
    char id[24], name[64];

    TEXT_FORMAT(id, "pid %d", proc->pid);
    text_clean(name, sizeof name, proc->cmd, options ? (size_t)(options - proc->cmd) : strlen(proc->cmd));
    charge(story, &(struct job){ .id = id, .name = name[0] ? name : id, .user = proc->user }, proc->gpu_index, usage,
           share);
}

/* By their use of it where any is known, else equally. A desktop's clients pay only where nothing computes. */
static double weight_of(const struct proc *proc)
{
    static const double least = 1e-3;

    return (proc->kind == PROC_GRAPHICS ? least * least : least) + fmax(0, proc->value[PROC_UTIL]);
}

void story_charge_jobs(struct story *story, const struct snapshot *snapshot, const struct gpu *gpu,
                       const struct usage *usage)
{
    const struct proc *const end = snapshot->procs + snapshot->proc_count;
    double weights = 0;

    for (const struct proc *proc = snapshot->procs; proc < end; proc++)
        weights += proc->gpu_index == gpu->index ? weight_of(proc) : 0;
    for (const struct proc *proc = snapshot->procs; proc < end; proc++) {
        if (proc->gpu_index != gpu->index)
            continue;

        const struct job *job = snapshot_job(snapshot, proc->job_id);

        if (job)
            charge(story, job, gpu->index, usage, weight_of(proc) / weights);
        else
            charge_process(story, proc, usage, weight_of(proc) / weights);
    }
    for (size_t i = 0; weights == 0 && i < snapshot->job_count; i++) {
        if (gpu_set_has(&snapshot->jobs[i].allocated, gpu->index) || gpu_set_has(&snapshot->jobs[i].gpus, gpu->index)) {
            charge(story, &snapshot->jobs[i], gpu->index, usage, 1);
            return;
        }
    }
}
