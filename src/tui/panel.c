#include "tui/panel.h"

enum { NARROWEST_BOXED = 100, SHORTEST_BOXED = 34 };

bool panel_is_boxed(const struct ui *ui)
{
    return ui->screen.w >= NARROWEST_BOXED && ui->screen.h >= SHORTEST_BOXED;
}

int panel_overhead(const struct ui *ui, bool is_table)
{
    return panel_is_boxed(ui) ? 2 + is_table : 1;
}

void panel_label(struct ui *ui, struct rect place, unsigned style, const char *text, bool flush_right)
{
    const int width = draw_measure(&ui->screen, text);

    if (!text[0] || place.w <= 0 || place.h <= 0)
        return;
    place = flush_right ? cut_right(&place, width) : cut_left(&place, width);
    screen_fill(&ui->screen, (struct rect){ place.x - 1, place.y, place.w + 2, 1 }, ' ', INK_TEXT);
    draw_in(&ui->screen, place, style, text);
}

struct frame_parts panel_frame(struct ui *ui, struct rect place, const char *title, bool is_table, bool focused)
{
    const unsigned line = focused ? INK_ACCENT | FADED : INK_LINE;
    const unsigned heading = focused ? INK_ACCENT | BOLD : BOLD;
    struct frame_parts parts = { .aside = { place.x + 2, place.y, place.w - 4, place.h > 1 } };

    if (panel_is_boxed(ui)) {
        parts.rows = draw_box(&ui->screen, place, line);
        cut_left(&parts.aside, 1);
        cut_right(&parts.aside, 1);
        cut_right(&parts.rows, 1);
        parts.titles = cut_top(&parts.rows, is_table);
        parts.scrollbar = (struct rect){ place.x + place.w - 1, parts.rows.y, 1, parts.rows.h };
    } else {
        parts.titles = cut_top(&place, parts.aside.h);
        parts.rows = place;
        parts.aside = (struct rect){ place.x + 1, parts.aside.y, place.w - 1, parts.aside.h };
    }
    if (panel_is_boxed(ui) || !is_table) {
        panel_label(ui, parts.aside, heading, title, false);
        cut_left(&parts.aside, draw_measure(&ui->screen, title) + 3);
    }
    return parts;
}

void panel_band(struct ui *ui, struct rect place)
{
    if (!panel_is_boxed(ui) && place.h > 1)
        screen_back(&ui->screen, cut_top(&place, 1), TITLES);
}

/* The first click selects a row, and the second opens it. */
static void click_row(struct ui *ui, int argument)
{
    const enum panel_id panel = argument % PANEL_COUNT;
    const int position = argument / PANEL_COUNT;
    struct cursor *cursor = &ui->cursors[panel];

    if (ui->focus == panel && cursor->at == position)
        overview_open_selected(ui);
    else
        cursor_move(cursor, position - cursor->at);
    ui->focus = panel;
}

struct rect panel_row(struct ui *ui, enum panel_id panel, struct rect row, int position)
{
    if (position >= 0)
        ui_add_spot(ui, row, click_row, position * PANEL_COUNT + (int)panel);

    const struct rect marker = cut_left(&row, 1);

    if (ui->focus == panel && ui->cursors[panel].at == position)
        draw_in(&ui->screen, marker, INK_ACCENT, "▸");
    return row;
}

void panel_highlight(struct ui *ui, enum panel_id panel, struct rect row, int position)
{
    if (ui->focus == panel && ui->cursors[panel].at == position)
        screen_back(&ui->screen, row, SELECTED);
}

void panel_follow(struct cursor *cursor, size_t count, int found)
{
    cursor->count = (int)count;
    cursor->at = clamped(cursor->moved || found < 0 ? cursor->at : found, 0, cursor->count - 1);
    cursor->moved = false;
}
