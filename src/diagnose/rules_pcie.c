/* The PCIe link: too narrow, faulty or full. */
#include "diagnose/counters.h"
#include "diagnose/events.h"
#include "diagnose/signs.h"
#include "diagnose/systems.h"
#include "diagnose/vendors.h"

enum { FULL_SPEED_PSTATE = 2, SURE_LOAD_PCT = 50, SURE_FRAMES = 3, SEVERAL_ERRORS = 3, FEWEST_LAPTOP_LANES = 4 };

static double busier_direction_pct(const struct card *card, size_t age)
{
    return fmax(pcie_use_pct(card, GPU_PCIE_RX, age), pcie_use_pct(card, GPU_PCIE_TX, age));
}

/* Link speed follows the performance state by design, so it is evidence only at full speed. */
static bool is_slow_in(const struct card *card, size_t age)
{
    const double pstate = series_at(card->recent, GPU_PSTATE, age);
    const bool full_speed =
        isnan(pstate) ? series_load(card->recent, age) >= SURE_LOAD_PCT : pstate <= FULL_SPEED_PSTATE;

    return full_speed && series_at(card->recent, GPU_PCIE_GEN, age) < series_at(card->recent, GPU_PCIE_GEN_MAX, age);
}

static bool is_narrow_in(const struct card *card, size_t age)
{
    const double width = series_at(card->recent, GPU_PCIE_WIDTH, age);

    /* Most laptops wire fewer lanes than the chip has, and the driver gives the chip's as the most. */
    if (width >= FEWEST_LAPTOP_LANES && gpu_is_soldered(card->gpu))
        return false;
    return width >= 1 && width < series_at(card->recent, GPU_PCIE_WIDTH_MAX, age);
}

static struct words link_words(double generation, double lanes)
{
    struct words words = { "" };

    if (!isnan(generation))
        TEXT_FORMAT(words.text, "gen %.0f", generation);
    if (!isnan(lanes))
        TEXT_APPEND(words.text, "%sx%.0f", words.text[0] ? " " : "", lanes);
    return words;
}

static struct finding *found_degraded(struct inquiry *q, const struct card *card, size_t age, double traffic_pct)
{
    const double *v = card->now;
    const double gen = series_at(card->recent, GPU_PCIE_GEN, age), width = series_at(card->recent, GPU_PCIE_WIDTH, age);
    const bool narrow = is_narrow_in(card, age), warned = q->shown && q->shown->severity == SEVERITY_WARNING;
    const bool light = traffic_pct < limit_of(q, T_PCIE_LIGHT) * (warned && !scene_is_settling(q->scene) ? 0.3 : 1);
    struct finding *f = found_on_gpu(q, card, light ? SEVERITY_INFO : SEVERITY_WARNING, narrow);

    f->proven = q->scene->watched_s == 0 && series_load(card->recent, 0) >= SURE_LOAD_PCT;
    f->weight = -width * exp2(gen);
    if (narrow)
        WHY(f, "PCIe x%.0f of x%.0f", width, v[GPU_PCIE_WIDTH_MAX]);
    else
        WHY(f, "PCIe gen %.0f of %.0f", gen, v[GPU_PCIE_GEN_MAX]);
    SUMMARY(f, "the PCIe link runs at %s under load, but can do %s%s", link_words(gen, width).text,
            link_words(v[GPU_PCIE_GEN_MAX], v[GPU_PCIE_WIDTH_MAX]).text,
            light ? "; traffic is light, so it costs this job little" : "");
    ADVICE(f, narrow
                  ? "Reseat the card, and check its riser. See in the board's manual whether the slot has fewer lanes, "
                    "or shares them with an M.2 drive."
                  : "Set the slot's PCIe generation to Auto in the BIOS, and check that any riser is rated for it.");
    TEXT_APPEND(f->hint.advice, " Only the job's transfers will get faster.");
    if (narrow)
        cite_gpu(f, card, GPU_PCIE_WIDTH, width, v[GPU_PCIE_WIDTH_MAX], "%.0f of %.0f lanes", width,
                 v[GPU_PCIE_WIDTH_MAX]);
    if (is_slow_in(card, age))
        cite_gpu(f, card, GPU_PCIE_GEN, gen, v[GPU_PCIE_GEN_MAX], "generation %.0f of %.0f", gen, v[GPU_PCIE_GEN_MAX]);
    cite_load(f, q, card, T_LOADED);
    if (!isnan(traffic_pct))
        cite_fact(&f->hint, "pcie_use_pct", traffic_pct, "traffic peaks at %.0f%% of what the link now carries",
                  traffic_pct);
    return f;
}

