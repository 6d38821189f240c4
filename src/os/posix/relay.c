#include "os/posix/relay.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/job.h"
#include "os/lineage.h"
#include "os/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef MSG_NOSIGNAL
#define MSG_NOSIGNAL 0
#endif

/* systemd and Slurm signal a job's processes one after another, and `timeout` its child and then its group. */
static const double spread_s = 0.02;
static const double answer_patience_s = 1, stop_check_s = 0.2;

enum { FIRST_QUEUED_SIGNAL = 32, KEEPER_STOPS = 0 };

struct question {
    unsigned serial;
    int signal; /* or KEEPER_STOPS */
    int was_pending;
};

static volatile sig_atomic_t caught, sender;

void line_open(int ends[2])
{
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        ends[0] = ends[1] = -1;
    for (int i = 0; i < 2; i++) {
        fcntl(ends[i], F_SETFD, FD_CLOEXEC);
#ifdef SO_NOSIGPIPE
        setsockopt(ends[i], SOL_SOCKET, SO_NOSIGPIPE, &(int){ 1 }, sizeof(int));
#endif
    }
}

bool line_send(int line, const void *bytes, size_t size)
{
    return send(line, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

bool line_receive(int line, void *bytes, size_t size)
{
    ssize_t length = 0;

    do
        length = recv(line, bytes, size, MSG_WAITALL);
    while (length < 0 && errno == EINTR);
    return length == (ssize_t)size;
}

sigset_t relay_signals(void)
{
    static const int others[] = { SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGFPE, SIGILL };
    sigset_t set;

    sigfillset(&set);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        sigdelset(&set, others[i]);
    return set;
}

static sigset_t only(int number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static bool is_pending(int number)
{
    sigset_t pending;

    return sigpending(&pending) == 0 && sigismember(&pending, number) == 1;
}

bool relay_take(int number)
{
    const sigset_t set = only(number);

    return is_pending(number) && sigwait(&set, &number) == 0;
}

void relay_suffer(int number)
{
    const sigset_t set = only(number);
    struct sigaction before;
    const bool changed = sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &before) == 0;

    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
    if (changed)
        sigaction(number, &before, NULL);
}

/* Whoever stopped the job by its pid will continue it by its pid, and knows nothing of the keeper. */
static void wake_keeper_with_job(int line, pid_t job)
{
    struct os_lineage lineage;

    while (!os_wait_readable(line, stop_check_s))
        if (!os_lineage(job, &lineage) || !lineage.stopped)
            kill(getppid(), SIGCONT);
}

static _Noreturn void be_witness(int line, pid_t job, const char *job_words)
{
    /* `pkill gpuwhy` must miss it, since it misses the job. */
    os_rename_self(OS_WITNESS_NAME, job_words);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    for (struct question question; line_receive(line, &question, sizeof question);) {
        if (question.signal == KEEPER_STOPS) {
            wake_keeper_with_job(line, job);
        } else {
            question.was_pending = relay_take(question.signal);
            line_send(line, &question, sizeof question);
        }
    }
    kill(job, SIGKILL);
    _exit(0);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    caught = number;
    sender = info->si_pid;
}

struct relay relay_open(pid_t job, const char *job_words)
{
    const struct sigaction action = { .sa_sigaction = on_signal, .sa_mask = relay_signals(), .sa_flags = SA_SIGINFO };
    int ends[2];

    for (int number = 1; number < NSIG; number++)
        if (sigismember(&action.sa_mask, number) == 1)
            sigaction(number, &action, NULL);
    line_open(ends);

    const pid_t witness = ends[0] < 0 ? -1 : fork();

    if (witness == 0) {
        close(ends[0]);
        be_witness(ends[1], job, job_words);
    }
    os_close(&ends[1]);
    return (struct relay){ .job = job, .witness = witness, .line = ends[0] };
}

void relay_close(struct relay *relay)
{
    if (relay->witness > 0 && kill(relay->witness, SIGKILL) == 0)
        waitpid(relay->witness, NULL, 0);
    os_close(&relay->line);
}

static bool is_from_terminal(int number)
{
    return sender == 0 && (number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGWINCH);
}

static bool went_to_group(struct relay *relay, int number)
{
    struct question question = { .serial = ++relay->questions, .signal = number };
    const bool asked = line_send(relay->line, &question, sizeof question);

    while (asked && os_wait_readable(relay->line, answer_patience_s) &&
           line_receive(relay->line, &question, sizeof question))
        if (question.serial == relay->questions)
            return question.was_pending;
    return is_from_terminal(number);
}

static bool is_stop(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* A stop and a continuation cancel each other while they are pending, in the witness too. */
static bool is_overtaken(int number)
{
    if (number == SIGCONT)
        return is_pending(SIGTSTP) || is_pending(SIGTTIN) || is_pending(SIGTTOU);
    return is_stop(number) && is_pending(SIGCONT);
}

void relay_next(struct relay *relay)
{
    sigset_t none;

    sigemptyset(&none);
    caught = 0;
    sigsuspend(&none);

    const int number = caught;

    if (number == 0 || number == SIGCHLD || sender == relay->witness)
        return;
    os_sleep(spread_s);
    if (number < FIRST_QUEUED_SIGNAL)
        relay_take(number);

    const bool to_group = went_to_group(relay, number);
    const pid_t group = getpgid(relay->job);

    if (sender == relay->job || is_overtaken(number))
        return;
    /* A job that made a group of its own would, without us, have been the leader of this one. */
    if (!to_group)
        kill(relay->job, number);
    else if (group != getpgrp())
        kill(group == relay->job ? -group : relay->job, number);
}

void relay_stop(struct relay *relay, int number)
{
    struct question news = { .signal = KEEPER_STOPS };
    struct os_lineage lineage;

    if (os_lineage(relay->job, &lineage) && !lineage.stopped)
        return;
    line_send(relay->line, &news, sizeof news);
    relay_suffer(number);
    went_to_group(relay, number); /* ends the witness's vigil, and clears a stop that it may still hold */
}
