/* What goes wrong in each scenario. Most are named after the rule that should notice. */
#include "model/alloc.h"
#include "model/text.h"
#include "sources/demo/stage.h"

#include <math.h>

static void keep_only_gpus(struct stage *s, int count)
{
    for (int i = count; (size_t)i < s->snapshot->gpu_count; i++)
        stage_vacate(s, i);
}

static void lose_a_gpu(struct stage *s)
{
    struct gpu *gpu = &s->snapshot->gpus[5];

    stage_load_all(s, 0);
    metric_set_unknown(gpu->value, GPU_METRIC_COUNT);
    gpu->state = GPU_LOST;
    gpu->fault = FAULT_OFF_BUS;
    TEXT_COPY(gpu->detail, "the driver says that it has fallen off the bus");
}

static void fail_driver(struct stage *s, enum source_fault fault, const char *detail, const char *remedy)
{
    struct source_status *driver = &s->snapshot->sources[0];

    s->snapshot->gpu_count = s->snapshot->proc_count = s->snapshot->job_count = s->snapshot->member_count = 0;
    driver->state = SOURCE_FAILED;
    driver->fault = fault;
    TEXT_COPY(driver->detail, detail);
    TEXT_COPY(driver->remedy, remedy);
}

static void mismatch_driver(struct stage *s)
{
    fail_driver(s, SOURCE_VERSION_MISMATCH, "the library is 580.159, but the loaded kernel module is 575.57",
                "The module on disk matches the library, so a reboot will load it.");
}

static void revoke_devices(struct stage *s)
{
    fail_driver(s, SOURCE_ACCESS_REVOKED, "/dev/nvidiactl is there, but may no longer be opened", "");
}

static void spoil_memory(struct stage *s)
{
    GPU(2)[GPU_ECC_UNCORRECTED] = 2;
    GPU(2)[GPU_REMAP_UNCORRECTED] = GPU(2)[GPU_REMAP_PENDING] = 1;
}

static void log_xid(struct stage *s)
{
    stage_log(s, (struct marker){ .kind = MARKER_XID,
                                  .code = 119,
                                  .pci = "0000:26:00.0",
                                  .msg = "NVRM: Xid (PCI:0000:26:00): 119, Timeout waiting for RPC from GSP" });
}

static void log_reset(struct stage *s)
{
    stage_log(s, (struct marker){ .kind = MARKER_GPU_HANG,
                                  .pci = "0000:1d:00.0",
                                  .pid = 1184,
                                  .process = "Xorg",
                                  .msg = "i915 0000:1d:00.0: [drm] GPU HANG: ecode 12:1:85dffffb, in Xorg [1184]" });
}

static void log_oom(struct stage *s)
{
    stage_log(s, (struct marker){ .kind = MARKER_OOM,
                                  .pid = 41312,
                                  .process = "pt_data_worker",
                                  .limited = true,
                                  .msg = "Memory cgroup out of memory: Killed process 41312 (pt_data_worker)" });
}

static void stop_fabric(struct stage *s)
{
    keep_only_gpus(s, 0);
    for (size_t i = 0; i < s->snapshot->gpu_count; i++)
        GPU(i)[GPU_FABRIC_STATE] = 2;
}

static void overheat(struct stage *s)
{
    stage_load(s, 3, 100);
    GPU(3)[GPU_TEMP] = 89 + stage_noise(s, 3);
    GPU(3)[GPU_CLOCK] = 900 + 60 * stage_noise(s, 4);
    GPU(3)[GPU_POWER] *= 0.62;
    GPU(3)[GPU_THROTTLE] = THROTTLE_HW_SLOWDOWN | THROTTLE_HW_THERMAL;
}

static void run_warm(struct stage *s)
{
    GPU(6)[GPU_TEMP] = 84 + stage_noise(s, 6);
    GPU(6)[GPU_CLOCK] = 1845;
    GPU(6)[GPU_VIOLATION_THERMAL] = 0.3e9 * s->t;
}

