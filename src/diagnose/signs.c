#include "diagnose/signs.h"

enum { TENSOR_BUSY_PCT = 40, SPIN_UTIL_PCT = 95, SPIN_MEMORY_PCT = 3, SPIN_SM_PCT = 35 };

static const double spin_traffic = 200e6;

bool card_is_memory_bound(const struct inquiry *q, const struct card *card)
{
    /* Bandwidth rarely reads above 85%, where the share of time reaches 100%. */
    const double dram = series_mean(card->recent, GPU_DRAM_ACTIVE);
    const double busy = fmax(dram / 0.85, isnan(dram) || dram > 40 ? series_mean(card->recent, GPU_MEM_UTIL) : NAN);
    const bool slow_memory_clock = card->now[GPU_MEM_CLOCK] < card->now[GPU_MEM_CLOCK_MAX] / 2;

    return above(q, busy, T_MEMORY_BUSY) && above(q, card->load, T_LOADED) && !slow_memory_clock &&
           !(series_mean(card->recent, GPU_TENSOR_ACTIVE) >= raise_or_keep(q, TENSOR_BUSY_PCT, TENSOR_BUSY_PCT + 10));
}

bool card_spins_in(const struct inquiry *q, const struct card *card, enum tier tier, size_t age)
{
    struct series s = card->recent;

    s.tier = tier;
    if (!(series_at(s, GPU_UTIL, age) >= SPIN_UTIL_PCT))
        return false;

    const double power =
        100 * series_at(s, GPU_POWER, age) / fmax(card->now[GPU_POWER_LIMIT], card->now[GPU_POWER_DEFAULT]);
    const double memory = fmax(series_at(s, GPU_MEM_UTIL, age), series_at(s, GPU_DRAM_ACTIVE, age));
    const double traffic = fmax(series_at(s, GPU_NVLINK_RX, age), series_at(s, GPU_PCIE_RX, age) / 5);
    const double tensor = series_at(s, GPU_TENSOR_ACTIVE, age);

    return memory < SPIN_MEMORY_PCT && (isnan(power) ? tensor < 1 : below(q, power, T_SPIN_POWER)) && !(tensor >= 1) &&
           !(traffic > spin_traffic) && !(series_at(s, GPU_SM_ACTIVE, age) > SPIN_SM_PCT);
}

bool card_has_company(const struct inquiry *q, const struct card *card)
{
    if (card->work && gpu_set_count(&card->work->job->gpus) > 1)
        return true;
    for (const struct card *other = q->scene->cards; other < q->scene->cards + q->scene->card_count; other++)
        if (other != card && other->computes && card_spins_in(q, other, TIER_FINE, 0))
            return true;
    return false;
}

/* Bytes a second in one direction, after line coding. */
static double link_capacity(double generation, double lanes)
{
    static const double per_lane[] = { 0.25e9, 0.5e9, 0.985e9, 1.969e9, 3.938e9, 7.563e9, 15.125e9 };

    return generation >= 1 && generation <= (int)COUNT_OF(per_lane) && lanes >= 1
               ? per_lane[(int)generation - 1] * lanes
               : NAN;
}

double pcie_use_pct(const struct card *card, enum gpu_metric direction, size_t age)
{
    const struct series s = card->recent;

    return 100 * series_at(s, direction, age) /
           link_capacity(series_at(s, GPU_PCIE_GEN, age), series_at(s, GPU_PCIE_WIDTH, age));
}

bool has_lasted(const struct inquiry *q, double seconds, double limit)
{
    /* Rates and slow readings begin a frame or two into a watch. */
    const double watched = q->scene->watched_s, unread = fmin(watched / 2, 2) + 0.3;

    return seconds >= limit || (q->scene->concluding && watched + 0.3 >= TOO_EARLY_S && seconds + unread >= watched);
}

enum outcome work_outcome_unread(const struct work *work)
{
    return work->recent.frames < 2 ? EARLY : BLIND;
}

void cite_load(struct finding *finding, const struct inquiry *q, const struct card *card, enum threshold threshold)
{
    cite_gpu(finding, card, GPU_UTIL, card->load, threshold == T_NONE ? NAN : limit_of(q, threshold),
             isnan(card->now[GPU_UTIL]) ? "about %.0f%% busy, going by its other readings" : "%.0f%% busy on average",
             card->load);
}
