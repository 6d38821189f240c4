/* The links between GPUs and between nodes. */
#include "diagnose/counters.h"
#include "diagnose/vendors.h"

enum { HOUR_S = 3600 };

/* How many links its peers say that it should have, or 0. */
static double links_of_peers(const struct scene *scene, const struct card *card)
{
    double most = 0;
    size_t linked = 0;

    for (const struct card *other = scene->cards; other < scene->cards + scene->card_count; other++) {
        if (card_is_peer(card, other) && other->now[GPU_NVLINK_ACTIVE] > 0) {
            most = fmax(most, other->now[GPU_NVLINK_ACTIVE]);
            linked++;
        }
    }
    /* Bridges join pairs, so beside whole pairs a card without links simply has no bridge. */
    return card->now[GPU_NVLINK_ACTIVE] == 0 && linked % 2 == 0 && gpu_needs_bridge(card->gpu) ? 0 : most;
}

static double links_before(const struct inquiry *q, const struct card *card)
{
    const double active = card->now[GPU_NVLINK_ACTIVE];

    if (active >= card->now[GPU_NVLINK_TOTAL])
        return 0;

    const struct series hour = card_last(card, TIER_COARSE, HOUR_S);
    const double most = fmax(series_max(card->recent, GPU_NVLINK_ACTIVE), series_max(hour, GPU_NVLINK_ACTIVE));
    const struct evidence *earlier = q->shown && q->shown->evidence_count ? q->shown->evidence : NULL;

    /* The history forgets, but a link that went down is still down. */
    return earlier && earlier->column == GPU_NVLINK_ACTIVE && active <= earlier->value ? fmax(most, earlier->threshold)
                                                                                       : most;
}

static enum outcome check_link_errors(struct inquiry *q, const struct card *card)
{
    static const struct {
        enum gpu_metric metric;
        const char *noun;
    } counters[] = { { GPU_NVLINK_RECOVERIES, "retraining" },
                     { GPU_NVLINK_CRC, "CRC error" },
                     { GPU_NVLINK_REPLAYS, "replay" } };
    const struct vendor_words *words = vendor_words(q->scene->snapshot, card->gpu);

    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        const struct growth growth = growth_lately(card->recent, counters[i].metric);

        if (!(counters[i].metric == GPU_NVLINK_RECOVERIES ? growth.amount > 0 : grows_fast(q, growth, T_LINK_RATE)))
            continue;

        struct finding *f = found_on_gpu(q, card, SEVERITY_WARNING, 1);
        const struct words count = words_for_count(growth.amount, counters[i].noun);

        f->weight = growth.amount;
        WHY(f, "%s errors growing", words->link);
        SUMMARY(f, "%s links are damaging packets: %s in %s", words->link, count.text,
                words_for_span(growth.seconds).text);
        ADVICE(f, "Find the link with %s, then reseat the bridge or module at both of its ends.", words->inspect_links);
        cite_gpu(f, card, counters[i].metric, card->now[counters[i].metric], NAN, "%s more in %s", count.text,
                 words_for_span(growth.seconds).text);
        return FOUND;
    }
    return isnan(card->now[GPU_NVLINK_CRC]) ? QUIET : counter_outcome(q, card->now[GPU_NVLINK_CRC]);
}

static enum outcome check_nvlink(struct inquiry *q, const struct card *card)
{
    const double active = card->now[GPU_NVLINK_ACTIVE];

    /* MIG turns the links off. */
    if (!(active >= 0) || card->now[GPU_MIG] > 0)
        return check_link_errors(q, card);

    const double of_peers = links_of_peers(q->scene, card), expected = fmax(of_peers, links_before(q, card));

    if (active >= expected)
        return check_link_errors(q, card);

    const struct vendor_words *words = vendor_words(q->scene->snapshot, card->gpu);
    struct finding *f = found_on_gpu(q, card, SEVERITY_WARNING, 0);

    f->weight = -active;
    WHY(f, "%s %.0f of %.0f up", words->link, active, expected);
    SUMMARY(f, "only %.0f %s links are up, where %s %.0f", active, words->link,
            of_peers > active ? "the other GPUs have" : "there were", expected);
    ADVICE(f, "See which with %s. When the GPU is free, reset it: %s. If they stay down, reseat the bridge or module.",
           words->inspect_links, words->reset);
    cite_gpu(f, card, GPU_NVLINK_ACTIVE, active, expected, "%s up, of %.0f expected",
             words_for_count(active, "link").text, expected);
    return FOUND;
}

