#include "sources/nvml/schedule.h"

#include "model/alloc.h"
#include "sources/nvml/card.h"

#include <math.h>
#include <string.h>

static const double budget_per_step = 11, most_credit = 12;
/* Reads come a little early or late, and a query must not slip by a whole step for that. */
static const double slack = 0.3;
static const double unsupported_period = 600, retry_period = 2, nonsense_period = 60;
static const double load_change_pct = 15, resting_load_pct = 2;

/* A `check` lasts 4 s, and must see growth within them. These are the ages at which watched values are read again. */
static const double early_looks_s[] = { 0.8, 2.7 };
static const double youth_s = 4.5, first_sleep_s = 0.15;
enum { CHEAP_CALLS = 2 };

/* On a slow driver a read stops here, so that the GPU keeps updating. The first may be the only one, and gets longer.
 */
static const double first_read_limit_s = 4, read_limit_s = 0.6;

static double age_of(const struct card *card)
{
    return card->now - card->at.schedule.started;
}

bool schedule_is_young(const struct card *card)
{
    return age_of(card) < youth_s;
}

void schedule_restart(struct schedule *schedule)
{
    memset(schedule->log, 0, sizeof schedule->log);
}

static bool differs(double a, double b)
{
    return a != b && !(isnan(a) && isnan(b));
}

static bool rose(double from, double to)
{
    return to - from >= load_change_pct || (to > resting_load_pct && !(from > resting_load_pct));
}

static bool has_reason(const struct card *card, const struct query *query, const struct query_log *log, double load)
{
    const double *v = card->gpu.value;

    if (log->result != NV_SUCCESS)
        return card->at.schedule.step - log->step > retry_period - slack;
    if (query->traits & OF_LOAD && (rose(log->load, load) || rose(load, log->load)))
        return true;
    if (query->traits & OF_LOAD && differs(log->reasons, v[GPU_THROTTLE]))
        return true;
    if (query->traits & OF_MEMORY && differs(log->vram, v[GPU_VRAM_USED]))
        return true;
    /* Clocks and links take a moment to come up, so what was read as the load began may not be the last word. */
    if (query->resting && load >= load_change_pct && query->resting(card))
        return true;
    return (query->traits & WATCHED && log->changed) || (query->wanted && query->wanted(card));
}

/* Whether the value that we hold would mislead beside the fresh ones. */
static bool is_outdated(const struct card *card, const struct query *query, const struct query_log *log, double load)
{
    const bool new_reasons = differs(log->reasons, card->gpu.value[GPU_THROTTLE]);

    if (query->traits & VITAL && new_reasons)
        return true;
    return query->resting && (new_reasons || rose(log->load, load)) && query->resting(card);
}

static bool needs_early_look(const struct card *card, const struct query *query, const struct query_log *log)
{
    if (!(query->traits & WATCHED))
        return false;
    for (size_t i = 0; i < COUNT_OF(early_looks_s); i++)
        if (log->age < early_looks_s[i] && age_of(card) >= early_looks_s[i])
            return true;
    return schedule_is_young(card) && log->calls <= CHEAP_CALLS;
}

static double waited_for(const struct card *card, const struct query_log *log)
{
    return card->at.schedule.step - log->step + slack;
}

static bool is_due(const struct card *card, const struct query *query, const struct query_log *log, double load)
{
    const double waited = waited_for(card, log);

    if (query->metric != NO_METRIC && card->at.route[query->metric] != BY_OWN_CALL)
        return false;
    if (!log->asked)
        return !(query->traits & SLEEPS) || age_of(card) >= first_sleep_s;
    if (result_unsupported(log->result) && !log->has_worked)
        return waited > unsupported_period;
    if (log->is_blank && waited > nonsense_period)
        return true;
    if (waited > query->period || is_outdated(card, query, log, load) || needs_early_look(card, query, log))
        return true;
    return waited > query->quick && card->at.schedule.credit > 0 && has_reason(card, query, log, load);
}

