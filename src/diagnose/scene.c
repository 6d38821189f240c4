#include "diagnose/scene.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LOADING_MB = 512, EMPTY_MB = 16, WORKING_POWER_PCT = 55, GAME_PCT = 30 };

static void measure_load(struct card *card)
{
    double sum = 0, known = 0;

    card->peak_load = NAN;
    for (size_t age = 0; age < card->recent.frames; age++) {
        const double load = series_load(card->recent, age);

        sum += isnan(load) ? 0 : load;
        known += !isnan(load);
        card->peak_load = fmax(card->peak_load, load);
    }
    card->load = known > 0 && card->gpu->state == GPU_OK ? sum / known : NAN;
}

static void build_card(const struct scene *scene, struct card *card, const struct gpu *gpu)
{
    const double used = gpu->value[GPU_VRAM_USED];

    card->gpu = gpu;
    card->now = gpu->value;
    card->recent = series_last(scene->timeline, timeline_gpu(scene->timeline, gpu), TIER_FINE, RECENT_S);
    card->clock = series_mean(card->recent, GPU_CLOCK);
    card->power = series_mean(card->recent, GPU_POWER);
    card->loading = used - series_at(card->recent, GPU_VRAM_USED, card->recent.frames - 1) > LOADING_MB &&
                    used >= series_max(card->recent, GPU_VRAM_USED);
    card->in_use = !(used < EMPTY_MB) || card_power_pct(card) > WORKING_POWER_PCT;
    measure_load(card);
}

/* A game counts as work; a compositor or a browser does not, even where the driver lists it as compute. */
static bool proc_computes(const struct proc *proc)
{
    return (proc->kind != PROC_GRAPHICS && !strstr(proc->cmd, "--type=gpu-process")) ||
           proc->value[PROC_UTIL] >= GAME_PCT;
}

static double slice_activity(const struct snapshot *snapshot, const struct proc *proc)
{
    for (size_t i = 0; i < snapshot->mig_count; i++)
        if (snapshot->migs[i].gpu_index == proc->gpu_index && snapshot->migs[i].instance == proc->mig_instance)
            return snapshot->migs[i].sm_active_pct;
    return NAN;
}

static bool is_first_entry(const struct snapshot *snapshot, const struct proc *proc)
{
    for (const struct proc *earlier = snapshot->procs; earlier < proc; earlier++)
        if (earlier->pid == proc->pid)
            return false;
    return true;
}

static void place_procs(struct scene *scene)
{
    const struct snapshot *snapshot = scene->snapshot;
    double *most_held = alloc_zeroed(scene->card_count, sizeof *most_held);

    for (const struct proc *proc = snapshot->procs; proc < snapshot->procs + snapshot->proc_count; proc++) {
        const struct gpu *gpu = snapshot_gpu(snapshot, proc->gpu_index);
        const struct job *job = snapshot_job(snapshot, proc->job_id);
        struct work *work = job ? &scene->works[job - snapshot->jobs] : NULL;

        if (!gpu)
            continue;

        const size_t at = (size_t)(gpu - snapshot->gpus);
        struct card *card = &scene->cards[at];

        card->proc_count++;
        card->in_use = true;
        card->computes |= proc_computes(proc);
        card->claimed += fmax(0, proc->value[PROC_UTIL]);
        if (!work)
            continue;
        work->computes |= proc_computes(proc);
        work->looks_on &= proc->value[PROC_UTIL] == 0;
        work->sliced |= gpu->value[GPU_MIG] > 0;
        work->slice_busy = fmin(work->slice_busy, slice_activity(snapshot, proc));
        work->ranks += is_first_entry(snapshot, proc);
        if (!card->work || proc->value[PROC_VRAM] > most_held[at]) {
            card->work = work;
            most_held[at] = fmax(0, proc->value[PROC_VRAM]);
        }
    }
    free(most_held);
}

/* TensorFlow and JAX open every GPU that they see, and a program may then use just one. */
static void drop_spare_cards(struct work *work)
{
    size_t kept = 0;
    bool any_works = false;

    for (size_t i = 0; i < work->card_count; i++)
        any_works |= work->cards[i]->load >= 2 * IDLE_PCT;
    if (work->ranks != 1 || !any_works)
        return;
    for (size_t i = 0; i < work->card_count; i++)
        if (!(work->cards[i]->peak_load < 1))
            work->cards[kept++] = work->cards[i];
    work->card_count = kept;
}

