/* The line to the test: a packet is a command, or something to tell. */
#include "rig.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int line = -1;

void control_tell(const char *format, ...)
{
    char text[4200];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    send(line, text, strlen(text), MSG_NOSIGNAL);
}

/* A signal from outside would come at a moment that no seed decides. */
static void deliver(int number)
{
    sigset_t only, before;

    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, &before);
    raise(number);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void tell_usage(void)
{
    const struct mallinfo2 heap = mallinfo2();

    control_tell("heap %zu", heap.uordblks + heap.hblkhd);
}

void control_obey(void)
{
    control_tell("resting %u %u", files_hits(), turns_thread_count());
    for (;;) {
        char command[4200] = "", *rest = command;

        if (recv(line, command, sizeof command - 1, 0) <= 0)
            _exit(EXIT_FAILURE);

        const char *verb = strsep(&rest, " ");
        const double number = strtod(rest, NULL);

        if (strcmp(verb, "run-until") == 0) {
            clocks.limit = number;
            return;
        }
        if (strcmp(verb, "set-wall") == 0)
            clocks.wall_ahead += number;
        else if (strcmp(verb, "suspend") == 0)
            clocks.asleep += number;
        else if (strcmp(verb, "signal") == 0)
            deliver((int)number);
        else if (strcmp(verb, "weigh") == 0)
            tell_usage();
        else
            files_set_fault(verb, rest);
    }
}

static double setting(const char *name)
{
    const char *text = getenv(name);

    if (!text)
        abort();
    return strtod(text, NULL);
}

__attribute__((constructor)) static void begin(void)
{
    line = (int)setting("RIG_LINE");
    clocks.now = setting("RIG_NOW");
    clocks.wall_ahead = setting("RIG_WALL") - clocks.now;
    turns_begin((uint64_t)setting("RIG_SEED"));
    files_begin(getenv("RIG_ROOT"));
    unsetenv("LD_PRELOAD");
    control_obey();
}
