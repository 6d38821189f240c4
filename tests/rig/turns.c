/* Decides which thread runs, and moves the clock when none can. */
#include "rig.h"

#include <math.h>
#include <semaphore.h>
#include <stdlib.h>

enum { MOST_THREADS = 1024 };

struct thread {
    sem_t turn;
    bool exists, is_ready, was_woken, wants_news;
    const void *object;
    double deadline;
    uint64_t news_seen;
};

struct clocks clocks;

static struct thread threads[MOST_THREADS];
static size_t slots_used;
static _Thread_local struct thread *self;
static uint64_t news, random_state;

uint64_t turns_random(void)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return random_state >> 33;
}

struct thread *turns_add_thread(void)
{
    struct thread *thread = threads;

    while (thread->exists)
        if (++thread == threads + MOST_THREADS)
            abort();
    slots_used += thread == threads + slots_used;
    *thread = (struct thread){ .exists = true, .is_ready = true };
    sem_init(&thread->turn, 0, 0);
    return thread;
}

void turns_begin(uint64_t seed)
{
    random_state = seed;
    self = turns_add_thread();
}

unsigned turns_thread_count(void)
{
    unsigned count = 0;

    for (size_t i = 0; i < slots_used; i++)
        count += threads[i].exists;
    return count;
}

/* Any thread that can run; failing that, one that may have something to read. */
static struct thread *pick(double *earliest)
{
    struct thread *chosen = NULL, *curious = NULL;
    unsigned candidates = 0;

    for (struct thread *thread = threads; thread < threads + slots_used; thread++) {
        if (!thread->exists)
            continue;
        if ((thread->is_ready || thread->deadline <= clocks.now) && turns_random() % ++candidates == 0)
            chosen = thread;
        if (thread->wants_news && thread->news_seen != news)
            curious = thread;
        *earliest = fmin(*earliest, thread->deadline);
    }
    return chosen ? chosen : curious;
}

static struct thread *next_to_run(void)
{
    for (;;) {
        double earliest = INFINITY;
        struct thread *next = pick(&earliest);

        if (next)
            return next;
        clocks.now = fmax(clocks.now, fmin(earliest, clocks.limit));
        if (earliest > clocks.limit) {
            control_obey();
            news++;
        }
    }
}

void turns_enter(struct thread *thread)
{
    self = thread;
    while (sem_wait(&self->turn) != 0)
        continue;
}

void turns_leave(void)
{
    self->exists = false;
    news++;
    sem_post(&next_to_run()->turn);
}

static bool give_way(const void *object, double deadline, bool wants_news)
{
    self->is_ready = self->was_woken = false;
    self->object = object;
    self->deadline = deadline;
    self->wants_news = wants_news;
    self->news_seen = news;

    struct thread *next = next_to_run();

    if (next != self) {
        sem_post(&next->turn);
        turns_enter(self);
    }
    self->object = NULL;
    return self->was_woken;
}

bool turns_wait(const void *object, double deadline)
{
    news++;
    return give_way(object, deadline, false);
}

void turns_wait_for_news(double deadline, bool has_worked)
{
    news += has_worked;
    give_way(NULL, deadline, true);
}

void turns_wake(const void *object, bool everyone)
{
    for (struct thread *thread = threads; thread < threads + slots_used; thread++) {
        if (thread->exists && thread->object == object && !thread->is_ready) {
            thread->is_ready = thread->was_woken = true;
            if (!everyone)
                return;
        }
    }
}
