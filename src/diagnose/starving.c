#include "diagnose/starving.h"

#include <stdarg.h>
#include <stdio.h>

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

bool work_is_starved(const struct inquiry *q, const struct work *work)
{
    double waiting = 0;

    if (!work->computes || work->loading || !below(q, work->load, T_STARVED) || is_paused(q, work))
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
    cite_gpu(finding, work->cards[0], GPU_UTIL, work->load, limit_of(q, T_STARVED), "its %s %.0f%% busy",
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
           "Normal for a server that polls between requests, or a job in a phase without the GPU. Otherwise "
           "`py-spy top --pid %d` shows what it does.",
           finding->hint.pids[0]);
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
