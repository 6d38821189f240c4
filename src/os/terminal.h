/*
 * The terminal on standard input and output, taken over for a full screen. It is given back on every way out: exit,
 * a fatal signal, a crash or a suspend.
 */
#pragma once

#include "os/thread.h"

#include <stddef.h>

/* What os_terminal_wait saw, as bits. */
enum {
    TERMINAL_INPUT = 1,
    TERMINAL_BELL = 2,    /* the caller's bell rang; it is silenced */
    TERMINAL_REPAINT = 4, /* it was resized, or taken again after a suspend: its contents are unknown */
    TERMINAL_ENDED = 8,   /* it was closed, or a signal asks the program to end */
};

/*
 * enter and leave are the sequences that switch its modes on and off; they must outlive it. Only afterwards do TERM,
 * COLORTERM and LANG describe it on every system.
 */
bool os_terminal_open(const char *enter, const char *leave);
/* Returns the signal that asked the program to end, or 0. An interrupt counts as 0: it is the ordinary way to quit. */
int os_terminal_close(void);

void os_terminal_size(int *columns, int *rows);
/* The deadline is on os_monotonic, and may be INFINITY. Returns 0 when it passes. */
unsigned os_terminal_wait(const struct os_bell *bell, double deadline);
/* Call it only after TERMINAL_INPUT. */
size_t os_terminal_read(char *out, size_t size);
void os_terminal_write(const char *bytes, size_t length);
/* Stops the program as Ctrl-Z would, and returns once it is continued. */
void os_terminal_suspend(void);
