/* One GPU as NVML sees it: its latest readings, and what is needed to renew each at its own pace. */
#pragma once

#include "model/snapshot.h"
#include "sources/nvml/api.h"
#include "sources/nvml/fields.h"
#include "sources/nvml/gpm.h"
#include "sources/nvml/mig.h"
#include "sources/nvml/processes.h"
#include "sources/nvml/schedule.h"

/* The cheapest route that has answered for a reading. The dearer ones then leave it alone. */
enum route { BY_OWN_CALL, BY_GPM, BY_FIELD };

/* A total over the NVLinks. A link that stops answering keeps its part, or the total would dip and seem to grow. */
struct link_total {
    double part[NV_NVLINK_MAX_LINKS];
    double swept; /* the step at which every link was last asked, by a call of its own */
};

/* All that is forgotten when the card is attached anew. */
struct attachment {
    struct nv_device *device; /* NULL when not attached */
    double renaming_due;      /* when a part of its identity that could not be read is asked for again; else 0 */
    enum route route[GPU_METRIC_COUNT];
    struct schedule schedule;
    struct fields fields;
    struct gpm gpm;
    struct processes processes;
    struct migs migs;
    unsigned links;                   /* a bit for each NVLink that has ever answered */
    struct link_total link_errors[3]; /* from GPU_NVLINK_CRC on */
    bool virtual, has_own_memory, bad_inforom;
    bool old_memory_call, old_temperature_call, old_reasons_call; /* the newer one was refused, and this one works */
};

/* It belongs to the thread that is reading it. */
struct card {
    struct gpu gpu;
    struct caller caller;
    const char *root;
    double now; /* when this read began, or the card was attached in it */
    struct attachment at;
    bool has_worked;
    bool is_started;      /* it was running before gpuwhy asked, so its first call has no reason to be slow */
    nv_result failure;    /* of the latest read */
    double failing_since; /* NaN while it answers */
};

/* Calls a symbol on the card's own device. */
#define ASK(card, symbol, ...) CALL(&(card)->caller, symbol, (card)->at.device, __VA_ARGS__)

/* An NVIDIA GPU of which nothing more is known. */
void card_blank_gpu(struct gpu *gpu);
void card_init(struct card *card, int index, const char *root);
/* Whether it is attached, and all that it can say of who it is has been read. */
bool card_is_known(const struct card *card);
/* Begins a read. Unless the card is known, gets its handle and identity. */
nv_result card_attach(struct card *card, const struct api *api, struct pulse *pulse);
/* Renews what is due, given how attaching went, and writes the GPU, its processes and its instances to out. */
void card_read(struct card *card, nv_result attached, struct snapshot *out);
/* Forgets all but who it is. Call it before NVML is shut down. */
void card_detach(struct card *card, const struct api *api, struct pulse *pulse);

/* Takes one link's count of errors into GPU_NVLINK_CRC or one of the two after it. */
void card_count_link_errors(struct card *card, enum gpu_metric metric, unsigned link, double count);
