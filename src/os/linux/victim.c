#include "os/victim.h"

#include "os/file.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, numbered as in proc(5), and the kernel's PF_KTHREAD. */
enum { FIELD_NAME = 2, FIELD_FLAGS = 9, FIELD_START = 22, FLAG_KERNEL_THREAD = 0x00200000 };

static const char *explain(int error)
{
    switch (error) {
    case ESRCH:
    case ENOENT:
        return "it has ended";
    case EPERM:
        return "permission was denied; its own user or root may signal it";
    case ENOSYS:
        return "this kernel cannot pin a process (Linux 5.3 can)";
    default:
        return strerror(error);
    }
}

static uint64_t stat_field(const char *stat, int field)
{
    /* The name may hold spaces and brackets. */
    const char *at = strrchr(stat, ')');

    for (int passed = FIELD_NAME; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

static const char *check_identity(int pid, uint64_t start)
{
    char stat[1024];

    if (os_read(stat, sizeof stat, "", "/proc/%d/stat", pid) <= 0)
        return explain(errno);
    if (stat_field(stat, FIELD_FLAGS) & FLAG_KERNEL_THREAD)
        return "it is a kernel thread";
    return stat_field(stat, FIELD_START) == start ? NULL : "it has ended, and another process has its pid";
}

static const char *send(const struct os_victim *victim, int number)
{
    return syscall(SYS_pidfd_send_signal, victim->fd, number, NULL, 0) == 0 ? NULL : explain(errno);
}

const char *os_victim_pin(struct os_victim *victim, int pid, uint64_t start)
{
    if (pid == 1)
        return "it is init, which everything else depends on";
    if (pid == getpid())
        return "it is gpuwhy itself";
    if (pid <= 0 || start == 0)
        return "it cannot be seen from here, so its pid may be another process's";

    /* Pinned first and checked second: the other order leaves a moment in which the pid can change hands. */
    victim->fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (victim->fd < 0)
        return explain(errno);

    const char *refusal = check_identity(pid, start);

    /* Signal 0 only asks for permission, which spares the user a question that could lead nowhere. */
    if (!refusal)
        refusal = send(victim, 0);
    if (refusal)
        os_victim_release(victim);
    return refusal;
}

const char *os_victim_signal(const struct os_victim *victim, const struct os_signal *signal)
{
    return send(victim, signal->number);
}

void os_victim_release(struct os_victim *victim)
{
    os_close(&victim->fd);
}
