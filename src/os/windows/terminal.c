#include "os/terminal.h"

#include "os/windows/console.h"
#include "os/windows/old_console.h"

#include <signal.h>
#include <stdatomic.h>
#include <wchar.h>
#include <winsock2.h>

enum { MOST_EVENTS = 64, LONGEST_KEY = 16 };

static DWORD input_mode, output_mode;
static const char *leave_sequence;
static struct old_console *old;
/* Held to write, since the console may be given back from the thread of a control handler. */
static CRITICAL_SECTION writing;
static HANDLE woken; /* by the caller's bell, or a control event */
static atomic_bool taken, ended;
static atomic_int ending_signal;
static int known_columns, known_rows;

/* What was typed and is not yet read, as a terminal would have sent it. */
static char typed[MOST_EVENTS * LONGEST_KEY];
static size_t typed_length;

static HANDLE input(void)
{
    return GetStdHandle(STD_INPUT_HANDLE);
}

static HANDLE output(void)
{
    return GetStdHandle(STD_OUTPUT_HANDLE);
}

static void send_wide(const wchar_t *text, DWORD length)
{
    for (DWORD sent = 0; length > 0; text += sent, length -= sent) {
        if (!WriteConsoleW(output(), text, length, &sent, NULL) || sent == 0) {
            ended = true;
            return;
        }
    }
}

void os_terminal_write(const char *bytes, size_t length)
{
    wchar_t *text = malloc((length + 1) * sizeof *text);
    const int count = text ? MultiByteToWideChar(CP_UTF8, 0, bytes, (int)length, text, (int)length) : 0;

    EnterCriticalSection(&writing);
    if (taken && old)
        old_console_write(old, text, (size_t)count);
    else if (taken)
        send_wide(text, (DWORD)count);
    LeaveCriticalSection(&writing);
    free(text);
}

static void give_back(void)
{
    EnterCriticalSection(&writing);
    if (taken) {
        os_terminal_write(leave_sequence, strlen(leave_sequence));
        taken = false;
        if (old)
            old_console_close(old);
        old = NULL;
        FlushConsoleInputBuffer(input());
        SetConsoleMode(input(), input_mode);
        SetConsoleMode(output(), output_mode);
    }
    LeaveCriticalSection(&writing);
}

static BOOL WINAPI on_control(DWORD event)
{
    if (atomic_exchange(&ending_signal, event == CTRL_C_EVENT ? SIGINT : SIGTERM))
        return FALSE;
    ended = true;
    SetEvent(woken);
    console_allow_parting(event);
    return TRUE;
}

/* Keys arrive as events, Ctrl-C too. Quick-edit mode would keep the mouse for selecting text. */
static bool take_input(bool wants_mouse)
{
    const DWORD mouse = wants_mouse && !old ? ENABLE_MOUSE_INPUT : input_mode & ENABLE_QUICK_EDIT_MODE;
    const DWORD raw = ENABLE_WINDOW_INPUT | ENABLE_EXTENDED_FLAGS | mouse;

    return (!old && SetConsoleMode(input(), raw | ENABLE_VIRTUAL_TERMINAL_INPUT)) || SetConsoleMode(input(), raw);
}

/* As opposed to Windows Terminal, an editor or ssh, for which the console has only a stand-in for a window. */
static bool draws_its_own_window(void)
{
    typedef int WINAPI class_reader(HWND window, wchar_t * name, int room);
    class_reader *read_class = (class_reader *)system_function(L"user32.dll", "GetClassNameW");
    wchar_t name[32] = L"";

    return read_class && read_class(GetConsoleWindow(), name, ARRAYSIZE(name)) && !wcscmp(name, L"ConsoleWindowClass");
}

/* Elsewhere these variables tell what a terminal can show. Nothing sets them here. */
static void describe_console(void)
{
    setenv("LANG", "C.UTF-8", false);
    setenv("COLORTERM", old ? "" : "truecolor", old != NULL);
    if (draws_its_own_window())
        setenv("TERM", "linux", old != NULL); /* its fonts lack braille, as that console's do */
    else if (old)
        setenv("TERM", "xterm", true);
}

bool os_terminal_open(const char *enter, const char *leave)
{
    if (!GetConsoleMode(input(), &input_mode) || !GetConsoleMode(output(), &output_mode))
        return false;
    if (!woken) {
        InitializeCriticalSection(&writing);
        woken = CreateEventW(NULL, FALSE, FALSE, NULL);
    }
    leave_sequence = leave;
    ended = false;
    ending_signal = 0;
    old = old_console_open();
    taken = true;
    console_before_restoring(give_back);
    SetConsoleCtrlHandler(on_control, TRUE);
    SetConsoleMode(output(), ENABLE_PROCESSED_OUTPUT | ENABLE_WRAP_AT_EOL_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING |
                                 DISABLE_NEWLINE_AUTO_RETURN);
    if (!woken || !take_input(strstr(enter, "\033[?1000h"))) {
        os_terminal_close();
        return false;
    }
    describe_console();
    os_terminal_write(enter, strlen(enter));
    os_terminal_size(&known_columns, &known_rows);
    return true;
}

