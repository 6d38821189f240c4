#include "sources/demo/stage.h"

#include "model/text.h"

#include <math.h>

enum { LOG_EVERY_S = 300, WORKERS_A_RANK = 2, FIRST_PID = 41210 };

static const char train[] = "python train.py --workers 2 --bf16";

struct model {
    const char *name, *vendor, *driver, *version;
    double vram_mb, limit_w, clock, top_clock, mem_clock, pcie_gen, links;
};

static const struct model h100 = {
    "NVIDIA H100 80GB HBM3", "nvidia", "nvidia", "580.159", 81559, 700, 1980, 1980, 2619, 5, 18
};
static const struct model rtx4090 = {
    "NVIDIA GeForce RTX 4090", "nvidia", "nvidia", "580.159", 24564, 450, 2730, 3105, 10501, 4, NAN
};
static const struct model rtx4070 = {
    "NVIDIA GeForce RTX 4070 Laptop GPU", "nvidia", "nvidia", "580.159", 8188, 115, 2175, 3105, 8001, 4, NAN
};
static const struct model iris = { "Intel Iris Xe Graphics", "intel", "i915", "", NAN, 28, 1300, 1400, NAN, NAN, NAN };

double stage_noise(const struct stage *stage, int seed)
{
    const double t = stage->snapshot->clock, phase = seed * 1.7;

    return 0.5 * sin(t * 0.37 + phase) + 0.3 * sin(t * 1.31 + 2 * phase) + 0.2 * sin(t * 2.9 + 5 * phase);
}

void stage_load(struct stage *stage, int index, double util)
{
    struct snapshot *snapshot = stage->snapshot;
    double *v = snapshot->gpus[index].value;
    const double wobble = fmin(util, 100 - util) / 4 + (util > 0 && util < 100 ? 1 : 0);
    const double share = fmin(100, util + wobble * stage_noise(stage, index)) / 100;
    const double effort = share * (0.96 + 0.03 * stage_noise(stage, index + 100));

    v[GPU_UTIL] = 100 * share;
    v[GPU_MEM_UTIL] = 48 * effort;
    v[GPU_POWER] = v[GPU_POWER_LIMIT] * (0.16 + 0.78 * effort);
    v[GPU_TEMP] = 33 + index % 4 + 33 * effort;
    v[GPU_PCIE_RX] = v[GPU_PCIE_GEN] * 180e6 * effort;
    v[GPU_PCIE_TX] = v[GPU_PCIE_RX] / 6;
    if (v[GPU_NVLINK_TOTAL] > 0) {
        v[GPU_SM_ACTIVE] = 94 * effort;
        v[GPU_SM_OCCUPANCY] = 41 * effort;
        v[GPU_TENSOR_ACTIVE] = 62 * effort;
        v[GPU_DRAM_ACTIVE] = 37 * effort;
        v[GPU_TEMP_MEM] = v[GPU_TEMP] + 4;
        v[GPU_NVLINK_RX] = v[GPU_NVLINK_TX] = 48e9 * effort;
    } else {
        v[GPU_FAN] = 30 + 42 * effort;
    }
    for (size_t i = 0; i < snapshot->proc_count; i++)
        if (snapshot->procs[i].gpu_index == index && snapshot->procs[i].kind == PROC_COMPUTE)
            snapshot->procs[i].value[PROC_UTIL] = v[GPU_UTIL];
}

void stage_load_all(struct stage *stage, double util)
{
    for (size_t i = 0; i < stage->snapshot->gpu_count; i++)
        stage_load(stage, (int)i, util);
}

void stage_vacate(struct stage *stage, int index)
{
    struct snapshot *snapshot = stage->snapshot;
    struct gpu_set gone = { 0 };
    size_t kept = 0;

    for (size_t i = 0; i < snapshot->proc_count; i++)
        if (snapshot->procs[i].gpu_index != index)
            snapshot->procs[kept++] = snapshot->procs[i];
    snapshot->proc_count = kept;
    gpu_set_add(&gone, index);
    for (size_t i = 0; i < snapshot->job_count; i++)
        gpu_set_remove(&snapshot->jobs[i].gpus, &gone);
    snapshot->gpus[index].value[GPU_VRAM_USED] = 0;
    stage_load(stage, index, 0);
}

