/* The first screen: the verdict, and under it as much of the rest as there is room for. */
#include "tui/charts.h"
#include "tui/figures.h"
#include "tui/page.h"
#include "tui/panel.h"

#include <string.h>

enum { FEW_GPU_ROWS = 4, FEW_PROC_ROWS = 3, SHORTEST_CHARTS = 5, GOOD_CHARTS = 7, HOST_BOX_WIDTH = 42 };
/* The header, a verdict, the hints, a few processes and the footer. */
enum { USUAL_OTHER_ROWS = 16 };

bool overview_has_panels(const struct ui *ui)
{
    return ui->report && ui->report->snapshot->gpu_count > 0;
}

struct look headline_look(const struct report *report)
{
    /* "Underused, cause unknown" raises no alarm, but is not "fine" either. */
    for (size_t i = 0; report->status == STATUS_OK && i < report->hint_count; i++)
        if (strstr(report->headline, report->hints[i].summary))
            return severity_looks[SEVERITY_INFO];
    return status_looks[report->status];
}

unsigned headline_style(const struct report *report)
{
    return (report->status == STATUS_UNKNOWN ? INK_TEXT : headline_look(report).ink) | BOLD;
}

static void open_first_hint(struct ui *ui, int unused)
{
    (void)unused;
    if (ui->report->hint_count > 0) {
        ui->hint = ui->report->hints[0];
        ui_open(ui, &hint_view);
    }
}

static void draw_verdict(struct ui *ui, struct rect *body)
{
    enum { INDENT = 4, SHORTEST_WITH_ADVICE = 12, USUAL_GPUS = 8, ROOMY = 18, VERY_TALL = 37 };
    struct screen *screen = &ui->screen;
    const struct report *report = ui->report;
    const struct look look = headline_look(report);
    const int width = body->w - INDENT - 1,
              most = body->h - smaller((int)report->snapshot->gpu_count, USUAL_GPUS) >= ROOMY ? 3 : 2;
    const int headline_rows = clamped(draw_rows_for(screen, width, report->headline), 1, smaller(most, body->h / 2));
    const int advice_rows =
        body->h < SHORTEST_WITH_ADVICE ? 0 : smaller(draw_rows_for(screen, width, report->advice), most);

    cut_top(body, panel_is_boxed(ui));

    struct rect place = cut_top(body, headline_rows + advice_rows);

    /* Given room, advice has its row even when there is none, so that the panels stay put when a hint comes. */
    cut_top(body, (body->h >= VERY_TALL) + (panel_is_boxed(ui) && place.h == 1));
    ui_add_spot(ui, place, open_first_hint, 0);
    screen_fill(screen, cut_left(&place, 1), U'▌', look.ink);
    cut_left(&place, 1);
    cut_right(&place, 1);
    draw_sign(screen, &place, look);
    draw_wrapped(screen, cut_top(&place, headline_rows), headline_style(report), report->headline);
    draw_wrapped(screen, place, INK_TEXT, report->advice);
}

static void draw_charts(struct ui *ui, struct rect place)
{
    enum {
        NARROWEST_CHART = 27,
        GOOD_WIDTH = 36,
        SHORTEST_FOR_TWO = 10,
        SHORTEST_FOR_THREE = 33,
        MOST_ACROSS = 4,
        MOST_DOWN = 3
    };
    struct chart charts[MOST_ACROSS * MOST_DOWN];
    char title[128];

    TEXT_FORMAT(title, "GPU %d", ui->gpu.index);

    struct frame_parts parts = panel_frame(ui, place, title, false, false);
    const int down = parts.rows.h >= SHORTEST_FOR_THREE                          ? MOST_DOWN
                     : parts.rows.h >= SHORTEST_FOR_TWO + 3 * panel_is_boxed(ui) ? 2
                                                                                 : 1;
    int across = clamped(parts.rows.w / (down > 1 ? GOOD_WIDTH : NARROWEST_CHART), 1, MOST_ACROSS);
    const int count = charts_of_gpu(ui, &ui->gpu, charts, across * down);

    /* Only whole rows: a hole in the grid looks like a fault. */
    across = larger(1, count / smaller(down, larger(1, count)));
    panel_label(ui, parts.aside, INK_DIM, charts_span(ui).text, true);
    panel_band(ui, place);
    cut_left(&parts.rows, 1);
    cut_right(&parts.rows, !panel_is_boxed(ui));
    if (count == 0)
        draw_wrapped(&ui->screen, parts.rows, INK_DIM,
                     ui->gpu.detail[0] ? ui->gpu.detail : "It has no readings to graph");
    charts_draw(ui, parts.rows, charts, smaller(count, across * down), across);
}

static void draw_panel(struct ui *ui, enum panel_id id, struct rect place)
{
    static void (*const draw[PANEL_COUNT])(struct ui *, struct rect) = {
        [PANEL_GPUS] = gpu_panel_draw,
        [PANEL_HINTS] = hint_panel_draw,
        [PANEL_PROCS] = proc_panel_draw,
    };

    ui->panel_places[id] = place;
    draw[id](ui, place);
    panel_band(ui, place);
}

/* The heights of the bands, top to bottom. All are 0 when they do not fit together. */
struct bands {
    int gpus, charts, hints, procs;
};

