#include "diagnose/diagnoser.h"

#include "diagnose/chronicle.h"
#include "diagnose/systems.h"
#include "diagnose/verdict.h"

#include <stdlib.h>

/* An OOM kill is logged after its victim has left the snapshots, so two older ones are kept, this far apart. */
enum { WITNESS_S = 5 };

struct diagnoser {
    const struct settings *settings;
    struct timeline *timeline;
    struct marker_list markers;
    struct snapshot *snapshot, *witnesses[2];
    double began; /* the watch starts with the first settled snapshot */
    bool has_begun;

    struct scene scene;
    struct inquiry inquiry;
    double asked_at[MAX_RULES];
    enum outcome outcomes[MAX_RULES];
    struct ledger ledger;
    struct chronicle chronicle;

    struct hint_list hints;
    struct gpu_verdict *verdicts;
    const char *pending[MAX_RULES];
    struct report report;
};

static bool was_in_gpu_job(const struct snapshot *snapshot, const struct marker *marker)
{
    for (size_t i = 0; snapshot && i < snapshot->proc_count; i++)
        if (snapshot->procs[i].pid == marker->pid && snapshot->procs[i].kind != PROC_GRAPHICS)
            return true;
    for (size_t i = 0; snapshot && i < snapshot->member_count; i++) {
        const struct member *member = &snapshot->members[i];

        for (size_t p = 0; member->pid == marker->pid && p < snapshot->proc_count; p++)
            if (snapshot->procs[p].kind != PROC_GRAPHICS && text_equal(snapshot->procs[p].job_id, member->job_id))
                return true;
    }
    return false;
}

static void take_markers(struct diagnoser *d, const struct snapshot *snapshot)
{
    const struct snapshot *const seen[] = { snapshot, d->snapshot, d->witnesses[0], d->witnesses[1] };

    for (size_t i = 0; i < snapshot->markers.count; i++) {
        struct marker marker = snapshot->markers.items[i];

        for (size_t s = 0; marker.pid > 0 && s < COUNT_OF(seen); s++)
            marker.gpu_job |= was_in_gpu_job(seen[s], &marker);
        marker_list_add(&d->markers, &marker);
    }
}

static void take_snapshot(struct diagnoser *d, struct snapshot *snapshot)
{
    if (!d->has_begun)
        d->began = snapshot->clock;
    d->has_begun |= snapshot_is_settled(snapshot);
    /* One scenario's events are not the next one's. */
    if (d->snapshot && !text_equal(d->snapshot->scenario, snapshot->scenario))
        d->markers.count = 0;
    take_markers(d, snapshot);
    if (!d->witnesses[0] || snapshot->clock - d->witnesses[0]->clock >= WITNESS_S) {
        snapshot_release(d->witnesses[1]);
        d->witnesses[1] = d->witnesses[0];
        d->witnesses[0] = snapshot_retain(snapshot);
    }
    snapshot_release(d->snapshot);
    d->snapshot = snapshot_retain(snapshot);
    timeline_add(d->timeline, snapshot);
}

/* Takes the ignored GPUs out of a finding, or marks it as ignored if that would leave none. */
static void apply_ignores(const struct settings *settings, int rule, struct finding *finding)
{
    struct gpu_set left = finding->hint.gpus;

    gpu_set_remove(&left, &settings->ignored_on[rule]);
    finding->ignored = settings->ignored[rule] || (gpu_set_count(&left) == 0 && gpu_set_count(&finding->hint.gpus) > 0);
    if (!finding->ignored)
        finding->hint.gpus = left;
}

/* Enters one answer's findings. Over several subjects, a rule's outcome is the highest of their outcomes. */
static void take_answer(struct diagnoser *d, int rule, enum outcome outcome)
{
    struct inquiry *q = &d->inquiry;

    for (size_t i = 0; i < q->finding_count; i++) {
        struct finding *finding = &q->findings[i];

        finding->hint.hardware = rules[rule]->hardware && !finding->caused_by_job;
        if (d->settings->only_hardware && !finding->hint.hardware)
            continue;
        apply_ignores(d->settings, rule, finding);
        if (!ledger_enter(&d->ledger, rule, finding, q) && !finding->ignored)
            outcome = EARLY;
    }
    q->finding_count = 0;
    d->outcomes[rule] = outcome > d->outcomes[rule] ? outcome : d->outcomes[rule];
}

static void ask(struct diagnoser *d, int index)
{
    const struct rule *rule = rules[index];
    const struct scene *scene = &d->scene;
    struct inquiry *q = &d->inquiry;
    const struct hint *any_shown = ledger_shown(&d->ledger, index, NULL);
    char subject[SUBJECT_SIZE];

    q->rule = rule;
    q->shown = any_shown;
    d->outcomes[index] = rule->check_job && scene->work_count == 0 && scene->snapshot->proc_count == 0 ? QUIET : BLIND;
    if (rule->check_node)
        take_answer(d, index, rule->check_node(q));
    for (size_t i = 0; rule->check_gpu && i < scene->card_count; i++) {
        if (scene->cards[i].gpu->state != GPU_OK)
            continue;
        if (any_shown) {
            subject_of_gpu(subject, scene->cards[i].gpu);
            q->shown = ledger_shown(&d->ledger, index, subject);
        }
        take_answer(d, index, rule->check_gpu(q, &scene->cards[i]));
    }
    for (size_t i = 0; rule->check_job && i < scene->work_count; i++) {
        q->shown = any_shown ? ledger_shown(&d->ledger, index, scene->works[i].job->id) : NULL;
        take_answer(d, index, rule->check_job(q, &scene->works[i]));
    }
}

