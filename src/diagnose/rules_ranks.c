/* The GPUs of one job, waiting for each other. */
#include "diagnose/signs.h"

enum { CRITICAL_FACTOR = 10, WAITING_POWER_RATIO_PCT = 65 };

static const double checkpoint_rate = 1 * MIB;

/* For how long it has spun without a break, looking back at most seconds. */
static double spun_for(const struct inquiry *q, const struct card *card, double seconds)
{
    const struct series past = card_last(card, TIER_FINE, seconds + 2);
    double spun = NAN;

    for (size_t age = 0; age < past.frames && card_spins_in(q, card, TIER_FINE, age); age++)
        spun = series_age(past, age);
    return spun;
}

/* A GPU of the same job that does not spin, the busiest first; or NULL. */
static const struct card *odd_one_out(const struct inquiry *q, const struct card *card)
{
    const struct card *odd = NULL;

    for (size_t i = 0; card->work && i < card->work->card_count; i++) {
        const struct card *other = card->work->cards[i];

        if (!card_spins_in(q, other, TIER_FINE, 0) && (!odd || other->load > odd->load))
            odd = other;
    }
    return odd;
}

static void say_stalled(struct finding *f, const struct inquiry *q, const struct card *card, const struct card *odd,
                        double spun)
{
    const double *node = q->scene->snapshot->node, power = card->now[GPU_POWER];

    WHY(f, "stalled %s, spinning", words_for_span(spun).text);
    SUMMARY(f, "stalled in a collective for %s: 100%% \"busy\", but only waiting", words_for_span(spun).text);
    if (odd)
        TEXT_APPEND(f->hint.summary, ". The rank on GPU %d has not joined", odd->gpu->index);
    ADVICE(f, "Run `py-spy dump --pid PID` on %s, and rerun with NCCL_DEBUG=INFO.",
           odd ? "the rank that has not joined" : "each rank to see which collective it is in");
    if (!odd && (node[NODE_ACS] > 0 || node[NODE_IOMMU] > 0))
        TEXT_APPEND(f->hint.advice,
                    " If NCCL_P2P_DISABLE=1 cures it, turn off ACS on the PCIe bridges, or boot with iommu=pt.");
    cite_gpu(f, card, GPU_POWER, power, card->now[GPU_POWER_LIMIT] * limit_of(q, T_SPIN_POWER) / 100,
             "%.0f W, near idle, at %.0f%% busy", power, card->now[GPU_UTIL]);
    cite_gpu(f, card, GPU_MEM_UTIL, card->now[GPU_MEM_UTIL], NAN, "no memory traffic");
    cite_node(f, NODE_ACS, node[NODE_ACS], "ACS redirects peer traffic on %s",
              words_for_count(node[NODE_ACS], "bridge").text);
    cite_node(f, NODE_IOMMU, node[NODE_IOMMU], "the IOMMU %s",
              node[NODE_IOMMU] > 0 ? "translates the GPUs' transfers" : "is off or passes through");
}

static enum outcome check_stall(struct inquiry *q, const struct card *card)
{
    const struct snapshot *snapshot = q->scene->snapshot;
    const bool lists_processes =
        snapshot_source(snapshot, SOURCE_NAME_HOST) && !(snapshot->node[NODE_PID_NAMESPACE] > 0);
    const double long_s = limit_of(q, T_STALL_LONG);

    if (isnan(card->now[GPU_UTIL]) || (isnan(card->now[GPU_MEM_UTIL]) && isnan(card->now[GPU_DRAM_ACTIVE])))
        return BLIND;
    if (!card->computes || (lists_processes && card->proc_count == 0) || !card_spins_in(q, card, TIER_FINE, 0) ||
        !card_has_company(q, card))
        return QUIET;
    if (card->work &&
        (series_max(card->work->recent, JOB_WRITE) > checkpoint_rate || card->work->now[JOB_INTERACTIVE] > 0))
        return QUIET;

    const struct card *odd = odd_one_out(q, card);
    const double spun = q->shown ? snapshot->ts - q->shown->since : spun_for(q, card, long_s);

    /* Beside a rank that works, this is a straggler's doing. */
    if (odd && odd->load >= FLAT_OUT_PCT / 2.0)
        return QUIET;
    if (!q->shown && !has_lasted(q, spun, long_s))
        return EARLY;

    struct finding *f =
        found_on_gpu(q, card, spun >= CRITICAL_FACTOR * long_s ? SEVERITY_CRITICAL : SEVERITY_WARNING, 0);

    f->hint.since = snapshot->ts - spun;
    say_stalled(f, q, card, odd, spun);
    return FOUND;
}

const struct rule collective_stall = {
    .name = "collective-stall",
    .category = "stability",
    .confidence = 0.85,
    .check_gpu = check_stall,
    .explains_its_job = true,
    .absorbs = { &straggler_gpu, &single_thread_bound, &potential_cpu_bound_preprocessing, &sm_underfilled },
    .severity = "A warning, then critical.",
    .fires_on = "A job's GPUs read 100% with near idle power and no memory traffic, for long or for a whole check.",
    .quiet_on = "Short waits between work; a rank that is writing a checkpoint or reading a terminal; one GPU alone; "
                "no process.",
    .signals = "util_pct, power_w, mem_util_pct, link traffic; the PCIe bridges' ACS and the IOMMU",
    .remedy = "Dump each rank's stack. Try NCCL_P2P_DISABLE=1, and if that cures it turn off ACS.",
    .thresholds = { T_SPIN_POWER, T_STALL_LONG },
};

