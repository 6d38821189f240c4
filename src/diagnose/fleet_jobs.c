/* The node that holds up a job which spans several. */
#include "diagnose/fleet_compare.h"

#include <stdlib.h>
#include <string.h>

enum { FULL_PCT = 85, WAITING_POWER_PCT = 65, LIKE_MEMORY_PCT = 60, HELD_MB = 1024 };

/* One node's part of a job. */
struct part {
    char job[JOB_ID_SIZE]; /* the same on every node */
    struct fleet_node *node;
    const struct job *local;   /* the first of its jobs there */
    const struct gpu *slowest; /* by clock */
    struct gpu_set gpus;
    bool in_step; /* its nodes surely work in step, unlike a server's replicas */
    double count, load, power, memory, clock;
    double peak_load, peak_power; /* its GPUs' mean, at the look where that was highest */
};

/* Over the job's other nodes: the least of their usual readings, and the most that any look showed. */
struct others {
    double count, least_load, most_load, most_power, least_clock;
    bool troubled;
};

/* Pods of one job are named alike: llama-master-0, llama-worker-3, llama-0, or llama-3-x7k2p from an indexed Job. */
static bool name_pod_group(struct part *part, const struct job *job)
{
    static const char *const roles[] = { "-worker", "-master", "-launcher" };
    char name[JOB_ID_SIZE];
    bool numbered = false;

    TEXT_COPY(name, job->name);
    for (int cuts = 0; cuts < 2 && !numbered && strrchr(name, '-'); cuts++) {
        char *last = strrchr(name, '-');
        const size_t digits = strspn(last + 1, "0123456789");

        numbered = digits > 0 && digits < 5 && !last[1 + digits];
        if (!numbered && strlen(last + 1) != 5)
            return false;
        *last = '\0';
    }
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        char *last = strrchr(name, '-');

        if (last && text_equal(last, roles[i])) {
            *last = '\0';
            part->in_step = true;
        }
    }
    TEXT_FORMAT(part->job, "%s%s%s", name, job->pod_namespace[0] ? " in " : "", job->pod_namespace);
    return numbered;
}

static bool name_job(struct part *part, const struct job *job)
{
    part->in_step = job->kind == JOB_SLURM;
    TEXT_COPY(part->job, job->name);
    return job->kind == JOB_SLURM || (job->kind == JOB_POD && name_pod_group(part, job));
}

static void measure_peaks(struct part *part)
{
    const struct snapshot *snapshot = part->node->own.report.snapshot;

    part->peak_load = part->peak_power = NAN;
    for (size_t look = 0; look < part->node->look_count; look++) {
        double load = 0, power = 0;

        for (size_t i = 0; i < snapshot->gpu_count; i++) {
            if (gpu_set_has(&part->gpus, snapshot->gpus[i].index)) {
                load += part->node->looks[i * MOST_LOOKS + look].load;
                power += part->node->looks[i * MOST_LOOKS + look].power;
            }
        }
        part->peak_load = fmax(part->peak_load, load / part->count);
        part->peak_power = fmax(part->peak_power, power / part->count);
    }
}

/* False when a reading is missing, or the GPUs hold no work. */
static bool measure(struct part *part)
{
    const struct snapshot *snapshot = part->node->own.report.snapshot;

    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        const struct gpu *gpu = &snapshot->gpus[i];
        const struct pace *pace = &part->node->paces[i];

        if (!gpu_set_has(&part->gpus, gpu->index))
            continue;
        part->count++;
        part->load += pace->load;
        part->power += pace->power;
        part->memory += gpu->value[GPU_VRAM_USED];
        if (!part->slowest || pace->clock < part->clock) {
            part->slowest = gpu;
            part->clock = pace->clock;
        }
    }
    part->load /= part->count;
    measure_peaks(part);
    part->power /= part->count;
    part->memory /= part->count;
    return part->slowest && part->slowest->name[0] && !isnan(part->load) && !(part->memory < HELD_MB);
}

static void add_parts(struct part **parts, size_t *count, struct fleet_node *node)
{
    const struct snapshot *snapshot = node->own.report.snapshot;
    const size_t first = *count;
    size_t kept = first;

    for (const struct job *job = snapshot->jobs; job < snapshot->jobs + snapshot->job_count; job++) {
        struct part part = { .node = node, .local = job };
        size_t at = first;

        if (!name_job(&part, job))
            continue;
        while (at < *count && !text_equal((*parts)[at].job, part.job))
            at++;
        if (at == *count)
            *APPEND(*parts, *count) = part;
        gpu_set_merge(&(*parts)[at].gpus, &job->gpus);
    }
    for (size_t i = first; i < *count; i++)
        if (measure(&(*parts)[i]))
            (*parts)[kept++] = (*parts)[i];
    *count = kept;
}

