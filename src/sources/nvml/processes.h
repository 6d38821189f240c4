/* The processes on a GPU, with their memory and utilization. */
#pragma once

#include "model/snapshot.h"
#include "sources/nvml/schedule.h"

enum process_list { LIST_COMPUTE, LIST_GRAPHICS, LIST_MPS, LIST_COUNT };

struct process {
    unsigned pid;
    unsigned lists; /* a bit for each that it is on */
    int instance;
    double vram_mb;
    double util_pct, encoder_pct, decoder_pct;
    unsigned long long sampled; /* the time stamp of those three */
};

struct processes {
    struct process *items;
    size_t count;
    unsigned refused[LIST_COUNT]; /* a bit for each version of the call that gave way to an older one */
    nv_result hidden;             /* why the compute list could not be read */
    bool fresh;                   /* one has come since utilization was read */
    unsigned long long last_sample;
};

/* The query's argument is the list. */
nv_result processes_read(struct card *card, const struct query *query);
nv_result processes_read_use(struct card *card, const struct query *query);
bool processes_any(const struct card *card);
bool processes_are_new(const struct card *card);
/* Whether any is a compute process, rather than a desktop's. */
bool processes_compute(const struct card *card);

/* Adds them to out, and says in its GPU's detail why any are hidden. */
void processes_present(const struct card *card, struct snapshot *out);
void processes_forget(struct processes *processes);
