#include "serve/server.h"

#include "model/alloc.h"
#include "os/machine.h"
#include "serve/address.h"
#include "serve/door.h"
#include "serve/routes.h"

#include <event2/event.h>
#include <event2/listener.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PRIORITY_SAMPLING, PRIORITY_REQUESTS, PRIORITY_COUNT };
enum { MOST_CONNECTIONS = 256, BACKLOG = 1024, LONGEST_TURN_US = 10 * 1000 };

struct server {
    struct event_base *base;
    struct os_local_socket local;
    struct door *local_door, *tcp_door;
    struct site local_site, tcp_site;
    struct address wanted;
    char address[80];
    const struct os_bell *bell;
    bool (*on_ring)(void *context);
    void *context;
};

/* Both doors together leave most descriptors to the sources. */
static size_t most_connections(void)
{
    return (size_t)fmax(1, fmin(MOST_CONNECTIONS, (double)os_descriptor_limit() / 8));
}

static struct event_base *new_base(void)
{
    struct event_config *config = event_config_new();
    struct event_base *base = NULL;

    if (config) {
        event_config_set_max_dispatch_interval(config, &(struct timeval){ .tv_usec = LONGEST_TURN_US }, -1,
                                               PRIORITY_REQUESTS);
        base = event_base_new_with_config(config);
        event_config_free(config);
    }
    if (base)
        event_base_priority_init(base, PRIORITY_COUNT);
    return base;
}

static bool open_local(struct server *server, const struct server_config *config, char *error, size_t size)
{
    if (!os_local_socket_open(&server->local, config->socket, config->socket_access, error, size)) {
        text_format(error, size, "cannot listen on %s: %s", config->socket, error);
        return false;
    }

    struct evconnlistener *listener = evconnlistener_new(
        server->base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, server->local.fd);

    if (!listener)
        abort();
    server->local_site.guard.token = config->listen ? NULL : config->token;
    server->local_door = door_open(listener, most_connections(), routes_answer, &server->local_site);
    return true;
}

static void note_address(struct server *server, struct evconnlistener *listener)
{
    struct sockaddr_storage bound = { 0 };
    ev_socklen_t length = sizeof bound;

    if (getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&bound, &length) == 0)
        address_format((const struct sockaddr *)&bound, server->address, sizeof server->address);
}

static bool bind_tcp(struct server *server, const struct server_config *config, const struct evutil_addrinfo *found,
                     char *error, size_t size)
{
    const bool is_loopback = address_is_loopback(found->ai_addr);

    if (!is_loopback && !config->token && !config->no_auth) {
        text_format(error, size,
                    "%s can be reached from other machines: give --token-file FILE, or --no-auth to let "
                    "anyone read the processes and their users",
                    config->listen);
        return false;
    }

    struct evconnlistener *listener = evconnlistener_new_bind(
        server->base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, BACKLOG,
        found->ai_addr, (int)found->ai_addrlen);

    if (!listener) {
        const int code = EVUTIL_SOCKET_ERROR();

        text_format(error, size, "cannot listen on %s: %s", config->listen, evutil_socket_error_to_string(code));
        return false;
    }
    note_address(server, listener);
    server->tcp_site.guard = (struct guard){ .token = config->token,
                                             .checks_host = is_loopback && !config->token,
                                             .own_name = server->wanted.host };
    server->tcp_door = door_open(listener, most_connections(), routes_answer, &server->tcp_site);
    return true;
}

/* A name with addresses of both kinds gets its IPv4 one, which every client reaches. */
static const struct evutil_addrinfo *preferred(const struct evutil_addrinfo *list)
{
    for (const struct evutil_addrinfo *found = list; found; found = found->ai_next)
        if (found->ai_family == AF_INET)
            return found;
    return list;
}

static bool open_tcp(struct server *server, const struct server_config *config, char *error, size_t size)
{
    const struct evutil_addrinfo wish = { .ai_socktype = SOCK_STREAM, .ai_protocol = IPPROTO_TCP };
    struct evutil_addrinfo *list = NULL;
    char port[8];

    if (!address_parse(&server->wanted, config->listen)) {
        text_format(error, size, "--listen: '%s' is not an address, such as 127.0.0.1:%d, [::1]:%d or :%d",
                    config->listen, AGENT_PORT, AGENT_PORT, AGENT_PORT);
        return false;
    }
    TEXT_FORMAT(port, "%d", server->wanted.port);

    const int failure = evutil_getaddrinfo(server->wanted.host, port, &wish, &list);

    if (failure || !list) {
        text_format(error, size, "cannot listen on %s: %s", config->listen, evutil_gai_strerror(failure));
        return false;
    }

    const bool is_bound = bind_tcp(server, config, preferred(list), error, size);

    evutil_freeaddrinfo(list);
    return is_bound;
}

struct server *server_open(const struct server_config *config, struct content *content, char *error, size_t size)
{
    struct server *server = alloc_zeroed(1, sizeof *server);

    os_survive_lost_peers();
    server->base = new_base();
    server->local_site.content = server->tcp_site.content = content;
    text_copy(error, size, "cannot wait for connections: this user or container is at its limit of open files");
    if (server->base && (!config->listen || open_tcp(server, config, error, size)) &&
        (!config->socket || open_local(server, config, error, size)))
        return server;
    server_close(server);
    return NULL;
}

void server_close(struct server *server)
{
    if (!server)
        return;
    if (server->local_door)
        os_local_socket_remove(&server->local);
    door_close(server->local_door);
    door_close(server->tcp_door);
    if (server->base)
        event_base_free(server->base);
    free(server);
}

const char *server_address(const struct server *server)
{
    return server->address;
}

static void on_bell(evutil_socket_t fd, short what, void *argument)
{
    struct server *server = argument;

    (void)fd;
    (void)what;
    os_bell_clear(server->bell);
    if (!server->on_ring(server->context))
        event_base_loopbreak(server->base);
}

void server_run(struct server *server, const struct os_bell *bell, bool (*on_ring)(void *context), void *context)
{
    struct event *ringing = event_new(server->base, bell->listen_fd, EV_READ | EV_PERSIST, on_bell, server);

    server->bell = bell;
    server->on_ring = on_ring;
    server->context = context;
    if (!ringing || event_priority_set(ringing, PRIORITY_SAMPLING) != 0 || event_add(ringing, NULL) != 0)
        abort();
    event_base_dispatch(server->base);
    event_free(ringing);
}