const struct rule nvlink_health = {
    .name = "nvlink-health",
    .category = "hardware_health",
    .hardware = true,
    .confidence = 0.95,
    .check_gpu = check_nvlink,
    .demotes = { &straggler_gpu },
    .severity = "warning",
    .fires_on = "A GPU has fewer NVLink or XGMI links than its peers or than before, or their errors are growing.",
    .quiet_on = "A card that was never bridged; the same count on every GPU; MIG.",
    .signals = "nvlink_active_links, nvlink_crc_errors, nvlink_replay_errors, nvlink_recovery_errors",
    .remedy = "Reset the GPU, then reseat the bridge or module.",
    .thresholds = { T_LINK_RATE },
};

static struct finding *found_port(struct inquiry *q, const struct port *port, enum severity severity)
{
    struct finding *f = found_on_node(q, port->name, severity);

    ADVICE(f,
           "Reseat or replace the cable and transceiver of %s, and check its switch port. `ibstat` and `mlxlink` show "
           "the link's state.",
           port->name);
    return f;
}

/* Storage and compute networks often differ in speed, so only a port that is alone at its speed stands out. */
static void check_port_speed(struct inquiry *q, const struct port *port)
{
    const struct snapshot *snapshot = q->scene->snapshot;
    const double rate = port->value[PORT_RATE];
    double fastest = rate, faster = 0;

    for (const struct port *other = snapshot->ports; other < snapshot->ports + snapshot->port_count; other++) {
        if (other == port || !(other->value[PORT_UP] > 0) || !text_equal(other->model, port->model) ||
            !text_equal(other->link_layer, port->link_layer))
            continue;
        if (other->value[PORT_RATE] == rate)
            return;
        faster += other->value[PORT_RATE] > rate;
        fastest = fmax(fastest, other->value[PORT_RATE]);
    }
    if (faster == 0)
        return;

    struct finding *f = found_port(
        q, port, faster > 1 || text_equal(port->link_layer, "InfiniBand") ? SEVERITY_WARNING : SEVERITY_INFO);

    SUMMARY(f, "RDMA port %s runs at %g Gb/s, where its peers run at %g", port->name, rate, fastest);
    cite_fact(&f->hint, "rate_gbps", rate, "%g Gb/s, against %g on %s", rate, fastest,
              words_for_count(faster, "other port").text);
}

static void check_port(struct inquiry *q, const struct port *port)
{
    const struct timeline *timeline = q->scene->timeline;
    const struct series recent = series_last(timeline, timeline_port(timeline, port->name), TIER_FINE, RECENT_S);
    const struct growth errors = growth_lately(recent, PORT_ERRORS), drops = growth_lately(recent, PORT_DOWNED);
    const double *v = port->value;
    struct finding *f = NULL;

    if (v[PORT_UP] == 0) {
        if (!(v[PORT_DOWNED] > 0 || v[PORT_BYTES] > MIB ||
              series_max(series_last(timeline, recent.track, TIER_COARSE, HOUR_S), PORT_UP) > 0 ||
              series_max(recent, PORT_UP) > 0))
            return;
        f = found_port(q, port, SEVERITY_WARNING);
        SUMMARY(f, "RDMA port %s has gone down", port->name);
        cite_fact(&f->hint, "up", 0, "it is down, and was in use before");
    } else if (drops.amount > 0 || grows_fast(q, errors, T_LINK_RATE)) {
        const struct growth *worse = drops.amount > 0 ? &drops : &errors;
        const struct words count = words_for_count(worse->amount, worse == &drops ? "link drop" : "error");

        f = found_port(q, port, SEVERITY_WARNING);
        SUMMARY(f, "RDMA port %s is unstable: %s in %s", port->name, count.text, words_for_span(worse->seconds).text);
        cite_fact(&f->hint, worse == &drops ? "link_downed" : "errors", worse->amount, "%s more", count.text);
    } else if (v[PORT_UP] > 0) {
        check_port_speed(q, port);
    }
}

static enum outcome check_rdma(struct inquiry *q)
{
    for (size_t i = 0; i < q->scene->snapshot->port_count; i++)
        check_port(q, &q->scene->snapshot->ports[i]);
    return q->finding_count ? FOUND : q->scene->snapshot->port_count ? counter_outcome(q, 0) : QUIET;
}

const struct rule rdma_link_health = {
    .name = "rdma-link-health",
    .category = "hardware_health",
    .hardware = true,
    .confidence = 0.9,
    .check_node = check_rdma,
    .severity = "Warning; info for the slower of only two Ethernet ports.",
    .fires_on = "An InfiniBand or RoCE port went down, is slower than all its peers, or its errors are growing.",
    .quiet_on = "A port that was never cabled; a second network at a speed of its own.",
    .signals = "rdma_ports[]: up, rate_gbps, errors, link_downed",
    .remedy = "Reseat or replace the cable and transceiver, and check the switch port.",
    .thresholds = { T_LINK_RATE },
};
