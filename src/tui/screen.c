#include "tui/screen.h"

#include "model/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { MAX_COLUMNS = 1000, MAX_ROWS = 500, HAS_BACKGROUND = BADGE | SELECTED };

struct rect cut_top(struct rect *rect, int rows)
{
    const struct rect piece = { rect->x, rect->y, rect->w, clamped(rows, 0, rect->h) };

    rect->y += piece.h;
    rect->h -= piece.h;
    return piece;
}

struct rect cut_bottom(struct rect *rect, int rows)
{
    rows = clamped(rows, 0, rect->h);
    rect->h -= rows;
    return (struct rect){ rect->x, rect->y + rect->h, rect->w, rows };
}

struct rect cut_left(struct rect *rect, int columns)
{
    const struct rect piece = { rect->x, rect->y, clamped(columns, 0, rect->w), rect->h };

    rect->x += piece.w;
    rect->w -= piece.w;
    return piece;
}

struct rect cut_right(struct rect *rect, int columns)
{
    columns = clamped(columns, 0, rect->w);
    rect->w -= columns;
    return (struct rect){ rect->x + rect->w, rect->y, columns, rect->h };
}

void screen_resize(struct screen *screen, int columns, int rows)
{
    screen->w = clamped(columns, 1, MAX_COLUMNS);
    screen->h = clamped(rows, 1, MAX_ROWS);
    free(screen->cells);
    screen->cells = alloc_zeroed(2 * (size_t)screen->w * screen->h, sizeof *screen->cells);
    screen->shown = screen->cells + screen->w * screen->h;
    screen->must_erase = true;
    screen_unclip(screen);
}

void screen_free(struct screen *screen)
{
    free(screen->cells);
    free(screen->output);
}

struct rect screen_clear(struct screen *screen)
{
    memset(screen->cells, 0, sizeof *screen->cells * screen->w * screen->h);
    screen_unclip(screen);
    return screen->clip;
}

static struct rect overlap(struct rect a, struct rect b)
{
    const int x = larger(a.x, b.x), y = larger(a.y, b.y);

    return (struct rect){ x, y, smaller(a.x + a.w, b.x + b.w) - x, smaller(a.y + a.h, b.y + b.h) - y };
}

void screen_clip(struct screen *screen, struct rect rect)
{
    screen->clip = overlap(rect, (struct rect){ 0, 0, screen->w, screen->h });
}

void screen_unclip(struct screen *screen)
{
    screen->clip = (struct rect){ 0, 0, screen->w, screen->h };
}

/* Whether every terminal agrees that it takes one column: Latin letters, lines, blocks and braille. */
static bool is_surely_narrow(uint32_t code)
{
    return code < 0xad || (code >= 0x2500 && code <= 0x25fc) || (code >= 0x2800 && code <= 0x28ff);
}

int screen_width_of(const struct screen *screen, uint32_t code)
{
    if (is_surely_narrow(code))
        return 1;

    const int width = utf8proc_charwidth((utf8proc_int32_t)code);

    return screen->theme.utf8 ? width : smaller(width, 1);
}

static void add_accent(struct screen *screen, int x, int y, uint32_t code)
{
    /* Joiners and variation selectors are dropped: terminals disagree on the width of what they make. */
    const bool selects_variant = code >= 0xfe00 && code <= 0xfe0f;

    if (!screen->theme.utf8 || !rect_has(screen->clip, x, y) || code > UINT16_MAX || selects_variant ||
        utf8proc_category((utf8proc_int32_t)code) != UTF8PROC_CATEGORY_MN)
        return;

    struct cell *cell = &screen->cells[y * screen->w + x];

    cell -= cell->code == WIDE_TAIL;
    if (cell->code && !cell->accent)
        cell->accent = (uint16_t)code;
}

/* Half of a wide character cannot be shown, so overwriting one half blanks the other. */
static void set_cell(struct screen *screen, int x, int y, struct cell value)
{
    struct cell *cell = &screen->cells[y * screen->w + x];

    if (cell->code == WIDE_TAIL)
        cell[-1] = (struct cell){ 0 };
    if (x + 1 < screen->w && cell[1].code == WIDE_TAIL)
        cell[1] = (struct cell){ 0 };
    *cell = value;
}

void screen_put(struct screen *screen, int x, int y, uint32_t code, unsigned style)
{
    const int width = screen_width_of(screen, code);

    if (width == 0) {
        add_accent(screen, x - 1, y, code);
        return;
    }
    if (!rect_has(screen->clip, x, y) || (width == 2 && !rect_has(screen->clip, x + 1, y)))
        return;
    if (code >= 0x80)
        code = theme_character(&screen->theme, code);
    if (code <= ' ')
        set_cell(screen, x, y, (struct cell){ .style = style & HAS_BACKGROUND ? style : 0 });
    else
        set_cell(screen, x, y, (struct cell){ .code = code, .style = style });
    if (width == 2)
        set_cell(screen, x + 1, y, (struct cell){ .code = WIDE_TAIL, .style = style });
}

