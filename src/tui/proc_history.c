#include "tui/proc_history.h"

#include "model/alloc.h"
#include "model/text.h"
#include "model/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What the process table shows. */
static const enum proc_metric kept[] = { PROC_VRAM, PROC_UTIL, PROC_CPU, PROC_RSS };

struct usage {
    float value[COUNT_OF(kept)];
    char state;
};

/* One frame. Frames share a cast for as long as no process or job comes, goes or is renamed. */
struct roll {
    double clock;
    struct snapshot *cast; /* only its processes and jobs are filled */
    struct usage *usages;  /* one for each of the cast's processes */
};

struct job *copy_job_identity(struct snapshot *snapshot, const struct job *job)
{
    struct job *copy = snapshot_add_job(snapshot, job->id);

    copy->name = snapshot_text(snapshot, job->name);
    copy->user = snapshot_text(snapshot, job->user);
    copy->runtime = snapshot_text(snapshot, job->runtime);
    copy->kind = job->kind;
    copy->pid = job->pid;
    copy->gpus = job->gpus;
    return copy;
}

static void copy_cast(struct snapshot *to, const struct snapshot *from)
{
    for (size_t i = 0; i < from->proc_count; i++)
        metric_set_unknown(snapshot_copy_proc(to, &from->procs[i])->value, PROC_METRIC_COUNT);
    for (size_t i = 0; i < from->job_count; i++)
        copy_job_identity(to, &from->jobs[i]);
}

static bool same_proc(const struct proc *a, const struct proc *b)
{
    return a->pid == b->pid && a->start == b->start && a->gpu_index == b->gpu_index && text_equal(a->cmd, b->cmd) &&
           text_equal(a->job_id, b->job_id);
}

static bool same_cast(const struct snapshot *a, const struct snapshot *b)
{
    bool same = a->proc_count == b->proc_count && a->job_count == b->job_count;

    for (size_t i = 0; same && i < a->proc_count; i++)
        same = same_proc(&a->procs[i], &b->procs[i]);
    for (size_t i = 0; same && i < a->job_count; i++)
        same = text_equal(a->jobs[i].id, b->jobs[i].id) && text_equal(a->jobs[i].name, b->jobs[i].name);
    return same;
}

/* About what would be freed with this roll: its cast counts only if no other roll has it. */
static size_t bytes_of(const struct roll *roll)
{
    enum { FIRST_TEXTS = 4096, NAMES = 128 };
    const struct snapshot *cast = roll->cast;
    size_t bytes = sizeof *roll + cast->proc_count * sizeof *roll->usages;

    if (cast->references > 1)
        return bytes;
    for (size_t i = 0; i < cast->proc_count; i++)
        bytes += sizeof(struct proc) + NAMES + strlen(cast->procs[i].cmd);
    return bytes + sizeof *cast + FIRST_TEXTS + cast->job_count * (sizeof(struct job) + NAMES);
}

static void drop(struct proc_history *history, size_t at)
{
    struct roll *roll = &history->rolls[at];

    history->bytes -= bytes_of(roll);
    snapshot_release(roll->cast);
    free(roll->usages);
    memmove(roll, roll + 1, (--history->count - at) * sizeof *roll);
}

/* As in the timeline, a frame that is no longer fine stays only if it is the last of a coarse one. */
static void thin_out(struct proc_history *history)
{
    if (history->count > FINE_FRAMES) {
        const size_t at = history->count - FINE_FRAMES - 1;

        if (floor(history->rolls[at].clock / COARSE_FRAME_S) == floor(history->rolls[at + 1].clock / COARSE_FRAME_S))
            drop(history, at);
    }
    while (history->count > FINE_FRAMES + COARSE_FRAMES || (history->bytes > PROC_HISTORY_BYTES && history->count > 1))
        drop(history, 0);
}

void proc_history_add(struct proc_history *history, const struct snapshot *snapshot)
{
    const struct roll *last = history->count ? &history->rolls[history->count - 1] : NULL;

    if (last && last->clock == snapshot->clock)
        return;

    struct roll roll = { snapshot->clock, .usages = alloc_zeroed(snapshot->proc_count, sizeof *roll.usages) };

    if (last && same_cast(last->cast, snapshot)) {
        roll.cast = snapshot_retain(last->cast);
    } else {
        roll.cast = snapshot_new();
        copy_cast(roll.cast, snapshot);
    }
    for (size_t i = 0; i < snapshot->proc_count; i++) {
        roll.usages[i].state = snapshot->procs[i].state;
        for (size_t at = 0; at < COUNT_OF(kept); at++)
            roll.usages[i].value[at] = (float)snapshot->procs[i].value[kept[at]];
    }
    history->bytes += bytes_of(&roll);
    *APPEND(history->rolls, history->count) = roll;
    thin_out(history);
}

static const struct roll *roll_at(const struct proc_history *history, double clock)
{
    for (size_t i = history->count; i-- > 0;)
        if (history->rolls[i].clock == clock)
            return &history->rolls[i];
    return NULL;
}

bool proc_history_recall(const struct proc_history *history, struct snapshot *past)
{
    const struct roll *roll = roll_at(history, past->clock);

    if (!roll)
        return false;
    copy_cast(past, roll->cast);
    for (size_t i = 0; i < past->proc_count; i++) {
        past->procs[i].state = roll->usages[i].state;
        for (size_t at = 0; at < COUNT_OF(kept); at++)
            past->procs[i].value[kept[at]] = roll->usages[i].value[at];
    }
    return true;
}

void proc_history_free(struct proc_history *history)
{
    while (history->count > 0)
        drop(history, history->count - 1);
    free(history->rolls);
}
