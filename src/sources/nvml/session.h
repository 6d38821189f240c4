/* The life of NVML in this process: when it is started, started again, and put away so that a card can sleep. */
#pragma once

#include "os/thread.h"
#include "sources/nvml/seating.h"

/*
 * The surveying thread alone calls the functions below, and alone writes the members, but for those marked as the
 * readers'. All but api are written under the lock, which is never held across a call to the driver.
 */
struct session {
    const char *root;
    struct os_mutex *lock;
    struct api api;
    struct bus bus;
    struct seating seating; /* the readers' too */
    char driver_version[32];

    bool running;
    unsigned readers;  /* the readers': how many are inside the driver. It is not shut down under them */
    bool ended;        /* the readers': the driver has said that it must be started again */
    nv_result failure; /* why it is not running, unless that is to let the cards sleep */
    struct source_status refusal;

    bool has_run, has_rested;
    double started, scanned, counted; /* when each was last done */
    double next_start, retry_s;
};

/* Starts, restarts or shuts down NVML as the moment requires. */
void session_tend(struct session *session, struct pulse *pulse);
/* Does nothing, and returns false, while a reader is inside the driver. */
bool session_stop(struct session *session, struct pulse *pulse);