void stage_log(struct stage *stage, struct marker marker)
{
    marker.ts = stage->snapshot->ts;
    if (floor(stage->t / LOG_EVERY_S) > floor((stage->t - stage->step) / LOG_EVERY_S))
        marker_list_add(&stage->snapshot->markers, &marker);
}

static void add_member(struct stage *stage, const struct job *job, int pid, int ppid, const char *name, double cpu)
{
    struct member *member = snapshot_add_member(stage->snapshot, job, pid);

    member->ppid = ppid;
    member->state = cpu > 50 ? 'R' : 'S';
    member->name = name;
    member->cpu_pct = cpu;
    member->rss_mb = 40 * cpu;
    member->threads = cpu > 50 ? 14 : 2;
}

struct job *stage_add_job(struct stage *stage, const char *name, const char *user, int pid)
{
    static const enum job_metric zeroes[] = { JOB_VRAM,       JOB_RSS,          JOB_THREADS,     JOB_WORKERS,
                                              JOB_CPU,        JOB_CPU_WAIT,     JOB_IO_WAIT,     JOB_BUSY_THREADS,
                                              JOB_WORKER_CPU, JOB_BUSY_WORKERS, JOB_READ,        JOB_WRITE,
                                              JOB_NET,        JOB_NET_SENT,     JOB_LOOPBACK,    JOB_MEM_PRESSURE,
                                              JOB_SWAP,       JOB_THROTTLED,    JOB_MAJOR_FAULTS };
    struct job *job = snapshot_add_job(stage->snapshot, name);
    char cpus[16];

    for (size_t i = 0; i < sizeof zeroes / sizeof *zeroes; i++)
        job->value[zeroes[i]] = 0;
    TEXT_FORMAT(cpus, "0-%.0f", stage->snapshot->node[NODE_CPUS] - 1);
    job->name = name;
    job->user = user;
    job->pid = pid;
    job->cpu_list = snapshot_text(stage->snapshot, cpus);
    job->busiest_thread = "python";
    job->value[JOB_AGE] = 3 * 3600 + stage->snapshot->clock;
    job->value[JOB_BUSIEST_THREAD] = 64 + 6 * stage_noise(stage, pid);
    job->value[JOB_CPUS_ALLOWED] = stage->snapshot->node[NODE_CPUS];
    job->value[JOB_CPUS_IDLE] = 0.85 * stage->snapshot->node[NODE_CPUS];
    job->value[JOB_SHM_USED] = 1.2 * GIB;
    job->value[JOB_SHM_TOTAL] = 16 * GIB;
    add_member(stage, job, pid, 1, "launcher", 0.2);
    return job;
}

struct proc *stage_add_rank(struct stage *stage, struct job *job, int pid, int index, double vram_mb, const char *cmd)
{
    struct proc *proc = snapshot_add_proc(stage->snapshot, pid, index);
    const double cpu = 62 + 6 * stage_noise(stage, pid), worker_cpu = 30 + 5 * stage_noise(stage, pid + 1);

    proc->kind = PROC_COMPUTE;
    proc->state = 'R';
    proc->user = job->user;
    proc->cmd = cmd;
    proc->job_id = job->id;
    proc->value[PROC_VRAM] = vram_mb;
    proc->value[PROC_CPU] = cpu;
    proc->value[PROC_RSS] = 40 * cpu;
    stage->snapshot->gpus[index].value[GPU_VRAM_USED] += vram_mb;

    gpu_set_add(&job->gpus, index);
    add_member(stage, job, pid, job->pid, "python", cpu);
    for (int i = 1; i <= WORKERS_A_RANK; i++)
        add_member(stage, job, pid + 100 * i, pid, "pt_data_worker", worker_cpu);
    job->value[JOB_VRAM] += vram_mb;
    job->value[JOB_RSS] += 40 * (cpu + WORKERS_A_RANK * worker_cpu);
    job->value[JOB_THREADS] += 14 + 2 * WORKERS_A_RANK;
    job->value[JOB_WORKERS] += WORKERS_A_RANK;
    job->value[JOB_CPU] += cpu + WORKERS_A_RANK * worker_cpu;
    job->value[JOB_WORKER_CPU] += WORKERS_A_RANK * worker_cpu;
    job->value[JOB_CPU_WAIT] += 0.4;
    job->value[JOB_IO_WAIT] += 0.7;
    job->value[JOB_READ] += (22 + 4 * stage_noise(stage, pid + 2)) * MIB;
    return proc;
}

