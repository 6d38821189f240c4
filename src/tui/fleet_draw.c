#include "model/alloc.h"
#include "tui/draw.h"
#include "tui/figures.h"
#include "tui/fleet_view.h"
#include "tui/overlays.h"

#include <math.h>

enum { NODE, GPUS, BUSY, TEMP, AGE, WHY, COLUMN_COUNT };
enum {
    SHORTEST_WITH_FOOTER = 8,
    SHORTEST_WITH_DETAILS = 16,
    MOST_DETAIL_ROWS = 10,
    WIDEST_NAME = 32,
    MODEL_WIDTH = 18
};

static void draw_header(struct fleet_view *view, struct rect line)
{
    struct screen *screen = &view->screen;
    const struct fleet *fleet = view->fleet;
    char text[96];

    cut_right(&line, 1);
    if (fleet)
        draw_right(screen, &line, INK_TEXT,
                   (view->is_past ? figure_date(fleet->ts, NAN) : figure_time(fleet->ts)).text);
    cut_right(&line, 1);
    if (view->is_past)
        draw_right(screen, &line, INK_WARNING | BADGE | BOLD, " PAST ");
    cut_right(&line, 1);
    draw_left(screen, &line, INK_ACCENT | BOLD, " gpuwhy fleet  ");
    for (size_t i = 0; fleet && i < STATUS_COUNT; i++) {
        static const enum status order[] = { STATUS_CRITICAL, STATUS_WARNING, STATUS_UNKNOWN, STATUS_OK };

        TEXT_FORMAT(text, "%zu %s  ", fleet->tally[order[i]], status_names[order[i]]);
        if (fleet->tally[order[i]] > 0)
            draw_left(screen, &line, status_looks[order[i]].ink, text);
    }
    if (draw_measure(screen, view->origin) <= line.w)
        draw_left(screen, &line, INK_DIM, view->origin);
}

/* Cuts as many rows off room as the text needs, up to most. */
static void draw_paragraph(struct screen *screen, struct rect *room, int most, struct look look, unsigned style,
                           const char *text)
{
    struct rect place = cut_top(room, text[0] ? smaller(most, draw_rows_for(screen, room->w - 4, text)) : 0);

    if (place.h == 0)
        return;
    cut_left(&place, 1);
    cut_right(&place, 1);
    draw_sign(screen, &place, look);
    draw_wrapped(screen, place, style, text);
}

static void draw_verdict(struct fleet_view *view, struct rect *room)
{
    const struct fleet *fleet = view->fleet;
    const struct look look = status_looks[fleet ? fleet->status : STATUS_UNKNOWN];
    /* A fixed height keeps the list still while the headline changes. */
    struct rect place = cut_top(room, room->h < SHORTEST_WITH_FOOTER ? 1 : fleet && fleet->trouble[0] ? 3 : 2);

    draw_paragraph(&view->screen, &place, place.h, look, look.ink | BOLD,
                   fleet ? fleet->headline : "Asking Prometheus");
    if (fleet && fleet->warning_count > 0)
        draw_paragraph(&view->screen, room, 2, severity_looks[SEVERITY_WARNING], INK_WARNING, fleet->warnings[0]);
}

static void draw_footer(struct fleet_view *view, struct rect line)
{
    const char *const tips[][2] = {
        { "Enter", " open node  " },
        { "/", view->filter[0] ? "" : " filter  " },
        { view->filter, view->filter[0] ? "  " : "" },
        { view->filter[0] ? "Esc" : "", view->filter[0] ? " clear  " : "" },
        { "r", " refresh  " },
        { "q", " quit" },
    };

    if (view->is_filtering) {
        filter_draw(&view->screen, line, view->filter);
        return;
    }
    cut_left(&line, 1);
    for (size_t i = 0; i < COUNT_OF(tips); i++) {
        draw_left(&view->screen, &line, INK_ACCENT | BOLD, tips[i][0]);
        draw_left(&view->screen, &line, INK_DIM, tips[i][1]);
    }
}

static void draw_details(struct screen *screen, struct rect room, const struct fleet_node *node)
{
    const struct report *report = &node->judged.report;
    const struct hint *first = report->hint_count ? report->hints : NULL;
    struct rect rule = cut_top(&room, 1);
    char title[HOST_SIZE + ADDRESS_SIZE];

    screen_fill(screen, rule, U'─', INK_LINE);
    cut_left(&rule, 2);
    TEXT_FORMAT(title, text_equal(node->host, node->address) ? " %s " : " %s · %s ", node->host, node->address);
    draw_left(screen, &rule, BOLD, title);
    if (!first || !text_equal(first->summary, report->headline))
        draw_paragraph(screen, &room, 2, status_looks[report->status], INK_TEXT, report->headline);
    if (first)
        draw_paragraph(screen, &room, 2, severity_looks[first->severity], INK_TEXT, first->summary);
    draw_paragraph(screen, &room, 2, (struct look){ " ", INK_DIM }, INK_ACCENT, first ? first->advice : report->advice);
    for (size_t i = 1; i < report->hint_count; i++)
        draw_paragraph(screen, &room, 1, severity_looks[report->hints[i].severity], INK_TEXT, report->hints[i].summary);
    for (size_t i = 0; first && i < first->evidence_count; i++)
        draw_paragraph(screen, &room, 1, (struct look){ "·", INK_DIM }, INK_DIM, first->evidence[i].msg);
}