static enum outcome check_degraded(struct inquiry *q, const struct card *card)
{
    size_t loaded = 0, degraded = 0, in_a_row = 0, newest = 0;
    double traffic_pct = NAN;

    if (isnan(card->now[GPU_PCIE_WIDTH_MAX]) && isnan(card->now[GPU_PCIE_GEN_MAX]))
        return BLIND;
    for (size_t age = card->recent.frames; card->in_use && age-- > 0;) {
        if (!above(q, series_load(card->recent, age), T_LOADED))
            continue;
        loaded++;
        if (is_narrow_in(card, age) || is_slow_in(card, age)) {
            degraded++;
            in_a_row++;
            newest = age;
            traffic_pct = fmax(traffic_pct, busier_direction_pct(card, age));
        } else {
            in_a_row = 0;
        }
    }

    /* A link that is still waking up is slow for a moment; a bad one stays so. */
    const bool usually = degraded >= (card->recent.frames > 2 ? 2 : 1) &&
                         (double)degraded >= raise_or_keep(q, 0.75, 0.3) * (double)loaded;

    if (!usually && in_a_row < SURE_FRAMES)
        return QUIET;
    found_degraded(q, card, newest, traffic_pct)->proven |= in_a_row >= SURE_FRAMES && q->scene->concluding;
    return FOUND;
}

const struct rule pcie_link_degraded = {
    .name = "pcie-link-degraded",
    .category = "hardware_health",
    .hardware = true,
    .confidence = 0.95,
    .check_gpu = check_degraded,
    .hold_s = 2,
    .demotes = { &straggler_gpu, &single_thread_bound },
    .absorbs = { &pcie_saturated },
    .severity = "Warning; info if traffic is known to be light.",
    .fires_on = "Under load, the PCIe link is narrower or slower than card and slot can do.",
    .quiet_on = "An idle card; the host's own maximum; a laptop's wiring; SoC and virtual links.",
    .signals = "pcie_gen_*, pcie_width_*, pcie_rx_bytes_per_s, pcie_tx_bytes_per_s, util_pct, perf_state",
    .remedy = "Reseat the card; check the riser, the slot's lanes and the BIOS.",
    .thresholds = { T_LOADED, T_PCIE_LIGHT },
};

static void advise_mending(struct finding *f, const struct inquiry *q)
{
    ADVICE(f,
           "Reseat the card, and replace its riser or cable. If errors go on, turn off %s, or set the slot one "
           "generation lower in the BIOS.",
           system_words(q->scene->snapshot)->link_power_saving);
}

static bool found_growing(struct inquiry *q, const struct card *card)
{
    static const struct {
        enum gpu_metric metric;
        const char *noun;
    } counters[] = { { GPU_PCIE_UNCORRECTED, "uncorrected error" },
                     { GPU_PCIE_REPLAYS, "replay" },
                     { GPU_PCIE_CORRECTED, "corrected error" } };
    struct finding *f = NULL;

    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        const struct growth growth = growth_lately(card->recent, counters[i].metric);
        const struct words count = words_for_count(growth.amount > 0 ? growth.amount : NAN, counters[i].noun);

        if (!(counters[i].metric == GPU_PCIE_UNCORRECTED ? growth.amount > 0 : grows_fast(q, growth, T_LINK_RATE)))
            continue;
        if (!f) {
            f = found_on_gpu(q, card, SEVERITY_WARNING, 0);
            f->weight = growth.amount;
            WHY(f, "PCIe errors growing");
            SUMMARY(f, "the PCIe link is damaging packets: %s in %s", count.text, words_for_span(growth.seconds).text);
            advise_mending(f, q);
        }
        cite_gpu(f, card, counters[i].metric, card->now[counters[i].metric], NAN, "%s more in %s", count.text,
                 words_for_span(growth.seconds).text);
    }
    return f != NULL;
}

static bool is_aer(const struct marker *marker)
{
    return marker->kind == MARKER_AER;
}

static bool names_a_gpu_driver(const struct marker *marker)
{
    static const char *const drivers[] = { "nvidia ", "amdgpu ", "radeon ", "i915 ", "xe ", "nouveau " };

    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        if (text_after(marker->msg, drivers[i]))
            return true;
    return false;
}

static void found_logged(struct inquiry *q, const struct event *event)
{
    double recent = 0;

    for (const struct marker *marker = event->first; marker <= event->last; marker++)
        if (is_aer(marker) && markers_share_card(marker, event->last) && marker_is_recent(q, marker))
            recent += marker->fatal ? SEVERAL_ERRORS : marker->count;

    struct finding *f =
        found_event(q, event, event->last->pci, recent >= SEVERAL_ERRORS ? SEVERITY_WARNING : SEVERITY_INFO);

    TEXT_APPEND(f->subject, " log");
    WHY(f, "PCIe errors logged");
    SUMMARY(f, "%s logged %s%s", marker_gpu(q->scene, event->last).text,
            words_for_count(event->count, "PCIe error").text, marker_age(q->scene, event->last).text);
    advise_mending(f, q);
}

