/* Brings the terminal up to date in few bytes: rows that moved are moved, and then the cells that differ are sent. */
#include "model/alloc.h"
#include "tui/screen.h"
#include "tui/slide.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

/* Panels can move apart, each by its own distance. */
enum { MOST_SLIDES = 3 };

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

/* Whether the cell comes out right in the terminal's present style. A plain space shows no ink. */
static bool suits_style(const struct screen *screen, const struct cell *cell)
{
    const unsigned matters = cell->code || cell->style & (BADGE | TITLES) ? ~0U : HAS_BACKGROUND;

    return !((cell->style ^ screen->style) & matters);
}

/* Writes the cells from the cursor up to x again, if that is shorter than a jump over them. */
static bool retrace(struct screen *screen, int x, int y)
{
    enum { JUMP_BYTES = sizeof "\033[2C" - 1 };
    const struct cell *cells = &screen->cells[y * screen->w + screen->cursor_x];
    char text[JUMP_BYTES] = "";

    if (x - screen->cursor_x >= JUMP_BYTES)
        return false;
    for (int i = 0; i < x - screen->cursor_x; i++) {
        if (cells[i].code >= 0x80 || cells[i].accent || !suits_style(screen, &cells[i]))
            return false;
        text[i] = (char)(cells[i].code ? cells[i].code : ' ');
    }
    send_text(screen, text);
    return true;
}

static void move_cursor(struct screen *screen, int x, int y)
{
    const bool known = screen->cursor_x >= 0;
    const int right = x - screen->cursor_x, down = y - screen->cursor_y;

    if (!known || down != 0 || right < 0)
        screen->output_length += sprintf(output_room(screen), "\033[%d;%dH", y + 1, x + 1);
    else if (!retrace(screen, x, y))
        screen->output_length += sprintf(output_room(screen), "\033[%dC", right);
    screen->cursor_x = x;
    screen->cursor_y = y;
}

static void send_cell(struct screen *screen, int x, int y, const struct cell *cell)
{
    move_cursor(screen, x, y);
    if (!suits_style(screen, cell))
        send_style(screen, cell->style);
    send_character(screen, cell->code ? cell->code : ' ');
    if (cell->accent)
        send_character(screen, cell->accent);
    /* Placing the next cell afresh keeps columns straight on a terminal that measures this one differently. */
    screen->cursor_x = is_surely_narrow(cell->code) && !cell->accent && x + 1 < screen->w ? x + 1 : -1;
}

/* What a terminal erases takes the present background. */
static void drop_background(struct screen *screen)
{
    if (screen->style & HAS_BACKGROUND)
        send_style(screen, INK_TEXT);
}

static void send_row(struct screen *screen, int y)
{
    const struct cell *row = &screen->cells[y * screen->w], *shown = &screen->shown[y * screen->w];
    int end = screen->w;

    while (end > 0 && cell_is_blank(&row[end - 1]))
        end--;
    for (int x = 0; x < screen->w; x++) {
        if (row[x].code == WIDE_TAIL || cell_equal(&row[x], &shown[x]))
            continue;
        if (x >= end) {
            move_cursor(screen, x, y);
            drop_background(screen);
            send_text(screen, "\033[K");
            return;
        }
        send_cell(screen, x, y, &row[x]);
    }
}

/* Rows are deleted on one side and inserted on the other. Unlike a scrolling region, that leaves nothing to undo. */
static void send_slide(struct screen *screen, struct slide slide)
{
    const int rows = slide_distance(slide), blank = slide_first_blank(slide);
    const int covered = slide.by > 0 ? slide.last + 1 - rows : slide.first;

    drop_background(screen);
    screen->output_length +=
        sprintf(output_room(screen), "\033[%d;1H\033[%dM\033[%d;1H\033[%dL", covered + 1, rows, blank + 1, rows);
    /* Some emulators lose track of an inserted row until something is done to it. */
    for (int i = 0; i < rows; i++)
        send_text(screen, i ? "\n\033[K" : "\033[K");
}

void screen_flush(struct screen *screen)
{
    const size_t row_bytes = sizeof *screen->cells * screen->w;
    struct slide slide;

    screen->output_length = 0;
    if (screen->must_erase) {
        send_text(screen, "\033[0m\033[2J");
        screen->style = INK_TEXT;
    }
    for (int i = 0; i < MOST_SLIDES && !screen->must_erase && screen->theme.slides && slide_find(screen, &slide); i++) {
        send_slide(screen, slide);
        slide_apply(screen, slide);
    }
    screen->must_erase = false;
    /* Whatever else writes to this terminal moves the cursor. */
    screen->cursor_x = -1;
    for (int y = 0; y < screen->h; y++) {
        if (memcmp(&screen->cells[y * screen->w], &screen->shown[y * screen->w], row_bytes) != 0) {
            send_row(screen, y);
            memcpy(&screen->shown[y * screen->w], &screen->cells[y * screen->w], row_bytes);
        }
    }
}
