/* A GPU that runs below its clock. */
#include "diagnose/counters.h"
#include "diagnose/purpose.h"
#include "diagnose/signs.h"
#include "diagnose/vendors.h"

enum {
    HARDWARE_BITS = THROTTLE_HW_SLOWDOWN | THROTTLE_HW_THERMAL | THROTTLE_POWER_BRAKE,
    BUSY_PCT = 80,
    MISSING_FRAMES_PCT = 95,
    WARM_C = 65,
    HOT_SPOT_ABOVE_C = 20,
    DEEP_IDLE_PSTATE = 8,
    THERMAL_WINDOW_S = 30,
};

enum variant { BRAKE, HW_HEAT, HW_OTHER, HEAT, BAD_SENSOR, LOWERED_CAP, DEFAULT_CAP };

/* The frames of the recent window in which some reason held the clock down. */
struct slowdown {
    double share; /* of all frames */
    double clock, loss_pct;
};

static double loss_pct(const struct card *card, double clock)
{
    return card->now[GPU_CLOCK_MAX] > 0 ? 100 * (1 - clock / card->now[GPU_CLOCK_MAX]) : NAN;
}

/* Where the driver gives no reasons, a reading at its limit is one. Some leave out a lowered cap even so. */
static unsigned reasons_in(const struct card *card, size_t age)
{
    const double reasons = series_at(card->recent, GPU_THROTTLE, age);
    const unsigned at_cap =
        series_at(card->recent, GPU_POWER, age) >= 0.97 * card->now[GPU_POWER_LIMIT] ? THROTTLE_POWER_CAP : 0;

    if (!isnan(reasons))
        return throttle_bits(reasons) | (card->now[GPU_POWER_LIMIT] < card->now[GPU_POWER_DEFAULT] ? at_cap : 0);
    if (isnan(card->now[GPU_CLOCK_MAX]))
        return 0;
    return at_cap |
           (series_at(card->recent, GPU_TEMP, age) >= fmin(card->now[GPU_TEMP_LIMIT], card->now[GPU_TEMP_SLOWDOWN]) ||
                    series_at(card->recent, GPU_TEMP_JUNCTION, age) >= card->now[GPU_TEMP_JUNCTION_LIMIT]
                ? THROTTLE_SW_THERMAL
                : 0);
}

static struct slowdown measure_slowdown(const struct inquiry *q, const struct card *card, unsigned bits)
{
    double frames = 0, clocks = 0;

    for (size_t age = 0; age < card->recent.frames; age++) {
        if ((reasons_in(card, age) & bits) && above(q, series_load(card->recent, age), T_LOADED)) {
            frames++;
            clocks += series_at(card->recent, GPU_CLOCK, age);
        }
    }

    const double clock = frames > 0 ? clocks / frames : NAN;

    return (struct slowdown){ frames / (double)card->recent.frames, clock, loss_pct(card, clock) };
}

static bool is_usual(const struct inquiry *q, struct slowdown slowdown)
{
    return slowdown.share >= raise_or_keep(q, 0.4, 0.1);
}

/* " (clock 55% below its maximum)", or nothing when that is unknown. */
static struct words loss_words(double loss)
{
    struct words words = { "" };

    if (!isnan(loss))
        TEXT_FORMAT(words.text, ", with the clock %.0f%% below its maximum", fmax(0, loss));
    return words;
}

static struct finding *found_slowed(struct inquiry *q, const struct card *card, enum severity severity,
                                    enum variant variant, double clock, const char *why)
{
    struct finding *f = found_on_gpu(q, card, severity, (int)variant);
    const unsigned bits = throttle_bits(card->now[GPU_THROTTLE]);
    const double top = card->now[GPU_CLOCK_MAX];
    char reasons[160] = "";

