/* Processes and jobs. Their strings belong to the snapshot that holds them (snapshot_text), and are never NULL. */
#pragma once

#include "model/gpu.h"

enum proc_kind { PROC_KIND_UNKNOWN, PROC_COMPUTE, PROC_GRAPHICS, PROC_KIND_COUNT };

extern const char *const proc_kind_names[PROC_KIND_COUNT];

/* One process on one GPU. */
struct proc {
    int pid;
    uint64_t start; /* in clock ticks since boot; with pid, its identity. 0 when the process could not be seen */
    int gpu_index;
    int mig_instance;    /* the GPU instance's id, or -1 */
    enum proc_kind kind; /* compute, when it is both */
    char state;          /* as in /proc/PID/stat; 0 when unknown */
    bool orphan;         /* a worker process whose parent is gone; never a daemon */
    const char *user;
    const char *cmd;
    const char *job_id;    /* struct job's id */
    const char *container; /* its id */
    const char *pod;       /* its name, else its uid */
    const char *slurm_job;
    double value[PROC_METRIC_COUNT];
};

enum job_kind { JOB_PROCESS_TREE, JOB_CONTAINER, JOB_POD, JOB_SLURM, JOB_KIND_COUNT };

extern const char *const job_kind_names[JOB_KIND_COUNT];

struct job {
    const char *id;   /* the same for as long as the job lives */
    unsigned id_hash; /* of the id that it was added with */
    const char *name; /* short, for a sentence or a column: "train.py", "pod/llama-ft-0", "slurm/4242" */
    const char *user;
    enum job_kind kind;
    const char *runtime; /* "docker", "podman", "containerd", "cri-o", "lxc" */
    const char *pod_namespace;
    const char *pod_container; /* the name that a pod gives the container of its oldest GPU process */
    const char *cgroup;
    const char *quota_cgroup;   /* the one that JOB_CPU_QUOTA is set on */
    const char *cpu_list;       /* the CPUs that JOB_CPUS_ALLOWED counts: "0-3,8" */
    const char *busiest_thread; /* its name */
    const char *rival;          /* the work outside the job that takes most of its CPUs: "ffmpeg (pid 912)" */
    const char *waits_on;       /* what its waiting threads are blocked in, when known: "nfs", "fuse", "disk" */
    int pid;                    /* its topmost process */
    struct gpu_set gpus;        /* empty for a job that only holds an allocation, or only burns CPU */
    struct gpu_set allocated;   /* the GPUs that Slurm or Kubernetes gave it, where that can be told */
    double value[JOB_METRIC_COUNT];
};

/* A process of a job, whether or not it holds a GPU. */
struct member {
    const char *job_id;
    int pid;
    int ppid;
    uint64_t start;
    char state;
    const char *name;
    double cpu_pct;
    double rss_mb;
    double threads;
};