/* The range of a reading over the other GPUs that play the same part in the job. */
struct rest {
    struct gpu_set gpus;
    double count;
    double least_load, most_load, least_clock, most_power;
};

/* Ranks of one program hold about the same memory; an actor beside a learner does not. */
static bool plays_the_same_part(const struct card *card, const struct card *other)
{
    const double mine = card->now[GPU_VRAM_USED], theirs = other->now[GPU_VRAM_USED];

    return card_is_peer(card, other) && !(fmin(mine, theirs) < 0.6 * fmax(mine, theirs));
}

static struct rest measure_rest(const struct work *work, const struct card *card)
{
    struct rest rest = { .least_load = NAN, .most_load = NAN, .least_clock = NAN, .most_power = NAN };

    for (size_t i = 0; i < work->card_count; i++) {
        const struct card *other = work->cards[i];

        if (!plays_the_same_part(card, other))
            continue;
        gpu_set_add(&rest.gpus, other->gpu->index);
        rest.count++;
        rest.least_load = fmin(rest.least_load, other->load);
        rest.most_load = fmax(rest.most_load, other->load);
        rest.least_clock = fmin(rest.least_clock, other->clock);
        rest.most_power = fmax(rest.most_power, other->power);
    }
    return rest;
}

static struct finding *found_straggler(struct inquiry *q, const struct card *card, const struct rest *rest, int variant)
{
    struct finding *f = found_on_gpu(q, card, SEVERITY_WARNING, variant);

    f->hint.waiting = rest->gpus;
    WHY(f, "straggler: others wait");
    ADVICE(f, "See whether its rank has more to do (longer samples, logging, evaluation) or a slower input path. Swap "
              "it with another through CUDA_VISIBLE_DEVICES: if the lag stays with the card, have the card checked.");
    return f;
}

static enum outcome check_straggler(struct inquiry *q, const struct card *card)
{
    const struct work *work = card->work;

    if (!work || work->card_count < 2 || work->takes_turns || work->loading)
        return QUIET;

    const struct rest rest = measure_rest(work, card);
    const bool busy = card->load >= raise_or_keep(q, FLAT_OUT_PCT, 80), rest_work = rest.least_load >= 2 * IDLE_PCT;
    /* One process may give its GPUs unequal work by design. */
    const bool in_ranks = work->ranks > 1;
    const char *name = work->job->name;
    struct finding *f = NULL;

    if (!rest_work || 2 * rest.count < (double)work->card_count)
        return QUIET;
    if (busy && above(q, 100 * (1 - fmax(card->clock, card->now[GPU_CLOCK]) / rest.least_clock), T_STRAGGLER)) {
        f = found_straggler(q, card, &rest, 0);
        SUMMARY(f, "it holds up %s: it runs at %.0f MHz, and the job's other GPUs at %.0f or more", name, card->clock,
                rest.least_clock);
        cite_gpu(f, card, GPU_CLOCK, card->clock, rest.least_clock, "%.0f MHz, against %.0f or more", card->clock,
                 rest.least_clock);
    } else if (in_ranks && busy && above(q, card->load - rest.most_load, T_STRAGGLER)) {
        f = found_straggler(q, card, &rest, 1);
        SUMMARY(f, "it holds up %s: it is %.0f%% busy, while the job's other GPUs wait at %.0f%% or less", name,
                card->load, rest.most_load);
    } else if (in_ranks && busy && rest.least_load >= FLAT_OUT_PCT &&
               100 * rest.most_power < raise_or_keep(q, WAITING_POWER_RATIO_PCT, 75) * card->power) {
        f = found_straggler(q, card, &rest, 1);
        SUMMARY(f, "it holds up %s: it works at %.0f W, while the job's other GPUs spin at %.0f W or less", name,
                card->power, rest.most_power);
        cite_gpu(f, card, GPU_POWER, card->power, NAN, "%.0f W, against %.0f W or less", card->power, rest.most_power);
    } else if (rest.count > (in_ranks ? 1 : 2) && rest.least_load >= raise_or_keep(q, FLAT_OUT_PCT, 80) &&
               card->load >= IDLE_PCT && above(q, rest.least_load - card->load, T_STRAGGLER)) {
        f = found_straggler(q, card, &rest, 2);
        SUMMARY(f, "its rank of %s is late: it is %.0f%% busy, while the job's other GPUs spin at %.0f%% or more", name,
                card->load, rest.least_load);
    } else {
        return QUIET;
    }
    cite_load(f, q, card, T_NONE);
    cite_fact(&f->hint, "peer_util_pct", rest.most_load, "the job's other GPUs: %.0f%% to %.0f%% busy", rest.least_load,
              rest.most_load);
    return FOUND;
}

