/* Writes a tracked job, its readings and its members into a snapshot. */
#pragma once

#include "sources/host/state.h"

/* Its GPUs and their memory are left to the caller. */
struct job *measure_job(struct host *host, struct tracked_job *tracked, struct snapshot *snapshot);
