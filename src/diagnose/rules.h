/* The rule table. Each rule is defined, with its description, beside its code in a rules_*.c file. */
#pragma once

#include "diagnose/settings.h"
#include "model/report.h"

enum outcome {
    BLIND, /* what it needs could not be read */
    QUIET,
    EARLY, /* it needs more time */
    FOUND,
};

struct inquiry;
struct card;
struct work;
struct trace_inquiry;
struct trace_finding;

struct rule {
    const char *name; /* public */
    const char *category;
    bool hardware; /* a fault of the node rather than of a job */
    double confidence;

    const char *command; /* the one command that raises it, as "fleet"; NULL for a node's rule */

    /* A node's rule has one of these. It is a pure function of the scene, and reports through the found_ calls. */
    enum outcome (*check_gpu)(struct inquiry *q, const struct card *card); /* each GPU that answers */
    enum outcome (*check_job)(struct inquiry *q, const struct work *work);
    enum outcome (*check_node)(struct inquiry *q);
    /* A trace's rule has this instead, and returns whether it found anything. */
    bool (*check_trace)(const struct trace_inquiry *q, struct trace_finding *finding);

    double hold_s;  /* how long it must be found before it is shown */
    double every_s; /* for a rule that reads much history: how often it is asked */

    /* The symptoms that it explains, on the same GPU: those that drop to info, and those that become its evidence. */
    const struct rule *demotes[5];
    const struct rule *absorbs[8];
    bool explains_its_job; /* on the job's other GPUs too */

    /* The manual. */
    const char *severity, *fires_on, *quiet_on, *signals, *remedy;
    enum threshold thresholds[4];
};

/* In order of rank: a cause stands before the symptoms that it can explain. */
/* clang-format off */
#define RULES(X)                                                                                                       \
    X(gpu_lost) X(driver_mismatch) X(container_lost_gpu) X(gpu_ecc_errors) X(gpu_xid_error) X(gpu_reset)               \
    X(fabric_not_ready) X(host_oom_kill) X(confirmed_throttle) X(thermal_violation_outlier) X(nvlink_health)           \
    X(rdma_link_health) X(pcie_errors) X(pcie_link_degraded) X(wrong_gpu) X(vram_spill) X(cpu_quota_throttled)         \
    X(host_memory_pressure) X(cpu_affinity_narrow) X(cpu_contention) X(shm_full) X(network_fallback)                   \
    X(collective_stall) X(model_on_cpu) X(potential_io_bound_pipeline) X(potential_cpu_bound_preprocessing)            \
    X(pcie_saturated) X(periodic_stall) X(clocks_held_low) X(rank_placement) X(gpu_shared) X(straggler_gpu)            \
    X(single_thread_bound) X(sm_underfilled) X(orphan_holds_vram) X(vram_growth) X(video_engine_bound)                          \
    X(memory_bandwidth_bound) X(tensor_cores_idle) X(numa_remote) X(cpu_fallback) X(allocated_but_idle) X(gpu_parked)  \
    X(unexplained_underuse)
/* Those with a command of their own, which the diagnoser never asks. */
#define OTHER_RULES(X)                                                                                                 \
    X(hot_gpu_outlier) X(slow_node) X(odd_driver_version) X(host_bound) X(launch_bound) X(sync_in_loop)                \
    X(pageable_copies) X(unoverlapped_copies) X(allocation_in_loop) X(slow_rank) X(collective_wait)
/* clang-format on */

#define DECLARE_RULE(name) extern const struct rule name;
RULES(DECLARE_RULE)
OTHER_RULES(DECLARE_RULE)
#undef DECLARE_RULE

/* The node's rules come first, and rule_count counts them alone. */
extern const struct rule *const rules[];
extern const size_t rule_count, all_rule_count;

/* The rule's position in the table, or -1. */
int rule_find(const char *name);
bool rule_needs_trace(const char *name);
int rule_position(const struct rule *rule);
