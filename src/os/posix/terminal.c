#include "os/terminal.h"

#include "os/clock.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* How long a terminal that takes no output may hold up the way out. */
enum { PARTING_WAIT_MS = 200 };

static struct termios cooked;
static const char *enter_sequence, *leave_sequence;
static struct os_bell signalled;
static struct sigaction inherited[NSIG];
static volatile sig_atomic_t taken, ended, ending_signal, must_repaint, must_suspend, was_continued;

static void write_briefly(const char *text)
{
    struct pollfd output = { .fd = STDOUT_FILENO, .events = POLLOUT };

    if (poll(&output, 1, PARTING_WAIT_MS) > 0 && write(STDOUT_FILENO, text, strlen(text)) < 0)
        ended = true;
}

/* Keys arrive as bytes, Ctrl-C too, so they work on a terminal that does not control this process. */
static bool take(void)
{
    struct termios raw = cooked;

    cfmakeraw(&raw);
    raw.c_cflag = cooked.c_cflag;
    /* In the background, this stops the program until the shell brings it forward. */
    while (tcsetattr(STDIN_FILENO, TCSANOW, &raw) != 0)
        if (errno != EINTR || ended)
            return false;
    taken = true;
    os_terminal_write(enter_sequence, strlen(enter_sequence));
    return true;
}

/* Safe in a signal handler. */
static void give_back(void)
{
    const pid_t foreground = tcgetpgrp(STDIN_FILENO);

    if (!taken || (foreground > 0 && foreground != getpgrp()))
        return;
    taken = false;
    write_briefly(leave_sequence);
    tcflush(STDIN_FILENO, TCIFLUSH);
    tcsetattr(STDIN_FILENO, TCSANOW, &cooked);
}

static void on_fatal(int number, siginfo_t *info, void *context)
{
    (void)context;
    give_back();
    sigaction(number, &inherited[number], NULL);
    /* A real fault happens again on return, which shows a debugger or a sanitizer the true place. */
    if (info->si_code <= 0 || (number != SIGSEGV && number != SIGBUS))
        raise(number);
}

static void on_request(int number, siginfo_t *info, void *context)
{
    const int reason = errno;

    if (number == SIGWINCH) {
        must_repaint = true;
    } else if (number == SIGCONT) {
        was_continued = true;
    } else if (number == SIGTSTP) {
        must_suspend = true;
    } else if (ending_signal == number) {
        on_fatal(number, info, context);
    } else {
        ending_signal = number;
        ended = true;
    }
    os_bell_ring(&signalled);
    errno = reason;
}

static bool is_among(int number, const int *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] == number)
            return true;
    return false;
}

static void catch_signals(void)
{
    static const int requests[] = { SIGINT, SIGTERM, SIGHUP, SIGWINCH, SIGCONT, SIGTSTP };
#ifdef __APPLE__
    static const int harmless[] = { SIGCHLD, SIGURG, SIGTTIN, SIGTTOU, SIGINFO, SIGIO };
#else
    static const int harmless[] = { SIGCHLD, SIGURG, SIGTTIN, SIGTTOU };
#endif
    static const int crashes[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };
    /* A stack overflow leaves a handler no room on the stack. */
    static char spare_stack[64 * 1024];
    stack_t stack;

    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){ .ss_sp = spare_stack, .ss_size = sizeof spare_stack }, NULL);
    for (int number = 1; number < NSIG; number++) {
        const bool request = is_among(number, requests, sizeof requests / sizeof *requests);
        const struct sigaction action = { .sa_sigaction = request ? on_request : on_fatal,
                                          .sa_flags = SA_SIGINFO | SA_ONSTACK };

        if (sigaction(number, NULL, &inherited[number]) != 0 ||
            is_among(number, harmless, sizeof harmless / sizeof *harmless))
            continue;
        /* A signal that is ignored, or that the program handles for itself, does not end it. */
        if (request || inherited[number].sa_handler == SIG_DFL ||
            is_among(number, crashes, sizeof crashes / sizeof *crashes))
            sigaction(number, &action, NULL);
    }
}