static void ask_all(struct diagnoser *d)
{
    const double now = d->snapshot->clock;

    for (int i = 0; (size_t)i < rule_count; i++) {
        if (d->settings->only_hardware && !rules[i]->hardware) {
            d->outcomes[i] = QUIET;
        } else if (system_lacks(d->snapshot, rules[i])) {
            d->outcomes[i] = BLIND;
        } else if (d->scene.concluding || d->scene.watched_s == 0 || now - d->asked_at[i] >= rules[i]->every_s) {
            d->asked_at[i] = now;
            ask(d, i);
        }
    }
    ledger_expire(&d->ledger, &d->scene, d->settings);
    rank_findings(&d->ledger, &d->hints);
    chronicle_note(&d->chronicle, &d->hints, &d->scene);
}

static const struct report *make_report(struct diagnoser *d)
{
    struct report *report = &d->report;
    bool jobs_pending = false;

    d->verdicts = alloc_resized(d->verdicts, d->scene.card_count, sizeof *d->verdicts);
    *report = (struct report){
        .snapshot = d->snapshot,
        .verdicts = d->verdicts,
        .hints = d->hints.hints,
        .hint_count = d->hints.count,
        .episodes = d->chronicle.episodes,
        .episode_count = d->chronicle.episode_count,
        .markers = &d->markers,
        .pending = d->pending,
        .watched_s = d->scene.watched_s,
    };
    for (size_t i = 0; i < rule_count; i++) {
        if (d->outcomes[i] == EARLY && !d->settings->ignored[i]) {
            d->pending[report->pending_count++] = rules[i]->name;
            jobs_pending |= rules[i]->check_job && d->scene.watched_s < TOO_EARLY_S && !snapshot_is_import(d->snapshot);
        }
    }
    verdict_give(report, d->verdicts, &d->scene, d->settings, jobs_pending);
    return report;
}

const struct report *diagnoser_add(struct diagnoser *diagnoser, struct snapshot *snapshot)
{
    scene_clear(&diagnoser->scene);
    take_snapshot(diagnoser, snapshot);
    diagnoser->scene = (struct scene){
        .snapshot = snapshot,
        .timeline = diagnoser->timeline,
        .markers = &diagnoser->markers,
        .watched_s = snapshot->clock - diagnoser->began,
    };
    scene_build(&diagnoser->scene);
    ask_all(diagnoser);
    return make_report(diagnoser);
}

const struct report *diagnoser_conclude(struct diagnoser *diagnoser)
{
    diagnoser->scene.concluding = true;
    ask_all(diagnoser);
    chronicle_sum_up(&diagnoser->chronicle, &diagnoser->hints);
    return make_report(diagnoser);
}

static void begin_watch(struct diagnoser *d, const struct settings *settings, struct chronicle chronicle)
{
    *d = (struct diagnoser){ .settings = settings, .timeline = timeline_new(), .chronicle = chronicle };
    d->inquiry = (struct inquiry){ .scene = &d->scene, .settings = settings, .outcomes = d->outcomes };
}

static void free_watch(struct diagnoser *d)
{
    scene_clear(&d->scene);
    hint_list_free(&d->hints);
    ledger_free(&d->ledger);
    marker_list_free(&d->markers);
    timeline_free(d->timeline);
    snapshot_release(d->snapshot);
    snapshot_release(d->witnesses[0]);
    snapshot_release(d->witnesses[1]);
    free(d->inquiry.findings);
    free(d->verdicts);
}

void diagnoser_restart(struct diagnoser *diagnoser)
{
    diagnoser->scene.concluding = true;
    ask_all(diagnoser);
    /* With no hint up, every episode ends. */
    chronicle_note(&diagnoser->chronicle, &(struct hint_list){ 0 }, &diagnoser->scene);
    free_watch(diagnoser);
    begin_watch(diagnoser, diagnoser->settings, diagnoser->chronicle);
}

void diagnoser_forget_past(struct diagnoser *diagnoser)
{
    chronicle_free(&diagnoser->chronicle);
    diagnoser->chronicle = (struct chronicle){ 0 };
}

struct diagnoser *diagnoser_new(const struct settings *settings)
{
    struct diagnoser *d = alloc_zeroed(1, sizeof *d);

    begin_watch(d, settings, (struct chronicle){ 0 });
    return d;
}

void diagnoser_free(struct diagnoser *diagnoser)
{
    free_watch(diagnoser);
    chronicle_free(&diagnoser->chronicle);
    free(diagnoser);
}

const struct timeline *diagnoser_timeline(const struct diagnoser *diagnoser)
{
    return diagnoser->timeline;
}

bool diagnoser_is_blind(const struct diagnoser *diagnoser, int rule)
{
    return diagnoser->outcomes[rule] == BLIND;
}
