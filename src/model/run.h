/* What `gpuwhy run` found out about one job, besides its report and its story. */
#pragma once

#include "model/story.h"

/* More causes that are no rule's. */
#define CAUSE_START_UP "start-up"
#define CAUSE_RELEASED "gpu-released"
#define CAUSE_SUSPENDED "suspended"
#define CAUSE_OTHER_JOBS "other-jobs"
#define CAUSE_UNREAD "not-read"

enum { MAX_RUN_CAUSES = 24, MAX_RUN_NOTES = 12 };

struct run_cause {
    char name[48];
    double idle_s; /* GPU-seconds */
    char advice[480];
};

/* It holds no pointer. */
struct run {
    char command[1024]; /* without secrets */
    int pid;
    int exit_code;
    char signal[48]; /* what killed it, in words; else empty */
    int signal_number;
    double started; /* wall time */
    double wall_s, user_s, system_s;

    struct gpu_set gpus;
    struct gpu_set shared; /* those of them on which another job computed meanwhile */
    bool presumed;         /* the driver did not name the job's processes, so its GPUs are a guess */
    bool traced;           /* busy and idle time come from a trace, and not from the driver */
    struct usage usage;
    double peak_vram_mb;
    struct run_cause causes[MAX_RUN_CAUSES]; /* the most idle time first */
    char notes[MAX_RUN_NOTES][400];
    size_t cause_count, note_count;
};

/* With every figure unknown. */
void run_init(struct run *run);
/* A sentence on what the figures leave out. */
void run_note(struct run *run, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Of the time in which the GPUs' use is known, in percent; NaN when there is none. */
double run_busy_pct(const struct run *run);
