/* Who uses each card, and how much: from the clients' fdinfo, and for ROCm from KFD. */
#pragma once

#include "model/job.h"
#include "sources/drm/fdinfo.h"
#include "sources/drm/scan.h"

/* The busy shares, in percent, of the engines of a card or of a process on it. */
struct engine_shares {
    struct {
        char name[ENGINE_NAME_SIZE];
        double share;
    } engines[MAX_ENGINES];
    size_t count;
};

struct process_usage {
    int pid;
    struct engine_shares shares;
    bool measured;                   /* a client of it has been read twice, in full */
    double work[ENGINE_CLASS_COUNT]; /* ever, in the driver's own unit */
    double device_bytes, host_bytes, evicted_bytes;
    bool has_runtime;  /* it is busy on the graphics engine, with a compute runtime loaded */
    bool rocm;         /* it has opened KFD */
    double rocm_bytes; /* what KFD says that it holds on this card */
};

/* One card's side of a tick. The caller sets the first three members, and the rest is filled in. */
struct card_usage {
    const struct card *card;
    bool present;
    bool undisturbed; /* its clients are not to be read, since that can wake it */
    struct engine_shares shares;
    struct process_usage *processes;
    size_t process_count;
};

struct usage {
    struct scan scan;
    struct client *clients;
    size_t client_count;
    struct kfd_node *kfd_nodes;
    size_t kfd_node_count;
};

/* The cards' addresses must stay valid until usage_free. */
void usage_update(struct usage *usage, struct card_usage *const *cards, size_t count, struct pulse *pulse);
void usage_free(struct usage *usage);

/* The entry of a process, which is added if there is none. */
struct process_usage *usage_of(struct card_usage *card, int pid);
/* Whether a process has a compute runtime loaded, and nothing to draw with. It reads its maps, so ask once. */
bool runtime_is_loaded(const char *root, int pid);
/* Adds what KFD knows. The topology is read once, and again after kfd_forget. */
void kfd_update(struct usage *usage, struct card_usage *const *cards, size_t count);
void kfd_forget(struct usage *usage);
