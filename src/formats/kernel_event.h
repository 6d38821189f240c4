/* Inside the kernel log parser: what the drivers' messages mean, and the memory that joins an event's lines. */
#pragma once

#include "model/marker.h"

/* Enough for every card of a node to be in the middle of an event at once. */
enum { RECENT_EVENTS = 32 };

struct kernel_event {
    struct marker marker;
    double moment; /* on the log's own clock, or NaN */
    size_t line;
    bool unfinished; /* another line is expected */
    bool delivered;  /* changes to it are no longer seen */
};

struct kernel_events {
    struct kernel_event recent[RECENT_EVENTS]; /* a ring */
    size_t count;                              /* ever */
    struct marker_list ready;                  /* those that left the ring before they were delivered */

    /* The line being read */
    size_t line;
    double ts, moment;

    /* What earlier lines said of an event to come */
    char subject_pci[PCI_SIZE];
    char oom_cgroup[192];
};

/* Whether a line may be of interest. It is a quick test, and needs no unwrapping. */
bool kernel_events_concern(const char *line);
/* Takes one line of a message. Returns whether it was part of an event. */
bool kernel_events_read(struct kernel_events *events, const char *text);
