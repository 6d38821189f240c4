/* A client's end of a stream socket. Deadlines are on os_monotonic. A failure is put into a few words. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct os_connection {
    intptr_t socket;
    double deadline;
    char problem[120];
};

/* Tries each of the host's addresses. Looking the name up may outlast the deadline. */
bool os_connect_tcp(struct os_connection *connection, const char *host, const char *port);
bool os_connect_unix(struct os_connection *connection, const char *path);
void os_disconnect(struct os_connection *connection);

bool os_send(struct os_connection *connection, const char *bytes, size_t length);
/* The count of bytes, 0 at the end, or -1. */
long os_receive(struct os_connection *connection, char *out, size_t size);

/* How many connections may be open at once, up to wanted. It raises this process's limit where that helps. */
size_t os_connections_allowed(size_t wanted);
