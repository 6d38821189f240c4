/* The console, which other programs share: whatever is changed about it is put back on every way out. */
#pragma once

#include "os/windows/win32.h"

/* Makes it show UTF-8 and obey escape sequences. */
void console_prepare(void);
/* May be called from any thread, and more than once. */
void console_restore(void);
/* Has console_restore call this first. */
void console_before_restoring(void (*give_back)(void));

/*
 * For a console's control handler. Windows ends the program as soon as the handler of a closed window, a logoff or a
 * shutdown returns, so this waits out the few seconds that it allows.
 */
void console_allow_parting(DWORD event);
