/* What a sleeping thread is waiting for. */
#pragma once

#include "sources/host/process.h"

/*
 * Whether a thread in that state, asleep in the kernel function wait_channel, waits for storage. If so returns the
 * kind ("disk", "nfs", "fuse"...), or "" when that is unknown; else NULL. traffic is its process's, in bytes a second.
 */
const char *blocked_on_storage(char state, const char *wait_channel, double traffic);
/* Whether its main thread waits for terminal input: 1, 0, or NaN until its second reading. Looks once in each sleep. */
double blocked_on_terminal(struct process *process, const struct reader *reader);
