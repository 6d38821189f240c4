/* The node that holds up a job which spans several. */
#include "diagnose/fleet_compare.h"
#include "diagnose/fleet_parts.h"

#include <stdlib.h>
#include <string.h>

enum { FULL_PCT = 85, WAITING_POWER_PCT = 65, LIKE_MEMORY_PCT = 60, LIKE_POWER_PCT = 110 };

/* No more than one in so many of a job's nodes can be its slow ones. */
enum { NODES_PER_LAGGARD = 4 };

/* Over the job's other nodes: the least of their usual readings, and the most that any look showed. */
struct others {
    double count, least_load, most_load, most_power, least_clock;
    bool troubled;
};

static int by_job(const struct part *a, const struct part *b)
{
    const int order = strcmp(a->job, b->job);

    return order ? order : strcmp(a->slowest->name, b->slowest->name);
}

/* An unknown clock comes last. */
static int by_job_then_clock(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    const double first = fmin(a->clock, INFINITY), second = fmin(b->clock, INFINITY);
    const int order = by_job(a, b);

    return order ? order : (first > second) - (first < second);
}

/* Ranks of one program hold about the same memory; an actor beside a learner does not. */
static bool plays_the_same_part(const struct part *a, const struct part *b)
{
    const bool same_machine = a->slowest->uuid[0] && snapshot_same_gpu(b->node->own.report.snapshot, a->slowest);

    return a != b && !same_machine &&
           !(100 * fmin(a->memory, b->memory) < LIKE_MEMORY_PCT * fmax(a->memory, b->memory));
}

static struct others measure_others(const struct part *part, const struct part *first, const struct part *end)
{
    struct others others = { .least_load = NAN, .most_load = NAN, .most_power = NAN, .least_clock = NAN };

    for (const struct part *other = first; other < end; other++) {
        if ((part->lags && other->lags) || !plays_the_same_part(part, other))
            continue;
        others.count++;
        others.least_load = fmin(others.least_load, other->load);
        others.most_load = fmax(others.most_load, other->peak_load);
        others.most_power = fmax(others.most_power, other->peak_power);
        others.least_clock = fmin(others.least_clock, other->clock);
        others.troubled |= other->node->own.report.status != STATUS_OK;
    }
    return others;
}

static void say_low_clock(struct hint *hint, const struct part *part, const struct others *others, double limit)
{
    const int index = part->slowest->index;

    TEXT_APPEND(hint->summary, "GPU %d runs at %.0f MHz, and none on its %s below %.0f", index, part->clock,
                words_for_count(others->count, "other node").text, others->least_clock);
    comparison_blame_clock(hint, part->slowest);
    comparison_cite(hint, index, GPU_CLOCK, part->clock, limit, "%.0f MHz, against at least %.0f on the other nodes",
                    part->clock, others->least_clock);
}

/*
 * A rank that waits for another either spins at full use and low power, or idles. Returns whether they wait. Whatever
 * is said to be low must have been so at every look: in a large fleet, some node is always caught in a few pauses.
 */
static bool say_others_wait(struct hint *hint, const struct part *part, const struct others *others, double gap)
{
    const struct words nodes = words_for_count(others->count, "other node");
    const bool works = part->load >= FULL_PCT && !others->troubled;

    if (others->least_load >= FULL_PCT && part->peak_load <= others->least_load - gap) {
        TEXT_APPEND(hint->summary, "its GPUs are %.0f%% busy, and those of its %s at least %.0f%%", part->load,
                    nodes.text, others->least_load);
    } else if (works && others->most_load <= part->load - gap && others->most_load - others->least_load < gap) {
        TEXT_APPEND(hint->summary, "its GPUs are %.0f%% busy, while its %s wait at %.0f%% or less", part->load,
                    nodes.text, others->most_load);
    } else if (works && others->least_load >= FULL_PCT && 100 * others->most_power < WAITING_POWER_PCT * part->power) {
        TEXT_APPEND(hint->summary, "its GPUs draw %.0f W, while its %s only wait, at %.0f W or less", part->power,
                    nodes.text, others->most_power);
        comparison_cite(hint, part->slowest->index, GPU_POWER, part->power, NAN,
                        "%.0f W a GPU, against at most %.0f W on the other nodes", part->power, others->most_power);
    } else {
        return false;
    }
    TEXT_COPY(hint->advice, works
                                ? "This node has more to do, or does it more slowly: check how the job shares out its "
                                  "work, and run `gpuwhy check` there."
                                : "Its GPUs are not being fed: run `gpuwhy check` there, and compare its CPU limits, "
                                  "storage and network links with the others'.");
    return true;
}

