#include "diagnose/systems.h"

/* These need cgroups, the kernel's log, the scheduler's waits or sysfs. */
static const struct rule *const only_on_linux[] = {
    &container_lost_gpu,          &gpu_xid_error,       &gpu_reset,      &host_oom_kill,      &rdma_link_health,
    &cpu_quota_throttled,         &cpu_affinity_narrow, &cpu_contention, &shm_full,           &network_fallback,
    &potential_io_bound_pipeline, &numa_remote,         &cpu_fallback,   &allocated_but_idle, NULL,
};

/* Apple's GPUs run busy at a low clock by design, and give no temperature or power limit to tell a fault by. */
static const struct rule *const not_on_macos[] = {
    &driver_mismatch, &gpu_ecc_errors,     &fabric_not_ready,       &thermal_violation_outlier, &nvlink_health,
    &pcie_errors,     &pcie_link_degraded, &pcie_saturated,         &collective_stall,          &clocks_held_low,
    &sm_underfilled,  &video_engine_bound, &memory_bandwidth_bound, &tensor_cores_idle,         NULL,
};

/* The page faults that are read on Windows include the soft ones. */
static const struct rule *const not_on_windows[] = { &host_memory_pressure, NULL };

static bool is_among(const struct rule *rule, const struct rule *const *list)
{
    while (*list && *list != rule)
        list++;
    return *list != NULL;
}

enum system system_of(const struct snapshot *snapshot)
{
    if (snapshot_source(snapshot, SOURCE_NAME_APPLE))
        return SYSTEM_MACOS;
    return snapshot_source(snapshot, SOURCE_NAME_WINDOWS) ? SYSTEM_WINDOWS : SYSTEM_LINUX;
}

const struct system_words *system_words(const struct snapshot *snapshot)
{
    static const struct system_words words[SYSTEM_COUNT] = {
        [SYSTEM_LINUX] = { "The kernel log (dmesg)", "kill", "", "ASPM (pcie_aspm=off)" },
        [SYSTEM_MACOS] = { "The system's log (Console)", "kill", "", "ASPM" },
        [SYSTEM_WINDOWS] = { "Event Viewer's System log", "taskkill /F", "/PID ",
                             "Link State Power Management in the power plan" },
    };

    return &words[system_of(snapshot)];
}

bool system_lacks(const struct snapshot *snapshot, const struct rule *rule)
{
    if (is_among(rule, only_on_linux))
        return system_of(snapshot) != SYSTEM_LINUX;
    if (is_among(rule, not_on_windows))
        return system_of(snapshot) == SYSTEM_WINDOWS;
    return is_among(rule, not_on_macos) && system_of(snapshot) == SYSTEM_MACOS;
}