    f->weight = loss_pct(card, clock);
    WHY(f, isnan(f->weight) || severity == SEVERITY_INFO ? "%s" : "%s: clock -%.0f%%", why, f->weight);
    cite_gpu(f, card, GPU_CLOCK, clock, top * (1 - limit_of(q, T_CLOCK_LOSS) / 100),
             isnan(top) ? "%.0f MHz" : "%.0f MHz, of at most %.0f", clock, top);
    for (unsigned bit = 1; bit < THROTTLE_REASON_COUNT; bit++)
        if (bits >> bit & 1)
            TEXT_APPEND(reasons, "%s%s", reasons[0] ? ", " : "", throttle_reason_names[bit]);
    if (reasons[0])
        cite_gpu(f, card, GPU_THROTTLE, bits, NAN, "the driver's reasons: %s", reasons);
    return f;
}

static void cite_heat(struct finding *f, const struct card *card)
{
    const double *v = card->now, limit = fmin(v[GPU_TEMP_LIMIT], v[GPU_TEMP_SLOWDOWN]);

    cite_gpu(f, card, GPU_TEMP, v[GPU_TEMP], limit,
             isnan(limit) ? "core at %.0f C" : "core at %.0f C; it slows from %.0f C", v[GPU_TEMP], limit);
    cite_gpu(f, card, GPU_TEMP_JUNCTION, v[GPU_TEMP_JUNCTION], v[GPU_TEMP_JUNCTION_LIMIT], "hottest spot at %.0f C",
             v[GPU_TEMP_JUNCTION]);
    cite_gpu(f, card, GPU_TEMP_MEM, v[GPU_TEMP_MEM], v[GPU_TEMP_MEM_LIMIT], "memory at %.0f C", v[GPU_TEMP_MEM]);
    cite_gpu(f, card, GPU_THERMAL_PRESSURE, v[GPU_THERMAL_PRESSURE], NAN,
             "the system rates thermal pressure %.0f, where 2 is heavy", v[GPU_THERMAL_PRESSURE]);
    cite_gpu(f, card, GPU_FAN, v[GPU_FAN], NAN, "fan at %.0f%%", v[GPU_FAN]);
}

static void cite_power(struct finding *f, const struct card *card)
{
    const double power = card->power, limit = card->now[GPU_POWER_LIMIT];

    cite_gpu(f, card, GPU_POWER, power, limit,
             isnan(limit) ? "drawing %.0f W" : "drawing %.0f W, with a limit of %.0f W", power, limit);
}

static const char cool_it[] =
    "Check its fans, dust and airflow, and the air coming in. If those are fine, its heat sink "
    "needs reseating or new paste and pads.";

static const char cool_the_mac[] =
    "Give the Mac air: a hard surface, clear vents, a cooler room. Stop other heavy work, and choose High Power mode "
    "if it has one. A Mac without a fan does this under any long load.";

/* The one slowdown that is a fault even at idle. */
static bool found_hardware_slowdown(struct inquiry *q, const struct card *card)
{
    const unsigned bits = reasons_in(card, 0);
    const double clock = card->now[GPU_CLOCK], loss = loss_pct(card, clock);
    const bool unnamed = !(bits & (THROTTLE_HW_THERMAL | THROTTLE_POWER_BRAKE));

    if (!(bits & HARDWARE_BITS) || !(isnan(loss) || above(q, loss, T_CLOCK_LOSS)))
        return false;
    /* Alone, the general bit also blinks while the performance state changes, and old cards leave it on at idle. */
    if (unnamed && ((card->recent.frames > 1 && !(reasons_in(card, 1) & HARDWARE_BITS)) ||
                    card->now[GPU_PSTATE] >= DEEP_IDLE_PSTATE))
        return false;

    const bool hot =
        (bits & THROTTLE_HW_THERMAL) || (unnamed && ((bits & THROTTLE_SW_THERMAL) || card->now[GPU_TEMP] >= 85));
    const enum variant variant = bits & THROTTLE_POWER_BRAKE ? BRAKE : hot ? HW_HEAT : HW_OTHER;
    static const char *const whys[] = { [BRAKE] = "power brake", [HW_HEAT] = "too hot", [HW_OTHER] = "hw slowdown" };
    static const char *const causes[] = { [BRAKE] = "the power supply has pulled the power brake",
                                          [HW_HEAT] = "overheating, and slowed by the hardware",
                                          [HW_OTHER] = "slowed by the hardware" };
    struct finding *f = found_slowed(q, card, SEVERITY_CRITICAL, variant, clock, whys[variant]);

    f->proven = true;
    SUMMARY(f, "%s%s", causes[variant], loss_words(loss).text);
    ADVICE(f, "%s",
           variant == HW_HEAT ? cool_it
                              : "Check the power supplies and their cords (the BMC's log names a failed one), "
                                "and the card's power cables. If all are sound, power-cycle the machine.");
    (variant == HW_HEAT ? cite_heat : cite_power)(f, card);
    return true;
}

