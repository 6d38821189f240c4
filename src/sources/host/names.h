/* The names of containers, pods and Slurm jobs, from local files alone. */
#pragma once

#include "sources/host/jobs.h"
#include "sources/host/users.h"

/* Fills the job's owner_name, pod_namespace and slurm_number. Where no name is found an id stands in, until one is. */
void names_find(struct tracked_job *job, struct reader *reader, struct users *users);
