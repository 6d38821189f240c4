#include "os/child.h"

#include "os/file.h"
#include "os/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct os_child {
    const char *const *arguments; /* until it has started */
    int output;
    sem_t started, unwanted;
};

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR) {
    }
}

/* Runs between fork and exec, where only async-signal-safe calls are allowed. */
static _Noreturn void become_program(const struct os_child *child, pid_t parent)
{
    sigset_t none;

    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && setsid() >= 0 &&
        dup2(child->output, STDOUT_FILENO) >= 0 && dup2(child->output, STDERR_FILENO) >= 0 &&
        dup2(open("/dev/null", O_RDONLY), STDIN_FILENO) >= 0) {
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        execvp(child->arguments[0], (char *const *)child->arguments);
    }
    _exit(127);
}

/* The parent-death signal comes when the forking thread ends, so the child gets a thread that lasts as long as it. */
static void keep(void *argument)
{
    struct os_child *child = argument;
    const pid_t parent = getpid(), pid = fork();

    if (pid == 0)
        become_program(child, parent);
    sem_post(&child->started);
    wait_for(&child->unwanted);
    free(child);
    if (pid > 0 && waitpid(pid, NULL, WNOHANG) == 0) {
        kill(-pid, SIGKILL);
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
}

struct os_child *os_child_start(const char *const *arguments, int *output)
{
    struct os_child *child = malloc(sizeof *child);
    int ends[2] = { -1, -1 };

    if (child && pipe2(ends, O_CLOEXEC) == 0 && fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0) {
        *child = (struct os_child){ .arguments = arguments, .output = ends[1] };
        sem_init(&child->started, 0, 0);
        sem_init(&child->unwanted, 0, 0);
        if (os_thread_start(keep, child)) {
            wait_for(&child->started);
            os_close(&ends[1]);
            *output = ends[0];
            return child;
        }
    }
    os_close(&ends[0]);
    os_close(&ends[1]);
    free(child);
    *output = -1;
    return NULL;
}

void os_child_stop(struct os_child *child)
{
    if (child)
        sem_post(&child->unwanted);
}
