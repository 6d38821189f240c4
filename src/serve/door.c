#include "serve/door.h"

#include "model/alloc.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    MOST_HEADER_BYTES = 8 * 1024,
    MOST_BODY_BYTES = 1024,
    MOST_UNREAD_BYTES = 16 * 1024,   /* evhttp goes on reading, without limit, while a reply waits to be taken */
    MOST_BYTES_A_WRITE = 256 * 1024, /* a scrape in one call, where libevent would take ten */
    ACCEPT_PAUSE_US = 100 * 1000,
};

enum phase { PHASE_REQUEST, PHASE_REPLY, PHASE_IDLE };

struct connection {
    struct door *door;
    struct bufferevent *stream;
    struct evhttp_connection *http; /* NULL until it is adopted */
    struct evbuffer_cb_entry *watch;
    struct event *deadline;
    enum phase phase;
    uint64_t turn; /* when it came or last asked, on the door's count */
};

struct door {
    struct evhttp *http;
    struct evconnlistener *listener;
    struct event *settle;
    request_handler *handle;
    void *context;
    struct connection **connections;
    size_t count, most;
    uint64_t turns;
    struct door *next;
};

/* libevent gives a listener's error callback evhttp's argument, so the door has to be looked up. */
static struct door *open_doors;

static void enter(struct connection *connection, enum phase phase)
{
    static const int patience_s[] = {
        [PHASE_REQUEST] = REQUEST_PATIENCE_S, [PHASE_REPLY] = REPLY_PATIENCE_S, [PHASE_IDLE] = IDLE_PATIENCE_S
    };

    connection->phase = phase;
    evtimer_add(connection->deadline, &(struct timeval){ .tv_sec = patience_s[phase] });
}

static void forget(struct door *door, size_t position)
{
    struct connection *connection = door->connections[position];

    door->connections[position] = door->connections[--door->count];
    evbuffer_remove_cb_entry(bufferevent_get_input(connection->stream), connection->watch);
    bufferevent_decref(connection->stream);
    event_free(connection->deadline);
    free(connection);
}

/* The count, for one that is not there. */
static size_t position_of(const struct door *door, const struct evhttp_connection *http)
{
    size_t position = 0;

    while (position < door->count && door->connections[position]->http != http)
        position++;
    return position;
}

static void on_close(struct evhttp_connection *http, void *argument)
{
    struct door *door = argument;
    const size_t position = position_of(door, http);

    if (position < door->count)
        forget(door, position);
}

static void drop(struct connection *connection)
{
    struct evhttp_connection *http = connection->http;

    evhttp_connection_set_closecb(http, NULL, NULL);
    on_close(http, connection->door);
    evhttp_connection_free(http);
}

static void on_deadline(evutil_socket_t fd, short what, void *connection)
{
    (void)fd;
    (void)what;
    drop(connection);
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *argument)
{
    struct connection *connection = argument;

    if (evbuffer_get_length(input) > MOST_UNREAD_BYTES)
        event_active(connection->deadline, EV_TIMEOUT, 0);
    else if (change->n_added > 0 && connection->phase == PHASE_IDLE)
        enter(connection, PHASE_REQUEST);
}

/* evhttp makes its connection after it asks for the stream, and shows it only as that stream's callback argument. */
static void adopt_newcomers(struct door *door)
{
    for (size_t i = door->count; i-- > 0;) {
        struct connection *connection = door->connections[i];
        void *http = NULL;

        if (connection->http)
            continue;
        bufferevent_getcb(connection->stream, NULL, NULL, NULL, &http);
        connection->http = http;
        if (http) {
            evhttp_connection_set_closecb(http, on_close, door);
            enter(connection, PHASE_REQUEST);
        } else {
            forget(door, i);
        }
    }
}

static void drop_longest_waiting(struct door *door)
{
    struct connection *oldest = NULL;

    for (size_t i = 0; i < door->count; i++)
        if (!oldest || door->connections[i]->turn < oldest->turn)
            oldest = door->connections[i];
    if (oldest)
        drop(oldest);
}

static void on_settle(evutil_socket_t fd, short what, void *argument)
{
    struct door *door = argument;

    (void)fd;
    (void)what;
    adopt_newcomers(door);
    while (door->count > door->most)
        drop_longest_waiting(door);
    evconnlistener_enable(door->listener);
}

static struct bufferevent *on_accept(struct event_base *base, void *argument)
{
    struct door *door = argument;
    struct connection *connection = alloc_zeroed(1, sizeof *connection);

    *connection = (struct connection){
        .door = door,
        .stream = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE),
        .deadline = evtimer_new(base, on_deadline, connection),
        .turn = door->turns++,
    };
    if (!connection->stream || !connection->deadline)
        abort();
    bufferevent_set_max_single_write(connection->stream, MOST_BYTES_A_WRITE);
    bufferevent_incref(connection->stream);
    connection->watch = evbuffer_add_cb(bufferevent_get_input(connection->stream), on_input, connection);
    *APPEND(door->connections, door->count) = connection;
    /* When it is full they come in one at a time, so that each is heard before it can be pushed out. */
    if (door->count >= door->most)
        evconnlistener_disable(door->listener);
    event_active(door->settle, EV_TIMEOUT, 0);
    return connection->stream;
}

/* Out of descriptors, most likely. Trying again at once would spin. */
static void on_accept_failure(struct evconnlistener *listener, void *http)
{
    for (struct door *door = open_doors; door; door = door->next) {
        if (door->http == http) {
            adopt_newcomers(door);
            drop_longest_waiting(door);
            evconnlistener_disable(listener);
            evtimer_add(door->settle, &(struct timeval){ .tv_usec = ACCEPT_PAUSE_US });
        }
    }
}

static void on_reply_taken(struct evhttp_request *request, void *connection)
{
    (void)request;
    enter(connection, PHASE_IDLE);
}

static void on_request(struct evhttp_request *request, void *argument)
{
    struct door *door = argument;
    const size_t position = position_of(door, evhttp_request_get_connection(request));

    if (position < door->count) {
        struct connection *connection = door->connections[position];

        connection->turn = door->turns++;
        enter(connection, PHASE_REPLY);
        evhttp_request_set_on_complete_cb(request, on_reply_taken, connection);
    }
    door->handle(request, door->context);
}

struct door *door_open(struct evconnlistener *listener, size_t most_connections, request_handler *handle, void *context)
{
    struct event_base *base = evconnlistener_get_base(listener);
    struct door *door = alloc_zeroed(1, sizeof *door);

    *door = (struct door){
        .http = evhttp_new(base),
        .listener = listener,
        .settle = evtimer_new(base, on_settle, door),
        .handle = handle,
        .context = context,
        .most = most_connections,
        .next = open_doors,
    };
    if (!door->http || !door->settle || !evhttp_bind_listener(door->http, listener))
        abort();
    open_doors = door;
    evhttp_set_allowed_methods(door->http, UINT16_MAX);
    evhttp_set_max_headers_size(door->http, MOST_HEADER_BYTES);
    evhttp_set_max_body_size(door->http, MOST_BODY_BYTES);
    evhttp_set_bevcb(door->http, on_accept, door);
    evhttp_set_gencb(door->http, on_request, door);
    evconnlistener_set_error_cb(listener, on_accept_failure);
    return door;
}

void door_close(struct door *door)
{
    struct door **link = &open_doors;

    if (!door)
        return;
    while (*link != door)
        link = &(*link)->next;
    *link = door->next;
    adopt_newcomers(door);
    while (door->count > 0)
        drop_longest_waiting(door);
    evhttp_free(door->http);
    event_free(door->settle);
    free(door->connections);
    free(door);
}
