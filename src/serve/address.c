#include "serve/address.h"

#include "model/text.h"

#include <event2/util.h>
#include <stdlib.h>
#include <string.h>

enum { LOOPBACK_NET = 127, LAST_PORT = 65535 };

static bool is_number(const char *text)
{
    return text[0] && !text[strspn(text, "0123456789")];
}

/* Returns the text of the port, which is NULL when there is none; and leaves the host empty when it is malformed. */
static const char *take_host(struct address *address, const char *text)
{
    const char *colon = strchr(text, ':'), *bracket = strchr(text, ']');

    if (text[0] == '[') {
        const bool is_whole = bracket && (!bracket[1] || bracket[1] == ':');

        text_clean(address->host, sizeof address->host, text + 1, is_whole ? (size_t)(bracket - text - 1) : 0);
        return is_whole && bracket[1] ? bracket + 2 : NULL;
    }
    if (colon && strchr(colon + 1, ':'))
        colon = NULL;
    text_clean(address->host, sizeof address->host, text, colon ? (size_t)(colon - text) : strlen(text));
    return colon ? colon + 1 : NULL;
}

bool address_parse(struct address *address, const char *text)
{
    const char *bare_port = text + (text[0] == ':');
    const char *port = is_number(bare_port) ? bare_port : take_host(address, text);
    const long number = port ? strtol(port, NULL, 10) : AGENT_PORT;

    if (port == bare_port)
        TEXT_COPY(address->host, "127.0.0.1");
    if (!address->host[0] || (port && !is_number(port)) || number > LAST_PORT)
        return false;
    address->port = (int)number;
    return true;
}

static bool is_loopback_v6(const unsigned char bytes[16])
{
    static const unsigned char own[16] = { [15] = 1 }, mapped[13] = { [10] = 0xff, 0xff, LOOPBACK_NET };

    return memcmp(bytes, own, sizeof own) == 0 || memcmp(bytes, mapped, sizeof mapped) == 0;
}

bool address_names_loopback(const char *text)
{
    struct address address;
    unsigned char bytes[16];
    const char *port = take_host(&address, text);

    if (port && !is_number(port))
        return false;
    if (evutil_inet_pton(AF_INET, address.host, bytes) == 1)
        return bytes[0] == LOOPBACK_NET;
    if (evutil_inet_pton(AF_INET6, address.host, bytes) == 1)
        return is_loopback_v6(bytes);
    return evutil_ascii_strcasecmp(address.host, "localhost") == 0 ||
           evutil_ascii_strcasecmp(address.host, "localhost.") == 0;
}

bool address_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return is_loopback_v6(((const struct sockaddr_in6 *)address)->sin6_addr.s6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == LOOPBACK_NET;
}

void address_format(const struct sockaddr *address, char *out, size_t size)
{
    const struct sockaddr_in *v4 = (const struct sockaddr_in *)address;
    const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)address;
    char host[64] = "";

    if (address->sa_family == AF_INET6) {
        evutil_inet_ntop(AF_INET6, &v6->sin6_addr, host, sizeof host);
        text_format(out, size, "[%s]:%d", host, ntohs(v6->sin6_port));
    } else {
        evutil_inet_ntop(AF_INET, &v4->sin_addr, host, sizeof host);
        text_format(out, size, "%s:%d", host, ntohs(v4->sin_port));
    }
}
