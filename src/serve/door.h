/*
 * One listening socket and its connections. evhttp limits neither how many there are nor how long a whole request may
 * take, so that is done here.
 */
#pragma once

#include <stddef.h>

struct event_base;
struct evconnlistener;
struct evhttp_request;

enum { REQUEST_PATIENCE_S = 5, REPLY_PATIENCE_S = 30, IDLE_PATIENCE_S = 75 };

/* It replies before it returns. */
typedef void request_handler(struct evhttp_request *request, void *context);

struct door;

/* It owns the listener. A connection past the most takes the place of the longest waiting. */
struct door *door_open(struct evconnlistener *listener, size_t most_connections, request_handler *handle,
                       void *context);
/* Accepts NULL. */
void door_close(struct door *door);
