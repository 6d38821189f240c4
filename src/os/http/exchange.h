/* One request and its reply. It owns its text, since the thread that works on it may outlive the one who asked. */
#pragma once

#include "os/http.h"

#include <stdbool.h>

struct bytes {
    char *at; /* ends with a NUL once anything has been added */
    size_t length, capacity;
};

struct exchange {
    enum { OVER_TCP, OVER_TLS, OVER_UNIX_SOCKET } transport;
    struct bytes host; /* or the socket's path */
    char port[8];
    struct bytes authority, target, authorization, form, ca_file;
    double deadline;
    size_t most_bytes;

    int status;
    double age;
    struct bytes body;
    char error[200];
};

void bytes_add(struct bytes *bytes, const char *more, size_t length);
void bytes_add_text(struct bytes *bytes, const char *text);

/* Starts from a zeroed exchange. False, with the error set, when the request cannot be made. */
bool exchange_prepare(struct exchange *exchange, const struct http_request *request);
void exchange_free(struct exchange *exchange);
/* Takes what matters of one of the reply's header lines, which need not end with a NUL. */
void exchange_note_header(struct exchange *exchange, const char *line, size_t length);
/* Each sets the error, and returns false. */
bool exchange_fail(struct exchange *exchange, const char *why);
bool exchange_overflow(struct exchange *exchange);

/* Each blocks until there is a status or an error. */
void exchange_in_plain(struct exchange *exchange);
void exchange_over_tls(struct exchange *exchange);

/* Takes the status and the body from a whole HTTP/1.x reply, which it finds in the body. */
bool exchange_unwrap(struct exchange *exchange);
/* Before the first exchange_over_tls, on any thread: loads libcurl. */
void tls_prepare(void);