static void drop_links(struct stage *s)
{
    GPU(4)[GPU_NVLINK_ACTIVE] = 14;
}

static void drop_port(struct stage *s)
{
    double *port = s->snapshot->ports[2].value;

    port[PORT_UP] = port[PORT_TRAFFIC] = 0;
    port[PORT_DOWNED] = 1;
}

static void replay_packets(struct stage *s)
{
    GPU(1)[GPU_PCIE_REPLAYS] = 35 * s->t;
}

static void narrow_link(struct stage *s)
{
    GPU(1)[GPU_PCIE_WIDTH] = 4;
    GPU(1)[GPU_PCIE_RX] = 7e9;
}

static void compute_on_integrated(struct stage *s)
{
    stage_add_rank(s, stage_add_job(s, "ollama", "ml", 5200), 5210, 1, 6100, "ollama runner --model llama3");
    stage_load(s, 1, 97);
}

static void spill(struct stage *s)
{
    GPU(0)[GPU_VRAM_USED] = 24100;
    GPU(0)[GPU_SHARED_USED] = 5200;
    GPU(0)[GPU_POWER] = 140;
}

/* The job's GPUs wait, while it runs on cpus and waits for waiting more. */
static void starve(struct stage *s, double util, double cpus, double waiting)
{
    struct snapshot *snapshot = s->snapshot;
    const double scale = 100 * cpus / JOB[JOB_CPU];
    const struct job *job = snapshot->jobs;

    for (int i = gpu_set_next(&job->gpus, -1); i >= 0; i = gpu_set_next(&job->gpus, i))
        stage_load(s, i, util);
    for (size_t i = 0; i < snapshot->proc_count; i++)
        snapshot->procs[i].value[PROC_CPU] *= snapshot->procs[i].job_id == job->id ? scale : 1;
    for (size_t i = 0; i < snapshot->member_count; i++)
        snapshot->members[i].cpu_pct *= snapshot->members[i].job_id == job->id ? scale : 1;
    JOB[JOB_CPU] *= scale;
    JOB[JOB_WORKER_CPU] *= scale;
    JOB[JOB_BUSIEST_THREAD] = fmin(75, JOB[JOB_BUSIEST_THREAD] * scale);
    JOB[JOB_CPU_WAIT] = 100 * waiting * (1 + stage_noise(s, 300) / 20);
    JOB[JOB_BUSY_WORKERS] = JOB[JOB_BUSY_THREADS] = waiting > 0 ? JOB[JOB_WORKERS] : 0;
    snapshot->node[NODE_CPU_USER] = 100 * cpus / snapshot->node[NODE_CPUS];
}

static void limit_cpu(struct stage *s)
{
    starve(s, 24, 4, 13);
    JOB[JOB_CPU_QUOTA] = 4;
    JOB[JOB_THROTTLED] = 81 + 6 * stage_noise(s, 301);
}

static void limit_memory(struct stage *s)
{
    starve(s, 31, 3, 0);
    JOB[JOB_MEM_LIMIT] = 64 * GIB;
    JOB[JOB_MEM_USED] = 63.9 * GIB;
    JOB[JOB_MEM_PRESSURE] = 46 + 8 * stage_noise(s, 302);
    JOB[JOB_MAJOR_FAULTS] = 5200;
    JOB[JOB_REFAULTS] = 410 * MIB;
}

static void pin_cpus(struct stage *s)
{
    starve(s, 14, 2, 15);
    JOB[JOB_CPUS_ALLOWED] = 2;
    JOB[JOB_CPUS_IDLE] = 0;
    s->snapshot->jobs[0].cpu_list = "0,48";
}

static void crowd_cpus(struct stage *s)
{
    starve(s, 43, 7, 10);
    JOB[JOB_CPUS_IDLE] = 0;
    s->snapshot->node[NODE_CPU_USER] = 97;
    s->snapshot->jobs[0].rival = "make (pid 90211)";
}

