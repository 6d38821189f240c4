/* Capturing a job's CUDA activity: its processes load our library, which spools their events into a private folder. */
#pragma once

#include "trace/event.h"

#include <stddef.h>

enum { TRACE_PROBLEM_SIZE = 320, TRACE_UUID_SIZE = 48, TRACE_MOST_DEVICES = 64 };

struct trace_variable {
    const char *name, *value;
};

/* A process that started CUDA. Its text is clean. One that started it again after an exec is listed twice. */
struct trace_process {
    int pid;
    char name[64];
    int rank;         /* from its launcher's environment; else -1 */
    int device_count; /* by the numbers that its events use: "GPU-…", or "" when unknown */
    char device_uuids[TRACE_MOST_DEVICES][TRACE_UUID_SIZE];
    uint64_t dropped;                 /* records that are known to be lost */
    bool finished;                    /* false when it was killed, or the like: its last moments may be missing */
    char problem[TRACE_PROBLEM_SIZE]; /* why it was not traced, or not to its end, in one line; else "" */
};

struct trace_session;

/* The folder is made beside trace_path. NULL when the job cannot be traced, and problem says why in one line. */
struct trace_session *trace_session_open(const char *trace_path, char problem[TRACE_PROBLEM_SIZE]);
/* What to set in the job's environment. It holds until the session is closed. */
const struct trace_variable *trace_session_variables(const struct trace_session *session, size_t *count);
/* Call it once the job has ended. In order of pid; empty when none started CUDA. It holds until the next call. */
const struct trace_process *trace_session_processes(struct trace_session *session, size_t *count);
/* Gives the events of the process at that position, the same each time, in bounded memory. */
void trace_session_read(const struct trace_session *session, size_t position, trace_listener *listener, void *context);
/* Whether its folder was removed, as by a job that clears the place of its outputs. */
bool trace_session_is_gone(const struct trace_session *session);
/* Removes the folder. Accepts NULL. */
void trace_session_close(struct trace_session *session);
