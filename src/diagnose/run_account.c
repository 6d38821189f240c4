#include "diagnose/run_account.h"

#include "diagnose/scene.h"
#include "diagnose/story_teller.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A job that trickles along has started once this much work is done. */
static const double first_work_s = 0.5;

void account_open(struct account *account)
{
    *account = (struct account){ .worked_at = NAN };
    gpu_init(&account->gpu);
}

void account_free(struct account *account)
{
    free(account->causes);
}

static void book(struct account *account, const struct account_step *step)
{
    struct usage usage = step->usage;

    usage.idle_s -= step->others_s;
    story_charge_cause(&account->causes, &account->cause_count, step->cause.name, step->cause.severity, &usage);
    if (step->others_s > 0)
        story_charge_cause(&account->causes, &account->cause_count, CAUSE_OTHER_JOBS, SEVERITY_INFO,
                           &(struct usage){ .idle_s = step->others_s, .energy_j = NAN });
}

static void book_recent(struct account *account, size_t count)
{
    for (size_t i = 0; i < count; i++)
        book(account, &account->recent[i]);
    account->recent_count -= count;
    memmove(account->recent, account->recent + count, account->recent_count * sizeof *account->recent);
}

/* Whatever the job did before its first work was start-up, however it looked then. */
static void end_start_up(struct account *account, double ts)
{
    book_recent(account, account->recent_count);

    struct story_cause *const before = account->causes;
    const size_t count = account->cause_count;

    account->causes = NULL;
    account->cause_count = 0;
    account->worked_at = ts;
    for (size_t i = 0; i < count; i++) {
        const bool stays = text_equal(before[i].name, CAUSE_SUSPENDED) || text_equal(before[i].name, CAUSE_UNREAD);

        story_charge_cause(&account->causes, &account->cause_count, stays ? before[i].name : CAUSE_START_UP,
                           SEVERITY_INFO, &before[i].usage);
    }
    free(before);
}

static void note_holders(struct account *account, const struct account_entry *entry)
{
    const struct claim *claim = &entry->claim;
    /* Some drivers list no processes at all. */
    const bool may_be_ours = claim->unclaimed && !account->named && !account->other[0] &&
                             (account->holds || gpu_load(entry->gpu) >= IDLE_PCT);

    account->holds = claim->ours || may_be_ours;
    account->held |= account->holds;
    account->named |= claim->ours;
    account->verified |= claim->ours && !claim->presumed;
    account->shared |= claim->ours && claim->others;
    account->blended |= isnan(claim->share);
    if (claim->others && (claim->ours || !account->shared))
        TEXT_COPY(account->other, claim->other[0] ? claim->other : "a process that cannot be seen");
}

static struct story_cause cause_of(const struct account *account, const struct account_entry *entry, bool is_unknown)
{
    if (entry->suspended)
        return (struct story_cause){ .name = CAUSE_SUSPENDED };
    if (!account->holds && !is_unknown)
        return (struct story_cause){ .name = account->held ? CAUSE_RELEASED : CAUSE_START_UP };
    if (entry->hint)
        return (struct story_cause){ .name = entry->hint->name, .severity = entry->hint->severity };
    return (struct story_cause){ .name = is_unknown ? CAUSE_UNREAD : CAUSE_NO_FAULT };
}

static struct account_step take_step(const struct account *account, const struct account_entry *entry, double seconds)
{
    struct account_step step = { .ts = entry->ts, .seconds = seconds };
    const double share = isnan(entry->claim.share) ? 1 : entry->claim.share;

    step.usage = story_usage_between(&account->gpu, entry->gpu, seconds);
    step.cause = cause_of(account, entry, step.usage.unknown_s > 0);

    const double theirs_s = step.usage.busy_s * (1 - share);

    step.usage.busy_s -= theirs_s;
    step.usage.idle_s += theirs_s;
    step.usage.energy_j *= entry->claim.others || account->holds ? share : 1;
    step.others_s = account->holds ? theirs_s : 0;
    return step;
}

static void explain_recent(struct account *account, const struct hint *hint)
{
    for (size_t i = account->recent_count; i-- > 0 && account->recent[i].ts >= hint->since;)
        if (text_equal(account->recent[i].cause.name, CAUSE_NO_FAULT))
            account->recent[i].cause = (struct story_cause){ .name = hint->name, .severity = hint->severity };
}

/* Moves on to a time, and returns how much of the way a reading may stand for. */
static double advance(struct account *account, double at, double longest)
{
    const double seconds = fmax(0, at - account->until);

    account->until = at;
    if (seconds > longest)
        story_charge_cause(&account->causes, &account->cause_count, CAUSE_UNREAD, SEVERITY_INFO,
                           &(struct usage){ .unknown_s = seconds - longest, .energy_j = NAN });
    return fmin(seconds, longest);
}

void account_add(struct account *account, const struct account_entry *entry)
{
    if (entry->gpu->state == GPU_OK || entry->gpu->state == GPU_ASLEEP)
        note_holders(account, entry);

    const struct account_step step = take_step(account, entry, advance(account, entry->at, entry->longest));

    account->gpu = *entry->gpu;
    account->busy_s += step.usage.busy_s;
    if (isnan(account->worked_at) && account->holds && step.usage.busy_s > 0 &&
        (100 * step.usage.busy_s >= IDLE_PCT * step.seconds || account->busy_s >= first_work_s))
        end_start_up(account, entry->ts - step.seconds);
    if (entry->hint && account->holds)
        explain_recent(account, entry->hint);
    if (account->recent_count == RECENT_STEPS)
        book_recent(account, RECENT_STEPS / 4);
    account->recent[account->recent_count++] = step;
}

void account_close(struct account *account, double end, double longest)
{
    const double seconds = advance(account, end, longest);
    struct account_step *last = account->recent_count ? &account->recent[account->recent_count - 1] : NULL;

    if (last && last->seconds > 0) {
        const struct usage usage = last->usage;

        usage_add(&last->usage, &usage, seconds / last->seconds);
        last->others_s *= 1 + seconds / last->seconds;
    }
    book_recent(account, account->recent_count);
}
