/*
 * A console that prints escape sequences instead of obeying them: Windows' in its legacy mode, and Wine's. The few
 * that the screen sends are carried out here.
 */
#pragma once

#include "os/windows/win32.h"

struct old_console;

/* NULL when this console needs no help. Otherwise a screen of our own is now on show. */
struct old_console *old_console_open(void);
/* Shows what was there before. */
void old_console_close(struct old_console *console);
HANDLE old_console_handle(const struct old_console *console);
/* A sequence must not be split over two calls. */
void old_console_write(struct old_console *console, const wchar_t *text, size_t length);
