#include "os/macos/libc.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/select.h>

void *macos_memrchr(const void *bytes, int byte, size_t length)
{
    for (const unsigned char *at = bytes; length-- > 0;)
        if (at[length] == (unsigned char)byte)
            return (void *)(at + length);
    return NULL;
}

int macos_pipe2(int ends[2], int flags)
{
    if (pipe(ends) != 0)
        return -1;
    for (int i = 0; i < 2; i++) {
        fcntl(ends[i], F_SETFD, flags & O_CLOEXEC ? FD_CLOEXEC : 0);
        fcntl(ends[i], F_SETFL, flags & O_NONBLOCK);
    }
    return 0;
}

/* The system's poll calls a device's descriptor invalid, although it is open. */
static bool needs_select(const struct pollfd *waits, nfds_t count)
{
    bool refused = false;

    for (nfds_t i = 0; i < count; i++) {
        if (waits[i].fd >= FD_SETSIZE)
            return false;
        refused |= waits[i].revents & POLLNVAL && fcntl(waits[i].fd, F_GETFD) >= 0;
    }
    return refused;
}

static int poll_by_select(struct pollfd *waits, nfds_t count, int milliseconds)
{
    struct timeval patience = { .tv_sec = milliseconds / 1000, .tv_usec = milliseconds % 1000 * 1000 };
    fd_set readable, writable;
    int highest = -1, ready = 0;

    FD_ZERO(&readable);
    FD_ZERO(&writable);
    for (struct pollfd *wait = waits; wait < waits + count; wait++) {
        wait->revents = 0;
        if (wait->fd >= 0 && wait->events & POLLIN)
            FD_SET(wait->fd, &readable);
        if (wait->fd >= 0 && wait->events & POLLOUT)
            FD_SET(wait->fd, &writable);
        highest = wait->fd > highest ? wait->fd : highest;
    }
    if (select(highest + 1, &readable, &writable, NULL, milliseconds < 0 ? NULL : &patience) < 0)
        return -1;
    for (struct pollfd *wait = waits; wait < waits + count; wait++) {
        if (wait->fd >= 0)
            wait->revents =
                (FD_ISSET(wait->fd, &readable) ? POLLIN : 0) | (FD_ISSET(wait->fd, &writable) ? POLLOUT : 0);
        ready += wait->revents != 0;
    }
    return ready;
}

int macos_poll(struct pollfd *waits, nfds_t count, int milliseconds)
{
    const int ready = (poll)(waits, count, milliseconds);

    return ready > 0 && needs_select(waits, count) ? poll_by_select(waits, count, milliseconds) : ready;
}
