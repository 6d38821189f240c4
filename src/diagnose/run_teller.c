#include "diagnose/run_teller.h"

#include "diagnose/rules.h"
#include "diagnose/run_account.h"
#include "diagnose/run_words.h"
#include "diagnose/scene.h"
#include "diagnose/story_teller.h"
#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_OTHERS_NAMED = 2 };

struct run_teller {
    struct kin kin;
    double longest; /* that one reading may stand for */
    double started; /* by the snapshots' wall time */
    struct story_teller *node;
    struct account *accounts;
    size_t account_count;
    double peak_vram_mb, peak_device_mb; /* as the job's processes have it, and as the GPUs that it has alone do */

    /* What the finished report and story are made of. */
    struct hint *hints;
    struct story story;
    struct story_job job;
    const char *notes[MAX_RUN_NOTES];
};

struct run_teller *run_teller_new(kinship_test *test, void *context, double interval)
{
    struct run_teller *teller = alloc_zeroed(1, sizeof *teller);

    teller->kin = (struct kin){ .test = test, .context = context };
    teller->longest = 2 * interval + 1;
    teller->node = story_teller_new();
    teller->peak_vram_mb = teller->peak_device_mb = NAN;
    return teller;
}

void run_teller_free(struct run_teller *teller)
{
    for (size_t i = 0; i < teller->account_count; i++)
        account_free(&teller->accounts[i]);
    kin_free(&teller->kin);
    story_teller_free(teller->node);
    free(teller->accounts);
    free(teller->hints);
    free(teller->story.episodes);
    free(teller->story.causes);
    free(teller->story.gpus);
    free(teller);
}

static struct account *account_of(struct run_teller *teller, const struct gpu *gpu)
{
    for (size_t i = 0; i < teller->account_count; i++)
        if (gpu_same(&teller->accounts[i].gpu, gpu))
            return &teller->accounts[i];

    struct account *account = APPEND(teller->accounts, teller->account_count);

    account_open(account);
    return account;
}

static bool is_about_hardware(const struct hint *hint)
{
    const int rule = rule_find(hint->name);

    return rule >= 0 && rules[rule]->hardware;
}

/* The rules look back, so what they saw in start-up stays with them for a while after it. */
static bool is_of_start_up(const struct run_teller *teller, const struct hint *hint, double worked_at)
{
    const double before = worked_at - fmax(hint->since, teller->started), after = hint->last_seen - worked_at;

    return !is_about_hardware(hint) && before > after && after < 2 * RECENT_S;
}

static bool is_of_other_job(const struct kin *kin, const struct hint *hint)
{
    if (hint->job_id[0])
        return !kin_has_job(kin, hint->job_id);
    for (size_t i = 0; i < hint->pid_count; i++)
        if (kin_has_pid(kin, hint->pids[i]))
            return false;
    return hint->pid_count > 0;
}

static const struct hint *hint_for(const struct run_teller *teller, const struct account *account,
                                   const struct hint *hint)
{
    if (!hint || (!is_about_hardware(hint) && is_of_other_job(&teller->kin, hint)))
        return NULL;
    return is_of_start_up(teller, hint, account->worked_at) ? NULL : hint;
}

void run_teller_add(struct run_teller *teller, const struct report *report, double at, bool suspended)
{
    const struct snapshot *snapshot = report->snapshot;
    double vram_mb = NAN, device_mb = NAN;

    teller->started = snapshot->ts - at;
    kin_update(&teller->kin, snapshot);
    story_teller_add(teller->node, report);
    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        const struct gpu *gpu = &snapshot->gpus[i];
        struct account *account = account_of(teller, gpu);
        const struct claim claim = kin_claim(&teller->kin, snapshot, gpu);
        const struct hint *hint = hint_for(teller, account, report->verdicts[i].hint);

        account_add(account, &(struct account_entry){ gpu, claim, hint, snapshot->ts, at, teller->longest, suspended });
        if (!isnan(claim.vram_mb))
            vram_mb = fmax(0, vram_mb) + claim.vram_mb;
        if (account->holds && !claim.others && (account->verified || !teller->kin.verified) &&
            !isnan(gpu->value[GPU_VRAM_USED]))
            device_mb = fmax(0, device_mb) + gpu->value[GPU_VRAM_USED];
    }
    teller->peak_vram_mb = fmax(teller->peak_vram_mb, vram_mb);
    teller->peak_device_mb = fmax(teller->peak_device_mb, device_mb);
}

static bool is_counted(const struct run_teller *teller, const struct account *account)
{
    /* Work without an owner was that of any other job that was then found there. */
    return teller->kin.verified ? account->verified : account->named || (account->held && !account->other[0]);
}

static void take_account(struct run_teller *teller, const struct story *node, const struct account *account)
{
    struct story *story = &teller->story;
    struct usage usage = USAGE_NONE;

    for (const struct story_cause *cause = account->causes; cause < account->causes + account->cause_count; cause++) {
        usage_add(&usage, &cause->usage, 1);
        story_charge_cause(&story->causes, &story->cause_count, cause->name, cause->severity, &cause->usage);
    }
    usage_add(&story->total, &usage, 1);
    for (size_t i = 0; i < node->gpu_count; i++) {
        if (gpu_same(&node->gpus[i].gpu, &account->gpu)) {
            struct story_gpu *gpu = APPEND(story->gpus, story->gpu_count);

            *gpu = node->gpus[i];
            gpu->usage = usage;
        }
    }
}

