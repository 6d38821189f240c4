/* Turns the bytes that a terminal sends into keys, clicks and replies. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define CONTROL(letter) ((letter)&0x1f)

/* A key is its character, or one of these. */
enum key {
    KEY_NONE = 0,
    KEY_TAB = '\t',
    KEY_ENTER = '\r',
    KEY_ESCAPE = 0x1b,
    KEY_BACKSPACE = 0x7f,
    KEY_UP = 0x110000, /* past the last character */
    KEY_DOWN,
    KEY_LEFT,
    KEY_RIGHT,
    KEY_HOME,
    KEY_END,
    KEY_PAGE_UP,
    KEY_PAGE_DOWN,
    KEY_BACK_TAB,
    KEY_F1,
    KEY_F3,
    KEY_F4,
    KEY_F5,
    KEY_F6,
    KEY_F9,
    KEY_F10,
    KEY_CLICK,
    KEY_WHEEL_UP,
    KEY_WHEEL_DOWN,
    KEY_DARK_BACKGROUND, /* the terminal's answer, when asked for its colour */
    KEY_LIGHT_BACKGROUND,
    KEY_PASTE_BEGIN,
    KEY_PASTE_END,
};

struct event {
    int key;
    int x, y;    /* of the mouse */
    bool pasted; /* it was not typed, so it must not act as a command */
};

struct input {
    char bytes[512];
    size_t length;
    bool pasting;
};

/*
 * Takes the first event out of bytes. False when they hold none, or only the start of one. Once timed_out says that
 * no more is coming, such a start is settled: a lone escape is the Esc key, and anything else is dropped.
 */
bool input_next(struct input *input, bool timed_out, struct event *event);
/* How long to wait for the rest of an event, in seconds; INFINITY when none is begun. */
double input_patience(const struct input *input);
