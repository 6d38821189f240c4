/* The card that runs hotter than the fleet's others of its model, although they work at least as hard. */
#include "diagnose/fleet_compare.h"

#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_PEERS = 2,
    ENOUGH_PEERS = 4, /* against fewer, a card must be in danger too */
    FULL_LOAD_PCT = 80,
    WARM_C = 70, /* below this no card is in danger, however it compares */
    HOT_C = 80,
    DANGER_C = 85,
    OVERHEATED_C = 90, /* NVIDIA's cards slow themselves before this */
    NEAR_LIMIT_C = 8,
    HOTTEST_C = 150,
    LIKE_POWER_PCT = 90,
};

struct specimen {
    struct fleet_node *node;
    const struct gpu *gpu;
    const struct pace *pace;
    bool fully_loaded;
    double effort; /* its power, or 0 where that is unknown */
};

/* The cards of one model and load that draw about as much power as the one in question, or more. */
struct peers {
    size_t at_temp[HOTTEST_C + 1], count;
    double clocks, clock_count;
};

/* Heat comes of power. Load stands in for it only where that is unknown. */
static int load_class(const struct specimen *card)
{
    return card->effort > 0 ? 2 : card->fully_loaded;
}

/* For a card whose driver's limits and reasons are unknown, as they are by dcgm-exporter's defaults. */
static bool is_overheated(const struct gpu *gpu, const struct pace *pace)
{
    return fmin(pace->temp, gpu->value[GPU_TEMP]) >= OVERHEATED_C && text_equal(gpu->vendor, "nvidia") &&
           isnan(gpu->value[GPU_THROTTLE]) && isnan(gpu->value[GPU_TEMP_LIMIT]);
}

static int by_kind(const struct specimen *a, const struct specimen *b)
{
    const int order = strcmp(a->gpu->name, b->gpu->name);

    return order ? order : load_class(a) - load_class(b);
}

static int by_kind_then_effort(const void *left, const void *right)
{
    const struct specimen *a = left, *b = right;
    const int order = by_kind(a, b);

    return order ? order : (a->effort < b->effort) - (a->effort > b->effort);
}

static void count_peer(struct peers *peers, const struct pace *pace)
{
    peers->at_temp[lround(pace->temp)]++;
    peers->count++;
    peers->clocks += isnan(pace->clock) ? 0 : pace->clock;
    peers->clock_count += !isnan(pace->clock);
}

/* Of the peers other than the hottest, which stands for the card in question. */
static double temp_quantile(const struct peers *peers, double share)
{
    double below = 0;
    int temp = 0;

    while (temp < HOTTEST_C && (below += (double)peers->at_temp[temp]) < share * (double)(peers->count - 1))
        temp++;
    return temp;
}

/* A node's own word on a card's heat is more exact than a comparison. */
static bool is_explained(const struct specimen *card)
{
    const struct report *report = &card->node->own.report;

    for (size_t i = 0; i < report->hint_count; i++) {
        const struct hint *hint = &report->hints[i];

        if (hint->severity > SEVERITY_INFO && gpu_set_has(&hint->gpus, card->gpu->index) &&
            (text_equal(hint->name, confirmed_throttle.name) || text_equal(hint->name, thermal_violation_outlier.name)))
            return true;
    }
    return false;
}

static bool is_hot_all_over(const struct specimen *card, double gap)
{
    const struct snapshot *snapshot = card->node->own.report.snapshot;
    size_t as_hot = 0;

    for (size_t i = 0; i < snapshot->gpu_count; i++)
        as_hot += card->node->paces[i].temp > card->pace->temp - gap / 2;
    return as_hot > 1 && 2 * as_hot > snapshot->gpu_count;
}

static struct hint *earlier_hint(const struct fleet_node *node, enum severity severity)
{
    for (size_t i = 0; i < node->judged.report.hint_count; i++)
        if (node->judged.hints[i].name == hot_gpu_outlier.name && node->judged.hints[i].severity == severity)
            return &node->judged.hints[i];
    return NULL;
}

static bool stands_out(const struct specimen *card, const struct peers *peers, double gap)
{
    const double temp = card->pace->temp;

    /* The upper quartile too, since a fleet may have a whole rack that is cooled less well. */
    return peers->count > FEWEST_PEERS && temp >= (peers->count > ENOUGH_PEERS ? WARM_C : DANGER_C) &&
           temp >= temp_quantile(peers, 0.5) + gap && temp >= temp_quantile(peers, 0.75) + 0.75 * gap;
}

static bool is_at_risk(const struct specimen *card, bool all_over)
{
    const double limit = fmin(card->gpu->value[GPU_TEMP_LIMIT], card->gpu->value[GPU_TEMP_SLOWDOWN]);
    const double hot = fmin(HOT_C, limit - NEAR_LIMIT_C);

    return card->pace->temp >= hot + (all_over || !card->fully_loaded ? DANGER_C - HOT_C : 0);
}

static void say_hot(struct hint *hint, const struct specimen *card, double usual, bool all_over)
{
    char indexes[64];

    gpu_set_format(&hint->gpus, indexes, sizeof indexes);
    TEXT_COPY(hint->why, isnan(usual) ? "too hot" : "hotter than its peers");
    TEXT_FORMAT(hint->summary, "GPU%s %s: %.0f C, ", gpu_set_count(&hint->gpus) > 1 ? "s" : "", indexes,
                card->pace->temp);
    if (isnan(usual))
        TEXT_APPEND(hint->summary, "hot enough for a card to slow itself");
    else
        TEXT_APPEND(hint->summary, "where the fleet's other %s cards run at %.0f C under the same load",
                    gpu_short_name(card->gpu), usual);
    TEXT_COPY(hint->advice, all_over
                                ? "Most of the node's cards are this hot: check its fans, its filters and the air "
                                  "or coolant coming in."
                                : "Check the fans and the airflow at that slot. If those are fine, the card's heat "
                                  "sink needs reseating or new paste.");
}

