/* macOS lets only a debugger read another process's stacks. */
#include "os/profiler.h"

#include <errno.h>

struct os_profiler *os_profiler_open(int pid, double period)
{
    (void)pid;
    (void)period;
    errno = ENOSYS;
    return NULL;
}

void os_profiler_drain(struct os_profiler *profiler, os_profile_listener *heard, void *context)
{
    (void)profiler;
    (void)heard;
    (void)context;
}

void os_profiler_close(struct os_profiler *profiler)
{
    (void)profiler;
}
