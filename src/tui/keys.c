/* What each key and click does, wherever the open view has no use of its own for it. */
#include "model/alloc.h"
#include "tui/console.h"
#include "tui/overlays.h"
#include "tui/panel.h"
#include "tui/travel.h"

enum { WHEEL_ROWS = 3 };

static void go_to_panel(struct ui *ui, int panel)
{
    ui->depth = 0;
    ui->focus = (enum panel_id)panel;
}

static void toggle_view(struct ui *ui, int is_events)
{
    const struct view *view = is_events ? &events_view : &sources_view;

    if (ui->views[ui->depth].view == view)
        ui->depth--;
    else
        ui_open(ui, view);
}

static void go_back(struct ui *ui, int unused)
{
    (void)unused;
    if (ui->depth > 0)
        ui->depth--;
    else if (ui->filter[0])
        ui->filter[0] = '\0';
    else
        travel_resume(ui);
}

static void open_overlay(struct ui *ui, int overlay)
{
    ui->overlay = (enum overlay)overlay;
    ui->help_scroll = (struct cursor){ 0 };
    if (overlay == OVERLAY_FILTER)
        go_to_panel(ui, PANEL_PROCS);
}

static void zoom(struct ui *ui, int steps)
{
    ui->habits.zoom = clamped(ui->habits.zoom + steps, 0, ZOOM_COUNT - 1);
    ui_say(ui, false, "Graphs show up to %s of history", words_for_span(zoom_spans_s[ui->habits.zoom]).text);
}

static const struct {
    int key, argument;
    void (*act)(struct ui *ui, int argument);
} bindings[] = {
    { 'g', PANEL_GPUS, go_to_panel },
    { 'p', PANEL_PROCS, go_to_panel },
    { 'h', PANEL_HINTS, go_to_panel },
    { 'e', true, toggle_view },
    { 'd', false, toggle_view },
    { KEY_ESCAPE, 0, go_back },
    { KEY_BACKSPACE, 0, go_back },
    { '?', OVERLAY_HELP, open_overlay },
    { '/', OVERLAY_FILTER, open_overlay },
    { 'z', 1, zoom },
    { 'Z', -1, zoom },
    { ' ', 0, travel_toggle_pause },
    { KEY_LEFT, -1, travel_step },
    { KEY_RIGHT, 1, travel_step },
    { '[', -1, travel_leap },
    { ']', 1, travel_leap },
    { '{', -1, travel_to_edge },
    { '}', 1, travel_to_edge },
    { 'N', -1, travel_to_hint },
    { 'n', 1, travel_to_hint },
    { '-', -1, travel_change_pace },
    { '+', 1, travel_change_pace },
    { '=', 1, travel_change_pace },
};

/* The function keys do what they do in htop and nvtop. */
static int without_alias(int key)
{
    static const int aliases[][2] = { { KEY_F1, '?' }, { KEY_F3, '/' }, { KEY_F4, '/' },  { KEY_F5, 't' },
                                      { KEY_F6, 's' }, { KEY_F9, 'x' }, { KEY_F10, 'q' }, { 'Q', 'q' } };

    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (aliases[i][0] == key)
            return aliases[i][1];
    return key;
}

void ui_press(struct ui *ui, int pressed)
{
    const struct view *view = ui->views[ui->depth].view;
    const int key = without_alias(pressed);

    if (ui->overlay == OVERLAY_FILTER) {
        filter_press(ui, pressed);
    } else if (key == 'q') {
        ui->wants_quit = true;
    } else if (ui->overlay == OVERLAY_SIGNAL) {
        confirmation_press(ui, key);
    } else if (ui->overlay == OVERLAY_HELP) {
        ui->overlay = cursor_press(&ui->help_scroll, key) ? OVERLAY_HELP : OVERLAY_NONE;
    } else if (!(ui->report && view->press && view->press(ui, key)) && !cursor_press(ui_scroll(ui), key)) {
        for (size_t i = 0; i < COUNT_OF(bindings); i++)
            if (bindings[i].key == key)
                bindings[i].act(ui, bindings[i].argument);
    }
}

static void click(struct ui *ui, int x, int y)
{
    /* A click never confirms anything. */
    if (ui->overlay != OVERLAY_NONE) {
        ui_press(ui, ui->overlay == OVERLAY_FILTER ? KEY_ENTER : KEY_ESCAPE);
        return;
    }
    ui->click_x = x;
    for (size_t i = ui->spot_count; i-- > 0;) {
        if (rect_has(ui->spots[i].place, x, y)) {
            ui->spots[i].click(ui, ui->spots[i].argument);
            return;
        }
    }
}

static void turn_wheel(struct ui *ui, int x, int y, int direction)
{
    if (ui->overlay == OVERLAY_HELP) {
        cursor_move(&ui->help_scroll, direction * WHEEL_ROWS);
    } else if (ui->overlay == OVERLAY_NONE && (ui->depth > 0 || !overview_has_panels(ui))) {
        cursor_move(ui_scroll(ui), direction * WHEEL_ROWS);
    } else if (ui->overlay == OVERLAY_NONE) {
        for (enum panel_id id = 0; id < PANEL_COUNT; id++)
            if (rect_has(ui->panel_places[id], x, y))
                ui->focus = id;
        cursor_move(&ui->cursors[ui->focus], direction);
    }
}

void ui_handle(struct ui *ui, const struct event *event)
{
    const int key = event->key;

    if (key == KEY_DARK_BACKGROUND || key == KEY_LIGHT_BACKGROUND) {
        screen_take_background(&ui->screen, key == KEY_LIGHT_BACKGROUND);
        return;
    }
    ui->message[0] = '\0';
    if (key == CONTROL('c') || key == CONTROL('\\'))
        ui->wants_quit = true;
    else if (event->pasted && (ui->overlay != OVERLAY_FILTER || key < ' '))
        return;
    else if (key == CONTROL('z'))
        ui->wants_suspend = true;
    else if (key == CONTROL('l'))
        screen_resize(&ui->screen, ui->screen.w, ui->screen.h);
    else if (key == KEY_CLICK)
        click(ui, event->x, event->y);
    else if (key == KEY_WHEEL_UP || key == KEY_WHEEL_DOWN)
        turn_wheel(ui, event->x, event->y, key == KEY_WHEEL_UP ? -1 : 1);
    else
        ui_press(ui, key);
}
