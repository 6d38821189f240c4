/* The node whose driver differs from that of nearly every other node with its kind of GPU. */
#include "diagnose/fleet_compare.h"

#include "diagnose/inquiry.h"

#include <stdlib.h>
#include <string.h>

/* A version on more of the nodes than this is an upgrade under way, or a choice. */
enum { RARE_PCT = 10, USUAL_PCT = 66 };

struct install {
    struct fleet_node *node;
    const struct gpu *gpu;
};

static int by_model(const struct install *a, const struct install *b)
{
    return strcmp(a->gpu->name, b->gpu->name);
}

static int by_model_then_version(const void *left, const void *right)
{
    const struct install *a = left, *b = right;
    const int order = by_model(a, b);

    return order ? order : strcmp(a->gpu->driver_version, b->gpu->driver_version);
}

static size_t alike(const struct install *first, const struct install *end)
{
    size_t count = 1;

    while (first + count < end && by_model_then_version(first, first + count) == 0)
        count++;
    return count;
}

static void raise_odd(const struct install *odd, const char *usual, size_t usual_count, size_t total,
                      const struct settings *settings)
{
    const char *version = odd->gpu->driver_version;
    struct hint hint = comparison_hint(&odd_driver_version, odd->node, SEVERITY_INFO);

    TEXT_FORMAT(hint.why, "driver %s", version);
    TEXT_FORMAT(hint.summary, "Driver %s, where %zu of the %zu nodes with %s cards have %s", version, usual_count,
                total, gpu_short_name(odd->gpu), usual);
    TEXT_FORMAT(hint.advice, "%s, bring it to %s: a job that spans nodes can fail or slow down on the odd one.",
                host_compare(version, usual) > 0 ? "Unless it is the first of an upgrade" : "If an upgrade missed it",
                usual);
    cite_fact(&hint, "driver_version", NAN, "%s here, and %s on %zu nodes", version, usual, usual_count);
    comparison_raise(odd->node, &odd_driver_version, &hint, settings);
}

static void compare_model(const struct install *first, const struct install *end, const struct settings *settings)
{
    const size_t total = (size_t)(end - first);
    const struct install *usual = first;
    size_t usual_count = 0;

    for (const struct install *at = first; at < end; at += alike(at, end)) {
        if (alike(at, end) > usual_count) {
            usual = at;
            usual_count = alike(at, end);
        }
    }
    for (const struct install *at = first; at < end && 100 * usual_count >= USUAL_PCT * total; at += alike(at, end)) {
        const size_t count = alike(at, end);

        for (size_t i = 0; at != usual && i < count && (count == 1 || 100 * count <= RARE_PCT * total); i++)
            raise_odd(at + i, usual->gpu->driver_version, usual_count, total, settings);
    }
}

/* A node counts once, by the first of its GPUs that tells: a display adapter may come before the cards that matter. */
static const struct gpu *telling_gpu(const struct snapshot *snapshot)
{
    for (const struct gpu *gpu = snapshot->gpus; gpu < snapshot->gpus + snapshot->gpu_count; gpu++)
        if (gpu->name[0] && gpu->driver_version[0] && !(gpu->value[GPU_INTEGRATED] > 0))
            return gpu;
    return NULL;
}

void compare_drivers(struct fleet *fleet, const struct settings *settings)
{
    struct install *installs = NULL;
    size_t count = 0;

    for (struct fleet_node *node = fleet->nodes; node < fleet->nodes + fleet->node_count; node++) {
        const struct gpu *gpu = node->fresh ? telling_gpu(node->own.report.snapshot) : NULL;

        if (gpu)
            *APPEND(installs, count) = (struct install){ node, gpu };
    }
    if (count > 0)
        qsort(installs, count, sizeof *installs, by_model_then_version);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_model(&installs[first], &installs[end]) == 0)
            end++;
        compare_model(installs + first, installs + end, settings);
    }
    free(installs);
}

const struct rule odd_driver_version = {
    .name = "odd-driver-version",
    .category = "stability",
    .hardware = true,
    .confidence = 0.9,
    .command = "fleet",
    .severity = "Info.",
    .fires_on = "A node's driver version differs from that of nearly all nodes with the same model of GPU.",
    .quiet_on = "Other models; two nodes; a rolling upgrade, once more than a tenth of the nodes are on each side.",
    .signals = "driver_version, across nodes",
    .remedy = "Install the version that the others have.",
};