static struct bands share_out(struct ui *ui, struct rect body)
{
    const int table = panel_overhead(ui, true), gpus = gpu_panel_prepare(ui), hints = hint_panel_prepare(ui);
    const int procs = larger(1, proc_panel_prepare(ui));
    const int most_hints = body.h / (ui->focus == PANEL_HINTS ? 5 : 9);
    /* The host's band is beside the hints when boxed, and a line above them when not. */
    struct bands bands = {
        .hints = panel_is_boxed(ui) ? 2 + clamped(hints, HOST_BOX_ROWS, most_hints) : 2 + clamped(hints, 1, most_hints),
        .procs = table + smaller(procs, FEW_PROC_ROWS),
    };
    const int for_gpus = body.h - bands.hints - bands.procs - table;

    if (for_gpus < smaller(gpus, FEW_GPU_ROWS))
        return (struct bands){ 0 };
    bands.gpus = table + gpu_panel_rows(ui, body.w, smaller(for_gpus, larger(16, body.h / 2)));

    const int spare = body.h - bands.gpus - bands.hints - bands.procs, more_procs = table + procs - bands.procs;

    if (spare - more_procs >= SHORTEST_CHARTS + panel_is_boxed(ui))
        bands.charts = spare - more_procs;
    /* Their share is of the screen and not of what is spare, so that a verdict's length does not resize them. */
    if (ui->focus != PANEL_PROCS && spare > GOOD_CHARTS)
        bands.charts =
            larger(bands.charts, clamped((ui->screen.h - USUAL_OTHER_ROWS - bands.gpus) / 2, GOOD_CHARTS, spare));
    bands.procs += spare - bands.charts;
    return bands;
}

static void draw(struct ui *ui, struct rect body)
{
    for (enum panel_id id = 0; id < PANEL_COUNT; id++)
        ui->panel_places[id] = (struct rect){ 0 };
    if (!overview_has_panels(ui)) {
        sources_view.draw(ui, body);
        return;
    }
    draw_verdict(ui, &body);

    const struct bands bands = share_out(ui, body);

    if (bands.gpus == 0) {
        draw_panel(ui, ui->focus, body);
        return;
    }
    draw_panel(ui, PANEL_GPUS, cut_top(&body, bands.gpus));
    if (bands.charts > 0)
        draw_charts(ui, cut_top(&body, bands.charts));

    struct rect middle = cut_top(&body, bands.hints);

    host_panel_draw(ui, panel_is_boxed(ui) ? cut_right(&middle, HOST_BOX_WIDTH) : cut_top(&middle, 1));
    draw_panel(ui, PANEL_HINTS, middle);
    draw_panel(ui, PANEL_PROCS, body);
}

void overview_open_selected(struct ui *ui)
{
    static const struct view *const details[PANEL_COUNT] = {
        [PANEL_GPUS] = &gpu_view,
        [PANEL_HINTS] = &hint_view,
        [PANEL_PROCS] = &job_view,
    };
    const struct cursor *cursor = &ui->cursors[ui->focus];

    ui->gpu_is_chosen |= ui->focus == PANEL_GPUS;
    if (cursor->count > 0 && !(ui->focus == PANEL_PROCS && !ui->procs.rows[cursor->at].proc && !ui->job_id[0]))
        ui_open(ui, details[ui->focus]);
}

static bool press(struct ui *ui, int key)
{
    if (!overview_has_panels(ui)) {
        if (key == KEY_ENTER)
            open_first_hint(ui, 0);
        return key == KEY_ENTER;
    }
    if (key == KEY_TAB || key == KEY_BACK_TAB)
        ui->focus = (ui->focus + (key == KEY_TAB ? 1 : PANEL_COUNT - 1)) % PANEL_COUNT;
    else if (key == KEY_ENTER || key == 'l')
        overview_open_selected(ui);
    else if (key == 'm')
        ui->mig_fold = ui->migs_shown ? MIG_FOLDED : MIG_SHOWN;
    else
        return cursor_press(&ui->cursors[ui->focus], key) || proc_panel_press(ui, key);
    return true;
}

const struct key_tip *overview_tips(const struct ui *ui)
{
    static const struct key_tip without_gpus[] = { { "↑↓", "scroll", KEY_DOWN }, { "e", "events", 'e' }, { 0 } };
    static const struct key_tip for_processes[] = {
        { "Tab", "panel", KEY_TAB }, { "Enter", "job", KEY_ENTER }, { "/", "filter", '/' },
        { "s", "sort", 's' },        { "t", "group", 't' },         { "x", "signal", 'x' },
        { "r", "reverse", 'r' },     { "c", "command", 'c' },       { 0 },
    };
    static const struct key_tip usual[] = {
        { "Tab", "panel", KEY_TAB }, { "Enter", "details", KEY_ENTER },
        { "/", "filter", '/' },      { "e", "events", 'e' },
        { "Space", "pause", ' ' },   { "←→", "history", KEY_LEFT },
        { "z", "zoom", 'z' },        { "s", "sort", 's' },
        { "d", "sources", 'd' },     { 0 },
    };

    return !overview_has_panels(ui) ? without_gpus : ui->focus == PANEL_PROCS ? for_processes : usual;
}

const struct view overview = { .draw = draw, .press = press };
