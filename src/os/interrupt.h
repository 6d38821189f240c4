/* Ending in good order when a signal asks for it. */
#pragma once

#include "os/thread.h"

/*
 * Until it is called with NULL, an interrupt, a termination or a hang-up rings the bell in place of ending the program.
 * The same signal a second time does end it. Under nohup a hang-up stays ignored.
 */
void os_interrupts_ring(const struct os_bell *bell);
bool os_was_interrupted(void);
