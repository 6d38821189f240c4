/* A scripted system behind os/host_calls.h. Each process runs at a steady pace, on one thread. */
#pragma once

#include "os/host_calls.h"

struct fake_process {
    int pid, ppid;
    const char *program;
    const char *command; /* arguments separated by |; NULL for the program alone */
    double cpu_pct, faults_per_s;
    const char *user; /* NULL for "ann" */
    uint64_t start;   /* 0 for an order that follows the pids */
    bool leads_terminal, hidden;
};

struct fake_host {
    double seconds, memory_pressure;
    bool refuses;
    struct fake_process processes[32]; /* up to the first without a program */
};

extern struct fake_host fake_host;
extern const struct os_host_calls fake_host_calls;
