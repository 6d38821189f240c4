/*
 * The host and its processes on a system without /proc. A number that cannot be had is left NaN, and text is left
 * empty: that is how each arrives. Text is UTF-8, and need not be clean.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct os_node {
    char name[72];
    double cpus, load;
    double user_time, system_time, idle_time; /* of all CPUs since boot, in any one unit; none includes another */
    double memory_bytes, available_bytes, swap_bytes, swap_used_bytes;
    double memory_pressure; /* the system's own verdict: 0 normal, 1 warning, 2 critical */
    double uptime_s, suspended_s;
};

/* What one call tells of every process. */
struct os_process {
    int pid, ppid; /* the parent may have ended, and its pid been given to another */
    char name[64]; /* its program's, without a folder or ".exe" */
    double threads;
};

/* What changes. */
struct os_process_use {
    uint64_t start; /* microseconds since 1970; 0 when it has ended, or nothing may be known of it */
    char state;     /* 'T' stopped, 'Z' ended but not yet reaped; else 0 */
    double cpu_s, resident_bytes, threads;
    double stored_bytes, fetched_bytes; /* of storage alone: counts that include pipes or sockets will not do */
    double major_faults;
    double cpus_allowed;
};

/* What does not. */
struct os_process_identity {
    char user[64];
    char arguments[4096]; /* each followed by a NUL; the first with forward slashes, and without ".exe" */
    size_t length;
    bool leads_terminal; /* it leads a session that has a terminal */
};

struct os_thread_use {
    uint64_t id;
    double cpu_s;
    char name[64];
};

struct os_host_calls {
    void (*read_node)(struct os_node *out);
    /* Calls found for each process. False when they cannot be listed. */
    bool (*list_processes)(void (*found)(void *context, const struct os_process *process), void *context);
    void (*read_use)(int pid, struct os_process_use *out);
    void (*read_identity)(int pid, struct os_process_identity *out);
    /* Returns how many it filled: 0 when they cannot be read. Asked only of a process that ran. May be NULL. */
    size_t (*read_threads)(int pid, struct os_thread_use *out, size_t room);
};

/* This system's. Linux has none. */
extern const struct os_host_calls os_host_calls;
