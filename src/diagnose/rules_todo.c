#include "diagnose/inquiry.h"
/* Rules that have no check yet. */
const struct rule gpu_lost = {
    .name = "gpu-lost", .category = "", .severity = "", .fires_on = "", .quiet_on = "", .signals = "", .remedy = ""
};
const struct rule driver_mismatch = { .name = "driver-mismatch",
                                      .category = "",
                                      .severity = "",
                                      .fires_on = "",
                                      .quiet_on = "",
                                      .signals = "",
                                      .remedy = "" };
const struct rule container_lost_gpu = { .name = "container-lost-gpu",
                                         .category = "",
                                         .severity = "",
                                         .fires_on = "",
                                         .quiet_on = "",
                                         .signals = "",
                                         .remedy = "" };
const struct rule gpu_ecc_errors = { .name = "gpu-ecc-errors",
                                     .category = "",
                                     .severity = "",
                                     .fires_on = "",
                                     .quiet_on = "",
                                     .signals = "",
                                     .remedy = "" };
const struct rule gpu_xid_error = {
    .name = "gpu-xid-error", .category = "", .severity = "", .fires_on = "", .quiet_on = "", .signals = "", .remedy = ""
};
const struct rule gpu_reset = {
    .name = "gpu-reset", .category = "", .severity = "", .fires_on = "", .quiet_on = "", .signals = "", .remedy = ""
};
const struct rule fabric_not_ready = { .name = "fabric-not-ready",
                                       .category = "",
                                       .severity = "",
                                       .fires_on = "",
                                       .quiet_on = "",
                                       .signals = "",
                                       .remedy = "" };
const struct rule host_oom_kill = {
    .name = "host-oom-kill", .category = "", .severity = "", .fires_on = "", .quiet_on = "", .signals = "", .remedy = ""
};
const struct rule confirmed_throttle = { .name = "confirmed-throttle",
                                         .category = "",
                                         .severity = "",
                                         .fires_on = "",
                                         .quiet_on = "",
                                         .signals = "",
                                         .remedy = "" };
const struct rule thermal_violation_outlier = { .name = "thermal-violation-outlier",
                                                .category = "",
                                                .severity = "",
                                                .fires_on = "",
                                                .quiet_on = "",
                                                .signals = "",
                                                .remedy = "" };
const struct rule nvlink_health = {
    .name = "nvlink-health", .category = "", .severity = "", .fires_on = "", .quiet_on = "", .signals = "", .remedy = ""
};
const struct rule rdma_link_health = { .name = "rdma-link-health",
                                       .category = "",
                                       .severity = "",
                                       .fires_on = "",
                                       .quiet_on = "",
                                       .signals = "",
                                       .remedy = "" };
const struct rule pcie_errors = {
    .name = "pcie-errors", .category = "", .severity = "", .fires_on = "", .quiet_on = "", .signals = "", .remedy = ""
};
const struct rule pcie_link_degraded = { .name = "pcie-link-degraded",
                                         .category = "",
                                         .severity = "",
                                         .fires_on = "",
                                         .quiet_on = "",
                                         .signals = "",
                                         .remedy = "" };
const struct rule wrong_gpu = {
    .name = "wrong-gpu", .category = "", .severity = "", .fires_on = "", .quiet_on = "", .signals = "", .remedy = ""
};
const struct rule vram_spill = {
    .name = "vram-spill", .category = "", .severity = "", .fires_on = "", .quiet_on = "", .signals = "", .remedy = ""
};
const struct rule cpu_quota_throttled = { .name = "cpu-quota-throttled",
                                          .category = "",
                                          .severity = "",
                                          .fires_on = "",
                                          .quiet_on = "",
                                          .signals = "",
                                          .remedy = "" };
const struct rule host_memory_pressure = { .name = "host-memory-pressure",
                                           .category = "",
                                           .severity = "",
                                           .fires_on = "",
                                           .quiet_on = "",
                                           .signals = "",
                                           .remedy = "" };
const struct rule cpu_affinity_narrow = { .name = "cpu-affinity-narrow",
                                          .category = "",
                                          .severity = "",
                                          .fires_on = "",
                                          .quiet_on = "",
                                          .signals = "",
                                          .remedy = "" };
const struct rule cpu_contention = { .name = "cpu-contention",
                                     .category = "",
                                     .severity = "",
                                     .fires_on = "",
                                     .quiet_on = "",
                                     .signals = "",
                                     .remedy = "" };
