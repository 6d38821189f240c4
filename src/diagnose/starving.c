#include "diagnose/starving.h"

#include <stdarg.h>
#include <stdio.h>

enum { SLICE_BUSY_PCT = 50, REAL_WORK_POWER_PCT = 55, PAUSE_PCT = 20, LONGEST_PAUSE_S = 20, STEADY_S = 15 };

static bool waits_in(const struct inquiry *q, const struct work *work, size_t age)
{
    return below(q, work_load_at(work, age), T_STARVED);
}

/* One rank writes a checkpoint or reads a terminal, and the others spin for it, which only looks like half a load. */
static bool is_paused(const struct inquiry *q, const struct work *work)
{
    size_t spinning = 0;

    if (!(work->now[JOB_INTERACTIVE] > 0 || series_max(work->recent, JOB_WRITE) > MIB))
        return false;
    for (size_t i = 0; i < work->card_count; i++) {
        if (card_spins_in(q, work->cards[i], TIER_FINE, 0))
            spinning++;
        else if (!(series_load(work->cards[i]->recent, 0) < IDLE_PCT))
            return false;
    }
    return spinning > 0;
}

/* Some of its GPUs really work flat out and the rest not at all, as with two experiments in one allocation. */
static bool fills_what_it_uses(const struct work *work)
{
    size_t full = 0, unused = 0;

    for (size_t i = 0; i < work->card_count; i++) {
        full += work->cards[i]->load >= FLAT_OUT_PCT && card_power_pct(work->cards[i]) >= REAL_WORK_POWER_PCT;
        unused += work->cards[i]->peak_load < IDLE_PCT;
    }
    return full > 0 && full + unused == work->card_count;
}

/* One short stop after steady work: an epoch's end, or evaluation. Stops that come back are periodic-stall's. */
static bool stops_only_once(const struct inquiry *q, const struct work *work)
{
    const struct series past = card_last(work->cards[0], TIER_FINE, RECENT_S + LONGEST_PAUSE_S + STEADY_S);
    const double working = limit_of(q, T_UNDERUSED);
    size_t age = 0, stopped = 0;

    while (age < work->recent.frames && work_load_at(work, age) >= working)
        age++;

    const size_t end = age;

    for (; age < past.frames && work_load_at(work, age) < working; age++)
        stopped += work_load_at(work, age) < PAUSE_PCT;

    const size_t start = age;

    if (start == past.frames || 2 * stopped <= start - end ||
        series_age(past, start) - series_age(past, end) > LONGEST_PAUSE_S)
        return false;
    while (age + 1 < past.frames && work_load_at(work, age + 1) >= working)
        age++;
    return series_age(past, age) - series_age(past, start) >= STEADY_S - 1;
}

static bool just_got_busy(const struct inquiry *q, const struct work *work)
{
    for (size_t i = 0; i < work->card_count; i++)
        if (!card_just_got_busy(work->cards[i], limit_of(q, T_STARVED)))
            return false;
    return true;
}

bool work_is_starved(const struct inquiry *q, const struct work *work)
{
    double waiting = 0;

    if (!work->computes || work->loading || work->looks_on || !below(q, work->load, T_STARVED))
        return false;
    if (work->slice_busy >= raise_or_keep(q, SLICE_BUSY_PCT, SLICE_BUSY_PCT + 10) || fills_what_it_uses(work))
        return false;
    if (is_paused(q, work) || (!q->shown && (stops_only_once(q, work) || just_got_busy(q, work))))
        return false;
    for (size_t age = 0; age < work->recent.frames; age++)
        waiting += waits_in(q, work, age);
    return waiting >= raise_or_keep(q, 0.4, 0.2) * (double)work->recent.frames;
}

bool work_is_unused(const struct work *work)
{
    for (size_t i = 0; i < work->card_count; i++)
        if (!(work->cards[i]->peak_load < IDLE_PCT / 2.0))
            return false;
    return true;
}

double share_part_busy(const struct inquiry *q, const struct work *work)
{
    double partly = 0;

    for (size_t age = 0; age < work->recent.frames; age++)
        partly += work_load_at(work, age) >= IDLE_PCT / 2.0 && waits_in(q, work, age);
    return partly / (double)work->recent.frames;
}

double while_waiting(const struct inquiry *q, const struct work *work, enum job_metric metric)
{
    double sum = 0, known = 0;

    for (size_t age = 0; age < work->recent.frames; age++) {
        const double value = series_at(work->recent, metric, age);

        if (!isnan(value) && waits_in(q, work, age)) {
            sum += value;
            known++;
        }
    }
    return known > 0 ? sum / known : NAN;
}

struct finding *found_starved(struct inquiry *q, const struct work *work, const char *why, const char *format, ...)
{
    struct finding *f = found_in_job(q, work, SEVERITY_WARNING);
    char cause[sizeof f->hint.summary];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    WHY(f, "%s", why);
    SUMMARY(f, "%s is starved: %s", work->job->name, cause);
    return f;
}

enum outcome cite_starvation(struct finding *finding, const struct inquiry *q, const struct work *work)
{
    cite_gpu(finding, work->cards[0], GPU_UTIL, work->load, limit_of(q, T_STARVED),
             isnan(work->cards[0]->now[GPU_UTIL]) ? "its %s about %.0f%% busy, going by other readings"
                                                  : "its %s %.0f%% busy",
             work->card_count > 1 ? "GPUs are" : "GPU is", work->load);
    return FOUND;
}

void excuse_if_unused(struct finding *finding, const struct work *work, double seconds)
{
    for (size_t i = 0; i < work->card_count; i++)
        if (!work_is_unused(work) || card_idle_for(work->cards[i], seconds) < seconds)
            return;
    finding->hint.severity = SEVERITY_INFO;
    WHY(finding, "idle; host is working");
    SUMMARY(finding, "%s is busy on the host, and gives its GPU%s no work", work->job->name,
            work->card_count > 1 ? "s" : "");
    ADVICE(finding,
           "Normal for a job that starts up or is in a phase without the GPU, and for a server that polls between "
           "requests. Otherwise `py-spy top --pid %d` shows what it does.",
           finding->hint.pids[0]);
}

void excuse_if_paced(struct finding *finding, const struct inquiry *q, const struct work *work)
{
    const enum purpose purpose = work_purpose(q->scene, work);
    const bool serves = purpose == PURPOSE_SERVING;

    if (purpose == PURPOSE_BATCH)
        return;
    finding->hint.severity = SEVERITY_INFO;
    WHY(finding, serves ? "paced by requests or CPU" : "paced by frames or CPU");
    SUMMARY(finding, "%s keeps its GPU%s %.0f%% busy: either %s or its work on the CPU sets the pace", work->job->name,
            work->card_count > 1 ? "s" : "", work->load, serves ? "its requests" : "its frame rate");
    ADVICE(finding, serves ? "Normal unless requests queue up. If they do, the CPU is the limit: let it batch more "
                             "requests at a time, and turn on CUDA graphs."
                           : "Normal with vsync, a frame limit or a live source. If frames come too slowly, the CPU is "
                             "the limit, and a faster GPU will not help.");
}

double enough_to_fill(const struct work *work, double now)
{
    return fmax(floor(now) + 1, ceil(now * fmin(8, FLAT_OUT_PCT / fmax(1, work->load))));
}

struct words words_for_cpus(double count)
{
    struct words words;

    TEXT_FORMAT(words.text, "%g CPU%s", round(count * 100) / 100, count == 1 ? "" : "s");
    return words;
}
