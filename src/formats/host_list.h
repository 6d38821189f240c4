/* Lists of hosts as people, files and Slurm write them: "a,b", "node[01-64,70]", one a line with # comments. */
#pragma once

#include "model/fleet.h"

struct host_list {
    char (*servers)[ADDRESS_SIZE]; /* each as it was spelt: a host, host:port, a URL or a socket's path */
    size_t count;
};

/* Fills an empty list, in the order of host_compare and without repeats. On failure it says why in error. */
bool host_list_parse(struct host_list *list, const char *text, char *error, size_t size);
void host_list_free(struct host_list *list);