static int by_job(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    const int order = strcmp(a->job, b->job);

    return order ? order : strcmp(a->slowest->name, b->slowest->name);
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
        if (!plays_the_same_part(part, other))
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
    TEXT_FORMAT(hint->advice,
                "Find what holds the clock down: `nvidia-smi -q -d PERFORMANCE,POWER,CLOCK -i %d` there. Until it is "
                "mended, run the job without this node.",
                index);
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

static void judge_part(const struct part *part, const struct part *first, const struct part *end,
                       const struct settings *settings)
{
    const struct others others = measure_others(part, first, end);
    const double loaded = settings->threshold[T_LOADED];
    const double clock_limit = others.least_clock * (1 - settings->threshold[T_CLOCK_GAP] / 100);
    const struct pace *slowest = &part->node->paces[part->slowest - part->node->own.report.snapshot->gpus];
    struct hint hint = comparison_hint(&slow_node, part->node, SEVERITY_WARNING);

    TEXT_COPY(hint.why, "slower than other nodes");
    TEXT_COPY(hint.job_id, part->local->id);
    TEXT_FORMAT(hint.summary, "The slow node of %s: ", part->job);
    /* Of two nodes, one busy and one not, either could be waiting for the other. Only a clock tells. */
    if (slowest->load >= loaded && others.most_load >= loaded &&
        fmax(part->clock, part->slowest->value[GPU_CLOCK]) <= clock_limit) {
        gpu_set_add(&hint.gpus, part->slowest->index);
        say_low_clock(&hint, part, &others, clock_limit);
    } else if (part->in_step && others.count >= 2 &&
               say_others_wait(&hint, part, &others, settings->threshold[T_STRAGGLER])) {
        hint.gpus = part->gpus;
    } else {
        return;
    }
    comparison_cite(&hint, part->slowest->index, GPU_UTIL, part->load, NAN,
                    "%.0f%% busy here, and %.0f%% to %.0f%% on the other nodes", part->load, others.least_load,
                    others.most_load);
    comparison_raise(part->node, &slow_node, &hint, settings);
}

/* Only the node at an extreme can differ from all of the others, which keeps a job on a thousand nodes cheap. */
static void judge_job(const struct part *first, const struct part *end, const struct settings *settings)
{
    const struct part *suspects[] = { first, first, first, first };

    for (const struct part *part = first; part < end; part++) {
        suspects[0] = part->clock < suspects[0]->clock || isnan(suspects[0]->clock) ? part : suspects[0];
        suspects[1] = part->load < suspects[1]->load ? part : suspects[1];
        suspects[2] = part->load > suspects[2]->load ? part : suspects[2];
        suspects[3] = part->power > suspects[3]->power ? part : suspects[3];
    }
    /* A job has one slowest node, and the plainest sign comes first. */
    for (size_t i = 0; i < COUNT_OF(suspects); i++) {
        const struct report *report = &suspects[i]->node->judged.report;
        const size_t hints = report->hint_count;

        judge_part(suspects[i], first, end, settings);
        if (report->hint_count > hints)
            return;
    }
}

void compare_jobs(struct fleet *fleet, const struct settings *settings)
{
    struct part *parts = NULL;
    size_t count = 0;

    for (size_t i = 0; i < fleet->node_count; i++)
        if (fleet->nodes[i].fresh)
            add_parts(&parts, &count, &fleet->nodes[i]);
    if (count > 0)
        qsort(parts, count, sizeof *parts, by_job);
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
                "its load shows that they wait for it.",
    .quiet_on = "Other models; nodes that hold unlike amounts of memory; uneven load on two nodes, or on pods that are "
                "not named as workers, which may be a server's replicas.",
    .signals = "clocks_mhz.graphics, util_pct, power_w, vram_used_mb, across a job's nodes",
    .remedy = "Run `gpuwhy check` on that node, and leave it out of the job until it is mended.",
    .thresholds = { T_CLOCK_GAP, T_STRAGGLER, T_LOADED },
};
