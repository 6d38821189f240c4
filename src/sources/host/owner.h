/* Which container, pod or Slurm job a cgroup belongs to, told from its path alone. */
#pragma once

#include "model/job.h"

enum { OWNER_ID_SIZE = 72, JOB_ID_SIZE = 96 };

struct owner {
    enum job_kind kind;       /* JOB_PROCESS_TREE when nothing owns it */
    char job_id[JOB_ID_SIZE]; /* the same for all of the owner's cgroups */
    size_t path_length;       /* how much of the path names the owner's topmost cgroup */
    const char *runtime;      /* static; empty when unknown */
    char container[OWNER_ID_SIZE];
    char pod_uid[OWNER_ID_SIZE];
    char slurm_job[24]; /* a number, or the opaque id of newer releases */
};

struct owner owner_of_path(const char *path);
/* From the text of /proc/PID/cgroup. path receives the line that told, or else the one most worth showing. */
struct owner owner_of_process(const char *text, char *path, size_t size);
