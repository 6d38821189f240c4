/* What the rest of the code takes from glibc and macOS lacks. The build includes this before every file. */
#pragma once

#include <poll.h>
#include <stddef.h>
#include <unistd.h>

void *macos_memrchr(const void *bytes, int byte, size_t length);
int macos_pipe2(int ends[2], int flags);
/* Unlike the system's, it can wait for a terminal or another device. */
int macos_poll(struct pollfd *waits, nfds_t count, int milliseconds);

#define memrchr macos_memrchr
#define pipe2 macos_pipe2
#define poll(...) macos_poll(__VA_ARGS__)
#define fdatasync fsync