static bool found_too_hot(struct inquiry *q, const struct card *card)
{
    const struct slowdown heat = measure_slowdown(q, card, THROTTLE_SW_THERMAL);
    /* Some laptops leave the flag on while cool. Memory can be hot unseen, so a deep cut still counts. */
    const bool cool =
        fmax(series_max(card->recent, GPU_TEMP), card->now[GPU_TEMP_MEM]) < raise_or_keep(q, WARM_C, WARM_C - 5) &&
        !(card->now[GPU_TEMP_JUNCTION] >= WARM_C + HOT_SPOT_ABOVE_C);

    if (!is_usual(q, heat) ||
        !(isnan(heat.loss_pct) ? !cool : above(q, heat.loss_pct, cool ? T_CLOCK_LOW : T_CLOCK_LOSS)))
        return false;

    struct finding *f = found_slowed(q, card, SEVERITY_WARNING, HEAT, heat.clock, "too hot");

    f->proven = q->scene->watched_s == 0;
    SUMMARY(f, "too hot, and slowed by the driver%s", loss_words(heat.loss_pct).text);
    ADVICE(f, "%s", isnan(card->now[GPU_THERMAL_PRESSURE]) ? cool_it : cool_the_mac);
    cite_heat(f, card);
    return true;
}

static bool found_capped(struct inquiry *q, const struct card *card)
{
    const struct slowdown cap = measure_slowdown(q, card, THROTTLE_POWER_CAP);
    const double limit = card->now[GPU_POWER_LIMIT], usual = card->now[GPU_POWER_DEFAULT], drawn = card_power_pct(card);
    const bool lowered = limit < 0.97 * usual, hurts = above(q, cap.loss_pct, T_CLOCK_LOSS);
    struct finding *f = NULL;

    if (!is_usual(q, cap) || cap.loss_pct < raise_or_keep(q, 3, 1))
        return false;
    if (drawn > 200 && hurts) {
        f = found_slowed(q, card, SEVERITY_WARNING, BAD_SENSOR, cap.clock, "bad power sensor");
        SUMMARY(f, "held back by an impossible power reading%s", loss_words(cap.loss_pct).text);
        ADVICE(f, "Raising the limit will not help: the sensor or driver is at fault. Power the machine off fully, and "
                  "update the driver and the BIOS.");
    } else if (lowered && hurts && !card_is_memory_bound(q, card)) {
        f = found_slowed(q, card, SEVERITY_WARNING, LOWERED_CAP, cap.clock, "cap lowered");
        SUMMARY(f, "the power cap is set to %.0f W, below the default of %.0f W%s", limit, usual,
                loss_words(cap.loss_pct).text);
        ADVICE(f,
               "Unless that is on purpose, raise it to %.0f W with %s. On a laptop, plug in, and check the power "
               "profile and any dynamic-boost daemon.",
               usual, vendor_words(q->scene->snapshot, card->gpu)->raise_power_limit);
        cite_gpu(f, card, GPU_POWER_LIMIT, limit, usual, "a limit of %.0f W, where the default is %.0f W", limit,
                 usual);
    } else if (card->load >= raise_or_keep(q, BUSY_PCT, 60) && !(drawn < raise_or_keep(q, 75, 65)) &&
               !card_is_memory_bound(q, card)) {
        f = found_slowed(q, card, SEVERITY_INFO, DEFAULT_CAP, cap.clock, "flat out, at its cap");
        SUMMARY(f, "flat out at the power cap%s", loss_words(cap.loss_pct).text);
        ADVICE(f, "Nothing is wrong: the card trades clock for power as designed.");
    } else {
        return false;
    }
    f->proven = q->scene->watched_s == 0;
    cite_power(f, card);
    return true;
}