int os_terminal_close(void)
{
    give_back();
    SetConsoleCtrlHandler(on_control, FALSE);
    return ending_signal == SIGINT ? 0 : ending_signal;
}

void os_terminal_size(int *columns, int *rows)
{
    CONSOLE_SCREEN_BUFFER_INFO info;

    EnterCriticalSection(&writing);

    const bool known = GetConsoleScreenBufferInfo(old ? old_console_handle(old) : output(), &info);

    LeaveCriticalSection(&writing);
    *columns = known ? info.srWindow.Right - info.srWindow.Left + 1 : 80;
    *rows = known ? info.srWindow.Bottom - info.srWindow.Top + 1 : 24;
}

/* There is no job control to hand the console to. */
void os_terminal_suspend(void)
{
}

/* A console in VT mode spells these itself, as characters. */
static const char *spelling_of(const KEY_EVENT_RECORD *key)
{
    static const char *const spellings[] = {
        [VK_UP] = "\033[A",   [VK_DOWN] = "\033[B", [VK_RIGHT] = "\033[C",  [VK_LEFT] = "\033[D",
        [VK_HOME] = "\033[H", [VK_END] = "\033[F",  [VK_PRIOR] = "\033[5~", [VK_NEXT] = "\033[6~",
        [VK_F1] = "\033OP",   [VK_F3] = "\033OR",   [VK_F4] = "\033OS",     [VK_F5] = "\033[15~",
        [VK_F6] = "\033[17~", [VK_F9] = "\033[20~", [VK_F10] = "\033[21~",  [VK_ESCAPE] = "\033",
    };
    const WORD code = key->wVirtualKeyCode;

    if (code == VK_TAB && key->dwControlKeyState & SHIFT_PRESSED)
        return "\033[Z";
    return !key->uChar.UnicodeChar && code < ARRAYSIZE(spellings) ? spellings[code] : NULL;
}

static void note_key(const KEY_EVENT_RECORD *key)
{
    /* The halves of a character beyond 16 bits come as two events. */
    static wchar_t first_half;
    const wchar_t unit = key->uChar.UnicodeChar, pair[] = { first_half, unit };
    const char *spelling = spelling_of(key);
    char text[LONGEST_KEY] = "";

    if (IS_HIGH_SURROGATE(unit))
        first_half = unit;
    else if (unit)
        narrow(text, sizeof text, IS_LOW_SURROGATE(unit) ? pair : &unit, IS_LOW_SURROGATE(unit) ? 2 : 1);
    spelling = spelling ? spelling : text;
    for (int i = 0; i < max(1, key->wRepeatCount) && typed_length + strlen(spelling) <= sizeof typed; i++)
        for (const char *at = spelling; *at; at++)
            typed[typed_length++] = *at;
}

static unsigned take_events(void)
{
    INPUT_RECORD events[MOST_EVENTS];
    DWORD count = 0;
    unsigned seen = 0;
    int columns = 0, rows = 0;

    if (!GetNumberOfConsoleInputEvents(input(), &count) ||
        (count > 0 && !ReadConsoleInputW(input(), events, MOST_EVENTS, &count))) {
        ended = true;
        return 0;
    }
    for (DWORD i = 0; i < count; i++) {
        if (events[i].EventType == KEY_EVENT && events[i].Event.KeyEvent.bKeyDown)
            note_key(&events[i].Event.KeyEvent);
        seen |= events[i].EventType == WINDOW_BUFFER_SIZE_EVENT ? TERMINAL_REPAINT : 0;
    }
    /* A window can change without its buffer, and then no event tells of it. */
    os_terminal_size(&columns, &rows);
    seen |= columns != known_columns || rows != known_rows ? TERMINAL_REPAINT : 0;
    known_columns = columns;
    known_rows = rows;
    return seen;
}

unsigned os_terminal_wait(const struct os_bell *bell, double deadline)
{
    const HANDLE waits[] = { input(), woken };
    unsigned seen = 0;

    WSAEventSelect((SOCKET)bell->listen_fd, woken, FD_READ);
    do {
        seen = typed_length > 0 ? 0 : take_events();
        seen |= (typed_length > 0 ? TERMINAL_INPUT : 0) | (os_bell_clear(bell) ? TERMINAL_BELL : 0);
        seen |= ended ? TERMINAL_ENDED : 0;
    } while (!seen && WaitForMultipleObjects(2, waits, FALSE, milliseconds_until(deadline)) <= WAIT_OBJECT_0 + 1);
    WSAEventSelect((SOCKET)bell->listen_fd, NULL, 0);
    return seen;
}

size_t os_terminal_read(char *out, size_t size)
{
    const size_t count = min(size, typed_length);

    memcpy(out, typed, count);
    typed_length -= count;
    memmove(typed, typed + count, typed_length);
    return count;
}