static void judge_card(const struct specimen *card, const struct peers *peers, const struct settings *settings)
{
    const double temp = card->pace->temp, clock = card->pace->clock, gap = settings->threshold[T_HEAT_GAP];
    const bool is_outlier = stands_out(card, peers, gap);
    const int index = card->gpu->index;

    if (!(is_outlier || is_overheated(card->gpu, card->pace)) || is_explained(card) ||
        gpu_set_has(&settings->ignored_on[rule_position(&hot_gpu_outlier)], index))
        return;

    const double usual = is_outlier ? temp_quantile(peers, 0.5) : NAN;
    const double usual_clock = is_outlier ? (peers->clocks - clock) / (peers->clock_count - 1) : NAN;
    const bool slowed = card->fully_loaded && clock < usual_clock * (1 - settings->threshold[T_CLOCK_LOSS] / 100);
    const bool all_over = is_hot_all_over(card, gap);
    const enum severity severity = slowed || is_at_risk(card, all_over) ? SEVERITY_WARNING : SEVERITY_INFO;
    struct hint fresh = comparison_hint(&hot_gpu_outlier, card->node, severity);
    struct hint *earlier = earlier_hint(card->node, severity), *hint = earlier ? earlier : &fresh;

    gpu_set_add(&hint->gpus, index);
    say_hot(hint, card, usual, all_over);
    if (is_outlier)
        comparison_cite(hint, index, GPU_TEMP, temp, usual + gap,
                        "GPU %d at %.0f C, against a median of %.0f C over %s", index, temp, usual,
                        words_for_count((double)peers->count - 1, "like card").text);
    else
        comparison_cite(hint, index, GPU_TEMP, temp, OVERHEATED_C, "GPU %d at %.0f C", index, temp);
    if (earlier) {
        comparison_restate(card->node, earlier);
        return;
    }
    comparison_cite(hint, index, GPU_POWER, is_outlier ? card->pace->power : NAN, NAN,
                    "it draws %.0f W, and they draw about as much or more", card->pace->power);
    comparison_cite(hint, index, GPU_CLOCK, slowed ? clock : NAN, usual_clock, "%.0f MHz, against their %.0f", clock,
                    usual_clock);
    comparison_raise(card->node, &hot_gpu_outlier, hint, settings);
}

static struct specimen *gather(struct fleet *fleet, const struct settings *settings, size_t *count)
{
    struct specimen *cards = NULL;

    for (struct fleet_node *node = fleet->nodes; node < fleet->nodes + fleet->node_count; node++) {
        for (size_t i = 0; node->fresh && i < node->own.report.snapshot->gpu_count; i++) {
            const struct gpu *gpu = &node->own.report.snapshot->gpus[i];
            const struct pace *pace = &node->paces[i];

            if (gpu->state == GPU_OK && pace->temp > 0 && pace->temp < HOTTEST_C &&
                ((gpu->name[0] && pace->load >= settings->threshold[T_LOADED]) || is_overheated(gpu, pace)))
                *APPEND(cards, *count) =
                    (struct specimen){ node, gpu, pace, pace->load >= FULL_LOAD_PCT, fmax(0, pace->power) };
        }
    }
    return cards;
}

void compare_heat(struct fleet *fleet, const struct settings *settings)
{
    size_t count = 0, next_peer = 0;
    struct specimen *cards = gather(fleet, settings, &count);
    struct peers peers = { 0 };

    if (count > 0)
        qsort(cards, count, sizeof *cards, by_kind_then_effort);
    /* From the hardest worker down, each card's peers are those of the one before, and some more. */
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && by_kind(&cards[i - 1], &cards[i]) != 0)
            peers = (struct peers){ 0 };
        while (next_peer < count && by_kind(&cards[next_peer], &cards[i]) == 0 &&
               cards[next_peer].effort >= cards[i].effort * LIKE_POWER_PCT / 100)
            count_peer(&peers, cards[next_peer++].pace);
        judge_card(&cards[i], &peers, settings);
    }
    free(cards);
}

const struct rule hot_gpu_outlier = {
    .name = "hot-gpu-outlier",
    .category = "hardware_health",
    .hardware = true,
    .confidence = 0.8,
    .command = "fleet",
    .severity = "A warning from 85 C; at full load from 80 C, or once its clock is below its peers'; else info.",
    .fires_on = "A GPU runs much hotter than the fleet's other cards of its model under the same load; or an NVIDIA "
                "card whose limits are unknown stays at 90 C.",
    .quiet_on = "Other models; cards that draw less power; a quarter or more of the fleet being as hot; anything below "
                "70 C, or below 85 C with only two or three peers; a card whose node already names its heat.",
    .signals = "temp_c, util_pct, power_w, clocks_mhz.graphics, across nodes",
    .remedy = "Check the fans and airflow at that slot, then the card's heat sink.",
    .thresholds = { T_HEAT_GAP, T_LOADED, T_CLOCK_LOSS },
};