static void fill_shm(struct stage *s)
{
    starve(s, 8, 1, 0);
    JOB[JOB_SHM_TOTAL] = 64 * MIB;
    JOB[JOB_SHM_USED] = 62 * MIB;
}

static void use_sockets(struct stage *s)
{
    stage_load_all(s, 52);
    JOB[JOB_NET] = 2.9e9;
    JOB[JOB_NET_SENT] = 1.4e9;
    for (size_t i = 0; i < s->snapshot->port_count; i++)
        s->snapshot->ports[i].value[PORT_TRAFFIC] = 0;
}

static void spin(struct stage *s, int index, double sm_active)
{
    stage_load(s, index, sm_active);
    GPU(index)[GPU_UTIL] = 100;
}

static void stall_collective(struct stage *s)
{
    for (int i = 0; i < 8; i++) {
        spin(s, i, 0);
        GPU(i)[GPU_SM_ACTIVE] = 11;
    }
    stage_load(s, 6, 0);
}

static void offload_layers(struct stage *s)
{
    starve(s, 14, 15.5, 0);
    s->snapshot->jobs[0].name = "ollama";
    s->snapshot->procs[0].cmd = "/usr/bin/ollama runner --n-gpu-layers 31";
    JOB[JOB_WORKER_CPU] = JOB[JOB_WORKERS] = 0;
    JOB[JOB_BUSY_THREADS] = 16;
}

static void wait_for_storage(struct stage *s)
{
    starve(s, 35, 4, 0);
    JOB[JOB_IO_WAIT] = 1250 + 100 * stage_noise(s, 303);
    JOB[JOB_READ] = 112 * MIB;
    s->snapshot->jobs[0].waits_on = "nfs";
}

static void overwork_loaders(struct stage *s)
{
    starve(s, 41, 19, 0.1);
    JOB[JOB_WORKER_CPU] = 99 * JOB[JOB_WORKERS];
}

static void saturate_link(struct stage *s)
{
    stage_load(s, 0, 58);
    GPU(0)[GPU_PCIE_RX] = 25e9;
}

static void checkpoint_often(struct stage *s)
{
    if (fmod(s->t, 50) < 38)
        return;
    starve(s, 0, 1.5, 0);
    JOB[JOB_WRITE] = 900 * MIB;
}

static void peg_a_thread(struct stage *s)
{
    starve(s, 46, 1.08, 0);
    JOB[JOB_BUSIEST_THREAD] = 99.7;
    JOB[JOB_BUSY_THREADS] = 1;
    JOB[JOB_WORKER_CPU] = 4;
}

static void hold_clock(struct stage *s)
{
    GPU(0)[GPU_CLOCK] = 705;
    GPU(0)[GPU_POWER] *= 0.3;
    GPU(0)[GPU_TEMP] = 44;
}

static void lag_behind(struct stage *s)
{
    stage_load_all(s, 56);
    stage_load(s, 2, 100);
}

static void crowd_gpu_0(struct stage *s)
{
    for (size_t i = 1; i < 8; i++) {
        const struct proc rank = s->snapshot->procs[i];
        struct proc *extra = snapshot_copy_proc(s->snapshot, &rank);

        extra->gpu_index = 0;
        extra->value[PROC_UTIL] = 0;
        extra->value[PROC_VRAM] = 1520;
        GPU(0)[GPU_VRAM_USED] += 1520;
    }
}

static void share_a_gpu(struct stage *s)
{
    struct job *other = stage_add_job(s, "sweep.py", "guest", 52000);

    stage_add_rank(s, other, 52010, 0, 3900, "python sweep.py")->value[PROC_UTIL] = 47;
    s->snapshot->procs[0].value[PROC_UTIL] = 49;
}

static void underfill(struct stage *s)
{
    for (int i = 0; i < 8; i++)
        spin(s, i, 17);
}

