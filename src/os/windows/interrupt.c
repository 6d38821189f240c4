#include "os/interrupt.h"

#include "os/windows/console.h"

#include <stdatomic.h>

static const struct os_bell *_Atomic ringing;
static atomic_bool interrupted;

static BOOL WINAPI on_control(DWORD event)
{
    const struct os_bell *bell = ringing;

    if (!bell || atomic_exchange(&interrupted, true))
        return FALSE;
    os_bell_ring(bell);
    console_allow_parting(event);
    return TRUE;
}

void os_interrupts_ring(const struct os_bell *bell)
{
    ringing = bell;
    SetConsoleCtrlHandler(on_control, bell != NULL);
}

bool os_was_interrupted(void)
{
    return interrupted;
}