static void draw_heading(struct screen *screen, struct rect line, const struct fleet_row *row)
{
    const struct report *report = &row->node->judged.report;
    const bool has_cause = report->hint_count > 0 && report->status != STATUS_UNKNOWN;
    const struct look look = has_cause ? severity_looks[report->hints->severity] : status_looks[report->status];

    cut_left(&line, 1);
    draw_sign(screen, &line, look);
    draw_left(screen, &line, look.ink | BOLD, has_cause ? report->hints->name : status_names[report->status]);
    cut_left(&line, 2);
    draw_left(screen, &line, INK_DIM, words_for_count((double)row->group_size, "node").text);
}

static void draw_node(struct screen *screen, const struct rect *places, int y, const struct fleet_node *node)
{
    const struct report *report = &node->judged.report;
    const struct snapshot *snapshot = report->snapshot;
    const bool tells_aside = report->status == STATUS_OK && report->hint_count > 0;
    char gpus[128] = "-";

    if (snapshot && snapshot->gpu_count > 0)
        TEXT_FORMAT(gpus, places[GPUS].w < MODEL_WIDTH ? "%zu" : "%zu× %s", snapshot->gpu_count,
                    gpu_short_name(snapshot->gpus));
    draw_in(screen, on_row(places[NODE], y), BOLD, node->name);
    draw_in(screen, on_row(places[GPUS], y), INK_DIM, gpus);
    draw_flush_right(screen, on_row(places[BUSY], y), INK_WORK,
                     figure(node->fresh ? fleet_node_load(node) : NAN, "%").text);
    draw_flush_right(screen, on_row(places[TEMP], y), INK_TEXT,
                     figure(node->fresh ? fleet_node_hottest(node) : NAN, "").text);
    draw_flush_right(screen, on_row(places[AGE], y), node->fresh || !snapshot ? INK_DIM : INK_CRITICAL | BOLD,
                     words_for_span(floor(node->age_s)).text);
    draw_in(screen, on_row(places[WHY], y), report->status == STATUS_OK ? INK_DIM : status_looks[report->status].ink,
            tells_aside ? report->hints->summary : report->headline);
}

static void draw_titles(struct fleet_view *view, struct rect line, struct rect *places)
{
    struct screen *screen = &view->screen;
    struct rect inner = line;
    int widest = 4;

    for (size_t i = 0; i < view->row_count; i++)
        widest = larger(widest, smaller(WIDEST_NAME, draw_measure(screen, view->rows[i].node->name)));

    const struct column columns[COLUMN_COUNT] = {
        [NODE] = { "NODE", smaller(widest, line.w / 3), widest, 0, false },
        [GPUS] = { "GPUS", line.w >= NARROWEST_AIRY ? MODEL_WIDTH : 4, 0, 5, false },
        [BUSY] = { "BUSY", 4, 0, 3, true },
        [TEMP] = { "°C", 3, 0, 4, true },
        [AGE] = { "AGE", 3, 0, 2, true },
        [WHY] = { "WHY", 20, MAX_COLUMNS, 1, false },
    };

    cut_left(&inner, 3);
    cut_right(&inner, 1);
    columns_fit(columns, COLUMN_COUNT, inner, places);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        (columns[i].right ? draw_flush_right : draw_in)(screen, places[i], INK_DIM, columns[i].title);
    screen_back(screen, line, TITLES);
}

static void draw_list(struct fleet_view *view, struct rect room)
{
    struct screen *screen = &view->screen;
    struct cursor *cursor = &view->cursor;
    struct rect places[COLUMN_COUNT];

    draw_titles(view, cut_top(&room, room.h > 2), places);
    view->list = room;
    cursor->shown = room.h;
    cursor_reveal(cursor, cursor->at - 1, cursor->count);
    cursor_reveal(cursor, cursor->at, cursor->count);
    for (int i = cursor->first; i < cursor->count && i < cursor->first + room.h; i++) {
        const struct rect line = { room.x, room.y + i - cursor->first, room.w - 1, 1 };

        if (view->rows[i].group_size > 0)
            draw_heading(screen, line, &view->rows[i]);
        else
            draw_node(screen, places, line.y, view->rows[i].node);
        if (i == cursor->at) {
            draw_in(screen, (struct rect){ line.x + 1, line.y, 1, 1 }, INK_ACCENT | BOLD, ">");
            screen_back(screen, line, SELECTED);
        }
    }
    if (view->fleet->trouble[0])
        screen_dim(screen, room);
    if (view->row_count == 0)
        draw_paragraph(screen, &room, 1, severity_looks[SEVERITY_INFO], INK_DIM, "No node matches the filter");
    draw_scrollbar(screen, cut_right(&room, 1), cursor->first, cursor->shown, cursor->count);
}

void fleet_view_draw(struct fleet_view *view)
{
    struct rect room = screen_clear(&view->screen);
    const struct fleet_node *chosen = fleet_view_chosen(view);
    const int height = room.h;

    draw_header(view, cut_top(&room, 1));
    if (height >= SHORTEST_WITH_FOOTER || view->is_filtering)
        draw_footer(view, cut_bottom(&room, 1));
    draw_verdict(view, &room);
    if (chosen && height >= SHORTEST_WITH_DETAILS)
        draw_details(&view->screen, cut_bottom(&room, smaller(height / 4 + 1, MOST_DETAIL_ROWS)), chosen);
    if (view->fleet && view->fleet->node_count > 0 && room.h > 0)
        draw_list(view, room);
}
