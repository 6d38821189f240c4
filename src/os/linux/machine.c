#include "os/machine.h"

#include <dirent.h>
#include <linux/magic.h>
#include <math.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

bool os_is_kernel_file(int fd)
{
    struct statfs system;

    return fstatfs(fd, &system) == 0 && (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
                                         system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC);
}

const char *os_dir_next_folder(struct os_dir *dir)
{
    for (const struct dirent *entry = NULL; dir && (entry = readdir((DIR *)dir));)
        if (entry->d_type != DT_REG && entry->d_name[0] != '.')
            return entry->d_name;
    return NULL;
}

bool os_is_mount_point(int directory_fd)
{
    struct stat self, parent;

    return fstat(directory_fd, &self) == 0 && fstatat(directory_fd, "..", &parent, 0) == 0 &&
           self.st_dev != parent.st_dev;
}

bool os_file_system_bytes(int fd, double *used, double *total)
{
    struct statfs system;

    if (fstatfs(fd, &system) != 0 || system.f_blocks == 0)
        return false;
    *total = (double)system.f_blocks * (double)system.f_bsize;
    *used = *total - (double)system.f_bfree * (double)system.f_bsize;
    return true;
}

double os_process_cpu_seconds(int pid)
{
    /* The kernel's encoding of a process's scheduler clock. clock_getcpuclockid would add a system call. */
    const clockid_t clock = (clockid_t)(~(unsigned)pid << 3 | 2U);
    struct timespec time;

    return pid > 0 && clock_gettime(clock, &time) == 0 ? (double)time.tv_sec + (double)time.tv_nsec / 1e9 : NAN;
}

bool os_thread_affinity(int tid, uint64_t *bits, size_t words)
{
    return sched_getaffinity(tid, words * sizeof *bits, (cpu_set_t *)bits) == 0;
}

int os_awaited_descriptor(long call, unsigned long first_argument)
{
#ifdef SYS_select
    if (call == SYS_select)
        call = SYS_pselect6;
#endif
    /* Line editors select on standard input alone, which is a count of 1. */
    if (call == SYS_pselect6)
        return first_argument == 1 ? STDIN_FILENO : -1;
    return call == SYS_read || call == SYS_readv ? (int)first_argument : -1;
}
