#include "cli/reel.h"

#include "cli/commands.h"
#include "model/alloc.h"
#include "os/clock.h"

#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const double publish_every_s = 0.2, stop_patience_s = 0.5, least_step_s = 0.001;

struct reel {
    struct period *period;
    struct spool *spool;
    const struct os_bell *bell;
    atomic_bool stopping;

    /* The thread's. */
    struct reel_state ahead;
    double position;

    struct os_mutex *mutex;
    struct os_condition *changed;
    struct reel_state state;
    double *hints; /* positions, in order */
    size_t hint_count;
};

static bool raises_a_hint(const struct report *report)
{
    for (size_t i = 0; i < report->hint_count; i++)
        for (size_t e = 0; report->hints[i].raised == report->snapshot->ts && e < report->episode_count; e++)
            if (report->episodes[e].name == report->hints[i].name && isnan(report->episodes[e].until))
                return true;
    return false;
}

static void note_place(struct reel *reel, const struct report *report)
{
    const struct mark mark = { reel->position, report->snapshot->ts };

    reel->ahead.first = isnan(reel->ahead.first.position) ? mark : reel->ahead.first;
    reel->ahead.last = mark;
    if (raises_a_hint(report)) {
        os_lock(reel->mutex);
        *APPEND(reel->hints, reel->hint_count) = mark.position;
        os_unlock(reel->mutex);
    }
}

static void note_problems(struct reel *reel, int spool_error)
{
    struct importer *importer = period_importer(reel->period);
    size_t count = 0, losses = 0;
    const char *const *notes = period_notes(reel->period, &count, &losses);

    if (losses > 0)
        TEXT_COPY(reel->ahead.problem, notes[0]);
    if (importer_error(importer))
        TEXT_FORMAT(reel->ahead.problem, "The replay ends early. %s", importer_error(importer));
    if (spool_error)
        TEXT_FORMAT(reel->ahead.problem,
                    "The replay ends early, for want of a temporary file: %s. Set TMPDIR, or use --from.",
                    strerror(spool_error));
}

static void publish(struct reel *reel)
{
    reel->ahead.read = importer_progress(period_importer(reel->period));
    os_lock(reel->mutex);
    reel->state = reel->ahead;
    os_bell_ring(reel->bell);
    os_condition_broadcast(reel->changed);
    os_unlock(reel->mutex);
}

static bool wind(struct reel *reel, const struct report *report)
{
    reel->position = fmax(period_clock(reel->period), reel->position + least_step_s);
    if (period_has_begun(reel->period))
        note_place(reel, report);
    return spool_add(reel->spool, report, reel->position);
}

static void run(void *argument)
{
    struct reel *reel = argument;
    const struct report *report = NULL;
    double publish_at = 0;
    bool good = true;

    while (good && !reel->stopping && (report = period_next(reel->period))) {
        good = wind(reel, report);
        if (good && os_monotonic() >= publish_at) {
            good = spool_flush(reel->spool);
            publish_at = os_monotonic() + publish_every_s;
            if (good)
                publish(reel);
        }
    }
    good = good && spool_flush(reel->spool);
    note_problems(reel, good ? 0 : errno);
    reel->ahead.last = good ? reel->ahead.last : reel->state.last;
    reel->ahead.is_whole = true;
    publish(reel);
}

static void free_reel(struct reel *reel)
{
    spool_free(reel->spool);
    os_condition_free(reel->changed);
    os_mutex_free(reel->mutex);
    free(reel->hints);
    free(reel);
}

/* Winds up to the span's first report on the caller's thread, where a failure can still be told before any screen. */
static bool wind_to_start(struct reel *reel)
{
    while (!period_has_begun(reel->period)) {
        const struct report *report = period_next(reel->period);

        if (!report)
            return !period_tell_failure(reel->period);
        if (!wind(reel, report) || (period_has_begun(reel->period) && !spool_flush(reel->spool))) {
            fail_with("cannot write a temporary file: %s; set TMPDIR", strerror(errno));
            return false;
        }
    }
    period_hush(reel->period);
    publish(reel);
    return true;
}

struct reel *reel_start(struct period *period, const struct os_bell *bell)
{
    struct spool *spool = spool_new();

    if (!spool) {
        fail_with("cannot make a temporary file: %s; set TMPDIR", strerror(errno));
        return NULL;
    }

    struct reel *reel = alloc_zeroed(1, sizeof *reel);

    *reel = (struct reel){
        .period = period,
        .spool = spool,
        .bell = bell,
        .ahead = { .first = { NAN, NAN }, .last = { NAN, NAN } },
        .position = -INFINITY,
        .mutex = os_mutex_new(),
        .changed = os_condition_new(),
    };
    if (wind_to_start(reel)) {
        if (os_thread_start(run, reel))
            return reel;
        fail_with("cannot start a thread: this user or container is at its limit of processes");
    }
    free_reel(reel);
    return NULL;
}

bool reel_stop(struct reel *reel)
{
    const double deadline = os_monotonic() + stop_patience_s;

    reel->stopping = true;
    os_lock(reel->mutex);
    while (!reel->state.is_whole && os_monotonic() < deadline)
        os_condition_wait(reel->changed, reel->mutex, deadline);

    const bool stopped = reel->state.is_whole;

    os_unlock(reel->mutex);
    if (stopped)
        free_reel(reel);
    return stopped;
}

struct reel_state reel_state(struct reel *reel)
{
    os_lock(reel->mutex);

    const struct reel_state state = reel->state;

    os_unlock(reel->mutex);
    return state;
}

struct spool *reel_spool(const struct reel *reel)
{
    return reel->spool;
}

double reel_hint(struct reel *reel, double position, int direction)
{
    double found = NAN;

    os_lock(reel->mutex);
    for (size_t i = 0; i < reel->hint_count && isnan(found); i++) {
        const double at = reel->hints[direction > 0 ? i : reel->hint_count - 1 - i];

        if ((at - position) * direction > 0 && at <= reel->state.last.position)
            found = at;
    }
    os_unlock(reel->mutex);
    return found;
}
