/*
 * Runs a user's command so that nobody can tell that gpuwhy is in between. This process, the keeper, only passes on
 * signals and waits. The watching is done by a process of its own, which may crash or hang without harm to the job.
 */
#pragma once

#include <stdbool.h>

/* The name of a helper of the keeper's. It is the keeper's child, but no part of the job. */
#define OS_WITNESS_NAME "job-signals"

/* A start error: the file is there, but not the interpreter or the loader that it names. */
enum { OS_NO_INTERPRETER = -1 };

struct os_job_end {
    int start_error; /* errno or OS_NO_INTERPRETER, when the command could not be started; else 0 */
    int code;        /* as a shell gives it: 128 more than the signal, 127 for not found, 126 for cannot be run */
    int signal;      /* that killed it, or 0 */
    double started;  /* wall time */
    double seconds;
    double user_s, system_s; /* of the job and the children that it waited for */
};

/* The watcher's view. */
struct os_watch {
    int job, keeper; /* pids */
    int line;
};

struct os_job {
    const char *const *words;     /* in the program's own arguments; NULL ends them */
    const char *const *variables; /* for its environment: names and values in turn, then NULL. May be NULL */
    void (*watch)(void *context, struct os_watch *watch); /* runs in the watcher */
    void *context;
    bool writes_stdout; /* else only the job holds it, so that its reader sees the end when the job closes it */
    double patience;    /* how long the watcher is waited for after the job */
};

enum os_watch_fate {
    WATCH_DONE,
    WATCH_FAILED,    /* it could not be started, or it died */
    WATCH_ABANDONED, /* it took too long, or the user would not wait */
};

/* Returns when the job and the watcher have ended. No thread may have been started. */
enum os_watch_fate os_job_run(const struct os_job *job, struct os_job_end *end);
/* Ends this program by the signal that ended the job, if one did. */
void os_job_imitate(const struct os_job_end *end);
/* "Segmentation fault". */
const char *os_signal_words(int number);

/* The job is held back until this is called, or for a moment at most. */
void os_watch_release_job(const struct os_watch *watch);
/* Waits until fd, which may be -1, is readable, or until the job ends: then it fills end and returns true. */
bool os_watch_wait(const struct os_watch *watch, int fd, struct os_job_end *end);
