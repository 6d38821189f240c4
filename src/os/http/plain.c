/* HTTP/1.1 without TLS, one request a connection. libevent's client reaches neither unix sockets nor the system's
 * names. */
#include "os/connection.h"
#include "os/http/exchange.h"

#include <ctype.h>
#include <event2/util.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_HEAD = 64 * 1024 };

static void add_header(struct bytes *out, const char *name, const char *value)
{
    bytes_add_text(out, name);
    bytes_add_text(out, value);
    bytes_add_text(out, "\r\n");
}

static bool send_request(const struct exchange *exchange, struct os_connection *connection)
{
    struct bytes out = { 0 };
    char length[24];

    bytes_add_text(&out, exchange->form.at ? "POST " : "GET ");
    add_header(&out, exchange->target.at, " HTTP/1.1");
    add_header(&out, "Host: ", exchange->authority.at);
    add_header(&out, "User-Agent: ", "gpuwhy/" GPUWHY_VERSION);
    add_header(&out, "Connection: ", "close");
    if (exchange->authorization.length > 0)
        add_header(&out, "Authorization: ", exchange->authorization.at);
    if (exchange->form.at) {
        snprintf(length, sizeof length, "%zu", exchange->form.length);
        add_header(&out, "Content-Type: ", "application/x-www-form-urlencoded");
        add_header(&out, "Content-Length: ", length);
    }
    bytes_add_text(&out, "\r\n");
    bytes_add_text(&out, exchange->form.at);

    const bool sent = os_send(connection, out.at, out.length);

    free(out.at);
    return sent;
}

struct head {
    int status; /* 0 until the head is whole */
    size_t length;
    long long body_length; /* -1 when the body runs to the end of the connection */
    bool chunked;
};

static const char *header_value(const char *line, const char *name)
{
    return evutil_ascii_strncasecmp(line, name, strlen(name)) == 0 ? line + strlen(name) : NULL;
}

static struct head read_head(struct exchange *exchange)
{
    const char *text = exchange->body.at, *end = strstr(text, "\r\n\r\n"), *value = NULL;
    struct head head = { .body_length = -1 };

    if (!end || strncmp(text, "HTTP/1.", 7) != 0 || !isdigit((unsigned char)text[7]))
        return head;

    const long status = strtol(text + 8, NULL, 10);

    head.status = status >= 100 && status <= 999 ? (int)status : 0;
    head.length = (size_t)(end - text) + 4;
    for (const char *line = strstr(text, "\r\n"); line && line < end; line = strstr(line + 2, "\r\n")) {
        if ((value = header_value(line + 2, "Content-Length:")))
            head.body_length = strtoll(value, NULL, 10);
        else if ((value = header_value(line + 2, "Transfer-Encoding:")))
            head.chunked = header_value(value + strspn(value, " \t"), "chunked") != NULL;
        else
            exchange_note_header(exchange, line + 2, strcspn(line + 2, "\r"));
    }
    return head;
}

/* Moves the chunks' bytes to the start, and returns their count; or -1 when the last chunk is missing. */
static long long join_chunks(struct bytes *reply, size_t at)
{
    for (size_t joined = 0; at < reply->length && isxdigit((unsigned char)reply->at[at]);) {
        const unsigned long long size = strtoull(reply->at + at, NULL, 16);
        const char *line_end = memchr(reply->at + at, '\n', reply->length - at);

        if (!line_end)
            break;
        at = (size_t)(line_end + 1 - reply->at);
        if (size == 0)
            return (long long)joined;
        if (size > reply->length - at)
            break;
        memmove(reply->at + joined, reply->at + at, size);
        joined += size;
        at += size + 2;
    }
    return -1;
}

bool exchange_unwrap(struct exchange *exchange)
{
    struct bytes *reply = &exchange->body;

    if (reply->length == 0)
        return exchange_fail(exchange, "it closed the connection without a reply");

    const struct head head = read_head(exchange);
    const long long received = (long long)(reply->length - head.length);

    if (head.status == 0)
        return exchange_fail(exchange, "its reply is not HTTP");

    const long long length = head.chunked           ? join_chunks(reply, head.length)
                             : head.body_length < 0 ? received
                                                    : head.body_length;

    if (length < 0 || length > received)
        return exchange_fail(exchange, "its reply was cut short");
    if ((size_t)length > exchange->most_bytes)
        return exchange_overflow(exchange);
    if (!head.chunked)
        memmove(reply->at, reply->at + head.length, (size_t)length);
    reply->length = (size_t)length;
    reply->at[length] = '\0';
    exchange->status = head.status;
    return true;
}

/* For a server that keeps the connection open although it was asked not to. */
static bool is_whole(const struct bytes *reply, struct head head)
{
    static const char last_chunk[] = "\r\n0\r\n\r\n";

    if (head.status == 0)
        return reply->length > LONGEST_HEAD || strncmp(reply->at, "HTTP/", reply->length < 5 ? reply->length : 5) != 0;
    if (head.chunked)
        return strcmp(reply->at + reply->length - strlen(last_chunk), last_chunk) == 0;
    return head.body_length >= 0 && (long long)(reply->length - head.length) >= head.body_length;
}

static bool receive_reply(struct exchange *exchange, struct os_connection *connection)
{
    struct head head = { 0 };
    char piece[16 * 1024];

    for (long got = 0; (got = os_receive(connection, piece, sizeof piece)) != 0;) {
        if (got < 0)
            return exchange_fail(exchange, connection->problem);
        bytes_add(&exchange->body, piece, (size_t)got);
        if (exchange->body.length > exchange->most_bytes + LONGEST_HEAD)
            return exchange_overflow(exchange);
        if (head.status == 0)
            head = read_head(exchange);
        if (is_whole(&exchange->body, head))
            break;
    }
    return exchange_unwrap(exchange);
}

void exchange_in_plain(struct exchange *exchange)
{
    struct os_connection connection = { .deadline = exchange->deadline };
    const bool connected = exchange->transport == OVER_UNIX_SOCKET
                               ? os_connect_unix(&connection, exchange->host.at)
                               : os_connect_tcp(&connection, exchange->host.at, exchange->port);

    if (connected && send_request(exchange, &connection))
        receive_reply(exchange, &connection);
    else
        exchange_fail(exchange, connection.problem);
    if (connected)
        os_disconnect(&connection);
}
