#include "os/macos/kernel.h"

#include <math.h>

double macos_number(const char *name)
{
    /* Both of its processors are little-endian, so a shorter number fills the low half. */
    uint64_t number = 0;
    size_t size = sizeof number;

    return sysctlbyname(name, &number, &size, NULL, 0) == 0 && size > 0 ? (double)number : NAN;
}

bool macos_process(int pid, struct kinfo_proc *out)
{
    int name[] = { CTL_KERN, KERN_PROC, KERN_PROC_PID, pid };
    size_t size = sizeof *out;

    /* For a pid that nothing has, it succeeds with no bytes. */
    return sysctl(name, sizeof name / sizeof *name, out, &size, NULL, 0) == 0 && size == sizeof *out;
}

uint64_t macos_process_start(const struct kinfo_proc *process)
{
    return (uint64_t)process->kp_proc.p_starttime.tv_sec * 1000000 + (uint64_t)process->kp_proc.p_starttime.tv_usec;
}
