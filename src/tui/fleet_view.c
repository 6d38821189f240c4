/* The fleet screen's list, its keys and its loop. */
#include "tui/fleet_view.h"

#include "model/alloc.h"
#include "os/clock.h"
#include "os/terminal.h"
#include "tui/console.h"
#include "tui/overlays.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum { WHEEL_ROWS = 3 };

static bool holds(const char *text, const char *part)
{
    for (; *text; text++) {
        size_t same = 0;

        while (part[same] && tolower((unsigned char)text[same]) == tolower((unsigned char)part[same]))
            same++;
        if (!part[same])
            return true;
    }
    return false;
}

static bool matches(const struct fleet_node *node, const char *filter)
{
    const struct report *report = &node->judged.report;
    const struct snapshot *snapshot = report->snapshot;
    bool found = holds(node->name, filter) || holds(node->address, filter) || holds(report->headline, filter) ||
                 holds(status_names[report->status], filter);

    for (size_t i = 0; !found && i < report->hint_count; i++)
        found = holds(report->hints[i].name, filter);
    for (size_t i = 0; !found && snapshot && i < snapshot->gpu_count; i++)
        found = holds(snapshot->gpus[i].name, filter) || holds(snapshot->gpus[i].driver_version, filter);
    for (size_t i = 0; !found && snapshot && i < snapshot->job_count; i++)
        found = holds(snapshot->jobs[i].name, filter) || holds(snapshot->jobs[i].user, filter);
    return found;
}

static bool share_a_cause(const struct report *a, const struct report *b)
{
    const char *first = a->hint_count ? a->hints->name : "", *second = b->hint_count ? b->hints->name : "";

    return a->status == b->status && (a->status == STATUS_UNKNOWN || text_equal(first, second));
}

const struct fleet_node *fleet_view_chosen(const struct fleet_view *view)
{
    return view->row_count > 0 ? view->rows[view->cursor.at].node : NULL;
}

/* Once the user has chosen a node, the cursor follows it through the ranks. Until then it stays on the worst. */
static void list_rows(struct fleet_view *view)
{
    size_t heading = 0;

    view->row_count = 0;
    view->cursor.at = 1;
    for (size_t i = 0; view->fleet && i < view->fleet->node_count; i++) {
        const struct fleet_node *node = view->fleet->ranked[i];

        if (!matches(node, view->filter))
            continue;
        if (view->row_count == 0 || !share_a_cause(&view->rows[heading].node->judged.report, &node->judged.report)) {
            heading = view->row_count;
            APPEND(view->rows, view->row_count)->node = node;
        }
        view->rows[heading].group_size++;
        if (text_equal(node->address, view->chosen_address) &&
            (!view->origin[0] || text_equal(node->host, view->chosen_host)))
            view->cursor.at = (int)view->row_count;
        APPEND(view->rows, view->row_count)->node = node;
    }
    view->cursor.count = (int)view->row_count;
}

/* The cursor has moved from that row, and may not rest on a heading. */
static void settle_cursor(struct fleet_view *view, int from)
{
    struct cursor *cursor = &view->cursor;

    if (view->row_count == 0)
        return;
    if (view->rows[cursor->at].group_size > 0)
        cursor->at += cursor->at > 0 && cursor->at == from - 1 ? -1 : 1;
    TEXT_COPY(view->chosen_host, fleet_view_chosen(view)->host);
    TEXT_COPY(view->chosen_address, fleet_view_chosen(view)->address);
}

static void click(struct fleet_view *view, const struct event *event)
{
    const int row = view->cursor.first + event->y - view->list.y;

    if (!rect_has(view->list, event->x, event->y) || row >= view->cursor.count)
        return;
    if (row == view->cursor.at)
        view->opened = fleet_view_chosen(view);
    view->cursor.at = row;
    settle_cursor(view, row);
}

static void press(struct fleet_view *view, const struct fleet_feed *feed, int key)
{
    const int from = view->cursor.at;

    if (view->is_filtering && key < KEY_UP) {
        view->is_filtering = filter_edit(view->filter, key);
        list_rows(view);
    } else if (key == KEY_WHEEL_UP || key == KEY_WHEEL_DOWN) {
        cursor_move(&view->cursor, key == KEY_WHEEL_UP ? -WHEEL_ROWS : WHEEL_ROWS);
        settle_cursor(view, from);
    } else if (cursor_press(&view->cursor, key)) {
        settle_cursor(view, from);
    } else if (key == KEY_ENTER) {
        settle_cursor(view, from);
        view->opened = fleet_view_chosen(view);
    } else if (key == '/' || key == KEY_F3 || key == KEY_F4) {
        view->is_filtering = true;
    } else if (key == KEY_ESCAPE) {
        view->filter[0] = '\0';
        list_rows(view);
    } else if (key == 'r') {
        feed->hurry(feed->context);
    } else if (key == 'q' || key == 'Q' || key == KEY_F10) {
        view->wants_quit = true;
    }
}

static void handle(struct fleet_view *view, const struct fleet_feed *feed, const struct event *event)
{
    const int key = event->key;

    if (key == KEY_DARK_BACKGROUND || key == KEY_LIGHT_BACKGROUND)
        screen_take_background(&view->screen, key == KEY_LIGHT_BACKGROUND);
    else if (key == CONTROL('c') || key == CONTROL('\\'))
        view->wants_quit = true;
    else if (event->pasted && (!view->is_filtering || key < ' '))
        return;
    else if (key == CONTROL('z'))
        os_terminal_suspend();
    else if (key == CONTROL('l'))
        screen_resize(&view->screen, view->screen.w, view->screen.h);
    else if (key == KEY_CLICK)
        click(view, event);
    else
        press(view, feed, key);
}

static void run(struct fleet_view *view, const struct fleet_feed *feed)
{
    /* A large fleet's answers come in a stream, and each is not worth a judgement. */
    static const double least_gap_s = 0.1, most_gap_s = 1;
    struct keyboard keyboard = { 0 };
    struct event event;
    double next_update = 0, updated = -INFINITY;

    for (unsigned seen = TERMINAL_REPAINT; !(seen & TERMINAL_ENDED);) {
        if (seen & TERMINAL_REPAINT)
            console_fit(&view->screen);

        const bool timed_out = keyboard_listen(&keyboard, seen & TERMINAL_INPUT);

        while (!view->wants_quit && !view->opened && input_next(&keyboard.input, timed_out, &event))
            handle(view, feed, &event);
        if (view->wants_quit || view->opened)
            return;
        if (seen & TERMINAL_BELL)
            next_update = fmin(next_update, updated + least_gap_s);
        if (os_monotonic() >= next_update) {
            view->fleet = feed->update(feed->context);
            list_rows(view);
            updated = os_monotonic();
            next_update = updated + most_gap_s;
        }
        fleet_view_draw(view);
        console_show(&view->screen);
        seen = os_terminal_wait(feed->bell, fmin(next_update, keyboard_deadline(&keyboard)));
    }
}

int fleet_view_run(struct fleet_view *view, const struct fleet_feed *feed, const struct tui_settings *settings)
{
    view->opened = NULL;
    if (!console_open(settings))
        return TUI_NO_TERMINAL;
    view->screen.theme = theme_choose(settings);
    console_ask_background(&view->screen);
    run(view, feed);
    return os_terminal_close();
}

void fleet_view_free(struct fleet_view *view)
{
    screen_free(&view->screen);
    free(view->rows);
}
