/*
 * How often each hint comes and goes in an hour of readings that hover at its threshold, and how soon it is raised.
 *
 * Readings are a blend of a rule's demo scenario (1) and the same node in health (0). Bisection finds the blend at
 * which the rule starts to fire, and the hour wanders around that. A rule about a state or a flag has no such point, so
 * its trouble is switched on and off at random instead. It fails when a hint changes state more than twice; or three
 * times when switched, since a long first gap cannot be told from a cure.
 */
#include "diagnose/rules.h"
#include "play.h"

#include <math.h>
#include <stdio.h>

enum { HOUR_S = 3600, MOST_CHANGES = 2, STEADY_S = 70, LONG_S = 420, MOST_GPUS = 8 };

static const double jitter = 0.10, drift = 0.03, drift_period_s = 200;

struct mixer {
    const char *scenario;
    double previous[MOST_GPUS][GPU_METRIC_COUNT], counted[MOST_GPUS][GPU_METRIC_COUNT];
};

static double chance(void)
{
    static uint64_t state = 1;

    state = state * 6364136223846793005U + 1442695040888963407U;
    return (double)(state >> 11) / 0x1p53;
}

static void blend_gauges(const struct metric_table *table, double *bad, const double *good, double share)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->rows[i].kind == GAUGE && !isnan(good[i]))
            bad[i] = fmax(0, good[i] + share * (bad[i] - good[i]));
}

static void blend_counters(double *bad, double *previous, double *counted, double share)
{
    for (size_t i = 0; i < GPU_METRIC_COUNT; i++) {
        if (gpu_metrics.rows[i].kind == COUNTER && !isnan(bad[i])) {
            counted[i] += fmax(0, share) * (bad[i] - previous[i]);
            previous[i] = bad[i];
            bad[i] = counted[i];
        }
    }
}

static struct snapshot *blend(struct mixer *mixer, double clock, double share)
{
    struct snapshot *bad = play_frame(mixer->scenario, clock, clock).snapshot;
    struct snapshot *good = play_frame(mixer->scenario, clock, -1).snapshot;

    blend_gauges(&node_metrics, bad->node, good->node, share);
    for (size_t i = 0; i < bad->gpu_count; i++) {
        blend_gauges(&gpu_metrics, bad->gpus[i].value, good->gpus[i].value, share);
        blend_counters(bad->gpus[i].value, mixer->previous[i], mixer->counted[i], share);
    }
    for (size_t i = 0; i < bad->job_count && i < good->job_count; i++)
        blend_gauges(&job_metrics, bad->jobs[i].value, good->jobs[i].value, share);
    snapshot_release(good);
    return bad;
}

static bool fires_at(const struct rule *rule, double share)
{
    struct mixer mixer = { .scenario = rule->name };
    struct play play;
    int shown = 0;
    const int seconds = scenario_find(rule->name)->lead_s > 0 ? LONG_S : STEADY_S, judged = 30;

    play_begin(&play);
    play.settings.no_hysteresis = true;
    for (int t = 0; t < seconds; t++) {
        play_add(&play, blend(&mixer, t, share));
        shown += t >= seconds - judged && play_hint(&play, rule->name);
    }
    play_end(&play);
    return 2 * shown > judged;
}

/* NaN for a rule that the blend does not decide. */
static double find_edge(const struct rule *rule)
{
    double quiet = 0, firing = 1;

    if (fires_at(rule, quiet))
        return NAN;
    for (int step = 0; step < 7; step++)
        *(fires_at(rule, (quiet + firing) / 2) ? &firing : &quiet) = (quiet + firing) / 2;
    return firing;
}

static int count_changes(const struct rule *rule, double edge, bool hysteresis)
{
    struct mixer mixer = { .scenario = rule->name };
    struct play play;
    int changes = 0;
    bool was_shown = false;

    play_begin(&play);
    play.settings.no_hysteresis = !hysteresis;
    for (int t = 0; t < HOUR_S; t++) {
        const double wander = jitter * (2 * chance() - 1) + drift * sin(2 * M_PI * t / drift_period_s);

        play_add(&play, isnan(edge) ? play_frame(rule->name, t, t == 0 || chance() < 0.5 ? t : -1).snapshot
                                    : blend(&mixer, t, edge + wander * fmin(1, 4 * edge)));
        changes += was_shown != (play_hint(&play, rule->name) != NULL);
        was_shown = play_hint(&play, rule->name) != NULL;
    }
    play_end(&play);
    return changes;
}

static int seconds_to_raise(const struct rule *rule)
{
    struct play play;
    int t = -STEADY_S;

    play_begin(&play);
    for (; t < LONG_S && (t <= 0 || !play_hint(&play, rule->name)); t++)
        play_add(&play, play_frame(rule->name, play.clock, t).snapshot);
    play_end(&play);
    return t - 1;
}

int main(void)
{
    int failures = 0;

    printf("%-35s %-9s %20s %9s %12s\n", "rule", "readings", "changes/h: hysteresis", "without", "raised after");
    for (size_t i = 0; i < rule_count; i++) {
        const double edge = find_edge(rules[i]);
        const int changes = count_changes(rules[i], edge, true);

        printf("%-35s %-9s %21d %9d %10d s\n", rules[i]->name, isnan(edge) ? "blink" : "hover", changes,
               count_changes(rules[i], edge, false), seconds_to_raise(rules[i]));
        failures += changes > MOST_CHANGES + (isnan(edge) ? 1 : 0);
    }
    printf("%d passed, %d failed\n", (int)rule_count - failures, failures);
    return failures > 0;
}