static enum outcome check_throttle(struct inquiry *q, const struct card *card)
{
    if (found_hardware_slowdown(q, card) || (card->in_use && (found_too_hot(q, card) || found_capped(q, card))))
        return FOUND;
    return isnan(card->now[GPU_THROTTLE]) ? BLIND : QUIET;
}

const struct rule confirmed_throttle = {
    .name = "confirmed-throttle",
    .category = "gpu_state",
    .hardware = true,
    .confidence = 1,
    .check_gpu = check_throttle,
    .hold_s = 1,
    .demotes = { &thermal_violation_outlier, &straggler_gpu },
    .absorbs = { &clocks_held_low },
    .severity = "Critical for a hardware slowdown or power brake, even at idle; a warning for heat or a lowered cap; "
                "info at the default cap.",
    .fires_on = "The driver cuts the clock: for heat, a power brake, or a power cap.",
    .quiet_on = "Software flags at idle; flags with no clock lost; a cap on a memory-bound job.",
    .signals = "throttle_reasons, clocks_mhz, max_clocks_mhz, temp_c, power_w, power_limit_w, power_default_limit_w",
    .remedy = "Mend the cooling or the power supply, or raise the cap.",
    .thresholds = { T_CLOCK_LOSS, T_LOADED },
};

static double thermal_time_pct(const struct card *card)
{
    if (!(card->now[GPU_VIOLATION_THERMAL] > 0))
        return card->now[GPU_VIOLATION_THERMAL];

    const struct growth growth = series_growth(card_last(card, TIER_FINE, THERMAL_WINDOW_S), GPU_VIOLATION_THERMAL);

    return growth.seconds > 0 && growth.amount >= 0 ? fmin(100, 100 * growth.amount / 1e9 / growth.seconds) : NAN;
}

static enum outcome check_thermal_outlier(struct inquiry *q, const struct card *card)
{
    const double mine = thermal_time_pct(card);
    double peers = 0, spared = 0, their_temp = 0;

    if (!above(q, mine, T_THERMAL_TIME) || !above(q, card->load, T_LOADED))
        return counter_outcome(q, card->now[GPU_VIOLATION_THERMAL]);
    for (const struct card *other = q->scene->cards; other < q->scene->cards + q->scene->card_count; other++) {
        const double theirs = card_is_peer(card, other) ? thermal_time_pct(other) : NAN;

        peers += !isnan(theirs);
        if (theirs < mine / raise_or_keep(q, 4, 2)) {
            spared++;
            their_temp += other->now[GPU_TEMP];
        }
    }
    if (spared == 0 || spared < peers / 2)
        return QUIET;

    struct finding *f = found_on_gpu(q, card, SEVERITY_WARNING, 0);

    f->weight = mine;
    WHY(f, "hotter than its peers");
    SUMMARY(f, "slowed by heat %.0f%% of the time, while the other %s not", mine, spared > 1 ? "GPUs are" : "GPU is");
    ADVICE(f, "This one card is cooled worse than the rest. %s", cool_it);
    cite_gpu(f, card, GPU_VIOLATION_THERMAL, card->now[GPU_VIOLATION_THERMAL], NAN,
             "slowed by heat for %.0f%% of the time", mine);
    cite_heat(f, card);
    if (!isnan(their_temp))
        cite_fact(&f->hint, "peer_temp_c", their_temp / spared, "its peers are at %.0f C", their_temp / spared);
    return FOUND;
}

