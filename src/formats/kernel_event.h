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

/* A line that holds a pattern's words. */
struct kernel_match {
    const char *text;
    const char *words; /* where they are in it */
    const char *rest;  /* what follows them */
    char pci[PCI_SIZE];
};

struct kernel_event *event_begin(struct kernel_events *events, enum marker_kind kind, const struct kernel_match *match);
/* The latest event of a kind that the line being read could belong to, or NULL. An unknown address matches any. */
struct kernel_event *event_latest(struct kernel_events *events, enum marker_kind kind, const char *pci);
/* The same, if it is unfinished. */
struct kernel_event *event_awaiting(struct kernel_events *events, enum marker_kind kind, const char *pci);
/* Finishes the event that awaits this line, or else begins one. */
struct kernel_event *event_resume(struct kernel_events *events, enum marker_kind kind,
                                  const struct kernel_match *match);

/* Whether a line may be of interest. It is a quick test, and needs no unwrapping. */
bool kernel_patterns_concern(const char *line);
/* Takes one line of a message. Returns whether it was part of an event. */
bool kernel_patterns_read(struct kernel_events *events, const char *text);
