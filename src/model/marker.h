/* Something that happened at one moment: a line of the kernel log, mostly. */
#pragma once

#include "model/gpu.h"

enum marker_kind {
    MARKER_XID,          /* code is the Xid; fatal is set when the text says so */
    MARKER_SXID,         /* code is the SXid; pci is the switch's */
    MARKER_OOM,          /* pid and process are the victim; limited when a cgroup's limit caused it */
    MARKER_OFF_BUS,      /* fell off the bus, without an Xid */
    MARKER_INIT_FAILED,  /* the driver could not start a card */
    MARKER_API_MISMATCH, /* a client and the kernel module differ in version */
    MARKER_GPU_HANG,     /* amdgpu, i915, xe: a job timed out or an engine hung */
    MARKER_PAGE_FAULT,   /* a GPU page fault */
    MARKER_GPU_RESET,    /* a reset began or ended; fatal when it failed or the card is wedged */
    MARKER_AER,          /* a PCIe error; fatal when it was not corrected */
    MARKER_KIND_COUNT
};

extern const char *const marker_kind_names[MARKER_KIND_COUNT];

struct marker {
    double ts; /* wall time; NaN when the log does not say */
    enum marker_kind kind;
    int code;       /* 0 when there is none */
    int caused_by;  /* the earlier Xid that this one follows from, or 0 */
    int pid;        /* 0 when none is named */
    unsigned count; /* 1, or more once repeats have been folded into it */
    bool fatal;
    bool limited;
    bool gpu_job;  /* pid belonged to a job that held a GPU */
    bool recalled; /* a file says it again, for a reader who missed it */
    char pci[PCI_SIZE];
    char process[32];
    char cgroup[192]; /* an OOM victim's */
    char msg[320];
};

/* A bounded list, oldest first. */
struct marker_list {
    struct marker *items;
    size_t count;
};

enum { MAX_MARKERS = 256 };

/* When the list is full, the oldest repeat is folded into its next twin, so a flood never hides a rarer event. */
void marker_list_add(struct marker_list *list, const struct marker *marker);
void marker_list_extend(struct marker_list *list, const struct marker_list *more);
void marker_list_free(struct marker_list *list);