static void build_work(const struct scene *scene, struct work *work)
{
    const struct job *job = work->job;
    double sum = 0, known = 0;

    work->now = job->value;
    work->recent = series_last(scene->timeline, timeline_job(scene->timeline, job->id), TIER_FINE, RECENT_S);
    if (work->recent.frames > track_frames(work->recent.track, TIER_FINE))
        work->recent.frames = track_frames(work->recent.track, TIER_FINE);

    for (int index = gpu_set_next(&job->gpus, -1); index >= 0; index = gpu_set_next(&job->gpus, index)) {
        const struct card *card = scene_card(scene, index);

        if (card && card->gpu->state == GPU_OK) {
            *APPEND(work->cards, work->card_count) = card;
            work->loading |= card->loading;
            work->looks_on &= card->claimed >= fmax(IDLE_PCT, card->now[GPU_UTIL] / 2);
        }
    }
    drop_spare_cards(work);
    for (size_t age = 0; age < work->recent.frames; age++) {
        const double load = work_load_at(work, age);

        sum += isnan(load) ? 0 : load;
        known += !isnan(load);
    }
    work->load = known > 0 ? sum / known : NAN;

    const double total = work->load * (double)work->card_count;

    work->takes_turns = work->ranks == 1 && work->card_count > 1 && total > 75 && total < 125;
}

void scene_build(struct scene *scene)
{
    const struct snapshot *snapshot = scene->snapshot;

    scene->card_count = snapshot->gpu_count;
    scene->work_count = snapshot->job_count;
    scene->cards = alloc_zeroed(scene->card_count, sizeof *scene->cards);
    scene->works = alloc_zeroed(scene->work_count, sizeof *scene->works);
    for (size_t i = 0; i < scene->card_count; i++)
        build_card(scene, &scene->cards[i], &snapshot->gpus[i]);
    for (size_t i = 0; i < scene->work_count; i++)
        scene->works[i] = (struct work){ .job = &snapshot->jobs[i], .looks_on = true, .slice_busy = NAN };
    place_procs(scene);
    for (size_t i = 0; i < scene->card_count; i++)
        scene->cards[i].computes |= scene->cards[i].proc_count == 0 && scene->cards[i].now[GPU_VRAM_USED] > KIB;
    for (size_t i = 0; i < scene->work_count; i++)
        build_work(scene, &scene->works[i]);
}

void scene_clear(struct scene *scene)
{
    for (size_t i = 0; i < scene->work_count; i++)
        free(scene->works[i].cards);
    free(scene->works);
    free(scene->cards);
    *scene = (struct scene){ 0 };
}

bool scene_is_settling(const struct scene *scene)
{
    return scene->watched_s < TOO_EARLY_S + 1.5;
}

const struct card *scene_card(const struct scene *scene, int index)
{
    const struct gpu *gpu = snapshot_gpu(scene->snapshot, index);

    return gpu ? &scene->cards[gpu - scene->snapshot->gpus] : NULL;
}

const struct card *scene_card_at(const struct scene *scene, const char *pci)
{
    const struct gpu *gpu = snapshot_gpu_at(scene->snapshot, pci);

    return gpu ? &scene->cards[gpu - scene->snapshot->gpus] : NULL;
}

bool card_is_peer(const struct card *card, const struct card *other)
{
    return other != card && other->gpu->state == GPU_OK && text_equal(other->gpu->name, card->gpu->name);
}

struct series card_last(const struct card *card, enum tier tier, double seconds)
{
    return series_last(card->recent.timeline, card->recent.track, tier, seconds);
}

double card_power_pct(const struct card *card)
{
    const double limit = card->now[GPU_POWER_LIMIT];

    return limit > 0 ? 100 * card->power / limit : NAN;
}

double card_idle_for(const struct card *card, double seconds)
{
    if (!(card->peak_load < IDLE_PCT))
        return 0;

    const struct series past = card_last(card, TIER_COARSE, seconds + 2 * COARSE_FRAME_S);
    double idle = series_age(card->recent, card->recent.frames - 1);

    /* A coarse frame is a mean, in which a short burst is faint. */
    for (size_t age = 0; age < past.frames && series_load(past, age) < IDLE_PCT / 2.0; age++)
        idle = fmax(idle, series_age(past, age));
    return idle;
}

bool card_just_got_busy(const struct card *card, double least_pct)
{
    const struct series past = card_last(card, TIER_FINE, 2 * RECENT_S);
    size_t working = 0;
    double sum = 0;

    for (; working < past.frames && series_load(past, working) >= IDLE_PCT; working++)
        sum += series_load(past, working);
    for (size_t age = working; age < past.frames; age++)
        if (series_load(past, age) >= IDLE_PCT)
            return false;
    /* One reading may be a spike. */
    return working > 1 && working < past.frames && sum / (double)working >= least_pct;
}

double work_load_at(const struct work *work, size_t age)
{
    double sum = 0;

    for (size_t i = 0; i < work->card_count; i++)
        sum += series_load(work->cards[i]->recent, age);
    return work->card_count ? sum / (double)work->card_count : NAN;
}
