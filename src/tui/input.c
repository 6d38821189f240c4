#include "tui/input.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { LONGEST_SEQUENCE = 64 };

/* By a sequence's last byte, and its number when that byte is a tilde. Terminals differ, so some keys have several. */
static const struct {
    char last;
    int number, key;
} sequences[] = {
    { 'A', 0, KEY_UP },          { 'B', 0, KEY_DOWN },      { 'C', 0, KEY_RIGHT },    { 'D', 0, KEY_LEFT },
    { 'H', 0, KEY_HOME },        { 'F', 0, KEY_END },       { 'Z', 0, KEY_BACK_TAB }, { 'P', 0, KEY_F1 },
    { '~', 1, KEY_HOME },        { '~', 7, KEY_HOME },      { '~', 4, KEY_END },      { '~', 8, KEY_END },
    { '~', 5, KEY_PAGE_UP },     { '~', 6, KEY_PAGE_DOWN }, { '~', 11, KEY_F1 },      { 'R', 0, KEY_F3 },
    { '~', 13, KEY_F3 },         { 'S', 0, KEY_F4 },        { '~', 14, KEY_F4 },      { '~', 15, KEY_F5 },
    { '~', 17, KEY_F6 },         { '~', 20, KEY_F9 },       { '~', 21, KEY_F10 },     { '~', 200, KEY_PASTE_BEGIN },
    { '~', 201, KEY_PASTE_END },
};

/* Reads a number and passes the separator after it. */
static int take_number(const char **text, int base)
{
    char *end = NULL;
    const unsigned long number = strtoul(*text, &end, base);

    *text = *end ? end + 1 : end;
    return number > 0xffff ? 0xffff : (int)number;
}

static struct event mouse_event(int button, int column, int row)
{
    enum { MODIFIERS = 4 | 8 | 16, LEFT = 0, WHEEL_UP = 64, WHEEL_DOWN = 65 };
    struct event event = { .x = column - 1, .y = row - 1 };

    button &= ~MODIFIERS;
    event.key = button == LEFT         ? KEY_CLICK
                : button == WHEEL_UP   ? KEY_WHEEL_UP
                : button == WHEEL_DOWN ? KEY_WHEEL_DOWN
                                       : KEY_NONE;
    return event;
}

static struct event control_event(const char *parameters, char last)
{
    if (parameters[0] == '<' && last == 'M') {
        parameters++;

        const int button = take_number(&parameters, 10), column = take_number(&parameters, 10);

        return mouse_event(button, column, take_number(&parameters, 10));
    }

    const int number = last == '~' ? take_number(&parameters, 10) : 0;

    for (size_t i = 0; i < COUNT_OF(sequences); i++)
        if (sequences[i].last == last && sequences[i].number == number)
            return (struct event){ .key = sequences[i].key };
    return (struct event){ 0 };
}

/* Each parser returns the bytes that it used, or 0 when more are needed. text ends with a NUL at length. */
static size_t parse_control(const char *text, size_t length, struct event *event)
{
    enum { OLD_MOUSE_LENGTH = 6, OLD_MOUSE_BIAS = 32, CONSOLE_KEY_LENGTH = 4 };
    const unsigned char *bytes = (const unsigned char *)text;
    size_t at = 2;

    if (text_after(text, "\033[M")) {
        if (length < OLD_MOUSE_LENGTH)
            return 0;
        *event = mouse_event(bytes[3] - OLD_MOUSE_BIAS, bytes[4] - OLD_MOUSE_BIAS, bytes[5] - OLD_MOUSE_BIAS);
        return OLD_MOUSE_LENGTH;
    }
    if (text_after(text, "\033[[")) {
        event->key = text[3] == 'A' ? KEY_F1 : KEY_NONE;
        return length < CONSOLE_KEY_LENGTH ? 0 : CONSOLE_KEY_LENGTH;
    }
    while (bytes[at] >= ' ' && bytes[at] < '@')
        at++;
    if (at == length)
        return 0;
    /* A control character, such as Ctrl-C, breaks the sequence off and still counts. */
    if (bytes[at] < ' ')
        return at;
    *event = control_event(text + 2, text[at]);
    return at + 1;
}

/* colour is "RRRR/GGGG/BBBB", with one to four digits each. */
static bool is_light(const char *colour)
{
    static const double weights[] = { 0.30, 0.59, 0.11 };
    double brightness = 0;

    for (size_t i = 0; i < COUNT_OF(weights); i++) {
        const size_t digits = strspn(colour, "0123456789abcdefABCDEF");

        brightness += digits <= 4 ? weights[i] * take_number(&colour, 16) / (1 << 4 * digits) : 0;
    }
    return brightness > 0.5;
}

static size_t parse_reply(const char *text, size_t length, struct event *event)
{
    const char *colour = text_after(text, "\033]11;rgb:");
    size_t at = 2;

    while ((unsigned char)text[at] >= ' ')
        at++;
    if (at == length || (text[at] == KEY_ESCAPE && at + 1 == length))
        return 0;
    if (colour)
        event->key = is_light(colour) ? KEY_LIGHT_BACKGROUND : KEY_DARK_BACKGROUND;
    return at + (text[at] == '\a' ? 1 : text_after(text + at, "\033\\") ? 2 : 0);
}

static size_t parse_character(const char *text, size_t length, struct event *event)
{
    const unsigned char lead = (unsigned char)text[0];
    const size_t needed = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 1;
    utf8proc_int32_t code = 0;

    for (size_t i = 1; i < needed; i++) {
        if (i == length)
            return 0;
        if ((text[i] & 0xc0) != 0x80)
            return i;
    }
    if (utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)needed, &code) > 0)
        event->key = code == '\n' ? KEY_ENTER : code == '\b' ? KEY_BACKSPACE : code;
    return needed;
}

static size_t parse(const struct input *input, struct event *event)
{
    char text[LONGEST_SEQUENCE + 1] = "";
    const size_t length = input->length < LONGEST_SEQUENCE ? input->length : LONGEST_SEQUENCE;

    memcpy(text, input->bytes, length);
    if (text[0] != KEY_ESCAPE)
        return parse_character(text, length, event);
    if (text[1] == '[' || text[1] == 'O')
        return parse_control(text, length, event);
    if (text[1] == ']')
        return parse_reply(text, length, event);
    event->key = KEY_ESCAPE;
    return length > 1;
}

bool input_next(struct input *input, bool timed_out, struct event *event)
{
    while (input->length > 0) {
        *event = (struct event){ 0 };

        size_t used = parse(input, event);

        if (used == 0 && !timed_out && input->length < LONGEST_SEQUENCE)
            return false;
        if (used == 0)
            used = input->length < LONGEST_SEQUENCE ? input->length : LONGEST_SEQUENCE;
        input->length -= used;
        memmove(input->bytes, input->bytes + used, input->length);
        event->pasted = input->pasting;
        if (event->key == KEY_PASTE_BEGIN || event->key == KEY_PASTE_END)
            input->pasting = event->key == KEY_PASTE_BEGIN;
        else if (event->key != KEY_NONE)
            return true;
    }
    input->pasting &= !timed_out;
    return false;
}

double input_patience(const struct input *input)
{
    /* Esc must feel instant, while the rest of a sequence may be a slow link's next packet. */
    static const double lone_escape_s = 0.01, sequence_s = 0.5;

    if (input->length == 1 && input->bytes[0] == KEY_ESCAPE && !input->pasting)
        return lone_escape_s;
    return input->length > 0 || input->pasting ? sequence_s : INFINITY;
}
