/* Busy processes outside the GPU jobs: those that take a job's CPUs, and those that should have used a GPU. */
#pragma once

#include "sources/host/state.h"

/*
 * Call once the GPU jobs are gathered. Takes a slice of the census if anything calls for one, and seeds a job for each
 * process that burns CPU with GPU libraries loaded. With gpu_users_hidden, any process may hold a GPU unseen.
 */
void outsiders_search(struct host *host, bool gpu_users_hidden);
/* Call once the job is measured. Names its rival, or else has the next tick look for one. */
void outsiders_name_rival(struct host *host, const struct tracked_job *tracked, struct job *job,
                          struct snapshot *snapshot);