static void abandon_worker(struct stage *s)
{
    stage_load(s, 0, 0);
    s->snapshot->procs[0].orphan = true;
    s->snapshot->procs[0].state = 'S';
    s->snapshot->procs[0].cmd = "python -c from multiprocessing.spawn import spawn_main";
}

static void leak(struct stage *s)
{
    const double leaked = fmin(9 * s->t, 4700);

    GPU(0)[GPU_VRAM_USED] += leaked;
    JOB[JOB_VRAM] += leaked;
    s->snapshot->procs[0].value[PROC_VRAM] += leaked;
}

static void transcode(struct stage *s)
{
    stage_load(s, 0, 8);
    GPU(0)[GPU_ENCODER] = 100;
    s->snapshot->jobs[0].name = "ffmpeg";
    s->snapshot->procs[0].cmd = "ffmpeg -i in.mkv -c:v hevc_nvenc out.mkv";
}

static void stream_weights(struct stage *s)
{
    for (int i = 0; i < 8; i++) {
        GPU(i)[GPU_MEM_UTIL] = 93;
        GPU(i)[GPU_DRAM_ACTIVE] = 84 + 3 * stage_noise(s, i);
        GPU(i)[GPU_TENSOR_ACTIVE] = 7;
    }
}

static void use_fp32(struct stage *s)
{
    for (int i = 0; i < 8; i++)
        GPU(i)[GPU_TENSOR_ACTIVE] = 0;
}

static void bind_far_away(struct stage *s)
{
    stage_load(s, 0, 72);
    JOB[JOB_NUMA_NODE] = 1;
}

static void fall_back_to_cpu(struct stage *s)
{
    stage_vacate(s, 0);
    JOB[JOB_GPU_LIBRARIES] = 1;
    JOB[JOB_CPU] = 1580;
}

static void use_one_of_eight(struct stage *s)
{
    keep_only_gpus(s, 1);
}

static void park(struct stage *s)
{
    starve(s, 0, 0.01, 0);
    GPU(0)[GPU_PSTATE] = 8;
    GPU(0)[GPU_CLOCK] = 210;
}

static void idle_for_no_reason(struct stage *s)
{
    starve(s, 33, 0.4, 0);
}

static void mix_troubles(struct stage *s)
{
    if (s->t > 340)
        limit_cpu(s);
    GPU(4)[GPU_THROTTLE] = THROTTLE_SW_THERMAL;
    GPU(4)[GPU_TEMP] = 87 + stage_noise(s, 4) / 2;
    GPU(4)[GPU_CLOCK] = 1410;
    GPU(4)[GPU_POWER] *= 0.8;
    GPU(6)[GPU_MEM_UTIL] = 93;
    GPU(6)[GPU_DRAM_ACTIVE] = 84;
    GPU(6)[GPU_TENSOR_ACTIVE] = 7;
    stage_load(s, 7, 0);
    GPU(7)[GPU_VRAM_USED] = s->snapshot->procs[7].value[PROC_VRAM] = s->snapshot->jobs[4].value[JOB_VRAM] = 14200;
    s->snapshot->procs[7].value[PROC_CPU] = s->snapshot->jobs[4].value[JOB_CPU] = 0;
}

static void empty_node(struct stage *s)
{
    keep_only_gpus(s, 0);
    s->snapshot->job_count = s->snapshot->member_count = 0;
}

enum { LONG_S = 400 };