const struct rule straggler_gpu = {
    .name = "straggler-gpu",
    .category = "workload_pattern",
    .confidence = 0.75,
    .check_gpu = check_straggler,
    .hold_s = 10,
    .absorbs = { &sm_underfilled, &single_thread_bound },
    .severity = "warning",
    .fires_on = "One GPU of a job is slower or late, and the rest wait for it.",
    .quiet_on = "A model split by layers, whose GPUs take turns; GPUs that play different parts in a job.",
    .signals = "util_pct, clocks_mhz and power_w across the job's GPUs",
    .remedy = "Balance the ranks' work. If the lag follows the card, have it checked.",
    .thresholds = { T_STRAGGLER },
};

static double idle_rdma_ports(const struct snapshot *snapshot, double socket_rate)
{
    double up = 0, traffic = 0;

    for (size_t i = 0; i < snapshot->port_count; i++) {
        if (snapshot->ports[i].value[PORT_UP] > 0) {
            up++;
            traffic += snapshot->ports[i].value[PORT_TRAFFIC];
        }
    }
    return traffic < socket_rate / 20 ? up : 0;
}

/* A collective sends about as much as it receives. Downloads, uploads and network file systems go one way. */
static double exchanged_rate(const struct inquiry *q, const struct work *work)
{
    const double both = series_mean(work->recent, JOB_NET), sent = series_mean(work->recent, JOB_NET_SENT);
    const double files = fmax(0, series_mean(work->recent, JOB_READ)) + fmax(0, series_mean(work->recent, JOB_WRITE));

    return fmin(sent, both - sent) < both * raise_or_keep(q, 0.1, 0.05) ? 0 : both - files;
}

static enum outcome check_fallback(struct inquiry *q, const struct work *work)
{
    if (work->card_count < 2)
        return QUIET;

    const struct card *card = work->cards[0];
    const double net = exchanged_rate(q, work);
    const double local = series_mean(work->recent, JOB_LOOPBACK);
    const double ports = above(q, net / 1e6, T_SOCKET_RATE) ? idle_rdma_ports(q->scene->snapshot, net) : 0;
    const bool links_idle = above(q, local / 1e6, T_SOCKET_RATE) && card->now[GPU_NVLINK_ACTIVE] > 0 &&
                            series_mean(card->recent, GPU_NVLINK_TX) < local / 20;
    /* A GPU that waits in a collective reads as busy, so its SMs and its power are asked too. */
    const bool waits = below(q, work->load, T_STARVED) ||
                       series_mean(card->recent, GPU_SM_ACTIVE) < raise_or_keep(q, 60, 70) ||
                       card_power_pct(card) < raise_or_keep(q, 55, 65);

    if (isnan(net))
        return work_outcome_unread(work);
    if ((ports == 0 && !links_idle) || !waits || work->loading || work->load < IDLE_PCT)
        return QUIET;

    struct finding *f = found_in_job(q, work, SEVERITY_WARNING);
    const struct words rate = words_for_bytes(ports > 0 ? net : local);

    WHY(f, "waits for TCP");
    SUMMARY(f, "%s moves %s/s over sockets while %s idle", work->job->name, rate.text,
            ports > 0 ? "the RDMA ports sit" : "NVLink sits");
    ADVICE(f, ports > 0
                  ? "Run with NCCL_DEBUG=INFO and look for NET/Socket. Unset NCCL_IB_DISABLE, set NCCL_IB_HCA, and "
                    "give the container /dev/infiniband and libibverbs."
                  : "Use the nccl backend rather than gloo, unset NCCL_P2P_DISABLE and NCCL_SHM_DISABLE, and let "
                    "every rank see all the GPUs.");
    cite_job(f, ports > 0 ? JOB_NET : JOB_LOOPBACK, ports > 0 ? net : local, limit_of(q, T_SOCKET_RATE) * 1e6,
             "%s/s on the interfaces that the job sees", rate.text);
    if (ports > 0)
        cite_fact(&f->hint, "idle_rdma_ports", ports, "%s up, with next to no traffic",
                  words_for_count(ports, "RDMA port").text);
    cite_load(f, q, card, T_NONE);
    return FOUND;
}

const struct rule network_fallback = {
    .name = "network-fallback",
    .category = "io_bound",
    .confidence = 0.7,
    .check_job = check_fallback,
    .hold_s = 6,
    .absorbs = { &collective_stall, &sm_underfilled, &single_thread_bound, &potential_cpu_bound_preprocessing },
    .severity = "warning",
    .fires_on = "A multi-GPU job's traffic goes over sockets, while RDMA ports or NVLink sit idle and its GPUs wait.",
    .quiet_on = "A machine without such hardware; traffic that goes one way, or is the job's file I/O.",
    .signals = "the job's net_bytes_per_s and loopback_bytes_per_s; rdma_ports[]; nvlink_tx_bytes_per_s",
    .remedy = "Make NCCL find the RDMA devices: NCCL_DEBUG=INFO says why it did not.",
    .thresholds = { T_SOCKET_RATE, T_STARVED },
};
