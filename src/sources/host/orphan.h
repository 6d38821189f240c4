/* Tells a worker that has outlived its parent from a daemon, or from a job that was left to run after a logout. */
#pragma once

#include "sources/host/process.h"

/* Looks again only when the process has a new parent. in_pid_namespace says that pid 1 may be an ordinary program. */
bool orphan_check(struct process *process, const struct process_table *table, struct reader *reader,
                  bool in_pid_namespace);