void screen_fill(struct screen *screen, struct rect rect, uint32_t code, unsigned style)
{
    const struct cell cell = { .code = code == ' ' ? 0 : theme_character(&screen->theme, code), .style = style };

    rect = overlap(rect, screen->clip);
    for (int y = rect.y; y < rect.y + rect.h; y++)
        for (int x = rect.x; x < rect.x + rect.w; x++)
            set_cell(screen, x, y, cell);
}

void screen_select(struct screen *screen, struct rect rect)
{
    rect = overlap(rect, screen->clip);
    for (int y = rect.y; y < rect.y + rect.h; y++)
        for (int x = rect.x; x < rect.x + rect.w; x++)
            screen->cells[y * screen->w + x].style |= SELECTED;
}

void screen_dim(struct screen *screen, struct rect rect)
{
    rect = overlap(rect, screen->clip);
    for (int y = rect.y; y < rect.y + rect.h; y++) {
        for (int x = rect.x; x < rect.x + rect.w; x++) {
            struct cell *cell = &screen->cells[y * screen->w + x];
            const bool faint = cell->style & FADED || (cell->style & INK_BITS) == INK_LINE;

            cell->style = !cell->code ? INK_TEXT : faint ? INK_LINE : INK_DIM;
        }
    }
}

/* Room for one cell: a move, a style and two characters. */
static char *output_room(struct screen *screen)
{
    enum { CELL_BYTES = STYLE_SEQUENCE_SIZE + 32 };

    if (screen->output_length + CELL_BYTES > screen->output_capacity) {
        screen->output_capacity = 2 * screen->output_capacity + 4096;
        screen->output = alloc_resized(screen->output, screen->output_capacity, 1);
    }
    return screen->output + screen->output_length;
}

static void send_text(struct screen *screen, const char *text)
{
    memcpy(output_room(screen), text, strlen(text));
    screen->output_length += strlen(text);
}

static void send_style(struct screen *screen, unsigned style)
{
    screen->output_length += theme_switch(&screen->theme, screen->style, style, output_room(screen));
    screen->style = style;
}

static void send_character(struct screen *screen, uint32_t code)
{
    screen->output_length += utf8proc_encode_char((utf8proc_int32_t)code, (utf8proc_uint8_t *)output_room(screen));
}

static bool is_blank(const struct cell *cell)
{
    return !cell->code && !cell->style;
}

static void move_cursor(struct screen *screen, int x, int y)
{
    const bool known = screen->cursor_x >= 0;
    const int right = x - screen->cursor_x, down = y - screen->cursor_y;

    if (known && down == 0 && right == 0)
        return;
    if (known && down == 1 && right == -1)
        send_text(screen, "\n\b");
    else if (known && down == 0 && right == 1 && is_blank(&screen->cells[y * screen->w + x - 1]) &&
             !(screen->style & HAS_BACKGROUND))
        send_text(screen, " ");
    else if (known && down == 0 && right > 0)
        screen->output_length += sprintf(output_room(screen), "\033[%dC", right);
    else
        screen->output_length += sprintf(output_room(screen), "\033[%d;%dH", y + 1, x + 1);
    screen->cursor_x = x;
    screen->cursor_y = y;
}

static void send_cell(struct screen *screen, int x, int y, const struct cell *cell)
{
    move_cursor(screen, x, y);
    if (!is_blank(cell) || screen->style & HAS_BACKGROUND)
        send_style(screen, cell->style);
    send_character(screen, cell->code ? cell->code : ' ');
    if (cell->accent)
        send_character(screen, cell->accent);
    /* Placing the next cell afresh keeps columns straight on a terminal that measures this one differently. */
    screen->cursor_x = is_surely_narrow(cell->code) && !cell->accent && x + 1 < screen->w ? x + 1 : -1;
}

static void send_row(struct screen *screen, int y)
{
    const struct cell *row = &screen->cells[y * screen->w], *shown = &screen->shown[y * screen->w];
    int end = screen->w;

    while (end > 0 && is_blank(&row[end - 1]))
        end--;
    for (int x = 0; x < screen->w; x++) {
        if (row[x].code == WIDE_TAIL || memcmp(&row[x], &shown[x], sizeof *row) == 0)
            continue;
        if (x >= end) {
            move_cursor(screen, x, y);
            send_style(screen, INK_TEXT);
            send_text(screen, "\033[K");
            return;
        }
        send_cell(screen, x, y, &row[x]);
    }
}

void screen_flush(struct screen *screen)
{
    const size_t row_bytes = sizeof *screen->cells * screen->w;

    screen->output_length = 0;
    if (screen->must_erase) {
        send_text(screen, "\033[0m\033[2J");
        screen->style = INK_TEXT;
        screen->must_erase = false;
    }
    /* Whatever else writes to this terminal moves the cursor. */
    screen->cursor_x = -1;
    for (int y = 0; y < screen->h; y++) {
        if (memcmp(&screen->cells[y * screen->w], &screen->shown[y * screen->w], row_bytes) != 0) {
            send_row(screen, y);
            memcpy(&screen->shown[y * screen->w], &screen->cells[y * screen->w], row_bytes);
        }
    }
}