static void add_health(double *v, const struct model *model)
{
    for (size_t i = 0; i < gpu_metrics.count; i++)
        if (gpu_metrics.rows[i].health && i != GPU_LAST_XID)
            v[i] = 0;
    v[GPU_NVLINK_TOTAL] = v[GPU_NVLINK_ACTIVE] = model->links;
    v[GPU_FABRIC_STATE] = 3;
}

static struct gpu *add_gpu(struct stage *stage, const struct model *model)
{
    struct gpu *gpu = snapshot_add_gpu(stage->snapshot);
    double *v = gpu->value;

    TEXT_COPY(gpu->name, model->name);
    TEXT_COPY(gpu->vendor, model->vendor);
    TEXT_COPY(gpu->driver, model->driver);
    TEXT_COPY(gpu->driver_version, model->version);
    TEXT_FORMAT(gpu->uuid, "GPU-00000000-0000-0000-0000-%012d", gpu->index + 1);
    TEXT_FORMAT(gpu->pci, "0000:%02x:00.0", 0x1a + 3 * gpu->index);
    v[GPU_VRAM_TOTAL] = model->vram_mb;
    v[GPU_VRAM_USED] = 0 * model->vram_mb;
    v[GPU_POWER_LIMIT] = v[GPU_POWER_DEFAULT] = model->limit_w;
    v[GPU_CLOCK] = model->clock;
    v[GPU_CLOCK_MAX] = model->top_clock;
    v[GPU_MEM_CLOCK] = v[GPU_MEM_CLOCK_MAX] = model->mem_clock;
    v[GPU_PCIE_GEN] = v[GPU_PCIE_GEN_MAX] = v[GPU_PCIE_GEN_CARD] = model->pcie_gen;
    v[GPU_PCIE_WIDTH] = v[GPU_PCIE_WIDTH_MAX] = isnan(model->pcie_gen) ? NAN : 16;
    v[GPU_THROTTLE] = v[GPU_PSTATE] = v[GPU_ENCODER] = v[GPU_DECODER] = v[GPU_NUMA_NODE] = 0;
    v[GPU_INTEGRATED] = v[GPU_UNIFIED_MEMORY] = isnan(model->vram_mb);
    v[GPU_TEMP_LIMIT] = 87;
    v[GPU_TEMP_SLOWDOWN] = 89;
    if (model->links > 0)
        add_health(v, model);
    return gpu;
}

static void build_host(struct stage *stage, const char *name, double cpus, double memory_gib)
{
    static const char *const sources[] = { "demo", SOURCE_NAME_KERNEL_LOG, SOURCE_NAME_HOST };
    double *v = stage->snapshot->node;

    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++)
        TEXT_COPY(snapshot_add_source(stage->snapshot, sources[i])->detail, "simulated");
    TEXT_COPY(stage->snapshot->host, name);
    v[NODE_CPUS] = cpus;
    v[NODE_CPU_USER] = 11 + 2 * stage_noise(stage, 200);
    v[NODE_CPU_SYS] = 2 + stage_noise(stage, 201) / 2;
    v[NODE_LOAD] = cpus * 0.13;
    v[NODE_CPU_IOWAIT] = v[NODE_CPU_STEAL] = v[NODE_SWAP_USED] = v[NODE_SWAP_TOTAL] = v[NODE_PID_NAMESPACE] = 0;
    v[NODE_MEM_TOTAL] = memory_gib * GIB;
    v[NODE_MEM_AVAILABLE] = 0.81 * memory_gib * GIB;
}

static void add_training_pod(struct stage *stage, const char *name, int gpus, const char *cmd)
{
    const int first_gpu = (int)stage->snapshot->gpu_count;
    struct job *job = stage_add_job(stage, name, "ml", FIRST_PID + 1000 * first_gpu - 10);

    job->kind = JOB_POD;
    job->runtime = "containerd";
    job->pod_namespace = "research";
    job->pod_container = "trainer";
    for (int i = 0; i < gpus; i++) {
        const int index = add_gpu(stage, &h100)->index;

        stage_add_rank(stage, job, job->pid + 10 + i, index, 62400 + 90 * i, cmd)->pod = name + sizeof "pod";
        stage_load(stage, index, 98);
    }
    job->allocated = job->gpus;
}

