#include "diagnose/ledger.h"

#include <stdlib.h>

enum { LINGER_S = 5, LONGEST_LINGER_S = 120, REMEMBER_S = 600, CONFIDENT_AFTER_S = 30 };

/* Ticks are never exactly on time. */
static const double jitter_s = 0.3;

static struct entry *find(const struct ledger *ledger, int rule, const char *subject)
{
    for (size_t i = 0; i < ledger->count; i++) {
        struct entry *entry = ledger->entries[i];

        if (entry->rule == rule && (subject ? text_equal(entry->finding.subject, subject) : entry->shown))
            return entry;
    }
    return NULL;
}

const struct hint *ledger_shown(const struct ledger *ledger, int rule, const char *subject)
{
    const struct entry *entry = find(ledger, rule, subject);

    return entry && entry->shown ? &entry->finding.hint : NULL;
}

/* An alarm that keeps coming back stays up longer each time. */
static double linger_of(const struct entry *entry, const struct settings *settings)
{
    const double repeats = entry->finding.hint.severity == SEVERITY_INFO ? 0 : entry->returns + entry->flickers;
    const bool goes_at_once = settings->no_hysteresis || entry->finding.tentative;
    const double linger = goes_at_once ? 0 : fmin(LINGER_S * pow(4, repeats), LONGEST_LINGER_S);

    return linger + rules[entry->rule]->every_s;
}

/* What was there from the first readings on is no passing phase, and is shown in time for a short check. */
static bool has_held(const struct entry *entry, const struct scene *scene)
{
    const double held = scene->snapshot->clock - entry->first_found + jitter_s;
    const bool from_the_start = scene->watched_s - held < 2;

    return held >= rules[entry->rule]->hold_s ||
           (from_the_start && scene->watched_s + jitter_s >= TOO_EARLY_S && held > 1);
}

static bool keeps_severity(const struct entry *entry, const struct finding *finding, const struct inquiry *q)
{
    const enum severity shown = entry->finding.hint.severity;
    const bool provisional = scene_is_settling(q->scene) && shown == SEVERITY_WARNING;

    return entry->shown && finding->hint.severity < shown && !provisional &&
           q->scene->snapshot->clock - entry->last_at_severity < linger_of(entry, q->settings);
}

bool ledger_enter(struct ledger *ledger, int rule, const struct finding *finding, const struct inquiry *q)
{
    const double now = q->scene->snapshot->clock;
    struct entry *entry = find(ledger, rule, finding->subject);

    if (!entry) {
        entry = *APPEND(ledger->entries, ledger->count) = alloc_zeroed(1, sizeof *entry);
        entry->rule = rule;
        entry->first_found = entry->went_down = NAN;
    }

    const bool begins = isnan(entry->first_found);
    const double since = begins ? finding->hint.since : entry->finding.hint.since;
    const double raised = entry->shown ? entry->finding.hint.raised : q->scene->snapshot->ts;

    entry->first_found = begins ? now : entry->first_found;
    entry->flickers = entry->shown && (entry->flickers || entry->last_missed > entry->last_found);
    entry->last_found = now;
    if (keeps_severity(entry, finding, q))
        return true;

    entry->last_at_severity = now;
    entry->finding = *finding;
    entry->finding.hint.raised = raised;
    entry->finding.hint.since = since;
    if (finding->hint.confidence < 1)
        entry->finding.hint.confidence *= 0.75 + 0.25 * fmin(1, (now - entry->first_found) / CONFIDENT_AFTER_S);
    if (!entry->shown && (finding->proven || q->settings->no_hysteresis || has_held(entry, q->scene))) {
        entry->shown = true;
        entry->returns += !isnan(entry->went_down);
    }
    return entry->shown;
}

static bool subject_is_gone(const struct finding *finding, const struct scene *scene)
{
    char subject[SUBJECT_SIZE];

    if (finding->scope == SCOPE_JOB)
        return !snapshot_job(scene->snapshot, finding->hint.job_id);
    if (finding->scope != SCOPE_GPU)
        return false;

    const struct card *card = scene_card(scene, gpu_set_next(&finding->hint.gpus, -1));

    if (!card)
        return true;
    subject_of_gpu(subject, card->gpu);
    return !text_equal(subject, finding->subject);
}

void ledger_expire(struct ledger *ledger, const struct scene *scene, const struct settings *settings)
{
    const double now = scene->snapshot->clock;
    size_t kept = 0;

    for (size_t i = 0; i < ledger->count; i++) {
        struct entry *entry = ledger->entries[i];
        const double missed = now - entry->last_found;
        const bool gone = missed > 0 && subject_is_gone(&entry->finding, scene);

        entry->last_missed = missed > rules[entry->rule]->every_s ? now : entry->last_missed;
        if (gone || missed > (entry->shown ? linger_of(entry, settings) : rules[entry->rule]->every_s)) {
            entry->went_down = entry->shown ? now : entry->went_down;
            entry->shown = false;
            entry->first_found = NAN;
        }
        if (gone || (isnan(entry->first_found) && !(now - entry->went_down < REMEMBER_S)))
            free(entry);
        else
            ledger->entries[kept++] = entry;
    }
    ledger->count = kept;
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->count; i++)
        free(ledger->entries[i]);
    free(ledger->entries);
}
