#include "diagnose/run_kin.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A job that starts a program for each of its files would fill any list. The oldest are forgotten. */
enum { MOST_REMEMBERED = 1024 };

struct relative {
    int pid;
    uint64_t start;
    bool ours, presumed;
};

void kin_free(struct kin *kin)
{
    free(kin->relatives);
    free(kin->job_ids);
}

static void forget_older_half(void *items, size_t *count, size_t size)
{
    if (*count < MOST_REMEMBERED)
        return;
    *count /= 2;
    memmove(items, (char *)items + (MOST_REMEMBERED - *count) * size, *count * size);
}

/* A process that has just ended has no start, and is known by its pid. */
static const struct relative *find_relative(const struct kin *kin, int pid, uint64_t start)
{
    for (size_t i = kin->relative_count; i-- > 0;) {
        const struct relative *relative = &kin->relatives[i];

        if (relative->pid == pid && (start == 0 || relative->start == start))
            return relative;
    }
    return NULL;
}

bool kin_has_pid(const struct kin *kin, int pid)
{
    const struct relative *relative = find_relative(kin, pid, 0);

    return relative && relative->ours;
}

bool kin_has_job(const struct kin *kin, const char *job_id)
{
    for (size_t i = kin->job_count; i-- > 0;)
        if (strncmp(kin->job_ids[i], job_id, JOB_ID_SIZE - 1) == 0)
            return true;
    return false;
}

static void add_job(struct kin *kin, const char *job_id)
{
    if (!job_id[0] || kin_has_job(kin, job_id))
        return;
    forget_older_half(kin->job_ids, &kin->job_count, JOB_ID_SIZE);
    text_copy(*APPEND(kin->job_ids, kin->job_count), JOB_ID_SIZE, job_id);
}

/* In a container, a driver may give the host's pids. One that comes after the job started is then likely the job's. */
static struct relative meet(const struct kin *kin, const struct snapshot *snapshot, const struct proc *proc)
{
    const enum kinship kinship = kin->test(kin->context, proc->pid);
    const bool is_stranger = kinship == KIN_UNSEEN && snapshot->node[NODE_PID_NAMESPACE] == 1;
    const bool surely = kinship == KIN_OURS;
    const bool presumed =
        !surely && (snapshot->origin == ORIGIN_DEMO || (is_stranger && kin->listed && !kin->verified));

    return (struct relative){ proc->pid, proc->start, .ours = surely || presumed, .presumed = presumed };
}

void kin_update(struct kin *kin, const struct snapshot *snapshot)
{
    for (const struct proc *proc = snapshot->procs; proc < snapshot->procs + snapshot->proc_count; proc++) {
        if (!find_relative(kin, proc->pid, proc->start)) {
            const struct relative relative = meet(kin, snapshot, proc);

            forget_older_half(kin->relatives, &kin->relative_count, sizeof relative);
            *APPEND(kin->relatives, kin->relative_count) = relative;
            kin->verified |= relative.ours && !relative.presumed;
        }
        if (kin_has_pid(kin, proc->pid))
            add_job(kin, proc->job_id);
    }
    for (const struct job *job = snapshot->jobs; job < snapshot->jobs + snapshot->job_count; job++)
        if (gpu_set_count(&job->gpus) == 0 && !kin_has_job(kin, job->id) &&
            kin->test(kin->context, job->pid) == KIN_OURS)
            add_job(kin, job->id);
    kin->listed |= snapshot->gpu_count > 0 && snapshot_is_settled(snapshot);
}

static const char *name_of(const struct snapshot *snapshot, const struct proc *proc)
{
    const struct job *job = snapshot_job(snapshot, proc->job_id);

    return job ? job->name : "";
}

/* A driver that has figures for processes leaves out those that did nothing. */
static double share_of(double ours, double others)
{
    if (isnan(ours) && isnan(others))
        return NAN;
    ours = fmax(0, ours);
    others = fmax(0, others);
    return ours + others > 0 ? ours / (ours + others) : 0.5;
}

static void add_known(double *sum, double more)
{
    if (!isnan(more))
        *sum = fmax(0, *sum) + more;
}

struct claim kin_claim(const struct kin *kin, const struct snapshot *snapshot, const struct gpu *gpu)
{
    struct claim claim = { .unclaimed = true, .vram_mb = NAN, .other = "" };
    double our_use = NAN, their_use = NAN;

    for (const struct proc *proc = snapshot->procs; proc < snapshot->procs + snapshot->proc_count; proc++) {
        const struct relative *relative = find_relative(kin, proc->pid, proc->start);

        if (proc->gpu_index != gpu->index)
            continue;
        claim.unclaimed = false;
        if (relative && relative->ours) {
            claim.ours = true;
            claim.presumed |= relative->presumed;
            add_known(&our_use, proc->value[PROC_UTIL]);
            add_known(&claim.vram_mb, proc->value[PROC_VRAM]);
        } else {
            add_known(&their_use, proc->value[PROC_UTIL]);
            claim.others |= proc->kind != PROC_GRAPHICS;
            claim.other = proc->kind != PROC_GRAPHICS ? name_of(snapshot, proc) : claim.other;
        }
    }
    if (!claim.ours)
        claim.share = claim.unclaimed;
    else
        claim.share = claim.others || their_use > 0 ? share_of(our_use, their_use) : 1;
    return claim;
}
