/* A listening socket with a name in the file system. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct os_socket_access {
    unsigned mode;     /* as for chmod */
    const char *group; /* a name or number; NULL to leave it */
};

struct os_local_socket {
    int fd; /* does not block; the caller closes it */
    const char *path;
    uint64_t device, inode;
};

/* Takes the place of a socket that nobody listens on, and of nothing else. On failure it says why in error. */
bool os_local_socket_open(struct os_local_socket *local, const char *path, struct os_socket_access access, char *error,
                          size_t size);
/* Removes its name, unless that has since become another's. */
void os_local_socket_remove(const struct os_local_socket *local);
/* Where this user's socket of that name belongs. False where the system has no such sockets. */
bool os_local_socket_path(char *out, size_t size, const char *name);

/* From now on, writing to a peer that has gone fails instead of ending the program. */
void os_survive_lost_peers(void);