void build_training_node(struct stage *stage)
{
    build_host(stage, "node-17", 96, 2015);
    add_training_pod(stage, "pod/llama-ft-0", 8, train);
    for (int i = 0; i < 4; i++) {
        char name[16];

        TEXT_FORMAT(name, "mlx5_%d:1", i);

        struct port *port = snapshot_add_port(stage->snapshot, name);

        TEXT_COPY(port->model, "MT4129");
        TEXT_COPY(port->link_layer, "InfiniBand");
        port->value[PORT_UP] = 1;
        port->value[PORT_RATE] = 400;
        port->value[PORT_TRAFFIC] = 9e9;
        port->value[PORT_BYTES] = 9e9 * stage->snapshot->clock;
        port->value[PORT_ERRORS] = port->value[PORT_DOWNED] = 0;
    }
}

void build_shared_node(struct stage *stage)
{
    build_host(stage, "node-17", 96, 2015);
    add_training_pod(stage, "pod/llama-ft-0", 4, train);
    add_training_pod(stage, "pod/vision-3", 1, "python finetune.py --model vit-h");
    add_training_pod(stage, "pod/speech-1", 1, "python distill.py --epochs 40");
    add_training_pod(stage, "pod/chat-api", 1, "vllm serve llama-70b-awq");
    add_training_pod(stage, "pod/notebook", 1, "python -m ipykernel_launcher");
}

void build_large_node(struct stage *stage)
{
    static const char *const pods[] = { "pod/llama-ft-0", "pod/llama-ft-1", "pod/llama-ft-2", "pod/llama-ft-3",
                                        "pod/vision-0",   "pod/vision-1",   "pod/speech-0",   "pod/eval-0" };

    build_host(stage, "rack-2", 768, 8060);
    for (int i = 0; i < 8; i++)
        add_training_pod(stage, pods[i], 8, train);
}

static void add_desktop(struct stage *stage, int index)
{
    struct proc *proc =
        stage_add_rank(stage, stage_add_job(stage, "Xorg", "root", 1180), 1184, index, 180, "/usr/lib/xorg/Xorg");

    proc->kind = PROC_GRAPHICS;
    proc->value[PROC_UTIL] = 1;
}

void build_workstation(struct stage *stage)
{
    build_host(stage, "workstation", 32, 64);
    add_gpu(stage, &rtx4090);
    stage_add_rank(stage, stage_add_job(stage, "train.py", "ml", FIRST_PID - 10), FIRST_PID, 0, 19650,
                   "python train.py");
    add_desktop(stage, 0);
    stage_load(stage, 0, 96);
}

void build_laptop(struct stage *stage)
{
    build_host(stage, "laptop", 20, 32);

    struct gpu *discrete = add_gpu(stage, &rtx4070);

    metric_set_unknown(discrete->value, GPU_METRIC_COUNT);
    discrete->state = GPU_ASLEEP;
    TEXT_COPY(discrete->detail, "runtime-suspended, and left so");
    add_gpu(stage, &iris);
    add_desktop(stage, 1);
    stage_load(stage, 1, 3);
}

void build_mig_node(struct stage *stage)
{
    static const struct {
        const char *profile, *job;
        double total_mb;
    } parts[] = { { "3g.40gb", "serve.py", 40448 }, { "2g.20gb", "embed.py", 20096 }, { "1g.10gb", "notebook", 9984 } };

    build_host(stage, "node-21", 48, 512);
    for (int index = 0; index < 2; index++) {
        double *v = add_gpu(stage, &h100)->value;

        stage_load(stage, index, 70);
        for (int i = 0; i < 3; i++) {
            struct mig *mig = snapshot_add_mig(stage->snapshot, index);
            struct job *job =
                index ? &stage->snapshot->jobs[i] : stage_add_job(stage, parts[i].job, "ml", FIRST_PID + 1000 * i);

            TEXT_COPY(mig->profile, parts[i].profile);
            mig->instance = i + 1;
            mig->vram_total_mb = parts[i].total_mb;
            mig->vram_used_mb = round(parts[i].total_mb * 0.7);
            mig->sm_active_pct = round(80 - 20 * i + 8 * stage_noise(stage, i));
            stage_add_rank(stage, job, job->pid + 1 + index, index, mig->vram_used_mb, parts[i].job)->mig_instance =
                i + 1;
        }
        v[GPU_MIG] = 1;
        v[GPU_UTIL] = v[GPU_MEM_UTIL] = v[GPU_ENCODER] = v[GPU_DECODER] = NAN;
    }
}