const struct rule thermal_violation_outlier = {
    .name = "thermal-violation-outlier",
    .category = "hardware_health",
    .hardware = true,
    .confidence = 0.9,
    .check_gpu = check_thermal_outlier,
    .hold_s = 1,
    .demotes = { &straggler_gpu },
    .severity = "warning",
    .fires_on = "One GPU gains time slowed by heat, while its peers of the same model do not.",
    .quiet_on = "Old totals; a node whose GPUs are all hot.",
    .signals = "violation_thermal_ns, temp_c",
    .remedy = "Check that card's airflow, fan and heat sink.",
    .thresholds = { T_THERMAL_TIME, T_LOADED },
};

static enum outcome check_held_low(struct inquiry *q, const struct card *card)
{
    const double *v = card->now, util = series_mean(card->recent, GPU_UTIL);
    const double clock = series_max(card->recent, GPU_CLOCK), loss = loss_pct(card, clock),
                 drawn = card_power_pct(card);
    const unsigned bits = throttle_bits(v[GPU_THROTTLE]);

    if (isnan(loss) || isnan(util) || (isnan(v[GPU_POWER]) && !(bits & THROTTLE_APPLICATION_CLOCKS)))
        return BLIND;
    /* Low power backs up the clock reading. Without a limit to judge it by, the clock must be lower still. */
    if (!card->in_use || util < raise_or_keep(q, BUSY_PCT, 65) ||
        !above(q, isnan(drawn) ? loss / 1.5 : loss, T_CLOCK_LOW) || drawn >= raise_or_keep(q, 75, 85) ||
        v[GPU_TEMP] >= fmin(v[GPU_TEMP_LIMIT], 85) - 3)
        return QUIET;
    /* Under a frame limit, drivers choose the lowest clock that still makes each frame in time. */
    if (util < raise_or_keep(q, MISSING_FRAMES_PCT, FLAT_OUT_PCT) && card_purpose(q->scene, card) == PURPOSE_FRAMES)
        return QUIET;

    const bool set = bits & (THROTTLE_APPLICATION_CLOCKS | THROTTLE_DISPLAY_CLOCK | THROTTLE_SYNC_BOOST);
    struct finding *f = found_slowed(q, card, set ? SEVERITY_INFO : SEVERITY_WARNING, (enum variant)set, clock,
                                     set ? "clock set low" : "held low");

    SUMMARY(f, "busy, cool and under the power cap, yet the clock is %.0f%% below its maximum%s", loss,
            set ? ", by a clock setting" : "");
    ADVICE(f, "Undo any clock lock (%s)%s", vendor_words(q->scene->snapshot, card->gpu)->reset_clocks,
           set ? ", unless it is on purpose."
               : ". On a laptop, plug in and check the power profile. If it stays, remove mains power for a minute: a "
                 "reboot does not clear a stuck low-power state.");
    cite_load(f, q, card, T_NONE);
    cite_power(f, card);
    cite_gpu(f, card, GPU_TEMP, v[GPU_TEMP], v[GPU_TEMP_LIMIT], "core at %.0f C", v[GPU_TEMP]);
    return FOUND;
}

const struct rule clocks_held_low = {
    .name = "clocks-held-low",
    .category = "gpu_state",
    .hardware = true,
    .confidence = 0.85,
    .check_gpu = check_held_low,
    .hold_s = 4,
    .demotes = { &straggler_gpu },
    .severity = "Warning; info when the driver reports an operator's setting.",
    .fires_on = "A GPU is busy, cool and under its power cap, yet far below its maximum clock.",
    .quiet_on = "The ordinary boost range; P2 under CUDA; a low-power card at its cap; a game that keeps up with its "
                "frame limit.",
    .signals = "clocks_mhz, max_clocks_mhz, util_pct, power_w, temp_c, throttle_reasons",
    .remedy = "Undo clock locks and power-saving profiles; then remove mains power for a minute.",
    .thresholds = { T_CLOCK_LOW },
};
