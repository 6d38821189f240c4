#include "sources/crew.h"

#include "model/alloc.h"
#include "os/thread.h"

#include <math.h>
#include <stdlib.h>

/* How long tasks may stand in the queue before the workers on it are doubled. */
static const double reinforce_after_s = 0.025;

struct crew {
    struct os_mutex *mutex;
    struct os_condition *work, *progress;
    struct task *queue, **queue_end;
    unsigned batch;
    size_t queued, running, unfinished; /* the last counts the current batch alone */
    size_t workers, resting;
    bool dismissed;

    /* The run in hand. */
    const struct shift *next_shift, *end;
    void *context;
    double deadline, next_call, waiter_wakes_at;
    size_t wanted;
};

/* Plans shifts until one has something to wait for, or none is left. */
static void change_shift(struct crew *crew)
{
    crew->batch++;
    crew->unfinished = 0;
    while (crew->unfinished == 0 && crew->next_shift < crew->end) {
        const struct shift *shift = crew->next_shift++;

        shift->plan(crew->context);
        crew->deadline = os_monotonic() + shift->patience;
    }
    crew->next_call = os_monotonic() + reinforce_after_s;
    crew->wanted = 2;
}

static void finish_shift(struct crew *crew)
{
    change_shift(crew);
    if (crew->unfinished > 0 && crew->waiter_wakes_at <= crew->next_call)
        return;
    /* Unlocked, lest the waiter wake only to wait for the mutex. */
    os_unlock(crew->mutex);
    os_condition_signal(crew->progress);
    os_lock(crew->mutex);
}

static void run_next(struct crew *crew)
{
    struct task *task = crew->queue;

    crew->queue = task->next;
    if (!crew->queue)
        crew->queue_end = &crew->queue;
    crew->queued--;
    crew->running++;

    os_unlock(crew->mutex);
    pulse_beat(&task->pulse);
    task->run(task);
    os_lock(crew->mutex);

    crew->running--;

    const bool was_last = task->batch == crew->batch && --crew->unfinished == 0;

    task->state = TASK_DONE;
    if (was_last)
        finish_shift(crew);
}

static void work(void *argument)
{
    struct crew *crew = argument;

    os_lock(crew->mutex);
    while (!crew->dismissed) {
        if (crew->queue) {
            run_next(crew);
        } else {
            crew->resting++;
            os_condition_wait(crew->work, crew->mutex, INFINITY);
            crew->resting--;
        }
    }
    crew->workers--;
    os_condition_signal(crew->progress);
    os_unlock(crew->mutex);
}

static void call_workers(struct crew *crew, size_t wanted)
{
    for (size_t i = 0; i < wanted && i < crew->queued; i++) {
        if (i < crew->resting)
            os_condition_signal(crew->work);
        else if (crew->workers < crew->running + crew->queued && os_thread_start(work, crew))
            crew->workers++;
    }
}

struct crew *crew_new(void)
{
    struct crew *crew = alloc_zeroed(1, sizeof *crew);

    crew->mutex = os_mutex_new();
    crew->work = os_condition_new();
    crew->progress = os_condition_new();
    crew->queue_end = &crew->queue;
    return crew;
}

bool crew_free(struct crew *crew)
{
    os_lock(crew->mutex);

    const bool idle = crew->running + crew->queued == 0;

    crew->dismissed = idle;
    os_condition_broadcast(crew->work);
    while (idle && crew->workers > 0)
        os_condition_wait(crew->progress, crew->mutex, INFINITY);
    os_unlock(crew->mutex);

    if (idle) {
        os_condition_free(crew->progress);
        os_condition_free(crew->work);
        os_mutex_free(crew->mutex);
        free(crew);
    }
    return idle;
}

void crew_submit(struct crew *crew, struct task *task)
{
    pulse_beat(&task->pulse);
    task->state = TASK_BUSY;
    task->next = NULL;
    task->batch = crew->batch;
    *crew->queue_end = task;
    crew->queue_end = &task->next;
    crew->queued++;
    crew->unfinished++;
}

void crew_run(struct crew *crew, const struct shift *shifts, size_t count, void *context)
{
    os_lock(crew->mutex);
    crew->next_shift = shifts;
    crew->end = shifts + count;
    crew->context = context;
    crew->deadline = -INFINITY;
    do {
        const double now = os_monotonic();

        if (now >= crew->deadline) {
            change_shift(crew);
            call_workers(crew, 1);
        } else if (now >= crew->next_call) {
            call_workers(crew, crew->wanted);
            crew->wanted += crew->wanted < crew->queued ? crew->wanted : 0;
            crew->next_call = now + reinforce_after_s;
        }
        crew->waiter_wakes_at = crew->queued ? fmin(crew->next_call, crew->deadline) : crew->deadline;
        if (crew->unfinished > 0)
            os_condition_wait(crew->progress, crew->mutex, crew->waiter_wakes_at);
    } while (crew->unfinished > 0);
    os_unlock(crew->mutex);
}

bool task_collect(struct task *task)
{
    if (task->state != TASK_DONE)
        return false;
    task->state = TASK_IDLE;
    return true;
}
