/* Prometheus may know one machine several times over. */
#include "cli/fleet_prometheus.h"

#include "model/alloc.h"
#include "model/text.h"

#include <stdlib.h>
#include <string.h>

/* A node, under one of the things by which it may turn out to be another. */
struct alias {
    const char *text;
    const struct fleet_node *node;
    enum plot_kind kind;
};

static bool is_live(const struct alias *alias)
{
    return alias->node->own.report.snapshot != NULL;
}

/* The best account of a machine comes first: a live one, an agent's, a fresh one. */
static int by_text_then_worth(const void *left, const void *right)
{
    const struct alias *a = left, *b = right;
    int order = strcmp(a->text, b->text);

    order = order ? order : is_live(b) - is_live(a);
    order = order ? order : (int)b->kind - (int)a->kind;
    if (order || !is_live(a))
        return order;

    const double newer = b->node->own.report.snapshot->ts - a->node->own.report.snapshot->ts;

    return (newer > 0) - (newer < 0);
}

enum likeness { SAME_TARGET, SAME_NAME, SAME_GPU, LIKENESS_COUNT };

static const char *text_of(const struct fleet_node *node, enum likeness likeness)
{
    const struct snapshot *snapshot = node->own.report.snapshot;

    if (likeness == SAME_GPU)
        return snapshot && snapshot->gpu_count > 0 ? snapshot->gpus->uuid : "";
    return likeness == SAME_TARGET ? node->address : node->host;
}

static bool repeats(const struct alias *alias, const struct alias *best, enum likeness likeness)
{
    /* A target is known by its series; an agent may serve the exporter's names too; or both run on one machine. */
    if (likeness == SAME_TARGET)
        return alias->kind < best->kind;
    if (likeness == SAME_GPU)
        return alias->kind < best->kind ||
               (alias->kind == PLOT_EXPORTER && text_equal(alias->node->host, best->node->host));
    /* A pod that was replaced leaves its series behind, under its old address. */
    return !is_live(alias) && is_live(best);
}

static void mark_repeats(const struct fleet *fleet, const struct harvest *harvest, enum likeness likeness,
                         bool *repeated)
{
    struct alias *aliases = alloc_zeroed(fleet->node_count, sizeof *aliases);

    for (size_t i = 0; i < fleet->node_count; i++)
        aliases[i] = (struct alias){ text_of(&fleet->nodes[i], likeness), &fleet->nodes[i], harvest->plots[i].kind };
    qsort(aliases, fleet->node_count, sizeof *aliases, by_text_then_worth);
    for (size_t i = 1, best = 0; i < fleet->node_count; i++) {
        if (!text_equal(aliases[i].text, aliases[best].text))
            best = i;
        else if (aliases[i].text[0] && repeats(&aliases[i], &aliases[best], likeness))
            repeated[aliases[i].node - fleet->nodes] = true;
    }
    free(aliases);
}

void fleet_drop_repeats(struct fleet *fleet, const struct harvest *harvest)
{
    bool *repeated = alloc_zeroed(fleet->node_count, sizeof *repeated);
    size_t kept = 0;

    for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++)
        mark_repeats(fleet, harvest, likeness, repeated);
    for (size_t i = 0; i < fleet->node_count; i++) {
        if (repeated[i])
            fleet_node_free(&fleet->nodes[i]);
        else
            fleet->nodes[kept++] = fleet->nodes[i];
    }
    fleet->node_count = kept;
    free(repeated);
}
