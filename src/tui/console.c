#include "tui/console.h"

#include "os/clock.h"
#include "os/terminal.h"

/* The other screen; no cursor; no wrapping, so that the last cell can be written; pastes marked as such. */
#define ENTER "\033[?1049h\033[?25l\033[?7l\033[?2004h"
#define LEAVE "\033[0m\033[?2004l\033[?7h\033[?25h\033[?1049l"
#define MOUSE_ON "\033[?1000h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1000l"
#define ASK_BACKGROUND "\033]11;?\033\\"

bool console_open(const struct tui_settings *settings)
{
    return os_terminal_open(settings->no_mouse ? ENTER : ENTER MOUSE_ON, settings->no_mouse ? LEAVE : MOUSE_OFF LEAVE);
}

void console_ask_background(const struct screen *screen)
{
    if (screen->theme.asks_background)
        os_terminal_write(ASK_BACKGROUND, sizeof ASK_BACKGROUND - 1);
}

void screen_take_background(struct screen *screen, bool light)
{
    if (screen->theme.asks_background && screen->theme.light != light) {
        screen->theme.light = light;
        screen_resize(screen, screen->w, screen->h);
    }
}

void console_fit(struct screen *screen)
{
    int columns = 0, rows = 0;

    os_terminal_size(&columns, &rows);
    screen_resize(screen, columns, rows);
}

void console_show(struct screen *screen)
{
    screen_flush(screen);
    os_terminal_write(screen->output, screen->output_length);
}

bool keyboard_listen(struct keyboard *keyboard, bool arrived)
{
    struct input *input = &keyboard->input;

    if (arrived) {
        input->length += os_terminal_read(input->bytes + input->length, sizeof input->bytes - input->length);
        keyboard->last_input = os_monotonic();
    }
    return !arrived && os_monotonic() >= keyboard_deadline(keyboard);
}

double keyboard_deadline(const struct keyboard *keyboard)
{
    return keyboard->last_input + input_patience(&keyboard->input);
}
