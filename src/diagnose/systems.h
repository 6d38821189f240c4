/* What differs by operating system. It goes by a snapshot's sources, so it holds for a recording on any machine. */
#pragma once

#include "diagnose/rules.h"

enum system { SYSTEM_LINUX, SYSTEM_MACOS, SYSTEM_WINDOWS, SYSTEM_COUNT };

/* What advice tells the user to open or type. */
struct system_words {
    const char *log;       /* where drivers report; it starts a sentence */
    const char *kill;      /* a command, which the pids follow */
    const char *pid_label; /* what stands before each of them */
    const char *link_power_saving;
};

/* Linux, unless a source says otherwise. */
enum system system_of(const struct snapshot *snapshot);
const struct system_words *system_words(const struct snapshot *snapshot);
/* Whether the system leaves the rule without its signals, whatever the GPU and its jobs do. */
bool system_lacks(const struct snapshot *snapshot, const struct rule *rule);
