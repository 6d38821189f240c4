/*
 * libevent can wait only for sockets here. So a bell is a datagram socket on the loopback address that is connected to
 * itself, and therefore hears nobody else.
 */
#include "os/thread.h"

#include "os/windows/win32.h"

#include <winsock2.h>

bool os_bell_open(struct os_bell *bell)
{
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    struct sockaddr *place = (struct sockaddr *)&address;
    int length = sizeof address;
    const SOCKET end = WSASocketW(AF_INET, SOCK_DGRAM, 0, NULL, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);

    if (end == INVALID_SOCKET)
        return false;
    if (bind(end, place, length) != 0 || getsockname(end, place, &length) != 0 || connect(end, place, length) != 0 ||
        ioctlsocket(end, (long)FIONBIO, &(u_long){ 1 }) != 0) {
        closesocket(end);
        return false;
    }
    /* Handles have 32 bits that matter. */
    *bell = (struct os_bell){ .listen_fd = (int)end, .ring_fd = (int)end };
    return true;
}

void os_bell_close(struct os_bell *bell)
{
    closesocket((SOCKET)bell->listen_fd);
    *bell = (struct os_bell){ -1, -1 };
}

void os_bell_ring(const struct os_bell *bell)
{
    send((SOCKET)bell->ring_fd, "", 1, 0);
}

bool os_bell_clear(const struct os_bell *bell)
{
    bool rang = false;

    for (char ring; recv((SOCKET)bell->listen_fd, &ring, 1, 0) > 0;)
        rang = true;
    return rang;
}

bool os_bell_wait(const struct os_bell *bell, double deadline)
{
    WSAPOLLFD listener = { .fd = (SOCKET)bell->listen_fd, .events = POLLRDNORM };

    return WSAPoll(&listener, 1, (int)milliseconds_until(deadline)) > 0 && os_bell_clear(bell);
}
