#include "os/windows/old_console.h"

#include <utf8proc.h>

enum { MOST_PARAMETERS = 16, LARGEST_PARAMETER = 9999, ESCAPE = 0x1b };
enum { INK = 0x0f, GROUND = 0xf0, PLAIN = FOREGROUND_RED | FOREGROUND_GREEN | FOREGROUND_BLUE };

struct old_console {
    HANDLE screen;
    SMALL_RECT window;
    CHAR_INFO *cells;
    int columns, rows, x, y;
    int first_changed, last_changed;
    WORD colors;
    bool bold, reversed;
};

/* Some accept the mode and still ignore it, so the test is whether a sequence moves the cursor as text would. */
static bool obeys_sequences(HANDLE screen)
{
    CONSOLE_SCREEN_BUFFER_INFO after;
    DWORD written = 0;

    return SetConsoleMode(screen, ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING) &&
           WriteConsoleW(screen, L"\033[m", 3, &written, NULL) && GetConsoleScreenBufferInfo(screen, &after) &&
           after.dwCursorPosition.X == 0;
}

struct old_console *old_console_open(void)
{
    HANDLE screen = CreateConsoleScreenBuffer(GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                                              CONSOLE_TEXTMODE_BUFFER, NULL);

    if (screen == INVALID_HANDLE_VALUE)
        return NULL;

    struct old_console *console = obeys_sequences(screen) ? NULL : calloc(1, sizeof *console);

    if (!console) {
        CloseHandle(screen);
        return NULL;
    }
    *console = (struct old_console){ .screen = screen, .colors = PLAIN };
    SetConsoleCursorInfo(screen, &(CONSOLE_CURSOR_INFO){ .dwSize = 1, .bVisible = FALSE });
    SetConsoleActiveScreenBuffer(screen);
    return console;
}

void old_console_close(struct old_console *console)
{
    /* Wine brings back neither the earlier screen nor its cursor. */
    SetConsoleCursorInfo(console->screen, &(CONSOLE_CURSOR_INFO){ .dwSize = 25, .bVisible = TRUE });
    old_console_write(console, L"\033[2J", 4);
    SetConsoleActiveScreenBuffer(GetStdHandle(STD_OUTPUT_HANDLE));
    CloseHandle(console->screen);
    free(console->cells);
    free(console);
}

HANDLE old_console_handle(const struct old_console *console)
{
    return console->screen;
}

static int within(int value, int count)
{
    return max(0, min(value, count - 1));
}

static void put(struct old_console *console, int x, int y, wchar_t character, WORD flags)
{
    const WORD colors = console->colors | (console->bold && !console->reversed ? FOREGROUND_INTENSITY : 0);

    if (x >= console->columns)
        return;
    console->cells[y * console->columns + x] =
        (CHAR_INFO){ .Char.UnicodeChar = character,
                     .Attributes = flags | (console->reversed ? (colors & INK) << 4 | colors >> 4 : colors) };
    console->first_changed = min(console->first_changed, y);
    console->last_changed = max(console->last_changed, y);
}

static void erase(struct old_console *console, int x, int first_row, int row_count)
{
    for (int y = first_row; y < first_row + row_count; y++)
        for (int at = x; at < console->columns; at++)
            put(console, at, y, L' ', 0);
}

/* Moves the rows from the cursor's on down, or up when by is negative. */
static void shift_rows(struct old_console *console, int by)
{
    const int gone = min(abs(by), console->rows - console->y), kept = console->rows - console->y - gone;
    CHAR_INFO *upper = console->cells + (ptrdiff_t)console->y * console->columns;
    CHAR_INFO *lower = upper + (ptrdiff_t)gone * console->columns;

    memmove(by > 0 ? lower : upper, by > 0 ? upper : lower, sizeof *upper * kept * console->columns);
    erase(console, 0, by > 0 ? console->y : console->y + kept, gone);
    console->first_changed = min(console->first_changed, console->y);
    console->last_changed = console->rows - 1;
}

static void set_style(struct old_console *console, const int *codes, int count)
{
    /* Red and blue have changed places. */
    static const WORD hues[] = { 0, 4, 2, 6, 1, 5, 3, 7 };

    for (int i = 0; i < count; i++) {
        const int code = codes[i], group = code / 10, hue = code % 10;

        console->bold = code == 1 || (console->bold && code != 0 && code != 22);
        console->reversed = code == 7 || (console->reversed && code != 0 && code != 27);
        if (code == 0 || code == 39)
            console->colors = PLAIN;
        else if (code == 38 || code == 48)
            i += i + 1 < count && codes[i + 1] == 5 ? 2 : 4; /* more colours than there are */
        else if ((group == 3 || group == 9) && hue < 8)
            console->colors = hues[hue] | (group == 9 ? FOREGROUND_INTENSITY : 0);
    }
}

