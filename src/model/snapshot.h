/* One instant of a node. It is filled by one thread, then only read. */
#pragma once

#include "model/job.h"
#include "model/marker.h"

enum source_state {
    SOURCE_OK,
    SOURCE_PARTIAL, /* it works, but some of it is hidden */
    SOURCE_ABSENT,  /* this machine has no such thing */
    SOURCE_DENIED,  /* permission is missing */
    SOURCE_FAILED,
    SOURCE_STARTING, /* it has not answered yet */
    SOURCE_HUNG,
    SOURCE_STATE_COUNT
};

/* The failures of a whole driver that are findings in themselves. */
enum source_fault {
    SOURCE_FAULT_NONE,
    SOURCE_VERSION_MISMATCH,
    SOURCE_NOT_LOADED,     /* although a card is there */
    SOURCE_ACCESS_REVOKED, /* in a container, the device files are there but may not be opened */
    SOURCE_DRIVER_STUCK,   /* it hangs or fails before it lists any GPU */
    SOURCE_FAULT_COUNT
};

extern const char *const source_state_names[SOURCE_STATE_COUNT];
extern const char *const source_fault_names[SOURCE_FAULT_COUNT];

/* The names of the sources that rules and views ask about. Any other source is a GPU driver or a file. */
#define SOURCE_NAME_HOST "host"
#define SOURCE_NAME_KERNEL_LOG "kernel-log"
/* These two are GPU drivers, which also tell the operating system. */
#define SOURCE_NAME_APPLE "apple"
#define SOURCE_NAME_WINDOWS "wddm"

struct source_status {
    char name[24];
    enum source_state state;
    enum source_fault fault;
    char detail[240]; /* what was read, or why not; no full stop */
    char remedy[240]; /* what to do about it, as sentences */
};

struct mig {
    int gpu_index;
    int instance; /* the GPU instance's id */
    int compute_instance;
    char uuid[UUID_SIZE];
    char profile[24]; /* "3g.40gb" */
    double vram_used_mb, vram_total_mb, sm_active_pct;
};

/* An InfiniBand or RoCE port. */
struct port {
    char name[40];       /* "mlx5_0:1" */
    char model[24];      /* ports of one model and link layer are peers */
    char link_layer[16]; /* "InfiniBand", "Ethernet" */
    double value[PORT_METRIC_COUNT];
};

/* Where the readings come from. Only a live snapshot's processes are this machine's. */
enum origin { ORIGIN_LIVE, ORIGIN_SYSROOT, ORIGIN_DEMO, ORIGIN_FILE, ORIGIN_REMOTE, ORIGIN_COUNT };

extern const char *const origin_names[ORIGIN_COUNT];

struct snapshot {
    double ts;    /* wall time, in seconds since 1970 */
    double clock; /* seconds on a clock that never jumps; all spans are measured on it */
    enum origin origin;
    bool recorded;        /* read back from a file, but taken by gpuwhy itself, and so judged as it was then */
    double session;       /* the wall time at which its recorder started, or 0 */
    double session_clock; /* clock as it was recorded, which starts afresh with each session */
    char host[72];
    char scenario[40]; /* the demo's */
    double node[NODE_METRIC_COUNT];
    struct marker_list markers; /* new since the previous snapshot */

    struct source_status *sources;
    struct gpu *gpus;
    struct mig *migs;
    struct proc *procs;
    struct job *jobs;
    struct member *members;
    struct port *ports;
    size_t source_count, gpu_count, mig_count, proc_count, job_count, member_count, port_count;

    struct text_block *texts;
    unsigned references;
};

/* Empty, with one reference. References are not atomic: a snapshot belongs to one thread at a time. */
struct snapshot *snapshot_new(void);
struct snapshot *snapshot_retain(struct snapshot *snapshot);
/* Accepts NULL. */
void snapshot_release(struct snapshot *snapshot);

/* A clean copy of at most 4 KiB that lives as long as the snapshot. NULL counts as empty. */
const char *snapshot_text(struct snapshot *snapshot, const char *text);

/* Each appends an item with everything else unknown. Its address holds until the next of its kind is added. */
struct source_status *snapshot_add_source(struct snapshot *snapshot, const char *name);
struct gpu *snapshot_add_gpu(struct snapshot *snapshot); /* its index is its position, unless you change it */
struct mig *snapshot_add_mig(struct snapshot *snapshot, int gpu_index);
struct proc *snapshot_add_proc(struct snapshot *snapshot, int pid, int gpu_index);
struct job *snapshot_add_job(struct snapshot *snapshot, const char *id);
struct member *snapshot_add_member(struct snapshot *snapshot, const struct job *job, int pid);
struct port *snapshot_add_port(struct snapshot *snapshot, const char *name);

/* Appends a process of another snapshot, with its strings. */
struct proc *snapshot_copy_proc(struct snapshot *snapshot, const struct proc *proc);
/* Rounds every reading to the precision that it is printed with. Call it last. */
void snapshot_round(struct snapshot *snapshot);

/* False while a source is starting, or it is still open whether a GPU will answer. */
bool snapshot_is_settled(const struct snapshot *snapshot);
/* Whether another tool took it: then its time is not the present of any watch, and more will not follow. */
bool snapshot_is_import(const struct snapshot *snapshot);

/* Each gives NULL when there is none. */
const struct gpu *snapshot_gpu(const struct snapshot *snapshot, int index);
const struct gpu *snapshot_gpu_at(const struct snapshot *snapshot, const char *pci);
const struct gpu *snapshot_same_gpu(const struct snapshot *snapshot, const struct gpu *gpu);
const struct proc *snapshot_proc(const struct snapshot *snapshot, int pid); /* on the first of its GPUs */
const struct job *snapshot_job(const struct snapshot *snapshot, const char *id);
const struct source_status *snapshot_source(const struct snapshot *snapshot, const char *name);
