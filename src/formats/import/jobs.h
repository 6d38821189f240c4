/* Jobs from a file that only lists processes: a container, or else each process by itself. */
#pragma once

#include "model/snapshot.h"

/* Only processes with CPU figures get a job. The previous snapshot, which may be NULL, turns counters into rates. */
void jobs_derive(struct snapshot *snapshot, const struct snapshot *previous);
