/* The network interfaces and the /dev/shm that a process sees. Namespaces that jobs share are read once. */
#pragma once

#include "sources/host/process.h"

/* Starts zeroed. */
struct surroundings {
    struct namespace_use *known;
    size_t count;
};

/* Sets a job's network rates and its use of /dev/shm, from one of its processes. */
void surroundings_measure(struct surroundings *all, struct reader *reader, struct process *process, double *value);
/* Forgets the namespaces that were not measured in this tick. */
void surroundings_prune(struct surroundings *all, struct reader *reader);
void surroundings_free(struct surroundings *all, struct reader *reader);