static void note_others(struct run *run, const struct account *account, bool counted)
{
    if (counted && account->shared)
        run_note(run, "GPU %d was shared with another job, %s. %s", account->gpu.index, account->other,
                 account->blended ? "The driver does not tell their work apart, so busy time and energy include it."
                                  : "Busy time and energy are this job's part, by the driver's figures for processes.");
    else if (!counted && account->other[0] && gpu_set_count(&run->gpus) == 0 && run->note_count < MOST_OTHERS_NAMED)
        run_note(run,
                 "GPU %d was used by %s, which this command did not start. Work that is handed to a service, as by "
                 "docker or srun, is not followed: put `gpuwhy run` inside it.",
                 account->gpu.index, account->other);
}

/* Returns the wall time at which the job's start-up ended, or NaN. */
static double settle_accounts(struct run_teller *teller, const struct story *node, struct run *run)
{
    struct account *const end = teller->accounts + teller->account_count;
    double worked_at = NAN;

    for (struct account *account = teller->accounts; account < end; account++) {
        if (!is_counted(teller, account))
            continue;
        account_close(account, run->wall_s, teller->longest);
        take_account(teller, node, account);
        gpu_set_add(&run->gpus, account->gpu.index);
        if (account->shared)
            gpu_set_add(&run->shared, account->gpu.index);
        worked_at = fmin(worked_at, account->worked_at);
    }
    for (const struct account *account = teller->accounts; account < end; account++)
        note_others(run, account, is_counted(teller, account));
    story_sort_causes(teller->story.causes, teller->story.cause_count);
    run->usage = teller->story.total;
    run->presumed = !teller->kin.verified && gpu_set_count(&run->gpus) > 0;
    if (gpu_set_count(&run->gpus) > 0)
        run->peak_vram_mb = isnan(teller->peak_vram_mb) ? teller->peak_device_mb : teller->peak_vram_mb;
    return worked_at;
}

static bool concerns(const struct kin *kin, const struct hint *hint, const struct gpu_set *gpus)
{
    const bool is_here = gpu_set_meets(&hint->gpus, gpus) || gpu_set_meets(&hint->waiting, gpus);

    /* A broken GPU may be why the job never got one. */
    if (is_about_hardware(hint))
        return is_here || gpu_set_count(&hint->gpus) == 0 ||
               (gpu_set_count(gpus) == 0 && hint->severity == SEVERITY_CRITICAL);
    return !is_of_other_job(kin, hint) && (is_here || hint->job_id[0] || hint->pid_count > 0);
}

static void choose_hints(struct run_teller *teller, const struct run *run, double worked_at, struct report *report)
{
    size_t count = 0;

    for (const struct hint *hint = report->hints; hint < report->hints + report->hint_count; hint++)
        if (concerns(&teller->kin, hint, &run->gpus) && !is_of_start_up(teller, hint, worked_at))
            *APPEND(teller->hints, count) = *hint;
    report->hints = teller->hints;
    report->hint_count = count;
}

static void choose_episodes(struct story *story, const struct story *node, const struct report *report)
{
    for (const struct episode *episode = node->episodes; episode < node->episodes + node->episode_count; episode++) {
        bool is_ours = false;

        for (const struct hint *hint = report->hints; hint < report->hints + report->hint_count; hint++)
            is_ours |= text_equal(hint->name, episode->name) &&
                       (gpu_set_count(&episode->gpus) == 0 || gpu_set_meets(&hint->gpus, &episode->gpus));
        if (is_ours)
            *APPEND(story->episodes, story->episode_count) = *episode;
    }
}

void run_teller_finish(struct run_teller *teller, const struct report *whole, const struct traced_job *traced,
                       struct run *run, struct report *report, struct story *story)
{
    const struct story node = story_teller_finish(teller->node, whole);
    struct story *own = &teller->story;

    *own = node;
    own->episodes = NULL;
    own->causes = NULL;
    own->gpus = NULL;
    own->episode_count = own->cause_count = own->gpu_count = 0;
    own->total = (struct usage)USAGE_NONE;

    *report = *whole;
    report->pending_count = 0;
    choose_hints(teller, run, settle_accounts(teller, &node, run), report);
    choose_episodes(own, &node, report);
    report->episodes = own->episodes;
    report->episode_count = own->episode_count;
    if (traced)
        run_take_trace(run, own, traced);
    run_explain(run, own, report);
    run_judge(run, report);

    teller->job = (struct story_job){ .id = "run", .gpus = run->gpus, .usage = run->usage };
    TEXT_COPY(teller->job.name, run->command);
    own->jobs = &teller->job;
    own->job_count = own->gpu_count > 0;
    for (size_t i = 0; i < run->note_count; i++)
        teller->notes[i] = run->notes[i];
    own->notes = teller->notes;
    own->note_count = run->note_count;
    *story = *own;
}
