/* The terminal over a scripted console that has a VT mode, which Wine's lacks. */
#include "unit.h"

#include "os/clock.h"
#include "os/terminal.h"
#include "os/windows/console.h"

#include <wchar.h>

#define ENTER "\033[?1049h"
#define MOUSE "\033[?1000h"
#define LEAVE "\033[?1049l"

enum {
    SHELLS_INPUT = ENABLE_PROCESSED_INPUT | ENABLE_LINE_INPUT | ENABLE_ECHO_INPUT | ENABLE_QUICK_EDIT_MODE,
    SHELLS_OUTPUT = ENABLE_PROCESSED_OUTPUT | ENABLE_WRAP_AT_EOL_OUTPUT,
    UNITS_A_WRITE = 5,
};

static struct {
    HANDLE input, output, spare;
    DWORD input_mode, output_mode, spare_mode, mode_of_last_write;
    wchar_t shown[256];
    const wchar_t *keys;
    SMALL_RECT window;
    HWND own_window;
    bool closed;
} fake;

static struct os_bell bell;

static DWORD *mode_of(HANDLE handle)
{
    return handle == fake.input ? &fake.input_mode : handle == fake.output ? &fake.output_mode : &fake.spare_mode;
}

static HANDLE WINAPI get_handle(DWORD which)
{
    return which == STD_INPUT_HANDLE ? fake.input : fake.output;
}

static HWND WINAPI get_window(void)
{
    return fake.own_window;
}

static BOOL WINAPI get_mode(HANDLE handle, DWORD *mode)
{
    *mode = *mode_of(handle);
    return TRUE;
}

static BOOL WINAPI set_mode(HANDLE handle, DWORD mode)
{
    *mode_of(handle) = mode;
    return TRUE;
}

static HANDLE WINAPI create_screen(DWORD access, DWORD share, const SECURITY_ATTRIBUTES *who, DWORD flags, void *data)
{
    (void)access, (void)share, (void)who, (void)flags, (void)data;
    return fake.spare = CreateEventW(NULL, TRUE, FALSE, NULL);
}

static BOOL WINAPI write_text(HANDLE handle, const void *text, DWORD length, DWORD *written, void *reserved)
{
    (void)reserved;
    *written = min(length, UNITS_A_WRITE);
    if (handle == fake.output) {
        wcsncat(fake.shown, text, *written);
        fake.mode_of_last_write = fake.output_mode;
    }
    return !fake.closed;
}

static BOOL WINAPI describe_screen(HANDLE handle, CONSOLE_SCREEN_BUFFER_INFO *info)
{
    (void)handle;
    *info = (CONSOLE_SCREEN_BUFFER_INFO){ .dwSize = { 120, 9001 }, .srWindow = fake.window };
    return TRUE;
}

/* In VT mode, keys and the mouse come as characters, each pressed and released. */
static BOOL WINAPI count_events(HANDLE handle, DWORD *count)
{
    (void)handle;
    *count = 2 * (DWORD)wcslen(fake.keys);
    return !fake.closed;
}

static BOOL WINAPI read_events(HANDLE handle, INPUT_RECORD *events, DWORD room, DWORD *count)
{
    (void)handle;
    for (*count = 0; *fake.keys && *count < room; fake.keys += ++*count % 2 == 0)
        events[*count] = (INPUT_RECORD){
            .EventType = KEY_EVENT,
            .Event.KeyEvent = { .bKeyDown = *count % 2 == 0, .wRepeatCount = 1, .uChar.UnicodeChar = *fake.keys },
        };
    return TRUE;
}

/* Calls into a library go through these pointers, and the linker takes ours before the system's. */
#define REPLACE(name, with) __typeof__(&(name)) __imp_##name = with /* NOLINT(bugprone-reserved-identifier) */
REPLACE(GetConsoleWindow, get_window);
REPLACE(GetConsoleMode, get_mode);
REPLACE(SetConsoleMode, set_mode);
REPLACE(CreateConsoleScreenBuffer, create_screen);
REPLACE(WriteConsoleW, write_text);
REPLACE(GetConsoleScreenBufferInfo, describe_screen);
REPLACE(GetNumberOfConsoleInputEvents, count_events);
REPLACE(ReadConsoleInputW, read_events);
REPLACE(GetStdHandle, get_handle);

static int start(void **state)
{
    (void)state;
    fake = (__typeof__(fake)){ .input = CreateEventW(NULL, TRUE, FALSE, NULL),
                               .output = CreateEventW(NULL, TRUE, FALSE, NULL),
                               .input_mode = SHELLS_INPUT,
                               .output_mode = SHELLS_OUTPUT,
                               .keys = L"",
                               .window = { .Top = 500, .Right = 119, .Bottom = 529 } };
    return !os_bell_open(&bell);
}

