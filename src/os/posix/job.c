#include "os/job.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/lineage.h"
#include "os/posix/exec.h"
#include "os/posix/relay.h"
#include "os/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };
static const double release_patience_s = 2, interrupt_check_s = 0.1;

/* A child of the keeper's, and the keeper's end of the line to it. */
struct child {
    pid_t pid;
    int line;
};

/* In the child, pid is 0 and line is the other end. */
static struct child fork_child(void)
{
    int ends[2];

    line_open(ends);

    const pid_t pid = fork();
    const int error = errno;

    os_close(&ends[pid == 0 ? 0 : 1]);
    errno = error;
    return (struct child){ pid, ends[pid == 0 ? 1 : 0] };
}

/* Our own descriptors must not take the numbers of streams that were left closed. The job finds them closed. */
static void fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
}

static void let_go_of_streams(const struct os_job *job)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);

    dup2(null, STDIN_FILENO);
    if (!job->writes_stdout)
        dup2(null, STDOUT_FILENO);
    os_close(&null);
}

static int code_of_error(int error)
{
    return error == ENOENT || error == OS_NO_INTERPRETER ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* The job waits for a byte on its line, and answers only when it cannot be started. */
static struct child start_job(const struct os_job *job)
{
    const sigset_t relayed = relay_signals();
    struct sigaction on_child;
    sigset_t mask;
    char go = 0;

    sigprocmask(SIG_BLOCK, &relayed, &mask);
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &on_child);

    const struct child child = fork_child();

    if (child.pid != 0)
        return child;
    line_receive(child.line, &go, sizeof go);
    sigaction(SIGCHLD, &on_child, NULL);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    for (const char *const *variable = job->variables; variable && *variable; variable += 2)
        setenv(variable[0], variable[1], true);

    const int error = exec_as_a_shell(job->words);

    line_send(child.line, &error, sizeof error);
    _exit(code_of_error(error));
}

/* The watcher sends a byte to release the job and another when it is done. In between it is sent the job's end. */
static struct child start_watcher(const struct os_job *job, struct child *started, struct relay *relay)
{
    const pid_t keeper = getpid();
    const struct child child = fork_child();

    if (child.pid != 0)
        return child;
    os_close(&started->line);
    os_close(&relay->line);
    setsid();
    signal(SIGXFSZ, SIG_IGN); /* a file that grows past the limit is then an error to tell of */
    if (child.line >= 0) {
        job->watch(job->context, &(struct os_watch){ started->pid, keeper, child.line });
        /* With a thread stuck in a driver it may never finish dying, and must not keep a pipe open. */
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        line_send(child.line, "D", 1);
    }
    _exit(0);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

/* Also reaps the orphans that were adopted. A helper's pid is forgotten as soon as another process could have it. */
static void wait_for_job(struct relay *relay, struct child *watcher, struct os_job_end *end)
{
    for (;;) {
        struct rusage usage;
        int status = 0;
        const pid_t pid = wait4(-1, &status, WNOHANG | WUNTRACED, &usage);

        if (pid <= 0) {
            relay_next(relay);
        } else if (WIFSTOPPED(status)) {
            if (pid == relay->job)
                relay_stop(relay, WSTOPSIG(status));
        } else if (pid == relay->job) {
            end->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            end->code = end->signal ? EXIT_SIGNALLED + end->signal : WEXITSTATUS(status);
            end->user_s = seconds_of(usage.ru_utime);
            end->system_s = seconds_of(usage.ru_stime);
            return;
        } else if (pid == relay->witness) {
            relay->witness = -1;
        } else if (pid == watcher->pid) {
            watcher->pid = -1;
        }
    }
}

static bool is_interrupted(void)
{
    const bool interrupt = relay_take(SIGINT), quit = relay_take(SIGQUIT), termination = relay_take(SIGTERM);

    return interrupt || quit || termination;
}

static enum os_watch_fate wait_for_watcher(const struct child *watcher, double patience)
{
    /* Those who end a job often signal it more than once, and still want the summary. */
    static const double deaf_s = 2;
    const double began = os_monotonic();

    for (char news = 0; news != 'D';) {
        if (watcher->pid < 0)
            return WATCH_FAILED;
        if (os_wait_readable(watcher->line, interrupt_check_s)) {
            if (!line_receive(watcher->line, &news, sizeof news))
                return WATCH_FAILED;
        } else if ((is_interrupted() && os_monotonic() - began > deaf_s) || os_monotonic() - began > patience) {
            kill(watcher->pid, SIGKILL);
            return WATCH_ABANDONED;
        }
    }
    return WATCH_DONE;
}

/* So that its CPU time counts as ours, and no init has to reap it. One that is stuck in a driver is left. */
static void reap_watcher(const struct child *watcher)
{
    enum { TRIES = 100 };

    for (int i = 0; i < TRIES && watcher->pid > 0 && waitpid(watcher->pid, NULL, WNOHANG) == 0; i++)
        os_sleep(0.002);
}

enum os_watch_fate os_job_run(const struct os_job *job, struct os_job_end *end)
{
    fill_closed_streams();
    os_adopt_orphans();

    struct child started = start_job(job);

    if (started.pid < 0) {
        *end = (struct os_job_end){ .start_error = errno, .code = EXIT_CANNOT_RUN };
        return WATCH_FAILED;
    }
    let_go_of_streams(job);

    struct relay relay = relay_open(started.pid, job->words[0]);
    struct child watcher = start_watcher(job, &started, &relay);

    if (watcher.line >= 0)
        os_wait_readable(watcher.line, release_patience_s);
    *end = (struct os_job_end){ .started = os_wall_time() };

    const double began = os_monotonic();

    line_send(started.line, "G", 1);
    wait_for_job(&relay, &watcher, end);
    end->seconds = os_monotonic() - began;
    relay_close(&relay);
    if (os_wait_readable(started.line, 0))
        line_receive(started.line, &end->start_error, sizeof end->start_error);
    line_send(watcher.line, end, sizeof *end);

    const enum os_watch_fate fate = wait_for_watcher(&watcher, job->patience);

    reap_watcher(&watcher);
    os_close(&started.line);
    os_close(&watcher.line);
    return fate;
}

void os_job_imitate(const struct os_job_end *end)
{
    if (end->signal == 0)
        return;
    /* Our core would take the place of the job's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
    relay_suffer(end->signal);
}

const char *os_signal_words(int number)
{
    return strsignal(number);
}

void os_watch_release_job(const struct os_watch *watch)
{
    line_send(watch->line, "R", 1);
}

bool os_watch_wait(const struct os_watch *watch, int fd, struct os_job_end *end)
{
    struct pollfd fds[] = { { .fd = watch->line, .events = POLLIN }, { .fd = fd, .events = POLLIN } };

    if (poll(fds, 2, -1) <= 0 || !fds[0].revents)
        return false;
    /* The keeper was killed, and the job with it. */
    if (!line_receive(watch->line, end, sizeof *end))
        *end = (struct os_job_end){ 0, EXIT_SIGNALLED + SIGKILL, SIGKILL, NAN, NAN, NAN, NAN };
    return true;
}
