/* The card that is held to a low clock, where neither its job nor its driver's reasons are known. */
#include "diagnose/fleet_compare.h"

#include <stdlib.h>
#include <string.h>

enum { FEWEST_CARDS = 4, FULL_LOAD_PCT = 80, LESS_POWER_PCT = 90 };

struct runner {
    struct fleet_node *node;
    const struct gpu *gpu;
    const struct pace *pace;
};

static int by_model_then_clock(const void *left, const void *right)
{
    const struct runner *a = left, *b = right;
    const int order = strcmp(a->gpu->name, b->gpu->name);

    return order ? order : (a->pace->clock > b->pace->clock) - (a->pace->clock < b->pace->clock);
}

/* Hard work lowers a clock too, but by reaching the power cap. So the card must also draw less than the others. */
static bool is_held(const struct runner *card, double clock_limit, double usual_power)
{
    return fmax(card->pace->clock, card->gpu->value[GPU_CLOCK]) <= clock_limit &&
           100 * card->pace->power < LESS_POWER_PCT * usual_power && isnan(card->gpu->value[GPU_THROTTLE]) &&
           card->node->judged.verdicts[card->gpu - card->node->own.report.snapshot->gpus].status == STATUS_OK;
}

/* The cards are in order of clock, and only the slowest third can stand out. */
static void compare_model(const struct runner *first, const struct runner *end, const struct settings *settings)
{
    const struct runner *usual = first + (end - first) / 3;
    const double limit = usual->pace->clock * (1 - settings->threshold[T_CLOCK_GAP] / 100);
    double power = 0;

    for (const struct runner *card = usual; card < end; card++)
        power += card->pace->power / (double)(end - usual);
    for (const struct runner *card = first; card < usual; card++) {
        if (!is_held(card, limit, power))
            continue;

        struct hint hint = comparison_hint(&slow_node, card->node, SEVERITY_WARNING);
        const int index = card->gpu->index;
        char indexes[64];

        for (const struct runner *sibling = card; sibling < usual; sibling++)
            if (sibling->node == card->node && is_held(sibling, limit, power))
                gpu_set_add(&hint.gpus, sibling->gpu->index);
        gpu_set_format(&hint.gpus, indexes, sizeof indexes);
        TEXT_COPY(hint.why, "slower than its peers");
        TEXT_FORMAT(hint.summary, "GPU%s %s: held to %.0f MHz at full load, where most %s cards run at %.0f or more",
                    gpu_set_count(&hint.gpus) > 1 ? "s" : "", indexes, card->pace->clock, gpu_short_name(card->gpu),
                    usual->pace->clock);
        comparison_blame_clock(&hint, card->gpu);
        comparison_cite(&hint, index, GPU_CLOCK, card->pace->clock, limit, "GPU %d at %.0f MHz, against %.0f", index,
                        card->pace->clock, usual->pace->clock);
        comparison_cite(&hint, index, GPU_POWER, card->pace->power, NAN,
                        "it draws %.0f W and they draw %.0f, so hard work is not the reason", card->pace->power, power);
        comparison_raise(card->node, &slow_node, &hint, settings);
    }
}

void compare_clocks(struct fleet *fleet, const struct settings *settings)
{
    struct runner *cards = NULL;
    size_t count = 0;

    for (struct fleet_node *node = fleet->nodes; node < fleet->nodes + fleet->node_count; node++) {
        for (size_t i = 0; node->fresh && i < node->own.report.snapshot->gpu_count; i++) {
            const struct gpu *gpu = &node->own.report.snapshot->gpus[i];
            const struct pace *pace = &node->paces[i];

            /* Other makers' cards may choose a low clock for light work that keeps them busy. */
            if (text_equal(gpu->vendor, "nvidia") && gpu->name[0] && pace->load >= FULL_LOAD_PCT && pace->clock > 0 &&
                pace->power > 0)
                *APPEND(cards, count) = (struct runner){ node, gpu, pace };
        }
    }
    if (count > 0)
        qsort(cards, count, sizeof *cards, by_model_then_clock);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && text_equal(cards[first].gpu->name, cards[end].gpu->name))
            end++;
        if (end - first >= FEWEST_CARDS)
            compare_model(cards + first, cards + end, settings);
    }
    free(cards);
}
