/* macOS cannot pin a process, so its start is checked again in the instant before each signal. */
#include "os/victim.h"

#include "os/macos/kernel.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

static const char *send(const struct os_victim *victim, int number)
{
    struct kinfo_proc process;

    if (!macos_process(victim->pid, &process))
        return "it has ended";
    if (macos_process_start(&process) != victim->start)
        return "it has ended, and another process has its pid";
    if (kill(victim->pid, number) == 0)
        return NULL;
    if (errno == EPERM)
        return "permission was denied; its own user or root may signal it";
    return errno == ESRCH ? "it has ended" : strerror(errno);
}

const char *os_victim_pin(struct os_victim *victim, int pid, uint64_t start)
{
    if (pid == 1)
        return "it is launchd, which everything else depends on";
    if (pid == getpid())
        return "it is gpuwhy itself";
    if (pid <= 0 || start == 0)
        return "it cannot be seen from here, so its pid may be another process's";
    *victim = (struct os_victim){ .pid = pid, .start = start };
    return send(victim, 0);
}

const char *os_victim_signal(const struct os_victim *victim, const struct os_signal *signal)
{
    return send(victim, signal->number);
}

void os_victim_release(struct os_victim *victim)
{
    *victim = (struct os_victim){ 0 };
}