/* Returns whether it is slow. */
static bool judge_part(const struct part *part, const struct part *first, const struct part *end,
                       const struct settings *settings)
{
    const struct others others = measure_others(part, first, end);
    const double loaded = settings->threshold[T_LOADED];
    const double clock_limit = others.least_clock * (1 - settings->threshold[T_CLOCK_GAP] / 100);
    const struct pace *slowest = &part->node->paces[part->slowest - part->node->own.report.snapshot->gpus];
    /* A server's busiest replica trades clock for power, and holds up nobody. */
    const bool works_harder = !part->in_step && 100 * slowest->power > LIKE_POWER_PCT * others.most_power;
    struct hint hint = comparison_hint(&slow_node, part->node, SEVERITY_WARNING);

    TEXT_COPY(hint.why, "slower than other nodes");
    TEXT_COPY(hint.job_id, part->local->id);
    TEXT_FORMAT(hint.summary, "The slow node of %s: ", part->job);
    /* Of two nodes, one busy and one not, either could be waiting for the other. Only a clock tells. */
    if (slowest->load >= loaded && others.most_load >= loaded && !works_harder &&
        fmax(part->clock, part->slowest->value[GPU_CLOCK]) <= clock_limit) {
        gpu_set_add(&hint.gpus, part->slowest->index);
        say_low_clock(&hint, part, &others, clock_limit);
    } else if (part->in_step && others.count >= 2 &&
               say_others_wait(&hint, part, &others, settings->threshold[T_STRAGGLER])) {
        hint.gpus = part->gpus;
    } else {
        return false;
    }
    comparison_cite(&hint, part->slowest->index, GPU_UTIL, part->load, NAN,
                    "%.0f%% busy here, and %.0f%% to %.0f%% on the other nodes", part->load, others.least_load,
                    others.most_load);
    comparison_raise(part->node, &slow_node, &hint, settings);
    return true;
}

/* The parts are in order of clock. Returns how many of the first are far below all the rest. */
static size_t mark_laggards(struct part *first, const struct part *end, double gap_pct)
{
    size_t count = (size_t)(end - first) / NODES_PER_LAGGARD;

    while (count > 0 && !(first[count - 1].clock <= first[count].clock * (1 - gap_pct / 100)))
        count--;
    for (size_t i = 0; i < count; i++)
        first[i].lags = true;
    return count;
}

/* Only a node at an extreme can differ from all of the others, which keeps a job on a thousand nodes cheap. */
static void judge_job(struct part *first, const struct part *end, const struct settings *settings)
{
    const size_t laggards = mark_laggards(first, end, settings->threshold[T_CLOCK_GAP]);
    const struct part *idlest = first, *busiest = first, *hungriest = first;
    bool is_found = false;

    for (const struct part *part = first; part < end; part++) {
        idlest = part->load < idlest->load ? part : idlest;
        busiest = part->load > busiest->load ? part : busiest;
        hungriest = part->power > hungriest->power ? part : hungriest;
    }
    for (size_t i = 0; i < laggards; i++)
        is_found |= judge_part(first + i, first, end, settings);

    /* The plainest sign comes first. */
    const struct part *const suspects[] = { first, idlest, busiest, hungriest };

    for (size_t i = 0; i < COUNT_OF(suspects) && !is_found; i++)
        is_found = judge_part(suspects[i], first, end, settings);
}

void compare_jobs(struct fleet *fleet, const struct settings *settings)
{
    struct part *parts = NULL;
    size_t count = 0;

    for (size_t i = 0; i < fleet->node_count; i++)
        if (fleet->nodes[i].fresh)
            add_parts(&parts, &count, &fleet->nodes[i]);
    if (count > 0)
        qsort(parts, count, sizeof *parts, by_job_then_clock);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_job(&parts[first], &parts[end]) == 0)
            end++;
        judge_job(parts + first, parts + end, settings);
    }
    free(parts);
}

const struct rule slow_node = {
    .name = "slow-node",
    .category = "workload_pattern",
    .confidence = 0.7,
    .command = "fleet",
    .severity = "A warning.",
    .fires_on = "One node of a Slurm job, or of a set of numbered pods, runs at a lower clock than all the others, or "
                "its load shows that they wait for it. Or a card at full load has a lower clock, and draws less power, "
                "than two thirds of its model.",
    .quiet_on =
        "Other models; nodes that hold unlike amounts of memory; uneven load on two nodes, or on pods that are "
        "not named as workers or for training, which may be a server's replicas; a clock that hard work lowers.",
    .signals = "clocks_mhz.graphics, util_pct, power_w, vram_used_mb, across nodes",
    .remedy = "Run `gpuwhy check` on that node, and leave it out of the job until it is mended.",
    .thresholds = { T_CLOCK_GAP, T_STRAGGLER, T_LOADED },
};
