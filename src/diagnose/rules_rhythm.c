/* Gaps that come back like clockwork: epochs, checkpoints, evaluation. */
#include "diagnose/purpose.h"
#include "diagnose/signs.h"

enum { GAP_PCT = 20, WORK_PCT = 60, FEWEST_GAPS = 3, SURE_GAPS = 5, MOST_GAPS = 8, LEAST_SHARE_PCT = 3, HOUR_S = 3600 };

static const double storage_rate = 20 * MIB;

struct rhythm {
    struct series series;
    size_t gaps, first_frame, end_frame; /* the frames that whole periods cover, by age */
    double period_s, gap_s, busy_load;
};

static bool is_gap(struct series series, size_t age)
{
    /* Utilization alone settles most frames, and this is asked of each frame of the hour. */
    return !(series_at(series, GPU_UTIL, age) >= GAP_PCT) && series_load(series, age) < GAP_PCT;
}

/* The length of the gap that starts at that age; unknown while it is under way. */
static double gap_length(struct series series, size_t start)
{
    for (size_t age = start; age-- > 0;)
        if (!is_gap(series, age))
            return series_age(series, start) - series_age(series, age);
    return NAN;
}

/* Finds the latest gaps, while they keep one period and a like length. Each is dated by its start, which a gap under
 * way has too. */
static bool find_rhythm(const struct inquiry *q, struct rhythm *r)
{
    const struct series s = r->series;
    bool follows_others = false;
    double last_start = NAN, last_length = NAN, idle_frames = 0, load = 0;

    for (size_t age = 0; age + 1 < s.frames && r->gaps < MOST_GAPS; age++) {
        if (!is_gap(s, age) || is_gap(s, age + 1))
            continue;

        const double start = series_age(s, age), period = start - last_start, step = series_age(s, age + 1) - start;
        const double length = gap_length(s, age), ease = raise_or_keep(q, 1, 2);

        follows_others = (r->gaps > 1 && fabs(period - r->period_s) > 0.15 * ease * r->period_s + step / 2) ||
                         fabs(length - last_length) > 0.25 * ease * fmax(length, last_length) + step;
        if (follows_others)
            break;
        last_length = length;
        r->first_frame = r->gaps == 0 ? age + 1 : r->first_frame;
        r->end_frame = age + 1;
        r->period_s = r->gaps == 0 ? 0 : r->period_s + (period - r->period_s) / (double)r->gaps;
        r->gaps++;
        last_start = start;
    }

    /* Short gaps line up by chance, and so do a few among many irregular ones: both need more of them. */
    const size_t needed = r->end_frame - r->first_frame < 40 ? 2 * FEWEST_GAPS
                          : follows_others && !q->shown      ? SURE_GAPS
                                                             : FEWEST_GAPS;

    if (r->gaps < needed || series_age(s, r->first_frame) > 1.5 * r->period_s)
        return false;

    for (size_t age = r->first_frame; age < r->end_frame; age++) {
        idle_frames += is_gap(s, age);
        load += is_gap(s, age) ? 0 : series_load(s, age);
    }

    const double frames = (double)(r->end_frame - r->first_frame);

    r->gap_s = r->period_s * idle_frames / frames;
    r->busy_load = load / (frames - idle_frames);
    return r->busy_load >= WORK_PCT && r->gap_s >= 1.5 && r->gap_s <= r->period_s * raise_or_keep(q, 0.6, 0.7) &&
           100 * r->gap_s >= raise_or_keep(q, LEAST_SHARE_PCT, 1) * r->period_s;
}

/* A job metric's mean in the gaps, or between them. */
static double job_mean(const struct rhythm *r, const struct work *work, enum job_metric metric, bool in_gaps)
{
    double sum = 0, known = 0;

    for (size_t age = r->first_frame; work && age < r->end_frame; age++) {
        const double value = track_value(work->recent.track, r->series.tier, metric, age);

        if (is_gap(r->series, age) == in_gaps && !isnan(value)) {
            sum += value;
            known++;
        }
    }
    return known > 0 ? sum / known : NAN;
}

