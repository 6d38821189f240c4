#include "os/perf.h"

#include <linux/perf_event.h>
#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

int os_perf_open(uint32_t type, uint64_t config, int cpu)
{
    enum { ANY_PROCESS = -1, NO_GROUP = -1 };
    struct perf_event_attr event = { .type = type, .size = sizeof event, .config = config };

    return (int)syscall(SYS_perf_event_open, &event, ANY_PROCESS, cpu, NO_GROUP, PERF_FLAG_FD_CLOEXEC);
}

double os_perf_read(int fd)
{
    uint64_t count = 0;

    return read(fd, &count, sizeof count) == sizeof count ? (double)count : NAN;
}
