#include "os/connection.h"

#include "os/clock.h"
#include "os/local_socket.h"
#include "os/windows/win32.h"

#include <limits.h>
#include <ws2tcpip.h>

static bool say(struct os_connection *connection, const char *problem)
{
    snprintf(connection->problem, sizeof connection->problem, "%s", problem);
    return false;
}

/* The system's own words would be long, and in its language. */
static bool fail(struct os_connection *connection, int error)
{
    switch (error) {
    case WSAETIMEDOUT:
        return say(connection, "no answer in time");
    case WSAECONNREFUSED:
        return say(connection, "connection refused");
    case WSAECONNRESET:
    case WSAECONNABORTED:
        return say(connection, "connection reset by peer");
    case WSAENETUNREACH:
        return say(connection, "network is unreachable");
    case WSAEHOSTUNREACH:
        return say(connection, "no route to host");
    case WSAEACCES:
        return say(connection, "permission denied");
    default:
        snprintf(connection->problem, sizeof connection->problem, "socket error %d", error);
        return false;
    }
}

/* WSAPoll would not tell of a connection that fails. */
static bool await(struct os_connection *connection, bool to_write)
{
    fd_set ready = { 1, { (SOCKET)connection->socket } }, failed = ready;
    const long left = (long)milliseconds_until(connection->deadline);
    struct timeval patience = { .tv_sec = left / 1000, .tv_usec = left % 1000 * 1000 };

    return (left > 0 && select(0, to_write ? NULL : &ready, to_write ? &ready : NULL, &failed, &patience) > 0) ||
           fail(connection, WSAETIMEDOUT);
}

static bool finish_connecting(struct os_connection *connection)
{
    int error = WSAGetLastError(), size = sizeof error;

    if (error != WSAEWOULDBLOCK)
        return fail(connection, error);
    if (!await(connection, true))
        return false;
    getsockopt((SOCKET)connection->socket, SOL_SOCKET, SO_ERROR, (char *)&error, &size);
    return error == 0 || fail(connection, error);
}

static bool connect_to(struct os_connection *connection, const ADDRINFOW *address)
{
    const SOCKET end = socket(address->ai_family, SOCK_STREAM, 0);

    connection->socket = (intptr_t)end;
    if (end == INVALID_SOCKET)
        return fail(connection, WSAGetLastError());
    ioctlsocket(end, (long)FIONBIO, &(u_long){ 1 });
    if (connect(end, address->ai_addr, (int)address->ai_addrlen) == 0 || finish_connecting(connection))
        return true;
    os_disconnect(connection);
    return false;
}

bool os_connect_tcp(struct os_connection *connection, const char *host, const char *port)
{
    const double deadline = connection->deadline;
    ADDRINFOW *addresses = NULL;
    const int error =
        GetAddrInfoW(widen(host).text, widen(port).text, &(ADDRINFOW){ .ai_socktype = SOCK_STREAM }, &addresses);
    bool connected = false;

    if (error)
        return say(connection, error == WSAHOST_NOT_FOUND ? "no such host" : "its name could not be looked up");
    for (const ADDRINFOW *at = addresses; at && !connected; at = at->ai_next) {
        /* An address that swallows packets leaves time for the next. */
        connection->deadline = at->ai_next ? (os_monotonic() + deadline) / 2 : deadline;
        connected = connect_to(connection, at);
    }
    connection->deadline = deadline;
    FreeAddrInfoW(addresses);
    return connected;
}

void os_disconnect(struct os_connection *connection)
{
    closesocket((SOCKET)connection->socket);
    connection->socket = -1;
}

bool os_send(struct os_connection *connection, const char *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        if (!await(connection, true))
            return false;

        const int sent = send((SOCKET)connection->socket, bytes + done, (int)min(length - done, INT_MAX), 0);

        if (sent < 0 && WSAGetLastError() != WSAEWOULDBLOCK)
            return fail(connection, WSAGetLastError());
        done += sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

long os_receive(struct os_connection *connection, char *out, size_t size)
{
    while (await(connection, false)) {
        const int got = recv((SOCKET)connection->socket, out, (int)min(size, INT_MAX), 0);

        if (got >= 0)
            return got;
        if (WSAGetLastError() != WSAEWOULDBLOCK) {
            fail(connection, WSAGetLastError());
            break;
        }
    }
    return -1;
}

size_t os_connections_allowed(size_t wanted)
{
    return wanted;
}

void os_survive_lost_peers(void)
{
}

/* A unix socket is guarded by its owner, group and mode, which Windows does not have. */
bool os_connect_unix(struct os_connection *connection, const char *path)
{
    (void)path;
    return say(connection, "unix sockets are not used on Windows; give HOST:PORT");
}

bool os_local_socket_open(struct os_local_socket *local, const char *path, struct os_socket_access access, char *error,
                          size_t size)
{
    (void)access;
    *local = (struct os_local_socket){ .fd = -1, .path = path };
    snprintf(error, size, "unix sockets are not used on Windows; give --listen");
    return false;
}

void os_local_socket_remove(const struct os_local_socket *local)
{
    (void)local;
}

bool os_local_socket_path(char *out, size_t size, const char *name)
{
    (void)size, (void)name;
    out[0] = '\0';
    return false;
}
