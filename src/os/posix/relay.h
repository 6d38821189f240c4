/*
 * Passes signals on to the job, so that each reaches it once. The job stays in the keeper's process group, so what is
 * sent to the group, as by the terminal, is there already. Nothing in a signal says whether it was. So a witness, a
 * process that only blocks signals, sits in the group too, and is asked whether it has the same one pending.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct relay {
    pid_t job, witness; /* the witness is -1 when there is none */
    int line;
    unsigned questions;
};

/* All but those that a fault raises. */
sigset_t relay_signals(void);
/* Those signals must be blocked. Should this process be killed, the witness kills the job. */
struct relay relay_open(pid_t job, const char *job_words);
void relay_close(struct relay *relay);

/* Waits for one signal, and passes it on unless it is SIGCHLD. */
void relay_next(struct relay *relay);
/* Stops as the job did, for the shell to see, until either is continued. */
void relay_stop(struct relay *relay, int number);
/* Takes the signal if it is pending, and returns whether it was. */
bool relay_take(int number);
/* Has the signal's default effect on this process. */
void relay_suffer(int number);

/* A connected pair that no program inherits. Both ends are -1 on failure. */
void line_open(int ends[2]);
bool line_send(int line, const void *bytes, size_t size);
bool line_receive(int line, void *bytes, size_t size);