static enum outcome check_errors(struct inquiry *q)
{
    struct gpu_set growing = { 0 };
    struct event event;
    double total = NAN;

    for (const struct card *card = q->scene->cards; card < q->scene->cards + q->scene->card_count; card++) {
        total = fmax(total, fmax(card->now[GPU_PCIE_REPLAYS], card->now[GPU_PCIE_CORRECTED]));
        if (card->gpu->state == GPU_OK && found_growing(q, card))
            gpu_set_add(&growing, card->gpu->index);
    }
    for (size_t at = 0; event_next(q->scene, is_aer, markers_share_card, &at, &event);) {
        const struct card *card = scene_card_at(q->scene, event.last->pci);

        if (card ? !gpu_set_has(&growing, card->gpu->index) : names_a_gpu_driver(event.last))
            found_logged(q, &event);
    }
    return q->finding_count ? FOUND : counter_outcome(q, total);
}

const struct rule pcie_errors = {
    .name = "pcie-errors",
    .category = "hardware_health",
    .hardware = true,
    .confidence = 0.9,
    .check_node = check_errors,
    .demotes = { &straggler_gpu },
    .severity = "Warning; info for a stray or old line in the log.",
    .fires_on = "PCIe replays or AER errors are growing, on the card or the port above it.",
    .quiet_on = "A count that stands still; other devices' errors.",
    .signals = "pcie_replays, pcie_errors_*, the kernel log",
    .remedy = "Reseat the card and replace the riser; then try pcie_aspm=off or a lower generation.",
    .thresholds = { T_LINK_RATE, T_RECENT },
};

static enum outcome check_saturated(struct inquiry *q, const struct card *card)
{
    const double sm = series_mean(card->recent, GPU_SM_ACTIVE);
    double known = 0, full = 0, peak = NAN;

    for (size_t age = 0; age < card->recent.frames; age++) {
        const double use = busier_direction_pct(card, age);

        known += !isnan(use);
        full += above(q, use, T_PCIE_FULL);
        peak = fmax(peak, use);
    }
    if (known == 0)
        return BLIND;
    if (full < raise_or_keep(q, 0.3, 0.1) * known || card->loading || card->load < IDLE_PCT)
        return QUIET;
    if (!below(q, isnan(sm) ? card->load : sm, T_STARVED) &&
        !(isnan(sm) && series_mean(card->recent, GPU_MEM_UTIL) < 15))
        return QUIET;

    struct finding *f = found_on_gpu(q, card, SEVERITY_WARNING, 0);
    const enum gpu_metric way =
        series_max(card->recent, GPU_PCIE_TX) > series_max(card->recent, GPU_PCIE_RX) ? GPU_PCIE_TX : GPU_PCIE_RX;
    const double rate = series_max(card->recent, way);

    f->weight = peak;
    WHY(f, "waits for PCIe");
    SUMMARY(f, "waiting for transfers %s the host: the PCIe link is up to %.0f%% full",
            way == GPU_PCIE_RX ? "from" : "to", fmin(peak, 100));
    ADVICE(f, "Move less over the link: keep weights on the GPU rather than offloading them, send uint8 or half "
              "precision and convert there, and overlap copies with pinned memory and non_blocking=True.");
    cite_gpu(f, card, way, rate, rate * limit_of(q, T_PCIE_FULL) / peak, "up to %s/s over %s",
             words_for_bytes(rate).text, link_words(card->now[GPU_PCIE_GEN], card->now[GPU_PCIE_WIDTH]).text);
    cite_gpu(f, card, GPU_SM_ACTIVE, sm, NAN, "%.0f%% of the SMs at work", sm);
    cite_load(f, q, card, T_STARVED);
    return FOUND;
}

const struct rule pcie_saturated = {
    .name = "pcie-saturated",
    .category = "io_bound",
    .confidence = 0.85,
    .check_gpu = check_saturated,
    .hold_s = 4,
    .absorbs = { &single_thread_bound, &sm_underfilled },
    .severity = "warning",
    .fires_on = "PCIe traffic is near the link's limit, steadily or in bursts, while the SMs wait.",
    .quiet_on = "A model that is loading.",
    .signals = "pcie_rx_bytes_per_s, pcie_tx_bytes_per_s, pcie_gen_current, pcie_width_current, sm_active_pct",
    .remedy = "Offload less, send smaller types, and overlap copies with compute.",
    .thresholds = { T_PCIE_FULL, T_STARVED },
};
