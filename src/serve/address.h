/* Where to listen for TCP, and which names mean this machine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { AGENT_PORT = 9477 };

struct address {
    char host[256]; /* without brackets */
    int port;       /* 0 for any that is free */
};

/* "HOST:PORT", "[::1]:PORT", "HOST", "PORT" or ":PORT". The host is 127.0.0.1 unless it is given. */
bool address_parse(struct address *address, const char *text);
/* Whether the text of a Host header is "localhost" or a loopback address, with or without a port. */
bool address_names_loopback(const char *text);

struct sockaddr;

bool address_is_loopback(const struct sockaddr *address);
/* "127.0.0.1:9477", "[::1]:9477". */
void address_format(const struct sockaddr *address, char *out, size_t size);
