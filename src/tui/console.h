/* What every full screen does with the terminal. os_terminal_close gives it back. */
#pragma once

#include "tui/input.h"
#include "tui/screen.h"

bool console_open(const struct tui_settings *settings);
/* The answer comes as input, whenever it does. */
void console_ask_background(const struct screen *screen);
void screen_take_background(struct screen *screen, bool light);
/* Gives the screen the terminal's size. */
void console_fit(struct screen *screen);
void console_show(struct screen *screen);

struct keyboard {
    struct input input;
    double last_input;
};

/* Reads what has arrived. Returns input_next's timed_out. */
bool keyboard_listen(struct keyboard *keyboard, bool arrived);
/* When to listen again although nothing arrives. */
double keyboard_deadline(const struct keyboard *keyboard);