static void say_what_the_host_did(struct finding *f, const struct rhythm *r, const struct work *work)
{
    const double written = job_mean(r, work, JOB_WRITE, true), read = job_mean(r, work, JOB_READ, true);
    const double cpu = job_mean(r, work, JOB_CPU, true);

    if (written > storage_rate && written > 2 * job_mean(r, work, JOB_WRITE, false)) {
        TEXT_APPEND(f->hint.summary, ", while the job writes files");
        ADVICE(f, "These look like checkpoints. Save asynchronously (torch.distributed.checkpoint.async_save), less "
                  "often, or to a local disk first.");
        cite_job(f, JOB_WRITE, written, NAN, "in the gaps the job writes %s/s", words_for_bytes(written).text);
    } else if (read > storage_rate && read > 2 * job_mean(r, work, JOB_READ, false)) {
        TEXT_APPEND(f->hint.summary, ", while the job reads files");
        ADVICE(
            f,
            "Prefetch the next shard or epoch while the GPU works, and keep loaders alive (persistent_workers=True).");
        cite_job(f, JOB_READ, read, NAN, "in the gaps the job reads %s/s", words_for_bytes(read).text);
    } else {
        ADVICE(f, "See what the job does at that period: an epoch's end (persistent_workers=True helps), evaluation or "
                  "logging on the CPU, or a checkpoint.");
    }
    cite_job(f, JOB_CPU, cpu, NAN, "in the gaps the job uses %.0f%% CPU, and %.0f%% between them", cpu,
             job_mean(r, work, JOB_CPU, false));
}

static enum outcome check_periodic(struct inquiry *q, const struct card *card)
{
    if (isnan(card->load))
        return BLIND;
    if (!card->computes || (card->work && card->work->takes_turns) || card_purpose(q->scene, card) != PURPOSE_BATCH)
        return QUIET;

    struct rhythm r = { .series = card_last(card, TIER_FINE, HOUR_S) };

    if (!find_rhythm(q, &r)) {
        r = (struct rhythm){ .series = card_last(card, TIER_COARSE, HOUR_S) };
        if (!find_rhythm(q, &r) || r.period_s < 10 * COARSE_FRAME_S)
            return q->scene->watched_s < limit_of(q, T_IDLE_LONG) ? EARLY : QUIET;
    }

    const double share = 100 * r.gap_s / r.period_s;
    const bool warned = q->shown && q->shown->severity == SEVERITY_WARNING;
    const bool costly = warned ? above(q, share, T_STALL_SHARE) : share >= limit_of(q, T_STALL_SHARE);
    /* The first three gaps of a server can be alike, but it writes no checkpoint in them. */
    const bool sure = warned || r.gaps > FEWEST_GAPS || job_mean(&r, card->work, JOB_WRITE, true) > storage_rate;
    struct finding *f = found_on_gpu(q, card, costly && sure ? SEVERITY_WARNING : SEVERITY_INFO, 0);

    f->weight = share;
    WHY(f, "stalls %s every %s", words_for_span(r.gap_s).text, words_for_span(r.period_s).text);
    SUMMARY(f, "work stops for %s every %s, %.0f%% of the time", words_for_span(r.gap_s).text,
            words_for_span(r.period_s).text, share);
    cite_gpu(f, card, GPU_UTIL, r.busy_load * (1 - share / 100), GAP_PCT,
             "%zu regular gaps, and %.0f%% busy between them", r.gaps, r.busy_load);
    say_what_the_host_did(f, &r, card->work);
    return FOUND;
}

const struct rule periodic_stall = {
    .name = "periodic-stall",
    .category = "workload_pattern",
    .confidence = 0.85,
    .check_gpu = check_periodic,
    .every_s = 5,
    .absorbs = { &single_thread_bound },
    .severity = "Info; a warning when the gaps take much of the time.",
    .fires_on = "A busy GPU stops at regular intervals. It says how much time that takes, and what the job did then.",
    .quiet_on = "The irregular gaps of request-driven serving; any gaps of a known server or a game.",
    .signals = "util_pct; the job's write_bytes_per_s, read_bytes_per_s and cpu_pct",
    .remedy = "Asynchronous checkpoints, persistent workers, prefetching.",
    .thresholds = { T_STALL_SHARE },
};
