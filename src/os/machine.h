/* What the system can say about this machine and its processes without a file being read. */
#pragma once

#include "os/file.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The units of /proc/PID/stat. */
double os_ticks_per_second(void);
double os_page_bytes(void);

int os_own_pid(void);
bool os_is_root(void);
/* How many descriptors this process may have open. */
size_t os_descriptor_limit(void);

struct os_user {
    char name[64], home[192];
};

/* From the system's user database, which may be a network service. False when there is no such user. */
bool os_look_up_user(unsigned uid, struct os_user *out);

/* Whether the kernel makes the file's contents at each read, so that a descriptor never goes stale. */
bool os_is_kernel_file(int fd);
/* As os_dir_next, but passes over what is known to be an ordinary file. */
const char *os_dir_next_folder(struct os_dir *dir);
bool os_is_mount_point(int directory_fd);
/* The size of the file system that holds fd. False when it has none. */
bool os_file_system_bytes(int fd, double *used, double *total);

/* CPU seconds used by all threads of a process, or NaN. Many times cheaper than reading /proc. */
double os_process_cpu_seconds(int pid);
/* Sets the bits of the CPUs that a thread may run on, the lowest first. */
bool os_thread_affinity(int tid, uint64_t *bits, size_t words);
/* The descriptor that a system call, as /proc/PID/syscall gives it, waits to read; -1 for any other call. */
int os_awaited_descriptor(long call, unsigned long first_argument);
