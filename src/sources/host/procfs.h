/* Parsers for the text of /proc and cgroup files. They accept anything, and give NaN for what is not there. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { COMM_SIZE = 64 };

/* /proc/PID/stat, or a thread's. Times are in clock ticks. */
struct task_stat {
    char comm[COMM_SIZE];
    char state;
    int ppid, group, session;
    int last_cpu; /* -1 when unknown */
    bool has_terminal;
    bool never_execed; /* still a copy of the process that forked it */
    uint64_t start;
    double cpu_ticks, io_delay_ticks, minor_faults, major_faults, threads, rss_pages;
    double reaped_ticks; /* the CPU time of the children that it has waited for */
    double arguments_at; /* an address that exec changes; 0 for another user's process */
};

bool procfs_stat(const char *text, struct task_stat *out);
/* What little of it /proc/PID/status also says. Its start is 0. */
bool procfs_stat_from_status(const char *text, struct task_stat *out);

/* Reads up to count unsigned decimal numbers from the start of a line. The rest become NaN. NULL counts as empty. */
void procfs_numbers(const char *line, double *numbers, size_t count);
/* What follows key and its blanks on the line that starts with key, or NULL. Give the key with its separator. */
const char *procfs_field(const char *text, const char *key);
double procfs_number(const char *text, const char *key);
/* The start of the next line, or NULL after the last. */
const char *procfs_next_line(const char *line);
/* The pid that text starts with, or 0. */
int procfs_pid(const char *text);
/* The next of a list of pids separated by white space, or 0 at its end. */
int procfs_next_pid(const char **list);

/* Seconds in which some task stalled, from a pressure file. */
double procfs_stalled_seconds(const char *text);
/* The value of a variable among length bytes of NUL-separated environment, or NULL. */
const char *procfs_variable(const char *environment, size_t length, const char *name);
/* A process's path in the hierarchy of a cgroup v1 controller, or for "" in the v2 hierarchy. */
bool procfs_cgroup_path(const char *text, const char *controller, char *out, size_t size);
struct network_bytes {
    double received, sent; /* by the interfaces that lead off the host */
    double loopback;       /* sent */
};

/* From net/dev. */
struct network_bytes procfs_network_bytes(const char *text);