const struct rule shm_full = {
    .name = "shm-full", .category = "", .severity = "", .fires_on = "", .quiet_on = "", .signals = "", .remedy = ""
};
const struct rule network_fallback = { .name = "network-fallback",
                                       .category = "",
                                       .severity = "",
                                       .fires_on = "",
                                       .quiet_on = "",
                                       .signals = "",
                                       .remedy = "" };
const struct rule collective_stall = { .name = "collective-stall",
                                       .category = "",
                                       .severity = "",
                                       .fires_on = "",
                                       .quiet_on = "",
                                       .signals = "",
                                       .remedy = "" };
const struct rule model_on_cpu = {
    .name = "model-on-cpu", .category = "", .severity = "", .fires_on = "", .quiet_on = "", .signals = "", .remedy = ""
};
const struct rule potential_io_bound_pipeline = { .name = "potential-io-bound-pipeline",
                                                  .category = "",
                                                  .severity = "",
                                                  .fires_on = "",
                                                  .quiet_on = "",
                                                  .signals = "",
                                                  .remedy = "" };
const struct rule potential_cpu_bound_preprocessing = { .name = "potential-cpu-bound-preprocessing",
                                                        .category = "",
                                                        .severity = "",
                                                        .fires_on = "",
                                                        .quiet_on = "",
                                                        .signals = "",
                                                        .remedy = "" };
const struct rule pcie_saturated = { .name = "pcie-saturated",
                                     .category = "",
                                     .severity = "",
                                     .fires_on = "",
                                     .quiet_on = "",
                                     .signals = "",
                                     .remedy = "" };
const struct rule periodic_stall = { .name = "periodic-stall",
                                     .category = "",
                                     .severity = "",
                                     .fires_on = "",
                                     .quiet_on = "",
                                     .signals = "",
                                     .remedy = "" };
const struct rule single_thread_bound = { .name = "single-thread-bound",
                                          .category = "",
                                          .severity = "",
                                          .fires_on = "",
                                          .quiet_on = "",
                                          .signals = "",
                                          .remedy = "" };
const struct rule clocks_held_low = { .name = "clocks-held-low",
                                      .category = "",
                                      .severity = "",
                                      .fires_on = "",
                                      .quiet_on = "",
                                      .signals = "",
                                      .remedy = "" };
const struct rule straggler_gpu = {
    .name = "straggler-gpu", .category = "", .severity = "", .fires_on = "", .quiet_on = "", .signals = "", .remedy = ""
};
const struct rule rank_placement = { .name = "rank-placement",
                                     .category = "",
                                     .severity = "",
                                     .fires_on = "",
                                     .quiet_on = "",
                                     .signals = "",
                                     .remedy = "" };
const struct rule gpu_shared = {
    .name = "gpu-shared", .category = "", .severity = "", .fires_on = "", .quiet_on = "", .signals = "", .remedy = ""
};
const struct rule sm_underfilled = { .name = "sm-underfilled",
                                     .category = "",
                                     .severity = "",
                                     .fires_on = "",
                                     .quiet_on = "",
                                     .signals = "",
                                     .remedy = "" };
const struct rule orphan_holds_vram = { .name = "orphan-holds-vram",
                                        .category = "",
                                        .severity = "",
                                        .fires_on = "",
                                        .quiet_on = "",
                                        .signals = "",
                                        .remedy = "" };
const struct rule vram_growth = {
    .name = "vram-growth", .category = "", .severity = "", .fires_on = "", .quiet_on = "", .signals = "", .remedy = ""
};
const struct rule video_engine_bound = { .name = "video-engine-bound",
                                         .category = "",
                                         .severity = "",
                                         .fires_on = "",
                                         .quiet_on = "",
                                         .signals = "",
                                         .remedy = "" };
const struct rule memory_bandwidth_bound = { .name = "memory-bandwidth-bound",
                                             .category = "",
                                             .severity = "",
                                             .fires_on = "",
                                             .quiet_on = "",
                                             .signals = "",
                                             .remedy = "" };
const struct rule tensor_cores_idle = { .name = "tensor-cores-idle",
                                        .category = "",
                                        .severity = "",
                                        .fires_on = "",
                                        .quiet_on = "",
                                        .signals = "",
                                        .remedy = "" };
const struct rule numa_remote = {
    .name = "numa-remote", .category = "", .severity = "", .fires_on = "", .quiet_on = "", .signals = "", .remedy = ""
};
const struct rule cpu_fallback = {
    .name = "cpu-fallback", .category = "", .severity = "", .fires_on = "", .quiet_on = "", .signals = "", .remedy = ""
};
#include "cli/commands.h"
__attribute__((weak)) int command_top(const struct options *options)
{
    return command_report(options);
}
