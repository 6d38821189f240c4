/* The agent's sockets and its event loop. It all runs on the caller's thread. */
#pragma once

#include "os/local_socket.h"
#include "os/thread.h"
#include "serve/content.h"

struct server_config {
    const char *socket; /* a path, or NULL */
    struct os_socket_access socket_access;
    const char *listen; /* as address_parse takes it, or NULL */
    const char *token;  /* or NULL. It guards TCP; the socket only when that is all there is */
    bool no_auth;       /* TCP may reach past loopback without a token */
};

struct server;

/* Listens, but answers only in server_run. Its arguments outlive it. On failure it says why in error. */
struct server *server_open(const struct server_config *config, struct content *content, char *error, size_t size);
/* Accepts NULL. */
void server_close(struct server *server);
/* Where TCP listens, as in "127.0.0.1:9477"; or empty. */
const char *server_address(const struct server *server);

/* Serves, and calls on_ring ahead of any request when the bell rings, until that returns false. */
void server_run(struct server *server, const struct os_bell *bell, bool (*on_ring)(void *context), void *context);
