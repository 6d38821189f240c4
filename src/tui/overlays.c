#include "tui/overlays.h"

#include "tui/panel.h"

#include <string.h>
#include <utf8proc.h>

struct rect overlay_box(struct ui *ui, struct rect body, int width, int height, const char *title, enum ink ink)
{
    enum { SHORTEST_FRAMED = 7 };
    struct screen *screen = &ui->screen;
    struct rect box = { .w = smaller(width + 2, body.w), .h = smaller(height + 2, body.h) };

    box.x = body.x + (body.w - box.w) / 2;
    box.y = body.y + (body.h - box.h) / 2;
    screen_dim(screen, body);
    screen_fill(screen, box, ' ', INK_TEXT);
    if (body.h < SHORTEST_FRAMED)
        return box;

    const struct rect inside = draw_box(screen, box, ink);

    panel_label(ui, (struct rect){ box.x + 3, box.y, box.w - 6, 1 }, ink | BOLD, title, false);
    return inside;
}

static bool is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

void filter_draw(struct screen *screen, struct rect line, const char *text)
{
    static const char keys[] = "Enter keeps it, Esc clears it ";

    draw_left(screen, &line, INK_ACCENT | BOLD, " Filter /");
    /* What is being typed is the end. */
    while (*text && (draw_measure(screen, text) >= line.w || is_continuation(*text)))
        text++;
    draw_left(screen, &line, BOLD, text);
    screen_fill(screen, cut_left(&line, 1), ' ', BADGE);
    if (line.w > (int)sizeof keys)
        draw_right(screen, &line, INK_DIM, keys);
}

bool filter_edit(char filter[FILTER_SIZE], int key)
{
    size_t length = strlen(filter);
    utf8proc_uint8_t encoded[4];

    if (key == KEY_ESCAPE || key == CONTROL('u')) {
        filter[0] = '\0';
    } else if (key == KEY_BACKSPACE) {
        while (length > 0 && is_continuation(filter[--length])) {
        }
        filter[length] = '\0';
    } else if (key >= ' ') {
        text_clean(filter + length, FILTER_SIZE - length, (const char *)encoded,
                   (size_t)utf8proc_encode_char(key, encoded));
    }
    return key != KEY_ESCAPE && key != KEY_ENTER;
}

void filter_press(struct ui *ui, int key)
{
    if (key >= KEY_UP)
        cursor_press(&ui->cursors[PANEL_PROCS], key);
    else if (!filter_edit(ui->filter, key))
        ui->overlay = OVERLAY_NONE;
}
