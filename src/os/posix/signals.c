#include "os/victim.h"

#include <signal.h>

const struct os_signal os_signals[OS_SIGNAL_COUNT] = {
    { "TERM", "asks it to end", SIGTERM },
    { "KILL", "ends it at once; unsaved work is lost", SIGKILL },
    { "INT", "interrupts it, as Ctrl-C does", SIGINT },
    { "HUP", "tells it that its terminal closed", SIGHUP },
    { "STOP", "freezes it; it keeps its GPU memory", SIGSTOP },
    { "CONT", "lets a frozen process go on", SIGCONT },
};
