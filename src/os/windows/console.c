#include "os/windows/console.h"

#include <signal.h>

static UINT code_page;
static DWORD output_mode;
static bool has_mode;
static void (*_Atomic first)(void);

void console_before_restoring(void (*give_back)(void))
{
    first = give_back;
}

void console_restore(void)
{
    void (*give_back)(void) = first;

    if (give_back)
        give_back();
    /* NOLINTBEGIN(bugprone-signal-handler): see on_abort */
    if (has_mode)
        SetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), output_mode);
    if (code_page)
        SetConsoleOutputCP(code_page);
    /* NOLINTEND(bugprone-signal-handler) */
}

void console_allow_parting(DWORD event)
{
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(4500);
}

/* Handlers are asked newest first, so this one only hears of what ends the program. */
static BOOL WINAPI on_ending(DWORD event)
{
    (void)event;
    console_restore();
    return FALSE;
}

static LONG WINAPI on_crash(EXCEPTION_POINTERS *crash)
{
    (void)crash;
    console_restore();
    return EXCEPTION_CONTINUE_SEARCH;
}

/* abort calls it as a plain function: Windows has no asynchronous signals. */
static void on_abort(int number)
{
    (void)number;
    console_restore();
}

void console_prepare(void)
{
    HANDLE output = GetStdHandle(STD_OUTPUT_HANDLE);

    code_page = GetConsoleOutputCP();
    has_mode = GetConsoleMode(output, &output_mode);
    atexit(console_restore);
    signal(SIGABRT, on_abort);
    SetUnhandledExceptionFilter(on_crash);
    SetConsoleCtrlHandler(on_ending, TRUE);
    SetConsoleOutputCP(CP_UTF8);
    if (has_mode)
        SetConsoleMode(output, output_mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}
