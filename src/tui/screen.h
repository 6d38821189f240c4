/* A grid of cells. Each frame is drawn whole, and only the cells that differ from the last frame are sent. */
#pragma once

#include "tui/theme.h"

struct rect {
    int x, y, w, h;
};

/* All zeros is a blank. */
struct cell {
    uint32_t code;
    uint16_t accent; /* one combining character, or 0 */
    uint16_t style;
};

/* The code of the cell that a wide character spills into. */
enum { WIDE_TAIL = 1 };
enum { MAX_COLUMNS = 1000, MAX_ROWS = 500 };

static inline bool cell_equal(const struct cell *a, const struct cell *b)
{
    return a->code == b->code && a->accent == b->accent && a->style == b->style;
}

static inline bool cell_is_blank(const struct cell *cell)
{
    return !cell->code && !cell->style;
}

/* Whether every terminal agrees that it takes one column: Latin letters, lines, blocks and braille. */
static inline bool is_surely_narrow(uint32_t code)
{
    return code < 0xad || (code >= 0x2500 && code <= 0x25fc) || (code >= 0x2800 && code <= 0x28ff);
}

struct screen {
    struct theme theme;
    int w, h;
    struct rect clip; /* nothing is drawn outside it */
    struct cell *cells, *shown;
    bool must_erase;
    int cursor_x, cursor_y; /* the terminal's; x is -1 when unknown */
    unsigned style;         /* the terminal's */
    char *output;
    size_t output_length, output_capacity;
};

static inline int smaller(int a, int b)
{
    return a < b ? a : b;
}

static inline int larger(int a, int b)
{
    return a > b ? a : b;
}

/* low wins when the two cross. */
static inline int clamped(int value, int low, int high)
{
    return larger(low, smaller(value, high));
}

static inline bool rect_has(struct rect rect, int x, int y)
{
    return x >= rect.x && x < rect.x + rect.w && y >= rect.y && y < rect.y + rect.h;
}

/* Each cuts a piece off rect, no larger than it, and returns the piece. */
struct rect cut_top(struct rect *rect, int rows);
struct rect cut_bottom(struct rect *rect, int rows);
struct rect cut_left(struct rect *rect, int columns);
struct rect cut_right(struct rect *rect, int columns);

/* Also forgets what the terminal shows, so the next frame is sent whole. A zeroed screen is ready for this. */
void screen_resize(struct screen *screen, int columns, int rows);
void screen_free(struct screen *screen);
/* Starts a frame. Returns the whole screen. */
struct rect screen_clear(struct screen *screen);
void screen_clip(struct screen *screen, struct rect rect);
void screen_unclip(struct screen *screen);

/* The columns that a character takes: 0, 1 or 2. */
int screen_width_of(const struct screen *screen, uint32_t code);
/* A character of no width joins the one before x. */
void screen_put(struct screen *screen, int x, int y, uint32_t code, unsigned style);
void screen_fill(struct screen *screen, struct rect rect, uint32_t code, unsigned style);
/* Puts SELECTED or TITLES behind what is drawn there. */
void screen_back(struct screen *screen, struct rect rect, unsigned background);
/* Takes the colour out, of what is behind a dialog or is no longer fresh. */
void screen_dim(struct screen *screen, struct rect rect);

/* Leaves in output the bytes that bring the terminal up to date. */
void screen_flush(struct screen *screen);
