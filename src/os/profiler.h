/* The kernel's sampling of a process tree's stacks in user space, which needs no privilege where it is allowed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum os_profile_kind {
    PROFILE_SAMPLE,
    PROFILE_MAPPING, /* of code */
    PROFILE_FORK,    /* of a process or a thread */
    PROFILE_NAME,    /* a thread took one, perhaps by exec */
    PROFILE_EXIT,
    PROFILE_LOST,
};

/* Only the members of its kind are set. Its pointers hold for the listener's call. */
struct os_profile_event {
    enum os_profile_kind kind;
    bool by_exec;
    int64_t time; /* nanoseconds since 1970 */
    int pid, tid;
    int parent_pid, parent_tid;
    const uint64_t *addresses; /* the innermost first; the rest are return addresses */
    size_t count;              /* of addresses, or of events lost */
    uint64_t start, length, offset, inode;
    const char *name; /* a thread's, or a mapped file's path */
};

typedef void os_profile_listener(void *context, const struct os_profile_event *event);

struct os_profiler;

/* Samples pid from its next exec on, and its later descendants, each time a thread has run so long. NULL with errno. */
struct os_profiler *os_profiler_open(int pid, double period);
/* What has gathered since the last call, in order of time. */
void os_profiler_drain(struct os_profiler *profiler, os_profile_listener *heard, void *context);
/* Accepts NULL. */
void os_profiler_close(struct os_profiler *profiler);