const struct scenario scenarios[] = {
    { .name = "cpu-quota-throttled", .spoil = limit_cpu, .toured = true },
    { .name = "healthy", .toured = true },
    { .name = "confirmed-throttle", .spoil = overheat, .toured = true },
    { .name = "potential-io-bound-pipeline", .spoil = wait_for_storage, .toured = true },
    { .name = "pcie-link-degraded", .spoil = narrow_link, .toured = true },
    { .name = "potential-cpu-bound-preprocessing", .spoil = overwork_loaders, .toured = true },
    { .name = "gpu-ecc-errors", .spoil = spoil_memory, .toured = true },
    { .name = "straggler-gpu", .spoil = lag_behind, .toured = true },
    { .name = "gpu-lost", .spoil = lose_a_gpu, .toured = true },
    { .name = "driver-mismatch", .spoil = mismatch_driver },
    { .name = "container-lost-gpu", .spoil = revoke_devices },
    { .name = "gpu-xid-error", .spoil = log_xid },
    { .name = "gpu-reset", .build = build_laptop, .spoil = log_reset },
    { .name = "fabric-not-ready", .spoil = stop_fabric },
    { .name = "host-oom-kill", .spoil = log_oom },
    { .name = "thermal-violation-outlier", .spoil = run_warm },
    { .name = "nvlink-health", .spoil = drop_links },
    { .name = "rdma-link-health", .spoil = drop_port },
    { .name = "pcie-errors", .spoil = replay_packets },
    { .name = "wrong-gpu", .build = build_laptop, .spoil = compute_on_integrated },
    { .name = "vram-spill", .build = build_workstation, .spoil = spill },
    { .name = "host-memory-pressure", .spoil = limit_memory },
    { .name = "cpu-affinity-narrow", .spoil = pin_cpus },
    { .name = "cpu-contention", .spoil = crowd_cpus },
    { .name = "shm-full", .spoil = fill_shm },
    { .name = "network-fallback", .spoil = use_sockets },
    { .name = "collective-stall", .spoil = stall_collective, .lead_s = 90 },
    { .name = "model-on-cpu", .build = build_workstation, .spoil = offload_layers },
    { .name = "pcie-saturated", .build = build_workstation, .spoil = saturate_link },
    { .name = "periodic-stall", .spoil = checkpoint_often, .lead_s = LONG_S + 20 },
    { .name = "single-thread-bound", .build = build_workstation, .spoil = peg_a_thread },
    { .name = "clocks-held-low", .build = build_workstation, .spoil = hold_clock },
    { .name = "rank-placement", .spoil = crowd_gpu_0 },
    { .name = "gpu-shared", .build = build_workstation, .spoil = share_a_gpu },
    { .name = "sm-underfilled", .spoil = underfill },
    { .name = "orphan-holds-vram", .build = build_workstation, .spoil = abandon_worker },
    { .name = "vram-growth", .build = build_workstation, .spoil = leak, .lead_s = 310 },
    { .name = "video-engine-bound", .build = build_workstation, .spoil = transcode },
    { .name = "memory-bandwidth-bound", .spoil = stream_weights },
    { .name = "tensor-cores-idle", .spoil = use_fp32, .lead_s = LONG_S },
    { .name = "numa-remote", .build = build_workstation, .spoil = bind_far_away },
    { .name = "cpu-fallback", .build = build_workstation, .spoil = fall_back_to_cpu },
    { .name = "allocated-but-idle", .spoil = use_one_of_eight, .lead_s = LONG_S },
    { .name = "gpu-parked", .build = build_workstation, .spoil = park },
    { .name = "unexplained-underuse", .build = build_workstation, .spoil = idle_for_no_reason },
    { .name = "mixed", .build = build_shared_node, .spoil = mix_troubles, .lead_s = LONG_S },
    { .name = "idle", .spoil = empty_node },
    { .name = "one-gpu", .build = build_workstation },
    { .name = "many-gpus", .build = build_large_node, .spoil = overheat },
    { .name = "mig", .build = build_mig_node },
    { .name = "laptop", .build = build_laptop },
};
const size_t scenario_count = COUNT_OF(scenarios);

const struct scenario *scenario_find(const char *name)
{
    for (size_t i = 0; i < scenario_count; i++)
        if (text_equal(scenarios[i].name, name))
            return &scenarios[i];
    return NULL;
}

void scenario_play(const struct scenario *scenario, struct stage *stage)
{
    (scenario->build ? scenario->build : build_training_node)(stage);
    if (scenario->spoil && stage->t >= 0)
        scenario->spoil(stage);
}
