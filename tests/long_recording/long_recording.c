/*
 * long_recording SECONDS FILE [FIRST_SECOND]: records a simulated node at 1 s, through the real rules and writer.
 * It has 8 GPUs and 32 processes in 4 jobs. Every reading that moves on a real node gets new random noise each second.
 * In the last 10 minutes of each hour, the first job's CPU quota starves it.
 */
#include "diagnose/diagnoser.h"
#include "formats/recorder.h"
#include "formats/recording.h"
#include "sources/demo/stage.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { GPUS = 8, JOBS = 4, PROCS_PER_GPU = 4, HOUR_S = 3600, TROUBLE_S = 600 };
static const double first_ts = 1772323200; /* 2026-03-01 UTC */

/* Uniform, and the same on every run. */
static double between(double low, double high)
{
    static uint64_t state = 1;

    state = state * 6364136223846793005U + 1442695040888963407U;
    return low + (high - low) * (double)(state >> 11) / 0x1p53;
}

static void shake_gpu(struct gpu *gpu, double util)
{
    static double energy[GPUS], capped_ns[GPUS];
    double *v = gpu->value;

    v[GPU_UTIL] = util;
    v[GPU_MEM_UTIL] = util * between(0.4, 0.5);
    v[GPU_SM_ACTIVE] = util * between(0.85, 0.95);
    v[GPU_SM_OCCUPANCY] = util * between(0.35, 0.45);
    v[GPU_TENSOR_ACTIVE] = util * between(0.55, 0.65);
    v[GPU_DRAM_ACTIVE] = util * between(0.3, 0.4);
    v[GPU_VRAM_USED] = 62400;
    v[GPU_TEMP] = between(62, 67);
    v[GPU_TEMP_MEM] = between(68, 71);
    v[GPU_POWER] = 120 + util * between(4.9, 5.5);
    v[GPU_CLOCK] = 1980 - 15 * floor(between(0, 4));
    v[GPU_ENERGY] = energy[gpu->index] += v[GPU_POWER];
    v[GPU_VIOLATION_POWER] = capped_ns[gpu->index] += between(0, 1) < 0.1 ? between(0, 5e7) : 0;
    v[GPU_PCIE_RX] = between(8e8, 1.2e9);
    v[GPU_PCIE_TX] = between(1e8, 2e8);
    v[GPU_NVLINK_RX] = between(4e10, 6e10);
    v[GPU_NVLINK_TX] = between(4e10, 6e10);
}

static void add_process(struct stage *stage, struct job *job, const struct gpu *gpu, int pid)
{
    static double read_bytes[GPUS * PROCS_PER_GPU];
    struct snapshot *snapshot = stage->snapshot;
    char command[160];

    TEXT_FORMAT(command, "/opt/conda/bin/python %s --config configs/large.yaml --local-rank %d", job->name,
                pid - job->pid);

    struct proc *proc = stage_add_rank(stage, job, pid, gpu->index, 15500, snapshot_text(snapshot, command));
    struct member *member = &snapshot->members[snapshot->proc_count - 1];

    snapshot->member_count = snapshot->proc_count; /* without its workers */
    proc->start = member->start = 400000 + (uint64_t)pid;
    proc->value[PROC_UTIL] = gpu->value[GPU_UTIL] / PROCS_PER_GPU + between(-2, 2);
    proc->value[PROC_CPU] = member->cpu_pct = round(between(400, 600)) / 10;
    proc->value[PROC_RSS] = member->rss_mb = round(between(8200, 8204));
    proc->value[PROC_IO_READ] = read_bytes[snapshot->proc_count - 1] +=
        between(0, 1) < 0.25 ? 4096 * floor(between(0, 9000)) : 0;
}

static void add_job(struct stage *stage, int number, bool starved)
{
    static const char *const names[JOBS] = { "train.py", "finetune.py", "distill.py", "evaluate.py" };
    struct job *job = stage_add_job(stage, names[number], "ml", 41000 + 100 * number);
    double *v = job->value;

    for (int i = 0; i < GPUS / JOBS * PROCS_PER_GPU; i++) {
        struct gpu *gpu = &stage->snapshot->gpus[number * GPUS / JOBS + i / PROCS_PER_GPU];

        if (i % PROCS_PER_GPU == 0)
            shake_gpu(gpu, starved ? between(18, 30) : between(90, 100));
        add_process(stage, job, gpu, job->pid + i);
    }
    v[JOB_WORKERS] = v[JOB_WORKER_CPU] = 0;
    v[JOB_AGE] = HOUR_S + stage->t;
    v[JOB_RSS] = between(65600, 65630);
    v[JOB_CPU] = between(380, 400);
    v[JOB_CPU_WAIT] = starved ? between(900, 1200) : between(0, 3);
    v[JOB_BUSIEST_THREAD] = between(50, 60);
    v[JOB_READ] = 4096 * floor(between(0, 20000));
    v[JOB_NET] = between(1e4, 1e5);
    v[JOB_CPUS_IDLE] = between(90, 96);
    v[JOB_CPU_QUOTA] = starved ? 4 : 16;
    v[JOB_THROTTLED] = starved ? between(75, 85) : 0;
    v[JOB_MEM_USED] = 4096 * floor(between(1.7e7, 1.701e7));
}

static struct snapshot *simulate(double t)
{
    struct snapshot *snapshot = snapshot_new();
    struct stage stage = { .snapshot = snapshot, .t = t, .step = 1 };
    const double late = between(0, 0.003);

    snapshot->ts = first_ts + t + late;
    snapshot->clock = 5000 + t + late;
    build_training_node(&stage);
    snapshot->proc_count = snapshot->job_count = snapshot->member_count = 0;
    for (int number = 0; number < JOBS; number++)
        add_job(&stage, number, number == 0 && fmod(t, HOUR_S) >= HOUR_S - TROUBLE_S);
    snapshot->node[NODE_LOAD] = between(15, 17);
    snapshot->node[NODE_CPU_USER] = between(11, 14);
    snapshot->node[NODE_CPU_SYS] = between(1, 2);
    snapshot->node[NODE_MEM_AVAILABLE] = 1024 * floor(between(1.7e9, 1.701e9));
    snapshot_round(snapshot);
    return snapshot;
}

int main(int argc, char **argv)
{
    const struct rotation one_file = { INFINITY, INFINITY, INFINITY };
    struct recording_line line = { 0 };
    struct settings settings;
    char error[400] = "usage: long_recording SECONDS FILE [FIRST_SECOND]";
    struct recording_writer *writer = argc >= 3 ? recording_writer_open(argv[2], one_file, error, sizeof error) : NULL;

    if (!writer) {
        fprintf(stderr, "%s\n", error);
        return 2;
    }
    settings_init(&settings);

    struct diagnoser *diagnoser = diagnoser_new(&settings);

    for (long t = argc > 3 ? strtol(argv[3], NULL, 10) : 0, end = t + strtol(argv[1], NULL, 10); t < end; t++) {
        struct snapshot *snapshot = simulate((double)t);

        line.text.length = 0;
        recording_encode(&line.text, diagnoser_add(diagnoser, snapshot), first_ts);
        recording_writer_add(writer, &line);
        if (t % RECORDER_FLUSH_S == 0 || t + 1 == end)
            recording_writer_flush(writer);
        snapshot_release(snapshot);
    }

    const size_t lost = recording_writer_tally(writer).lost;

    recording_writer_close(writer);
    diagnoser_free(diagnoser);
    buffer_free(&line.text);
    return lost > 0;
}
