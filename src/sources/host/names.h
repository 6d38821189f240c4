/* The names of containers, pods and Slurm jobs, from local files alone. */
#pragma once

#include "sources/host/jobs.h"
#include "sources/host/users.h"

/* Fills the job's owner_name, slurm_number and what its pod is called. Where no name is found an id stands in. */
void names_find(struct tracked_job *job, struct reader *reader, struct users *users);
