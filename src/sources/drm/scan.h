/*
 * Finds the descriptors that processes have open on GPUs. Looking at every descriptor of a large machine takes a
 * second, so after the first sweep only new processes and known clients are looked at soon, and the rest in slices.
 */
#pragma once

#include "sources/drm/card.h"
#include "sources/pulse.h"

struct descriptor {
    int fd;
    char node[NODE_NAME_SIZE]; /* "renderD128"; empty in a tree without links */
    /* For the caller, who learns them from fdinfo. They last for as long as the descriptor is found. */
    struct card_usage *card;
    bool foreign; /* it is on a card of another source */
    bool has_client;
    uint64_t client_id;
};

struct scanned_process {
    int pid;
    bool denied;
    bool broker;           /* it holds descriptors on behalf of others, as logind does */
    unsigned char glances; /* since the sweep last looked at each of its descriptors */
    unsigned open_count;   /* of all its descriptors at that time, or 0 */
    double first_seen, due;
    struct descriptor *descriptors;
    size_t descriptor_count;
};

struct scan {
    const char *root;
    struct scanned_process *processes; /* by pid */
    size_t count;
    bool swept;        /* every process has been looked at once */
    size_t denied;     /* how many may not be looked at */
    int cursor;        /* the pid that the sweep has come down to; 0 between sweeps */
    size_t hurry_left; /* processes still to be swept at a higher pace */
    int newest_pid;
    double last_step, next_listing, credit;
};

void scan_step(struct scan *scan, struct pulse *pulse);
/* Says that something uses a GPU and is not known yet. */
void scan_hurry(struct scan *scan);
/* NULL when there is none. */
const struct scanned_process *scan_process(const struct scan *scan, int pid);
void scan_free(struct scan *scan);

/* The number that a name in /proc consists of, or -1. */
int scan_number(const char *name);