static void release_signals(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;

        if (sigaction(number, NULL, &now) == 0 && (now.sa_sigaction == on_request || now.sa_sigaction == on_fatal))
            sigaction(number, &inherited[number], NULL);
    }
}

bool os_terminal_open(const char *enter, const char *leave)
{
    /* Started in the background, wait here: the modes to keep are those that the shell gives a foreground job. */
    tcdrain(STDIN_FILENO);
    if (tcgetattr(STDIN_FILENO, &cooked) != 0 || !os_bell_open(&signalled))
        return false;
    enter_sequence = enter;
    leave_sequence = leave;
    ended = ending_signal = 0;
    catch_signals();
    atexit(give_back);
    if (take())
        return true;
    os_terminal_close();
    return false;
}

int os_terminal_close(void)
{
    give_back();
    release_signals();
    os_bell_close(&signalled);
    return ending_signal == SIGINT ? 0 : ending_signal;
}

void os_terminal_size(int *columns, int *rows)
{
    struct winsize size = { 0 };

    /* A serial line has no size. */
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    *columns = size.ws_col ? size.ws_col : 80;
    *rows = size.ws_row ? size.ws_row : 24;
}

/* whom is as kill takes it. */
static void stop(pid_t whom)
{
    struct sigaction ours;

    give_back();
    sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
    kill(whom, SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
    was_continued = true;
}

void os_terminal_suspend(void)
{
    /* The whole foreground job must stop, make or sudo included, or the shell never gets the terminal back. */
    stop(tcgetpgrp(STDIN_FILENO) == getpgrp() ? 0 : getpid());
}

static unsigned serve_requests(void)
{
    if (must_suspend) {
        must_suspend = false;
        stop(getpid());
    }
    if (was_continued && !ended) {
        ended = !take();
        was_continued = false;
        must_repaint = true;
    }

    const bool repaint = must_repaint;

    if (repaint)
        must_repaint = false;
    return (ended ? TERMINAL_ENDED : 0) | (repaint ? TERMINAL_REPAINT : 0);
}

unsigned os_terminal_wait(const struct os_bell *bell, double deadline)
{
    struct pollfd waits[] = {
        { .fd = STDIN_FILENO, .events = POLLIN },
        { .fd = bell->listen_fd, .events = POLLIN },
        { .fd = signalled.listen_fd, .events = POLLIN },
    };
    const double milliseconds = fmin(fmax(0, ceil((deadline - os_monotonic()) * 1000)), 1e9);
    unsigned seen = serve_requests();

    if (seen || poll(waits, sizeof waits / sizeof *waits, (int)milliseconds) <= 0)
        return seen | serve_requests();
    if (waits[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        ended = true;
    if (waits[1].revents && os_bell_clear(bell))
        seen |= TERMINAL_BELL;
    if (waits[2].revents)
        os_bell_clear(&signalled);
    seen |= serve_requests();
    /* A suspend discards input, so a read after one could block. */
    return seen | (waits[0].revents & POLLIN && !(seen & (TERMINAL_REPAINT | TERMINAL_ENDED)) ? TERMINAL_INPUT : 0);
}

size_t os_terminal_read(char *out, size_t size)
{
    const ssize_t got = read(STDIN_FILENO, out, size);

    if (got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN))
        ended = true;
    return got > 0 ? (size_t)got : 0;
}

void os_terminal_write(const char *bytes, size_t length)
{
    while (length > 0 && !ended) {
        const ssize_t sent = write(STDOUT_FILENO, bytes, length);

        if (sent >= 0) {
            bytes += sent;
            length -= (size_t)sent;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, -1);
        } else if (errno != EINTR) {
            ended = true;
        }
    }
}