static void run(struct card *card, const struct query *query, struct query_log *log)
{
    const double *v = card->gpu.value;
    const double before = query->metric == NO_METRIC ? NAN : v[query->metric];
    const bool is_free = schedule_is_young(card) || (query->traits & SWEEP && waited_for(card, log) > query->period);
    const unsigned calls_before = card->caller.calls;
    const nv_result result = query->read(card, query);

    *log = (struct query_log){
        .asked = true,
        .has_worked = log->has_worked || result == NV_SUCCESS,
        .changed = !isnan(before) && differs(before, v[query->metric]),
        .is_blank = query->metric != NO_METRIC && isnan(v[query->metric]),
        .result = result,
        .calls = card->caller.calls - calls_before,
        .step = card->at.schedule.step,
        .age = age_of(card),
        .load = gpu_load(&card->gpu),
        .reasons = v[GPU_THROTTLE],
        .vram = v[GPU_VRAM_USED],
    };
    if (!is_free)
        card->at.schedule.credit -= log->calls;
}

static nv_result vital_failure(const struct schedule *schedule)
{
    nv_result failure = NV_SUCCESS;

    for (size_t i = 0; i < query_count; i++) {
        const struct query_log *log = &schedule->log[i];

        if (!(queries[i].traits & VITAL) || !log->asked)
            continue;
        if (log->result == NV_SUCCESS)
            return NV_SUCCESS;
        if (result_denied(log->result) ? log->has_worked
                                       : !result_unsupported(log->result) && log->result != NV_ERROR_CORRUPTED_INFOROM)
            failure = log->result;
    }
    return failure;
}

/* A read's share of the queries that can wait: from where the previous one stopped, at least one, until time is up. */
struct turn {
    size_t from, taken;
    double deadline;
};

static bool gets_turn(struct card *card, size_t index, struct turn *turn, double load)
{
    struct schedule *schedule = &card->at.schedule;
    const struct query *query = &queries[index];
    const struct query_log *log = &schedule->log[index];

    if (query->period <= 1 || query->traits & VITAL ||
        (log->asked ? is_outdated(card, query, log, load) : query->traits & OF_MEMORY))
        return true;
    if (index < turn->from || schedule->resume)
        return false;
    if (turn->taken++ > 0 && os_monotonic() > turn->deadline)
        schedule->resume = index;
    return !schedule->resume;
}

static struct turn begin_step(struct schedule *schedule, double now)
{
    const bool first = schedule->step == 0;
    const struct turn turn = { .from = schedule->resume,
                               .deadline = now + (first ? first_read_limit_s : read_limit_s) };

    if (first)
        schedule->started = schedule->previous = now;

    const double steps = fmax(now - schedule->previous, 1);

    schedule->previous = now;
    schedule->step += steps;
    schedule->credit = fmin(schedule->credit, most_credit) + budget_per_step * fmin(steps, 2);
    schedule->resume = 0;
    return turn;
}

/* With time left, goes back to the queries that the turn began after. They are old if a hang ended the last read. */
static void wrap_around(struct card *card, struct turn turn, double load)
{
    struct schedule *schedule = &card->at.schedule;
    const size_t passed_over = turn.from;

    turn.from = 0;
    for (size_t i = 0; i < passed_over && !card->caller.fatal; i++) {
        struct query_log *log = &schedule->log[i];

        if (log->step < schedule->step && is_due(card, &queries[i], log, load) && gets_turn(card, i, &turn, load))
            run(card, &queries[i], log);
    }
}

nv_result schedule_run(struct card *card)
{
    struct schedule *schedule = &card->at.schedule;
    struct turn turn = begin_step(schedule, card->now);
    double load = gpu_load(&card->gpu);

    for (size_t i = 0; i < query_count && !card->caller.fatal; i++) {
        if (is_due(card, &queries[i], &schedule->log[i], load) && gets_turn(card, i, &turn, load)) {
            run(card, &queries[i], &schedule->log[i]);
            load = schedule->log[i].load;
        }
        /* A failing GPU may take seconds over each call, so it is spared the rest. */
        if (queries[i].traits & VITAL && !(queries[i + 1].traits & VITAL) && vital_failure(schedule))
            return vital_failure(schedule);
    }
    wrap_around(card, turn, load);
    return NV_SUCCESS;
}