static int finish(void **state)
{
    (void)state;
    os_terminal_close();
    os_bell_close(&bell);
    CloseHandle(fake.input);
    CloseHandle(fake.output);
    return 0;
}

static unsigned wait_briefly(void)
{
    return os_terminal_wait(&bell, os_monotonic() + 0.05);
}

TEST(sequences_and_text_pass_whole_and_the_modes_are_given_back)
{
    unsetenv("COLORTERM");
    assert_true(os_terminal_open(ENTER MOUSE, LEAVE));
    assert_string_equal(getenv("COLORTERM"), "truecolor");
    assert_int_equal(fake.input_mode,
                     ENABLE_VIRTUAL_TERMINAL_INPUT | ENABLE_WINDOW_INPUT | ENABLE_MOUSE_INPUT | ENABLE_EXTENDED_FLAGS);
    os_terminal_write("⣿ 記🙂", strlen("⣿ 記🙂"));
    assert_int_equal(os_terminal_close(), 0);
    assert_int_equal(wcscmp(fake.shown, L"" ENTER MOUSE "⣿ 記🙂" LEAVE), 0);
    assert_true(fake.mode_of_last_write & ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    assert_int_equal(fake.input_mode, SHELLS_INPUT);
    assert_int_equal(fake.output_mode, SHELLS_OUTPUT);
}

TEST(without_the_mouse_text_can_still_be_selected)
{
    assert_true(os_terminal_open(ENTER, LEAVE));
    assert_int_equal(fake.input_mode & (ENABLE_QUICK_EDIT_MODE | ENABLE_MOUSE_INPUT), ENABLE_QUICK_EDIT_MODE);
}

static const char *term_in(const wchar_t *window_class)
{
    RegisterClassW(&(WNDCLASSW){ .lpfnWndProc = DefWindowProcW, .lpszClassName = window_class });
    fake.own_window = CreateWindowW(window_class, L"", 0, 0, 0, 0, 0, HWND_MESSAGE, NULL, NULL, NULL);
    assert_non_null(fake.own_window);
    unsetenv("TERM");
    assert_true(os_terminal_open(ENTER, LEAVE));
    os_terminal_close();
    DestroyWindow(fake.own_window);
    return getenv("TERM");
}

TEST(only_the_old_window_is_said_to_lack_braille)
{
    assert_null(term_in(L"PseudoConsoleWindow"));
    assert_string_equal(term_in(L"ConsoleWindowClass"), "linux");
}

TEST(keys_and_clicks_arrive_once_each_and_as_utf8)
{
#define TYPED "\033[A\033[<0;12;7M\033[<0;12;7mé\x03-----🙂\033[200~pasted\033[201~"
    char text[128] = "";

    assert_true(os_terminal_open(ENTER MOUSE, LEAVE));
    fake.keys = L"" TYPED;
    while (wait_briefly() == TERMINAL_INPUT)
        os_terminal_read(text + strlen(text), 7);
    assert_string_equal(text, TYPED);
}

TEST(the_size_is_the_windows_and_a_change_repaints_once)
{
    int columns = 0, rows = 0;

    assert_true(os_terminal_open(ENTER, LEAVE));
    assert_int_equal(wait_briefly(), 0);
    fake.window.Bottom += 10;
    assert_int_equal(wait_briefly(), TERMINAL_REPAINT);
    assert_int_equal(wait_briefly(), 0);
    os_terminal_size(&columns, &rows);
    assert_int_equal(columns, 120);
    assert_int_equal(rows, 40);
}

TEST(a_console_that_goes_away_ends_the_screen)
{
    assert_true(os_terminal_open(ENTER, LEAVE));
    fake.closed = true;
    assert_int_equal(wait_briefly(), TERMINAL_ENDED);
}

TEST(a_crash_gives_the_console_back)
{
    assert_true(os_terminal_open(ENTER, LEAVE));
    console_restore();
    os_terminal_write("late", strlen("late"));
    assert_int_equal(wcscmp(fake.shown, L"" ENTER LEAVE), 0);
    assert_int_equal(fake.input_mode, SHELLS_INPUT);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(sequences_and_text_pass_whole_and_the_modes_are_given_back),
        CASE(without_the_mouse_text_can_still_be_selected),
        CASE(only_the_old_window_is_said_to_lack_braille),
        CASE(keys_and_clicks_arrive_once_each_and_as_utf8),
        CASE(the_size_is_the_windows_and_a_change_repaints_once),
        CASE(a_console_that_goes_away_ends_the_screen),
        CASE(a_crash_gives_the_console_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
