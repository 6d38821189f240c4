#include "tui/screen.h"

#include "model/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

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

/* Terminals give an unassigned character or a soft hyphen no column, or one, or two. */
static bool has_no_agreed_width(uint32_t code)
{
    enum { SOFT_HYPHEN = 0xad };

    return !is_surely_narrow(code) &&
           (code == SOFT_HYPHEN || utf8proc_category((utf8proc_int32_t)code) == UTF8PROC_CATEGORY_CN);
}

static __attribute__((noinline)) void put_any(struct screen *screen, int x, int y, uint32_t code, unsigned style)
{
    const int width = screen_width_of(screen, code);

    if (width == 0) {
        add_accent(screen, x - 1, y, code);
        return;
    }
    if (!rect_has(screen->clip, x, y) || (width == 2 && !rect_has(screen->clip, x + 1, y)))
        return;
    if (code >= 0x80)
        code = theme_character(&screen->theme, width == 1 && has_no_agreed_width(code) ? U'\ufffd' : code);
    if (code <= ' ')
        set_cell(screen, x, y, (struct cell){ .style = style & BADGE ? style : style & HAS_BACKGROUND });
    else
        set_cell(screen, x, y, (struct cell){ .code = code, .style = style });
    if (width == 2)
        set_cell(screen, x + 1, y, (struct cell){ .code = WIDE_TAIL, .style = style });
}

void screen_put(struct screen *screen, int x, int y, uint32_t code, unsigned style)
{
    const bool is_simple =
        code > ' ' && (code < 0x80 || (is_surely_narrow(code) && screen->theme.graphs != GRAPHS_ASCII));

    if (!is_simple)
        put_any(screen, x, y, code, style);
    else if (rect_has(screen->clip, x, y))
        set_cell(screen, x, y, (struct cell){ .code = code, .style = style });
}

void screen_fill(struct screen *screen, struct rect rect, uint32_t code, unsigned style)
{
    const struct cell cell = { .code = code == ' ' ? 0 : theme_character(&screen->theme, code), .style = style };

    rect = overlap(rect, screen->clip);
    for (int y = rect.y; y < rect.y + rect.h; y++)
        for (int x = rect.x; x < rect.x + rect.w; x++)
            set_cell(screen, x, y, cell);
}

void screen_back(struct screen *screen, struct rect rect, unsigned background)
{
    rect = overlap(rect, screen->clip);
    for (int y = rect.y; y < rect.y + rect.h; y++)
        for (int x = rect.x; x < rect.x + rect.w; x++)
            screen->cells[y * screen->w + x].style |= background;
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
