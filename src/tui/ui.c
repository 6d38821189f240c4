#include "tui/ui.h"

#include "model/alloc.h"
#include "tui/chrome.h"
#include "tui/overlays.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const int zoom_spans_s[ZOOM_COUNT] = { 30, 120, 300, 600, 1800, 3600 };

struct ui *ui_new(const struct tui_feed *feed, const struct tui_settings *settings)
{
    struct ui *ui = alloc_zeroed(1, sizeof *ui);

    ui->feed = feed;
    ui->screen.theme = theme_choose(settings);
    ui->habits = (struct habits){ .order.sort = FIELD_VRAM, .zoom = 1 };
    ui->interval = settings->interval;
    ui->read_only = settings->read_only;
    ui->views[0].view = &overview;
    ui->gpu.index = -1;
    if (settings->warning)
        ui_say(ui, true, "%s", settings->warning);
    return ui;
}

void ui_free(struct ui *ui)
{
    if (ui->overlay == OVERLAY_SIGNAL)
        os_victim_release(&ui->confirmation.victim);
    moment_free(ui->paused);
    moment_free(ui->past);
    proc_history_free(&ui->proc_history);
    proc_list_free(&ui->procs);
    screen_free(&ui->screen);
    free(ui);
}

static void choose_report(struct ui *ui)
{
    const struct moment *held = ui->past ? ui->past : ui->paused;
    const struct report *present = ui->feed->report(ui->feed->context);

    if (present && !ui->feed->playback)
        proc_history_add(&ui->proc_history, present->snapshot);
    ui->report = held ? &held->report : present;
    ui->timeline = ui->feed->timeline(ui->feed->context);
    if (ui->report)
        window_open(&ui->window, ui->timeline, ui->report->snapshot->clock, zoom_spans_s[ui->habits.zoom]);
}

static void draw_all(struct ui *ui)
{
    struct screen *screen = &ui->screen;
    const struct rect whole = screen_clear(screen);

    ui->spot_count = 0;
    choose_report(ui);

    const struct rect body = chrome_draw(ui, whole);

    screen_clip(screen, body);
    if (ui->report)
        ui->views[ui->depth].view->draw(ui, body);
    else
        draw_in(screen, (struct rect){ 1, body.y + (body.h > 2), body.w - 1, 1 }, INK_DIM,
                "Waiting for the first reading…");
    screen_unclip(screen);
    if (ui->silent_s > 0 && !ui->paused)
        screen_dim(screen, body);
    if (ui->overlay == OVERLAY_HELP)
        help_draw(ui, body);
    if (ui->overlay == OVERLAY_SIGNAL)
        confirmation_draw(ui, body);
}

void ui_draw(struct ui *ui)
{
    ui->must_redraw = false;
    draw_all(ui);
    if (ui->must_redraw)
        draw_all(ui);
}

void ui_open(struct ui *ui, const struct view *view)
{
    int depth = 0;

    while (depth <= ui->depth && depth + 1 < MAX_OPEN_VIEWS && ui->views[depth].view != view)
        depth++;
    ui->depth = depth;
    ui->views[depth] = (struct open_view){ .view = view };
}

struct cursor *ui_scroll(struct ui *ui)
{
    return &ui->views[ui->depth].scroll;
}

void ui_add_spot(struct ui *ui, struct rect place, void (*click)(struct ui *ui, int argument), int argument)
{
    if (ui->spot_count < MAX_SPOTS && rect_has(ui->screen.clip, place.x, place.y))
        ui->spots[ui->spot_count++] = (struct spot){ place, click, argument };
}

void ui_say(struct ui *ui, bool warns, const char *format, ...)
{
    char raw[sizeof ui->message];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    TEXT_COPY(ui->message, raw);
    ui->message_warns = warns;
}

void cursor_move(struct cursor *cursor, int rows)
{
    cursor->at = clamped(cursor->at + rows, 0, cursor->count - 1);
    cursor->moved = true;
}

bool cursor_press(struct cursor *cursor, int key)
{
    const int page = larger(1, cursor->shown - 1), half = larger(1, page / 2), all = larger(1, cursor->count);
    const struct {
        int key, other_key, rows;
    } moves[] = {
        { KEY_DOWN, 'j', 1 },
        { KEY_UP, 'k', -1 },
        { KEY_PAGE_DOWN, CONTROL('f'), page },
        { KEY_PAGE_UP, CONTROL('b'), -page },
        { CONTROL('d'), KEY_NONE, half },
        { CONTROL('u'), KEY_NONE, -half },
        { KEY_END, 'G', all },
        { KEY_HOME, KEY_NONE, -all },
    };

    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        if (key == moves[i].key || key == moves[i].other_key) {
            cursor_move(cursor, moves[i].rows);
            return true;
        }
    }
    return false;
}

void cursor_reveal(struct cursor *cursor, int row, int rows)
{
    cursor->first = clamped(clamped(cursor->first, row - cursor->shown + 1, row), 0, rows - cursor->shown);
}
