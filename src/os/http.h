/* Asks HTTP servers side by side, over TCP, TLS or a unix socket. Nothing about a reply is trusted. */
#pragma once

#include <stddef.h>

struct http_request {
    /* "http://host:port/base", "https://…", "host:port", "host", or the path of a unix socket. */
    const char *server;
    int usual_port;            /* for a server that names neither a scheme nor a port */
    const char *path;          /* from its first slash, with any query */
    const char *form;          /* URL-encoded, which makes it a POST; NULL for a GET */
    const char *authorization; /* the header's value, or NULL. "user:password@" in the server is used in its absence */
    const char *ca_file;       /* for https; NULL for the system's authorities */
    double patience;           /* seconds, for the whole exchange */
    size_t most_bytes;         /* of the body */
};

struct http_reply {
    int status;       /* 0 when there is no whole reply */
    const char *body; /* never NULL; ends with a NUL */
    size_t length;
    double age;      /* the Age header's seconds, or 0 */
    char error[200]; /* when status is 0: why, in a few words, such as "connection refused" */
};

/* position is the request's. The reply holds for the call only. */
typedef void http_listener(void *context, size_t position, const struct http_reply *reply);

/* Returns when each request has had its one call of heard, which come on this thread as the replies do. */
void http_ask(const struct http_request *requests, size_t count, http_listener *heard, void *context);
/* The same, with at most so many under way. A request's patience starts with its turn. */
void http_ask_in_turn(const struct http_request *requests, size_t count, size_t at_once, http_listener *heard,
                      void *context);
