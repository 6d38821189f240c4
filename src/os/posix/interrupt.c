#include "os/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>

static const struct os_bell *_Atomic ringing;
static volatile sig_atomic_t interrupted;

static void on_signal(int number)
{
    const struct os_bell *bell = ringing;
    const int saved = errno;

    (void)number;
    interrupted = 1;
    if (bell)
        os_bell_ring(bell);
    errno = saved;
}

void os_interrupts_ring(const struct os_bell *bell)
{
    static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
    const struct sigaction action = { .sa_handler = on_signal, .sa_flags = (int)(SA_RESETHAND | SA_RESTART) };

    ringing = bell;
    for (size_t i = 0; bell && i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction inherited;

        /* A shell ignores SIGINT for what it starts in the background, where a script may still send it on purpose. */
        if (sigaction(numbers[i], NULL, &inherited) == 0 && (numbers[i] != SIGHUP || inherited.sa_handler != SIG_IGN))
            sigaction(numbers[i], &action, NULL);
    }
}

bool os_was_interrupted(void)
{
    return interrupted;
}
