#include "os/connection.h"

#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static bool fail(struct os_connection *connection, int error)
{
    const char *words = error == ETIMEDOUT ? "no answer in time" : error == ENOENT ? "no such socket" : strerror(error);

    snprintf(connection->problem, sizeof connection->problem, "%s", words);
    if (words[0] >= 'A' && words[0] <= 'Z')
        connection->problem[0] += 'a' - 'A';
    return false;
}

static bool await(struct os_connection *connection, short events)
{
    for (double left = 0; (left = connection->deadline - os_monotonic()) > 0;) {
        struct pollfd watched = { .fd = (int)connection->socket, .events = events };

        if (poll(&watched, 1, (int)ceil(1000 * fmin(left, 60))) > 0)
            return true;
    }
    return fail(connection, ETIMEDOUT);
}

static bool finish_connecting(struct os_connection *connection)
{
    int error = errno;
    socklen_t size = sizeof error;

    if (error != EINPROGRESS)
        return fail(connection, error);
    if (!await(connection, POLLOUT))
        return false;
    getsockopt((int)connection->socket, SOL_SOCKET, SO_ERROR, &error, &size);
    return error == 0 || fail(connection, error);
}

static bool connect_to(struct os_connection *connection, const struct sockaddr *address, socklen_t size)
{
    const int fd = socket(address->sa_family, SOCK_STREAM, 0);

    connection->socket = fd;
    if (fd < 0)
        return fail(connection, errno);
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    if (connect(fd, address, size) == 0 || finish_connecting(connection))
        return true;
    os_disconnect(connection);
    return false;
}

bool os_connect_tcp(struct os_connection *connection, const char *host, const char *port)
{
    const double deadline = connection->deadline;
    struct addrinfo *addresses = NULL;
    const int error = getaddrinfo(host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &addresses);
    bool connected = false;

    if (error) {
        snprintf(connection->problem, sizeof connection->problem, "%s",
                 error == EAI_NONAME ? "no such host" : "its name could not be looked up");
        return false;
    }
    for (const struct addrinfo *at = addresses; at && !connected; at = at->ai_next) {
        /* An address that swallows packets leaves time for the next. */
        connection->deadline = at->ai_next ? (os_monotonic() + deadline) / 2 : deadline;
        connected = connect_to(connection, at->ai_addr, at->ai_addrlen);
    }
    connection->deadline = deadline;
    freeaddrinfo(addresses);
    return connected;
}

bool os_connect_unix(struct os_connection *connection, const char *path)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    if (strlen(path) >= sizeof address.sun_path)
        return fail(connection, ENAMETOOLONG);
    memcpy(address.sun_path, path, strlen(path));
    return connect_to(connection, (const struct sockaddr *)&address, sizeof address);
}

void os_disconnect(struct os_connection *connection)
{
    close((int)connection->socket);
    connection->socket = -1;
}

bool os_send(struct os_connection *connection, const char *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        if (!await(connection, POLLOUT))
            return false;

        const ssize_t sent = send((int)connection->socket, bytes + done, length - done, MSG_NOSIGNAL);

        if (sent < 0 && errno != EAGAIN && errno != EINTR)
            return fail(connection, errno);
        done += sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

long os_receive(struct os_connection *connection, char *out, size_t size)
{
    while (await(connection, POLLIN)) {
        const ssize_t got = recv((int)connection->socket, out, size, 0);

        if (got >= 0)
            return got;
        if (errno != EAGAIN && errno != EINTR) {
            fail(connection, errno);
            break;
        }
    }
    return -1;
}

size_t os_connections_allowed(size_t wanted)
{
    /* Looking a name up takes a descriptor too. */
    enum { EACH = 2, FOR_THE_REST = 32 };
    const rlim_t needed = EACH * wanted + FOR_THE_REST;
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed)
        return wanted;
    limit.rlim_cur = needed < limit.rlim_max ? needed : limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0)
        getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur > FOR_THE_REST + EACH ? (limit.rlim_cur - FOR_THE_REST) / EACH : 1;
}
