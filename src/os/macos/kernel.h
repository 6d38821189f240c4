/* The kernel's answers that several files here need. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/sysctl.h>

/* A sysctl of 32 or 64 bits, or NaN. */
double macos_number(const char *name);
/* Unlike libproc, it answers for other users' processes too. */
bool macos_process(int pid, struct kinfo_proc *out);
/* In microseconds since 1970. */
uint64_t macos_process_start(const struct kinfo_proc *process);
