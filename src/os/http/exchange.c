#include "os/http/exchange.h"

#include "os/clock.h"

#include <ctype.h>
#include <event2/util.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void bytes_add(struct bytes *bytes, const char *more, size_t length)
{
    if (bytes->length + length >= bytes->capacity) {
        bytes->capacity = 2 * (bytes->length + length) + 1;

        char *grown = realloc(bytes->at, bytes->capacity);

        if (!grown)
            abort();
        bytes->at = grown;
    }
    memcpy(bytes->at + bytes->length, more, length);
    bytes->length += length;
    bytes->at[bytes->length] = '\0';
}

void bytes_add_text(struct bytes *bytes, const char *text)
{
    if (text)
        bytes_add(bytes, text, strlen(text));
}

void exchange_note_header(struct exchange *exchange, const char *line, size_t length)
{
    static const char name[] = "Age:";
    char start[16] = "";

    memcpy(start, line, length < sizeof start ? length : sizeof start - 1);
    if (evutil_ascii_strncasecmp(start, name, strlen(name)) == 0)
        exchange->age = fmax(0, (double)strtoll(start + strlen(name), NULL, 10));
}

bool exchange_fail(struct exchange *exchange, const char *why)
{
    snprintf(exchange->error, sizeof exchange->error, "%s", why);
    exchange->status = 0;
    return false;
}

bool exchange_overflow(struct exchange *exchange)
{
    char why[64];

    snprintf(why, sizeof why, "its reply is larger than %.3g MiB", (double)exchange->most_bytes / (1 << 20));
    return exchange_fail(exchange, why);
}

/* From a URL's "user:password", in which %40 and the like stand for what a URL cannot hold. */
static void add_basic_credentials(struct bytes *out, const char *text, const char *end)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned bits = 0, held = 0;

    bytes_add_text(out, "Basic ");
    for (; text < end; text++) {
        unsigned byte = (unsigned char)*text;

        if (byte == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            byte = (unsigned)strtoul((const char[]){ text[1], text[2], 0 }, NULL, 16);
            text += 2;
        }
        bits = bits << 8 | byte;
        for (held += 8; held >= 6; held -= 6)
            bytes_add(out, &digits[bits >> (held - 6) & 63], 1);
    }
    if (held > 0) {
        bytes_add(out, &digits[bits << (6 - held) & 63], 1);
        bytes_add_text(out, held == 2 ? "==" : "=");
    }
}

/* "host", "host:port", "[::1]:port" or a bare "::1". */
static bool split_authority(struct exchange *exchange, const char *text, size_t length, int usual_port)
{
    const char *end = text + length, *bracket = *text == '[' ? memchr(text, ']', length) : NULL;
    const char *colon = bracket ? bracket + 1 : memchr(text, ':', length);
    const bool is_bare_ipv6 = !bracket && colon && memchr(colon + 1, ':', (size_t)(end - colon - 1));
    long port = usual_port;

    if (!colon || is_bare_ipv6)
        colon = end;
    if (colon < end) {
        char *rest = NULL;

        port = strtol(colon + 1, &rest, 10);
        if (*colon != ':' || rest != end || port < 1 || port > 65535)
            return exchange_fail(exchange, "its port is not a number from 1 to 65535");
    }
    bytes_add(&exchange->host, text + (bracket != NULL), (size_t)(colon - text) - (bracket ? 2 : 0));
    snprintf(exchange->port, sizeof exchange->port, "%hu", (unsigned short)port);
    bytes_add_text(&exchange->authority, is_bare_ipv6 ? "[" : "");
    bytes_add(&exchange->authority, text, length);
    bytes_add_text(&exchange->authority, is_bare_ipv6 ? "]" : "");
    return exchange->host.length > 0 || exchange_fail(exchange, "it names no host, such as localhost");
}

static bool take_url(struct exchange *exchange, const char *url, int usual_port)
{
    const char *after_scheme = strstr(url, "://");

    if (strncmp(url, "https://", 8) == 0)
        exchange->transport = OVER_TLS;
    else if (after_scheme && strncmp(url, "http://", 7) != 0)
        return exchange_fail(exchange, "a URL starts with http:// or https://");
    if (after_scheme) {
        usual_port = exchange->transport == OVER_TLS ? 443 : 80;
        url = after_scheme + 3;
    }

    const char *base = url + strcspn(url, "/?#"), *host = base;
    size_t base_length = strcspn(base, "?#");

    while (host > url && host[-1] != '@')
        host--;
    if (host > url && exchange->authorization.length == 0)
        add_basic_credentials(&exchange->authorization, url, host - 1);
    while (base_length > 0 && base[base_length - 1] == '/')
        base_length--;
    bytes_add(&exchange->target, base, base_length);
    return split_authority(exchange, host, (size_t)(base - host), usual_port);
}

/* The path, when the server is a socket's; else NULL. */
static const char *socket_path(const char *server)
{
    const char *suffix = strrchr(server, '.'), *slash = strchr(server, '/');

    if (strncmp(server, "unix:", 5) == 0)
        return server + (strncmp(server, "unix://", 7) == 0 ? 7 : 5);
    if (slash)
        return memchr(server, ':', (size_t)(slash - server)) ? NULL : server;
    return suffix && strcmp(suffix, ".sock") == 0 ? server : NULL;
}

static bool has_byte_up_to(const struct bytes *text, char highest)
{
    for (size_t i = 0; i < text->length; i++)
        if ((unsigned char)text->at[i] <= highest)
            return true;
    return false;
}

bool exchange_prepare(struct exchange *exchange, const struct http_request *request)
{
    const char *path = socket_path(request->server);

    exchange->deadline = os_monotonic() + request->patience;
    exchange->most_bytes = request->most_bytes;
    bytes_add_text(&exchange->authorization, request->authorization);
    bytes_add_text(&exchange->form, request->form);
    bytes_add_text(&exchange->ca_file, request->ca_file);
    if (path) {
        exchange->transport = OVER_UNIX_SOCKET;
        bytes_add_text(&exchange->host, path);
        bytes_add_text(&exchange->authority, "localhost");
    } else if (!take_url(exchange, request->server, request->usual_port)) {
        return false;
    }
    bytes_add_text(&exchange->target, request->path);
    if (has_byte_up_to(&exchange->authority, ' ') || has_byte_up_to(&exchange->target, ' '))
        return exchange_fail(exchange, "its address has a space or a control character");
    return !has_byte_up_to(&exchange->authorization, ' ' - 1) ||
           exchange_fail(exchange, "the token has a control character");
}

void exchange_free(struct exchange *exchange)
{
    free(exchange->host.at);
    free(exchange->authority.at);
    free(exchange->target.at);
    free(exchange->authorization.at);
    free(exchange->form.at);
    free(exchange->ca_file.at);
    free(exchange->body.at);
}
