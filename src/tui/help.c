/* The keys and the signs, on one sheet. */
#include "model/alloc.h"
#include "os/system.h"
#include "tui/overlays.h"
#include "tui/page.h"

enum { KEYS_WIDTH = 11, COLUMN_WIDTH = 37 };

/* A line with no keys is a heading. replayed is what the keys do in a playback, where that differs. */
struct help_line {
    const char *keys, *does, *replayed;
};

static const struct help_line left[] = {
    { .does = "Move" },
    { "Tab", .does = "next panel, or next item" },
    { "g p h", .does = "GPUs, processes, hints" },
    { "↑ ↓ j k", .does = "up and down" },
    { "PgUp PgDn", .does = "by a page; also Home, End" },
    { "Enter Esc", .does = "open details, go back" },
    { "e d", .does = "events, data sources" },
    { "m", .does = "fold MIG instances" },
    { .does = "" },
    { .does = "Processes" },
    { "s S r", .does = "sort by column, reverse" },
    { "/", .does = "filter" },
    { "t", .does = "group by job or user" },
    { "c", .does = "full command" },
    { "x", .does = "send a signal; asks first" },
    { .does = "" },
    { "Mouse", .does = "click, click again, wheel" },
};

static const struct help_line right[] = {
    { .does = "Time" },
    { "Space", "pause; sampling goes on", "play or pause" },
    { "← →", "step through history", "seek by 10 seconds" },
    { "[ ]", .does = "by a minute" },
    { "{ }", "to the oldest, to now", "to the start, to the end" },
    { "N n", .does = "previous, next hint" },
    { "z Z", .does = "zoom graphs out, in" },
    { "+ -", "longer, shorter interval", "faster, slower" },
    { .does = "" },
    { .does = "Signs" },
    { "● ◆", .does = "fine, good to know" },
    { "▲ ✖", .does = "warning, critical" },
    { "? - ×", .does = "unknown, never zero" },
    { .does = "" },
    { "Ctrl-L", .does = "redraw" },
    { OS_THIS & OS_UNIX ? "Ctrl-Z" : NULL, .does = OS_THIS & OS_UNIX ? "suspend" : "" },
    { "q Ctrl-C", .does = "quit" },
};

static void draw_lines(struct ui *ui, struct rect place, const struct help_line *lines, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct help_line *line = &lines[i];
        struct rect row = cut_top(&place, 1);

        if (line->keys)
            draw_in(&ui->screen, cut_left(&row, KEYS_WIDTH), INK_ACCENT | BOLD, line->keys);
        draw_in(&ui->screen, row, line->keys ? INK_TEXT : BOLD,
                ui->feed->playback && line->replayed ? line->replayed : line->does);
    }
}

void help_draw(struct ui *ui, struct rect body)
{
    enum { MARGINS = 4, ROWS = COUNT_OF(left) };
    _Static_assert(COUNT_OF(right) == ROWS, "the columns are as long as each other");
    const bool side_by_side = body.w >= 2 * COLUMN_WIDTH + MARGINS + 2;
    const struct rect inside = overlay_box(ui, body, (side_by_side ? 2 : 1) * COLUMN_WIDTH + MARGINS,
                                           side_by_side ? ROWS : 2 * ROWS + 1, "Keys", INK_ACCENT);
    struct page page = page_begin(ui, inside, &ui->help_scroll);
    struct rect rows = page_rows(&page, ROWS);

    draw_lines(ui, cut_left(&rows, COLUMN_WIDTH + side_by_side), left, ROWS);
    if (!side_by_side) {
        page_rows(&page, 1);
        rows = page_rows(&page, ROWS);
    }
    draw_lines(ui, rows, right, ROWS);
    page_end(&page);
}