static void obey(struct old_console *console, wchar_t command, const int *parameters, int count)
{
    const int amount = max(1, parameters[0]);

    if (command == L'H') {
        console->y = within(parameters[0] - 1, console->rows);
        console->x = within(parameters[1] - 1, console->columns);
    } else if (command == L'C') {
        console->x = within(console->x + amount, console->columns);
    } else if (command == L'K') {
        erase(console, console->x, console->y, 1);
    } else if (command == L'J') {
        erase(console, 0, 0, console->rows);
    } else if (command == L'L' || command == L'M') {
        shift_rows(console, command == L'L' ? amount : -amount);
    } else if (command == L'm') {
        set_style(console, parameters, count);
    }
}

/* at follows an escape. Returns what follows the sequence. */
static const wchar_t *take_sequence(struct old_console *console, const wchar_t *at, const wchar_t *end)
{
    int parameters[MOST_PARAMETERS] = { 0 }, last = 0;

    if (*at == L']') {
        while (at < end && *at != ESCAPE)
            at++;
        return at;
    }
    if (*at++ != L'[')
        return at;
    for (; at < end && *at < L'@'; at++) {
        if (*at == L';')
            last = min(last + 1, MOST_PARAMETERS - 1);
        else if (*at >= L'0' && *at <= L'9')
            parameters[last] = min(10 * parameters[last] + *at - L'0', LARGEST_PARAMETER);
    }
    if (at < end)
        obey(console, *at++, parameters, last + 1);
    return at;
}

/* A cell holds 16 bits, so a character that takes more is shown as question marks. */
static const wchar_t *take_character(struct old_console *console, const wchar_t *at, const wchar_t *end)
{
    const bool paired = at + 1 < end && IS_SURROGATE_PAIR(at[0], at[1]);
    const int width = utf8proc_charwidth(paired ? 0x10000 + ((at[0] & 0x3ff) << 10 | (at[1] & 0x3ff)) : *at);

    for (int i = 0; i < width; i++)
        put(console, console->x++, console->y, paired ? L'?' : *at,
            width == 1 || paired ? 0 : COMMON_LVB_LEADING_BYTE << i);
    return at + 1 + paired;
}

/* Whoever draws repaints everything after a change of size. */
static bool fit_window(struct old_console *console)
{
    CONSOLE_SCREEN_BUFFER_INFO info;

    if (!GetConsoleScreenBufferInfo(console->screen, &info))
        return false;

    const int columns = info.srWindow.Right - info.srWindow.Left + 1;
    const int rows = info.srWindow.Bottom - info.srWindow.Top + 1;

    console->window = info.srWindow;
    if (columns != console->columns || rows != console->rows) {
        free(console->cells);
        console->cells = columns > 0 && rows > 0 ? calloc((size_t)columns * rows, sizeof *console->cells) : NULL;
        console->columns = columns;
        console->rows = rows;
        console->x = console->y = 0;
        if (console->cells)
            erase(console, 0, 0, rows);
    }
    return console->cells;
}

void old_console_write(struct old_console *console, const wchar_t *text, size_t length)
{
    console->first_changed = SHRT_MAX;
    console->last_changed = -1;
    if (!fit_window(console))
        return;
    for (const wchar_t *at = text, *end = text + length; at < end;) {
        if (*at == ESCAPE && at + 1 < end) {
            at = take_sequence(console, at + 1, end);
        } else if (*at == L'\r' || *at == L'\n') {
            console->x = *at == L'\r' ? 0 : console->x;
            console->y = within(console->y + (*at++ == L'\n'), console->rows);
        } else {
            at = take_character(console, at, end);
        }
    }

    SMALL_RECT changed = console->window;

    changed.Top = (SHORT)(console->window.Top + console->first_changed);
    changed.Bottom = (SHORT)(console->window.Top + console->last_changed);
    if (console->last_changed >= 0)
        WriteConsoleOutputW(console->screen, console->cells, (COORD){ (SHORT)console->columns, (SHORT)console->rows },
                            (COORD){ 0, (SHORT)console->first_changed }, &changed);
}
